// Sends a ufunc to the code for its kind of number, and converts between types.

#include "tensor/ufuncs/compute.hpp"

#include "tensor/errors.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// Compares integers of two types by their values.
Value<Dynamic> compare_mixed(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  const NumberType common = result_type(x.dtype(), y.dtype());
  if (!common.is_inexact()) return compute_on_reals(ufunc, cast(x, common.part), cast(y, common.part));
  const bool first_has_sign = is_signed_integer(x.dtype());
  const Value<bool> negative = (first_has_sign ? x : y) < 0;
  const Value<Dynamic> if_negative = compute_on_reals(ufunc, first_has_sign ? -1 : 1, 0);
  const Value<Dynamic> left = cast(x, DType::u64);
  return select(negative, if_negative, compute_on_reals(ufunc, left, cast(y, DType::u64)));
}

detail::Pack compute_unconverted(Ufunc ufunc, std::span<const detail::Pack> operands) {
  const detail::Pack& x = operands.front();
  const detail::Pack& y = operands.back();
  switch (ufunc) {
    case Ufunc::where: return detail::choose(x[0], operands[1], y, 0);
    case Ufunc::make_complex: return {x[0], y[0]};
    case Ufunc::positive: return x;
    case Ufunc::logical_not: return {!detail::convert_number(x, DType::boolean)[0]};
    case Ufunc::logical_and:
    case Ufunc::logical_or:
    case Ufunc::logical_xor: {
      const Value<Dynamic> left = detail::convert_number(x, DType::boolean)[0];
      const Value<Dynamic> right = detail::convert_number(y, DType::boolean)[0];
      if (ufunc == Ufunc::logical_xor) return {left ^ right};
      return {ufunc == Ufunc::logical_and ? left & right : left | right};
    }
    default: break;
  }
  if (x.size() == 2) return compute_on_complex(ufunc, {x[0], x[1]}, {y[0], y[1]});
  if (is_float(x[0].dtype())) return {compute_on_floats(ufunc, x[0], y[0])};
  if (x[0].dtype() != y[0].dtype()) return {compare_mixed(ufunc, x[0], y[0])};
  return {compute_on_integers(ufunc, x[0], y[0])};
}

}  // namespace

void refuse_loop(Ufunc ufunc, NumberType type) {
  refuse(Refusal::type, "{} does not take {}", name_of(ufunc), name_of(type));
}

Value<Dynamic> compute_on_reals(Ufunc ufunc, const Value<Dynamic>& x, const Value<Dynamic>& y) {
  switch (ufunc) {
    case Ufunc::conjugate: return x;
    case Ufunc::negative: return -x;
    case Ufunc::fabs:
    case Ufunc::absolute: return abs(x);
    case Ufunc::square: return x * x;
    case Ufunc::reciprocal: return 1 / x;
    case Ufunc::add: return x + y;
    case Ufunc::subtract: return x - y;
    case Ufunc::multiply: return x * y;
    case Ufunc::divide: return x / y;
    case Ufunc::floor_divide: return floor_divide(x, y);
    case Ufunc::remainder: return floor_remainder(x, y);
    case Ufunc::sign: return sign(x);
    case Ufunc::fmin: return fmin(x, y);
    case Ufunc::fmax: return fmax(x, y);
    case Ufunc::minimum: return min(x, y);
    case Ufunc::maximum: return max(x, y);
    case Ufunc::equal: return x == y;
    case Ufunc::not_equal: return x != y;
    case Ufunc::less: return x < y;
    case Ufunc::less_equal: return x <= y;
    case Ufunc::greater: return x > y;
    case Ufunc::greater_equal: return x >= y;
    default: refuse_loop(ufunc, x.dtype());
  }
}

}  // namespace tensor

detail::Pack detail::compute(Ufunc ufunc, const Loop& loop, std::span<const Pack> operands) {
  return convert_number(tensor::compute_unconverted(ufunc, operands), loop.result);
}

detail::Pack detail::convert_number(const Pack& number, NumberType type) {
  const Value<Dynamic> real = cast(number[0], type.part);
  if (type.is_complex) return {real, number.size() == 2 ? cast(number[1], type.part) : cast(0, type.part)};
  if (type.is_boolean() && number.size() == 2) return {real | cast(number[1], type.part)};
  return {real};
}

}  // namespace anywarp
