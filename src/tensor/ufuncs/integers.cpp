// The ufuncs on booleans and integers.

#include "tensor/ufuncs/compute.hpp"

namespace anywarp::tensor {
namespace {

Value<Dynamic> as_unsigned(const Value<Dynamic>& x) { return cast(x, detail::bits_type(x.dtype())); }

/// The absolute value as an unsigned integer, which holds that of the lowest integer too.
Value<Dynamic> unsigned_magnitude(const Value<Dynamic>& x) { return as_unsigned(cast(abs(x), x.dtype())); }

/// Whether a shift leaves any bits. NumPy takes a negative count for a large one.
Value<bool> is_within_width(const Value<Dynamic>& count) {
  return as_unsigned(count) < static_cast<unsigned>(8 * size_of(count.dtype()));
}

}  // namespace

Value<Dynamic> compute_on_integers(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  const DType type = x.dtype();
  switch (ufunc) {
    case Ufunc::floor:
    case Ufunc::ceil:
    case Ufunc::trunc: return x;
    case Ufunc::isnan:
    case Ufunc::isinf: return false;
    case Ufunc::isfinite: return true;
    case Ufunc::invert: return type == DType::boolean ? Value<Dynamic>(!x) : ~x;
    case Ufunc::bitwise_count: return popcount(unsigned_magnitude(x));
    case Ufunc::fmod: return x % y;
    case Ufunc::power: return detail::integer_power(x, y);
    case Ufunc::gcd: return gcd(x, y);
    case Ufunc::lcm: return lcm(x, y);
    case Ufunc::bitwise_and: return x & y;
    case Ufunc::bitwise_or: return x | y;
    case Ufunc::bitwise_xor: return x ^ y;
    case Ufunc::left_shift: {
      const Value<Dynamic> shifted = x << y;
      return select(is_within_width(y), shifted, 0);
    }
    case Ufunc::right_shift: {
      const Value<Dynamic> shifted = x >> y;
      const Value<Dynamic> emptied = is_signed_integer(type) ? x >> (8 * size_of(type) - 1) : cast(0, type);
      return select(is_within_width(y), shifted, emptied);
    }
    default: return compute_on_reals(ufunc, x, y);
  }
}

}  // namespace anywarp::tensor
