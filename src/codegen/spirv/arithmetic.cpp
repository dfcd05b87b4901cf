// The instructions whose results depend on their operands alone.

#include <fmt/core.h>

#include <bit>

#include "codegen/dialect.hpp"
#include "codegen/spirv/kernel.hpp"

namespace anywarp::codegen::spirv {
namespace {

using namespace types;

/// An operation that is one instruction of SPIR-V, or of GLSL.std.450 if its name does not start with "Op".
struct Equivalent {
  Op op;
  /// Of the first operand.
  Types types;
  std::string_view name;
};

constexpr Equivalent equivalents[] = {
    {Op::select, any, "OpSelect"},
    {Op::add, integers, "OpIAdd"},
    {Op::add, floats, "OpFAdd"},
    {Op::subtract, integers, "OpISub"},
    {Op::subtract, floats, "OpFSub"},
    {Op::multiply, integers, "OpIMul"},
    {Op::multiply, floats, "OpFMul"},
    {Op::divide, floats, "OpFDiv"},
    {Op::unchecked_divide, signed_integers, "OpSDiv"},
    {Op::unchecked_divide, unsigned_integers, "OpUDiv"},
    // Vulkan leaves the remainders of negative numbers undefined.
    {Op::unchecked_remainder, unsigned_integers, "OpUMod"},
    {Op::minimum, signed_integers, "SMin"},
    {Op::minimum, unsigned_integers, "UMin"},
    {Op::maximum, signed_integers, "SMax"},
    {Op::maximum, unsigned_integers, "UMax"},
    {Op::bit_and, boolean, "OpLogicalAnd"},
    {Op::bit_and, integers, "OpBitwiseAnd"},
    {Op::bit_or, boolean, "OpLogicalOr"},
    {Op::bit_or, integers, "OpBitwiseOr"},
    {Op::bit_xor, boolean, "OpLogicalNotEqual"},
    {Op::bit_xor, integers, "OpBitwiseXor"},
    {Op::bit_not, boolean, "OpLogicalNot"},
    {Op::bit_not, integers, "OpNot"},
    {Op::shift_left, integers, "OpShiftLeftLogical"},
    {Op::shift_right, signed_integers, "OpShiftRightArithmetic"},
    {Op::shift_right, unsigned_integers, "OpShiftRightLogical"},
    {Op::equal, boolean, "OpLogicalEqual"},
    {Op::equal, integers, "OpIEqual"},
    {Op::equal, floats, "OpFOrdEqual"},
    {Op::not_equal, boolean, "OpLogicalNotEqual"},
    {Op::not_equal, integers, "OpINotEqual"},
    {Op::not_equal, floats, "OpFUnordNotEqual"},
    {Op::less, signed_integers, "OpSLessThan"},
    {Op::less, unsigned_integers, "OpULessThan"},
    {Op::less, floats, "OpFOrdLessThan"},
    {Op::less_equal, signed_integers, "OpSLessThanEqual"},
    {Op::less_equal, unsigned_integers, "OpULessThanEqual"},
    {Op::less_equal, floats, "OpFOrdLessThanEqual"},
    {Op::negate, integers, "OpSNegate"},
    {Op::negate, floats, "OpFNegate"},
    {Op::abs, floats, "FAbs"},
    {Op::popcount, uint32, "OpBitCount"},
    {Op::bit_reverse, uint32, "OpBitReverse"},
    {Op::fma, floats, "Fma"},
    {Op::floor, floats, "Floor"},
    {Op::ceil, floats, "Ceil"},
    // lavapipe gets these two wrong for doubles.
    {Op::trunc, float32, "Trunc"},
    {Op::rint, float32, "RoundEven"},
    {Op::sqrt, floats, "Sqrt"},
    {Op::fast_minimum, float32, "FMin"},
    {Op::fast_maximum, float32, "FMax"},
    {Op::fast_divide, float32, "OpFDiv"},
    {Op::fast_rsqrt, float32, "InverseSqrt"},
    {Op::fast_exp2, float32, "Exp2"},
    {Op::fast_log2, float32, "Log2"},
    {Op::fast_sin, float32, "Sin"},
    {Op::fast_cos, float32, "Cos"},
};

/// Empty if there is none.
std::string_view equivalent_of(Op op, DType type) {
  for (const Equivalent& equivalent : equivalents) {
    if (equivalent.op == op && (equivalent.types & only(type)) != 0) return equivalent.name;
  }
  return {};
}

bool must_stay_exact(const Kernel& kernel, const ir::Instruction& instruction) {
  const Op op = instruction.op;
  return !kernel.program.fuse_multiply_add && is_float(instruction.type) &&
         (op == Op::add || op == Op::subtract || op == Op::multiply || op == Op::divide || op == Op::negate);
}

/// Without the decoration, a driver may drop a conversion that another undoes, or fuse it with arithmetic.
Name convert_float(Module& module, const Name& value, DType to) {
  Name converted = module.emit("OpFConvert", to, {value});
  module.decorate(converted, "NoContraction");
  return converted;
}

Name convert(Module& module, const Name& value, DType from, DType to) {
  if (Type(from) == Type(to)) return value;
  if (to == DType::boolean)
    return module.emit(equivalent_of(Op::not_equal, from), to, {value, module.constant(from, 0)});
  if (from == DType::boolean) {
    const u64 one = to == DType::f32 ? detail::to_bits(1.0F) : to == DType::f64 ? detail::to_bits(1.0) : 1;
    return module.emit("OpSelect", to, {value, module.constant(to, one), module.constant(to, 0)});
  }
  if (is_float(from) && is_float(to)) return convert_float(module, value, to);
  if (is_float(from))
    return module.emit(is_signed_integer(to) ? "OpConvertFToS" : "OpConvertFToU", to, {value});
  if (is_float(to))
    return module.emit(is_signed_integer(from) ? "OpConvertSToF" : "OpConvertUToF", to, {value});
  const bool extends_sign = is_signed_integer(from) && size_of(to) > size_of(from);
  return module.emit(extends_sign ? "OpSConvert" : "OpUConvert", to, {value});
}

/// Without these modes, a conversion may drop subnormals, infinities and the sign of zero, or round
/// otherwise.
void set_modes_for_halves(Kernel& kernel) {
  const auto set = [&](std::string_view mode, Widths widths) {
    kernel.module.require(mode);
    for (const unsigned width : {16, 32, 64}) {
      if ((widths & width) != 0) kernel.module.set_mode(fmt::format("{} {}", mode, width));
    }
  };
  set("SignedZeroInfNanPreserve", 16);
  set("DenormPreserve", kernel.features.subnormals_with_halves);
  set("RoundingModeRTE", kernel.features.rounding_with_halves);
}

// A half's bits pass through a pair of halves, since a 16-bit integer would need one more feature.
constexpr Type pair_of_halves{DType::f16, 2};

Name from_half(Kernel& kernel, const Name& bits) {
  set_modes_for_halves(kernel);
  Module& module = kernel.module;
  const Name pair = module.emit("OpBitcast", pair_of_halves, {bits});
  return module.emit("OpFConvert", DType::f32, {module.extract(pair, DType::f16, 0)});
}

Name to_half(Kernel& kernel, const Name& value) {
  set_modes_for_halves(kernel);
  Module& module = kernel.module;
  const Name rounded = convert_float(module, value, DType::f16);
  const Name pair = module.construct(pair_of_halves, std::array{rounded, module.constant(DType::f16, 0)});
  return module.emit("OpSelect", DType::u32,
                     {module.emit("OpIsNan", DType::boolean, {value}), module.number(half::format.nan()),
                      module.emit("OpBitcast", DType::u32, {pair})});
}

// In a half's places, the fields of an E4M3 number give a 256th of its value, subnormal or not. Only its NaN
// carries into the top of the exponent.
Name e4m3_to_halves(Kernel& kernel, const Name& pair) {
  set_modes_for_halves(kernel);
  Module& module = kernel.module;
  const auto with = [&](std::string_view opcode, const Name& word, u32 constant) {
    return module.emit(opcode, DType::u32, {word, module.number(constant)});
  };
  const auto either = [&](const Name& a, const Name& b) {
    return module.emit("OpBitwiseOr", DType::u32, {a, b});
  };
  const Name bytes = either(with("OpBitwiseAnd", with("OpShiftLeftLogical", pair, 8), 0x0000FF00),
                            with("OpBitwiseAnd", with("OpShiftLeftLogical", pair, 16), 0xFF000000));
  const Name fields = with("OpBitwiseAnd", with("OpShiftRightLogical", bytes, 1), 0x3F803F80);
  const Name carries = with("OpBitwiseAnd", with("OpIAdd", fields, 0x00800080), 0x40004000);
  const Name placed = either(either(fields, carries), with("OpBitwiseAnd", bytes, 0x80008000));
  const Name factor = module.constant(DType::f16, half::format.encode(256.0F));
  const Name scaled = module.emit("OpFMul", pair_of_halves,
                                  {module.emit("OpBitcast", pair_of_halves, {placed}),
                                   module.construct(pair_of_halves, std::array{factor, factor})});
  return module.emit("OpBitcast", DType::u32, {scaled});
}

}  // namespace

bool has_arithmetic(const Features& features, const ir::Instruction& instruction) {
  switch (instruction.op) {
    case Op::convert:
    case Op::bit_cast: return true;
    case Op::from_half:
    case Op::e4m3_to_halves:
    case Op::to_half: return features.subnormals_with_halves != 0;
    case Op::leading_zeros: return instruction.source == DType::u32;
    default: return !equivalent_of(instruction.op, instruction.source).empty();
  }
}

Name compute(Kernel& kernel, const ir::Instruction& instruction) {
  Module& module = kernel.module;
  std::array<Name, 3> operands;
  for (std::size_t i = 0; i < operands.size() && instruction.operands[i] != ir::none; ++i)
    operands[i] = kernel.operand(instruction, i);
  auto& [a, b, c] = operands;
  DType source = instruction.source;
  switch (instruction.op) {
    case Op::convert: return convert(module, a, source, instruction.type);
    case Op::bit_cast: return kernel.reinterpret(a, source, instruction.type);
    case Op::from_half: return from_half(kernel, a);
    case Op::to_half: return to_half(kernel, a);
    case Op::e4m3_to_halves: return e4m3_to_halves(kernel, a);
    case Op::leading_zeros:
      return module.emit("OpISub", source,
                         {module.number(31), module.emit_extended("FindUMsb", source, operands)});
    case Op::less:
    case Op::less_equal:
      if (source != DType::i64 || !kernel.features.order_wide_as_unsigned) break;
      source = DType::u64;
      for (Name* side : {&a, &b})
        *side = module.emit("OpBitwiseXor", source, {*side, module.constant(source, u64{1} << 63)});
      break;
    default: break;
  }
  const std::string_view name = equivalent_of(instruction.op, source);
  if (!name.starts_with("Op")) return module.emit_extended(name, instruction.type, operands);
  Name result = module.emit(name, instruction.type, {a, b, c});
  if (must_stay_exact(kernel, instruction)) module.decorate(result, "NoContraction");
  return result;
}

}  // namespace anywarp::codegen::spirv
