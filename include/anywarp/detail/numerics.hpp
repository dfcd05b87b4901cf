#pragma once

#include <string>
#include <utility>

#include "anywarp/complex.hpp"
#include "anywarp/lang/math.hpp"

// Arithmetic on traced values that follows NumPy where C++ has no rule, or another one.

namespace anywarp::detail {

/// The quotient rounded down, and the remainder, which has the sign of `y`. It takes floats or integers.
std::pair<Value<Dynamic>, Value<Dynamic>> floor_divmod(const Value<Dynamic>& x, const Value<Dynamic>& y);

/// `base` to the power of `exponent`, which wraps. A negative exponent is a fault at the stream's next wait.
Value<Dynamic> integer_power(const Value<Dynamic>& base, const Value<Dynamic>& exponent);

/// Both parts are floats, or both are doubles.
using TracedComplex = Complex<Value<Dynamic>>;

TracedComplex complex_divide(const TracedComplex& a, const TracedComplex& b);
TracedComplex complex_reciprocal(const TracedComplex& z);
TracedComplex complex_sqrt(const TracedComplex& z);
TracedComplex complex_exp(const TracedComplex& z);
TracedComplex complex_power(const TracedComplex& base, const TracedComplex& exponent);

/// Converts a number on the host exactly as a kernel would. Both numbers are in the form of `to_bits`.
std::uint64_t convert_bits(std::uint64_t bits, DType from, DType to);

}  // namespace anywarp::detail
