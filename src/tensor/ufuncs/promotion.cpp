// NumPy's rules for the type of a result and for casts, with those of ml_dtypes for its floats.

#include "tensor/ufuncs/promotion.hpp"

#include <algorithm>

#include "tensor/errors.hpp"

namespace anywarp {
namespace tensor {
namespace {

constexpr DType promote_integers(DType a, DType b) {
  if (is_signed_integer(a) == is_signed_integer(b)) return std::max(a, b);
  const DType with_sign = is_signed_integer(a) ? a : b;
  const DType without_sign = is_signed_integer(a) ? b : a;
  if (without_sign == DType::u64) return DType::f64;
  return detail::integer_type(std::max(size_of(with_sign), 2 * size_of(without_sign)), true);
}

constexpr DType promote_floats(DType a, DType b) {
  if (a == DType::f64 || b == DType::f64) return DType::f64;
  const bool bfloat16_holds_both = std::min(a, b) == DType::bf16;
  return bfloat16_holds_both ? DType::bf16 : DType::f32;
}

constexpr DType promote_scalars(DType a, DType b) {
  if (a == b || b == DType::boolean) return a;
  if (a == DType::boolean) return b;
  if (!is_float(a) && !is_float(b)) return promote_integers(a, b);
  if (is_float(a) && is_float(b)) return promote_floats(a, b);
  const DType integer = std::min(a, b);
  const DType floating = std::max(a, b);
  return size_of(integer) == 1 ? floating : promote_floats(floating, smallest_float_for(integer));
}

constexpr std::size_t scalar_types = static_cast<std::size_t>(DType::f8_e5m2) + 1;

constexpr auto promotions = [] {
  std::array<std::array<DType, scalar_types>, scalar_types> table{};
  for (std::size_t a = 0; a < scalar_types; ++a) {
    for (std::size_t b = 0; b < scalar_types; ++b)
      table[a][b] = promote_scalars(static_cast<DType>(a), static_cast<DType>(b));
  }
  return table;
}();

}  // namespace
}  // namespace tensor

NumberType result_type(NumberType first, NumberType second) {
  const DType part =
      tensor::promotions[static_cast<std::size_t>(first.part)][static_cast<std::size_t>(second.part)];
  return {part, first.is_complex || second.is_complex};
}

NumberType result_type(std::span<const OperandType> operands) {
  using tensor::kind_of;
  using tensor::NumberKind;
  if (operands.empty()) reject("result_type: expected at least one array or type");
  NumberType strong = DType::boolean;
  NumberType weak = DType::boolean;
  // Floats go first, since float16 holds both int8 and uint8 but not their common type.
  for (const OperandType& operand : operands) {
    if (operand.weak) {
      weak = result_type(weak, operand.type);
    } else if (operand.type.is_inexact()) {
      strong = result_type(strong, operand.type);
    }
  }
  for (const OperandType& operand : operands) {
    if (!operand.weak && !operand.type.is_inexact()) strong = result_type(strong, operand.type);
  }
  if (kind_of(weak) <= kind_of(strong)) return strong;
  return kind_of(strong) == NumberKind::real ? result_type(strong, complex64) : weak;
}

bool can_cast(OperandType from, NumberType to, Casting casting) {
  using tensor::kind_of;
  if (casting == Casting::unsafe || from.type == to) return true;
  if (casting == Casting::no || kind_of(from.type) > kind_of(to)) return false;
  if (from.weak) return true;
  if (casting == Casting::safe) return result_type(from.type, to) == to;
  const bool loses_sign = is_signed_integer(from.type.part) && to.is_integer() && !is_signed_integer(to.part);
  return !loses_sign;
}

}  // namespace anywarp
