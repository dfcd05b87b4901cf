// Arithmetic, with the meanings of ir/scalar.hpp. No instruction may trap or give poison, since lanes that
// are masked off compute too.

#include "codegen/llvm/arithmetic.hpp"

#include "base/fail.hpp"
#include "codegen/llvm/target.hpp"

namespace anywarp::codegen::llvm_ir {
namespace {

using ir::Op;

constexpr Type float16{Type::Kind::floating, 16};

Operand intrinsic(Function& code, std::string_view name, std::initializer_list<Operand> operands) {
  const Type type = operands.begin()->type;
  return code.call(type, fmt::format("{}.{}", name, type.suffix()), operands);
}

/// Stands at each conversion of halves. LLVM would otherwise compute in halves, and then do that lane by
/// lane.
Operand opaque(Function& code, const Operand& a) { return intrinsic(code, "arithmetic.fence", {a}); }

Operand convert(Function& code, const Operand& a, DType from, DType to) {
  const Type type = a.type.holding(Type::of(to));
  if (is_float(from) && is_float(to))
    return code.cast(type.bits > a.type.bits ? "fpext" : "fptrunc", a, type);
  if (is_float(from)) return code.cast(is_signed_integer(to) ? "fptosi" : "fptoui", a, type);
  if (is_float(to)) return code.cast(is_signed_integer(from) ? "sitofp" : "uitofp", a, type);
  return code.resize(a, type.bits, is_signed_integer(from));
}

/// Of unsigned 64-bit lanes. Two estimates in doubles that are never too high leave it at most one short.
Operand wide_quotient(Function& code, const Operand& a, const Operand& b) {
  const Operand divisor = convert(code, b, DType::u64, DType::f64);
  const Operand reciprocal =
      code.binary("fdiv", constant(divisor.type, std::bit_cast<u64>(1 - 0x1p-50)), divisor);
  Operand whole = constant(a.type, 0);
  Operand rest = a;
  for (int round = 0; round < 2; ++round) {
    const Operand estimate = code.binary("fmul", convert(code, rest, DType::u64, DType::f64), reciprocal);
    const Operand more = convert(code, estimate, DType::f64, DType::u64);
    whole = code.binary("add", whole, more);
    rest = code.binary("sub", rest, code.binary("mul", more, b));
  }
  return code.binary("add", whole, code.resize(code.compare("uge", rest, b), 64, false));
}

/// For a divisor that is neither 0 nor -1.
Operand quotient(Function& code, const Operand& a, const Operand& b, DType type,
                 const ArithmeticOptions& options) {
  // LLVM multiplies by the reciprocal of a constant, but lane by lane if it has 64 bits.
  const bool by_doubles = a.type.bits == 64 ? options.converts_wide_integers : b.text.front() == '%';
  if (a.type.lanes == 0 || !by_doubles) return code.binary(is_signed_integer(type) ? "sdiv" : "udiv", a, b);
  if (type == DType::u64) return wide_quotient(code, a, b);
  if (type == DType::i64) {
    const auto magnitude = [&](const Operand& x) { return intrinsic(code, "abs", {x, constant(bit, 0)}); };
    const Operand sign = code.binary("ashr", code.binary("xor", a, b), 63);
    return code.binary("sub", code.binary("xor", wide_quotient(code, magnitude(a), magnitude(b)), sign),
                       sign);
  }
  // No processor divides vectors of integers. In doubles, half a unit more keeps the product with a rounded
  // reciprocal on the right side of each whole number, and a loop needs that reciprocal only once.
  Operand dividend = convert(code, a, type, DType::f64);
  const auto number = [&](double value) { return constant(dividend.type, std::bit_cast<u64>(value)); };
  const Operand half =
      is_signed_integer(type) ? intrinsic(code, "copysign", {number(0.5), dividend}) : number(0.5);
  const Operand reciprocal = code.binary("fdiv", number(1), convert(code, b, type, DType::f64));
  return convert(code, code.binary("fmul", code.binary("fadd", dividend, half), reciprocal), DType::f64,
                 type);
}

Operand divide(Function& code, Op op, const Operand& a, Operand b, DType type,
               const ArithmeticOptions& options) {
  Operand is_special;
  const Operand given = b;
  if (op == Op::divide || op == Op::remainder) {
    is_special = is_signed_integer(type) ? code.compare("ult", code.binary("add", b, 1), constant(b.type, 2))
                                         : code.compare("eq", b, constant(b.type, 0));
    b = code.select(is_special, constant(b.type, 1), b);
  }
  Operand whole = quotient(code, a, b, type, options);
  if (op == Op::remainder || op == Op::unchecked_remainder)
    return code.binary("sub", a, code.binary("mul", whole, b));
  return is_special ? code.select(is_special, code.binary("mul", a, given), whole) : whole;
}

Operand multiply_high(Function& code, const Operand& a, const Operand& b) {
  const Operand product = code.binary("mul", code.resize(a, 64, false), code.resize(b, 64, false));
  return code.resize(code.binary("lshr", product, 32), 32, false);
}

Operand integer_arithmetic(Function& code, const ir::Instruction& instruction, const Operand& a,
                           const Operand& b, const ArithmeticOptions& options) {
  const bool is_signed = is_signed_integer(instruction.source);
  const auto shift = [&](std::string_view op) {
    return code.binary(op, a, code.binary("and", b, a.type.bits - 1));
  };
  const auto count = [&](const Operand& bits) {
    return code.resize(bits, Type::of(instruction.type).bits, false);
  };
  const Operand no_poison = constant(bit, 0);
  switch (instruction.op) {
    case Op::add: return code.binary("add", a, b);
    case Op::subtract: return code.binary("sub", a, b);
    case Op::multiply: return code.binary("mul", a, b);
    case Op::multiply_high: return multiply_high(code, a, b);
    case Op::divide:
    case Op::remainder:
    case Op::unchecked_divide:
    case Op::unchecked_remainder: return divide(code, instruction.op, a, b, instruction.source, options);
    case Op::minimum: return intrinsic(code, is_signed ? "smin" : "umin", {a, b});
    case Op::maximum: return intrinsic(code, is_signed ? "smax" : "umax", {a, b});
    case Op::bit_and: return code.binary("and", a, b);
    case Op::bit_or: return code.binary("or", a, b);
    case Op::bit_xor: return code.binary("xor", a, b);
    case Op::bit_not: return code.invert(a);
    case Op::shift_left: return shift("shl");
    case Op::shift_right: return shift(is_signed ? "ashr" : "lshr");
    case Op::equal: return code.compare("eq", a, b);
    case Op::not_equal: return code.compare("ne", a, b);
    case Op::less: return code.compare(is_signed ? "slt" : "ult", a, b);
    case Op::less_equal: return code.compare(is_signed ? "sle" : "ule", a, b);
    case Op::negate: return code.binary("sub", constant(a.type, 0), a);
    case Op::abs: return is_signed ? intrinsic(code, "abs", {a, no_poison}) : a;
    case Op::popcount: return count(intrinsic(code, "ctpop", {a}));
    case Op::leading_zeros: return count(intrinsic(code, "ctlz", {a, no_poison}));
    case Op::bit_reverse: return intrinsic(code, "bitreverse", {a});
    case Op::from_half: {
      const Operand half = code.cast("bitcast", code.resize(a, 16, false), a.type.holding(float16));
      return opaque(code, code.cast("fpext", half, a.type.holding(Type::of(DType::f32))));
    }
    default: return {};
  }
}

Operand float_arithmetic(Function& code, Op op, std::span<const Operand> operands, bool fuse) {
  const Operand& a = operands.front();
  const Operand& b = operands.back();
  switch (op) {
    case Op::add: return code.binary(fuse ? "fadd contract" : "fadd", a, b);
    case Op::subtract: return code.binary(fuse ? "fsub contract" : "fsub", a, b);
    case Op::multiply: return code.binary(fuse ? "fmul contract" : "fmul", a, b);
    case Op::divide:
    case Op::fast_divide: return code.binary("fdiv", a, b);
    case Op::fast_minimum: return code.select(code.compare("olt", b, a), b, a);
    case Op::fast_maximum: return code.select(code.compare("olt", a, b), b, a);
    case Op::equal: return code.compare("oeq", a, b);
    case Op::not_equal: return code.compare("une", a, b);
    case Op::less: return code.compare("olt", a, b);
    case Op::less_equal: return code.compare("ole", a, b);
    case Op::negate: return code.emit(a.type, "fneg {}", a);
    case Op::abs: return intrinsic(code, "fabs", {a});
    case Op::fma: return intrinsic(code, "fma", {a, operands[1], operands[2]});
    case Op::floor: return intrinsic(code, "floor", {a});
    case Op::ceil: return intrinsic(code, "ceil", {a});
    case Op::trunc: return intrinsic(code, "trunc", {a});
    case Op::rint: return intrinsic(code, "rint", {a});
    case Op::sqrt: return intrinsic(code, "sqrt", {a});
    case Op::fast_rsqrt:
      return code.binary("fdiv", constant(a.type, std::bit_cast<u32>(1.0F)), intrinsic(code, "sqrt", {a}));
    case Op::to_half: {
      const Operand rounded = code.cast("fptrunc", opaque(code, a), a.type.holding(float16));
      const Operand bits = code.cast("bitcast", rounded, a.type.holding(Type::integer(16)));
      const Operand nan = constant(bits.type, half::format.nan());  // Every device gives this one.
      return code.resize(code.select(code.compare("uno", a, a), nan, bits), 32, false);
    }
    default: return {};
  }
}

}  // namespace

bool has(const InstructionSet& instructions, const ir::Instruction& instruction) {
  const Op op = instruction.op;
  switch (op) {
    case Op::from_half:
    case Op::to_half: return instructions.converts_halves;
    case Op::minimum:
    case Op::maximum:
    case Op::atomic_min:
    case Op::atomic_max: return !is_float(instruction.source);
    case Op::multiply_high: return instruction.source == DType::u32;
    case Op::saturate:
    case Op::to_bfloat16:
    case Op::to_e4m3:
    case Op::e4m3_to_halves:
    case Op::match_bit:
    case Op::match: return false;
    // The portable elementary functions are vector code, which calls of the C library would not be.
    default: return !has_trait(op, ir::trait::elementary);
  }
}

Operand print_arithmetic(Function& code, const ir::Instruction& instruction,
                         std::span<const Operand> operands, const ArithmeticOptions& options) {
  const Operand& a = operands.front();
  switch (instruction.op) {
    case Op::select: return code.select(a, operands[1], operands[2]);
    case Op::convert: return convert(code, a, instruction.source, instruction.type);
    case Op::bit_cast: return code.cast("bitcast", a, a.type.holding(Type::of(instruction.type)));
    default: break;
  }
  Operand result = is_float(instruction.source)
                       ? float_arithmetic(code, instruction.op, operands, options.fuses_multiply_add)
                       : integer_arithmetic(code, instruction, a, operands.back(), options);
  if (!result) {
    fail(ErrorCode::unsupported, "the cpu device lacks operation {} on {}", static_cast<int>(instruction.op),
         name_of(instruction.source));
  }
  return result;
}

}  // namespace anywarp::codegen::llvm_ir
