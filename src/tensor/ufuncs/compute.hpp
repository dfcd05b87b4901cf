#pragma once

#include "anywarp/detail/numerics.hpp"
#include "anywarp/lang/control.hpp"
#include "anywarp/tensor/ufunc.hpp"

// The ufuncs on each kind of number. A function of one operand ignores its second. Results may have a wider
// type than the loop's, to which the caller converts them.

namespace anywarp::tensor {

/// Both operands have one type, which is `boolean` or that of an integer.
Value<Dynamic> compute_on_integers(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y);

/// Both operands have one float type, of any width, except that the exponent of `ldexp` is an integer.
Value<Dynamic> compute_on_floats(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y);

/// Gives two scalars for a complex result, and one for any other.
detail::Pack compute_on_complex(Ufunc ufunc, const detail::TracedComplex& z, const detail::TracedComplex& w);

/// The ufuncs that are written alike for integers and floats. It throws for any other.
Value<Dynamic> compute_on_reals(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y);

[[noreturn]] void refuse_loop(Ufunc ufunc, NumberType type);

}  // namespace anywarp::tensor
