#pragma once

#include <string>
#include <utility>

#include "anywarp/lang/special.hpp"

// Arithmetic on traced values that follows NumPy where C++ has no rule, or another one.

namespace anywarp::detail {

/// The quotient rounded down, and the remainder, which has the sign of `y`. It takes floats or integers.
std::pair<Value<Dynamic>, Value<Dynamic>> floor_divmod(const Value<Dynamic>& x, const Value<Dynamic>& y);

/// `base` to the power of `exponent`, which wraps. A negative exponent is a fault at the stream's next wait.
Value<Dynamic> integer_power(const Value<Dynamic>& base, const Value<Dynamic>& exponent);

/// Converts a number on the host exactly as a kernel would. Both numbers are in the form of `to_bits`.
std::uint64_t convert_bits(std::uint64_t bits, DType from, DType to);

}  // namespace anywarp::detail
