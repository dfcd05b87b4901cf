// Which types each ufunc computes in.

#include <algorithm>

#include "anywarp/tensor/ufunc.hpp"
#include "tensor/errors.hpp"
#include "tensor/ufuncs/promotion.hpp"

namespace anywarp {
namespace tensor {
namespace {

using detail::Loop;

/// What a ufunc does with booleans and integers.
enum class Integers : std::uint8_t {
  kept,
  kept_but_no_booleans,
  kept_with_booleans_as_int8,
  to_smallest_float,
  to_float32_or_wider,
  to_float64,
};

/// The rule by which a ufunc chooses the type of its inputs.
struct Domain {
  Integers integers;
  NumberKind highest_kind;
};

constexpr Domain domain_of(Ufunc ufunc) {
  using enum Ufunc;
  using enum Integers;
  // clang-format off
  switch (ufunc) {
    case negative: case positive: case sign: case subtract:
      return {kept_but_no_booleans, NumberKind::complex};
    case gcd: case lcm:
      return {kept_but_no_booleans, NumberKind::integer};
    case conjugate: case square: case reciprocal: case power:
      return {kept_with_booleans_as_int8, NumberKind::complex};
    case floor_divide: case remainder: case fmod:
      return {kept_with_booleans_as_int8, NumberKind::real};
    case bitwise_count: case left_shift: case right_shift:
      return {kept_with_booleans_as_int8, NumberKind::integer};
    case floor: case ceil: case trunc:
      return {kept, NumberKind::real};
    case invert: case bitwise_and: case bitwise_or: case bitwise_xor:
      return {kept, NumberKind::integer};
    case rint: case sqrt: case exp: case exp2: case expm1: case log: case log2: case log10: case log1p:
    case sin: case cos: case tan: case arcsin: case arccos: case arctan:
    case sinh: case cosh: case tanh: case arcsinh: case arccosh: case arctanh:
      return {to_smallest_float, NumberKind::complex};
    case fabs: case signbit: case spacing: case cbrt: case deg2rad: case rad2deg:
    case modf_fraction: case modf_whole: case frexp_mantissa: case frexp_exponent:
    case copysign: case nextafter: case ldexp: case heaviside: case hypot: case arctan2:
    case logaddexp: case logaddexp2:
      return {to_smallest_float, NumberKind::real};
    case erfinv: case erfcinv: case ndtri: case entr: case rel_entr: case make_complex:
      return {to_float32_or_wider, NumberKind::real};
    case divide: case float_power:
      return {to_float64, NumberKind::complex};
    case erf: case erfc: case erfcx: case ndtr: case log_ndtr:
    case gamma: case gammaln: case rgamma: case digamma: case beta: case betaln:
    case expit: case log_expit: case logit: case xlogy: case xlog1py:
      return {to_float64, NumberKind::real};
    default:
      return {kept, NumberKind::complex};
  }
  // clang-format on
}

[[noreturn]] void refuse_operands(Ufunc ufunc, std::span<const OperandType> operands) {
  std::string types(name_of(operands[0].type));
  for (const OperandType& operand : operands.subspan(1))
    types += fmt::format(" and {}", name_of(operand.type));
  const char* remedy = "";
  if (result_type(operands).is_boolean() && ufunc == Ufunc::negative) remedy = ": use ~ or logical_not";
  if (result_type(operands).is_boolean() && ufunc == Ufunc::subtract) remedy = ": use ^ or logical_xor";
  refuse(Refusal::type, "{} does not take {}{}", name_of(ufunc), types, remedy);
}

/// The narrowest float, from `least` on, that holds each of the operands. They are booleans or integers.
NumberType float_for_integers(std::span<const OperandType> operands, NumberType least) {
  const bool weak_ones_follow = std::ranges::any_of(
      operands, [](const OperandType& operand) { return !operand.weak && operand.type.is_integer(); });
  for (const OperandType& operand : operands) {
    if (!operand.weak || !weak_ones_follow) least = result_type(least, operand.type);
  }
  return least;
}

/// The type in which a ufunc takes operands of the `common` type.
NumberType input_type(Ufunc ufunc, std::span<const OperandType> operands, NumberType common) {
  const Domain domain = domain_of(ufunc);
  if (kind_of(common) > domain.highest_kind) refuse_operands(ufunc, operands);
  if (common.is_inexact()) return common;
  switch (domain.integers) {
    case Integers::kept: return common;
    case Integers::kept_but_no_booleans:
      if (common.is_boolean()) refuse_operands(ufunc, operands);
      return common;
    case Integers::kept_with_booleans_as_int8: return common.is_boolean() ? DType::i8 : common;
    case Integers::to_smallest_float: return float_for_integers(operands, DType::f16);
    case Integers::to_float32_or_wider: return float_for_integers(operands, DType::f32);
    default: return DType::f64;
  }
}

Loop binary_loop(NumberType first, NumberType second, NumberType result) {
  Loop loop{.result = result};
  loop.inputs[0] = first;
  loop.inputs[1] = second;
  return loop;
}

Loop resolve_ldexp(std::span<const OperandType> operands) {
  const OperandType& number = operands[0];
  const OperandType& exponent = operands[1];
  if (number.type.is_complex || !can_cast(exponent, DType::i64)) refuse_operands(Ufunc::ldexp, operands);
  NumberType type = number.type.is_inexact() ? number.type : smallest_float_for(number.type.part);
  // A weak integer beside an array of integers fits the first of NumPy's loops.
  if (number.weak && number.type.is_integer() && !exponent.weak && exponent.type.is_integer())
    type = DType::f16;
  const bool narrow =
      exponent.weak ? !number.weak && !number.type.is_boolean() : can_cast(exponent, DType::i32);
  return binary_loop(type, narrow ? DType::i32 : DType::i64, type);
}

Loop resolve_comparison(std::span<const OperandType> operands, NumberType common) {
  if (!common.is_inexact() || operands[0].type.is_inexact() || operands[1].type.is_inexact())
    return binary_loop(common, common, DType::boolean);
  const auto widest = [](const OperandType& operand) {
    return detail::integer_type(8, is_signed_integer(operand.type.part));
  };
  return binary_loop(widest(operands[0]), widest(operands[1]), DType::boolean);
}

Loop resolve_logical(std::span<const OperandType> operands) {
  const bool alike = operands[0].type == operands[1].type && !operands[0].weak && !operands[1].weak;
  const NumberType input = alike ? operands[0].type : DType::boolean;
  return binary_loop(input, input, DType::boolean);
}

NumberType output_type(Ufunc ufunc, NumberType input) {
  switch (ufunc) {
    case Ufunc::logical_not:
    case Ufunc::isnan:
    case Ufunc::isinf:
    case Ufunc::isfinite:
    case Ufunc::signbit: return DType::boolean;
    case Ufunc::absolute: return input.part;
    case Ufunc::bitwise_count: return DType::u8;
    case Ufunc::frexp_exponent: return DType::i32;
    case Ufunc::make_complex: return {input.part, true};
    default: return input;
  }
}

}  // namespace
}  // namespace tensor

detail::Loop detail::resolve(Ufunc ufunc, std::span<const OperandType> operands) {
  if (operands.size() != arity_of(ufunc)) {
    tensor::refuse(tensor::Refusal::type, "{} takes {} operands, but got {}", name_of(ufunc), arity_of(ufunc),
                   operands.size());
  }
  if (ufunc == Ufunc::where) {
    const NumberType common = anywarp::result_type(operands.subspan(1));
    return {{DType::boolean, common, common}, common};
  }
  if (ufunc == Ufunc::ldexp) return tensor::resolve_ldexp(operands);
  if (ufunc >= Ufunc::logical_and && ufunc <= Ufunc::logical_xor) return tensor::resolve_logical(operands);
  const NumberType common = anywarp::result_type(operands);
  if (ufunc >= Ufunc::equal && ufunc <= Ufunc::greater_equal)
    return tensor::resolve_comparison(operands, common);

  NumberType input = tensor::input_type(ufunc, operands, common);
  // The floats of ml_dtypes have a loop of their own for float_power, and NumPy's widen.
  if (ufunc == Ufunc::float_power && input.part < DType::bf16) input.part = DType::f64;
  if (ufunc == Ufunc::make_complex) input.part = at_least_float32(input.part);
  Loop loop{.result = tensor::output_type(ufunc, input)};
  std::fill_n(loop.inputs.begin(), operands.size(), input);
  return loop;
}

}  // namespace anywarp
