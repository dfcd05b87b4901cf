#include "tensor/fusion/terms.hpp"

#include "anywarp/detail/numerics.hpp"
#include "lang/log.hpp"
#include "tensor/errors.hpp"

namespace anywarp::tensor {
namespace {

using detail::Builtin;
using detail::convert_number;

Any locate(const Operation& operation, std::span<const Pack> operands) {
  const Any& given = operands[0][0];
  const DType unsigned_type = detail::bits_type(given.dtype());
  const Any length = cast(operands[1][0], unsigned_type);
  const Any index = cast(select(given < 0, given + operands[1][0], given), unsigned_type);
  if (operation.op == Opcode::locate_checked) {
    const u32 message = lang::register_fault("index {0} is out of bounds for an axis with size {1}");
    when(index >= length, [&] { lang::write_fault(message, given, length); });
  }
  const Any inside = cast(min(index, length - 1), operation.type.part);
  return operands.size() == 3 ? inside * operands[2][0] : inside;
}

Builtin builtin_for(const Operation& operation) {
  const NumberType type = operation.loop.inputs[0];
  const Ufunc ufunc = operation.ufunc;
  if (operation.op == Opcode::find) return ufunc == Ufunc::minimum ? Builtin::argmin : Builtin::argmax;
  if (ufunc == Ufunc::add && !type.is_boolean()) return Builtin::plus;
  if (type.is_complex || type.is_boolean()) return Builtin::none;
  if (ufunc == Ufunc::multiply) return Builtin::multiplies;
  return ufunc == Ufunc::minimum   ? Builtin::minimum
         : ufunc == Ufunc::maximum ? Builtin::maximum
                                   : Builtin::none;
}

/// The bits of the scalars that change nothing.
std::vector<u64> identity_of(Ufunc ufunc, NumberType type) {
  const auto bits = [&](double value) {
    return detail::convert_bits(detail::to_bits(value), DType::f64, type.part);
  };
  const auto like = [&](Builtin builtin) {
    return std::vector(type.parts(), detail::builtin_identity(builtin, type.part));
  };
  std::vector<u64> identity = like(Builtin::plus);
  switch (ufunc) {
    case Ufunc::multiply:
    case Ufunc::logical_and:
    case Ufunc::lcm: identity[0] = like(Builtin::multiplies)[0]; break;
    case Ufunc::bitwise_and: identity[0] = detail::convert_bits(~u64{0}, DType::i64, type.part); break;
    case Ufunc::fmin:
    case Ufunc::fmax:
      if (type.is_inexact()) return std::vector(type.parts(), bits(std::numeric_limits<double>::quiet_NaN()));
      return like(ufunc == Ufunc::fmin ? Builtin::minimum : Builtin::maximum);
    case Ufunc::minimum: return like(Builtin::minimum);
    case Ufunc::maximum:
    case Ufunc::logaddexp:
    case Ufunc::logaddexp2: return like(Builtin::maximum);
    default: break;
  }
  return identity;
}

/// The device's own operation, if it has one.
std::optional<detail::Op> atomic_for(const Operation& operation) {
  using detail::Op;
  const NumberType computed = operation.loop.result;
  const NumberType stored = operation.type;
  const bool is_alike = computed.is_inexact() == stored.is_inexact() && !computed.is_boolean();
  if (operation.ufunc == Ufunc::add && is_alike) return Op::atomic_add;
  if (computed != stored || !stored.is_integer()) return std::nullopt;
  switch (operation.ufunc) {
    case Ufunc::minimum: return Op::atomic_min;
    case Ufunc::maximum: return Op::atomic_max;
    case Ufunc::bitwise_and: return Op::atomic_and;
    case Ufunc::bitwise_or: return Op::atomic_or;
    case Ufunc::bitwise_xor: return Op::atomic_xor;
    default: return std::nullopt;
  }
}

}  // namespace

Pack compute_term(const Operation& operation, std::span<const Pack> operands) {
  switch (operation.op) {
    case Opcode::convert: return convert_number(operands[0], operation.type);
    case Opcode::real_part: return {operands[0][0]};
    case Opcode::imaginary_part: return {operands[0][1]};
    default: break;
  }
  std::vector<Pack> converted;
  for (std::size_t i = 0; i < operands.size(); ++i)
    converted.push_back(convert_number(operands[i], operation.loop.inputs[i]));
  if (operation.op == Opcode::formula) {
    Pack scalars;
    for (const Pack& operand : converted) scalars.push_back(operand[0]);
    return convert_number({operation.formula->trace(scalars)}, operation.type);
  }
  if (operation.op != Opcode::ufunc) return {locate(operation, converted)};
  return convert_number(detail::compute(operation.ufunc, operation.loop, converted), operation.type);
}

detail::Monoid monoid_of(const Operation& operation) {
  const NumberType type = operation.loop.inputs[0];
  detail::Types types(type.parts(), type.part);
  if (operation.op == Opcode::find) types.push_back(operation.loop.inputs[1].part);
  if (const Builtin builtin = builtin_for(operation); builtin != Builtin::none)
    return detail::make_monoid(builtin, types);
  const auto combine = [&](const Pack& both) {
    const auto middle = both.begin() + static_cast<std::ptrdiff_t>(type.parts());
    return detail::compute(operation.ufunc, {{type, type}, type},
                           std::array{Pack(both.begin(), middle), Pack(middle, both.end())});
  };
  return {.function = detail::trace_function(detail::Types(2 * type.parts(), type.part), combine),
          .types = types,
          .identity = identity_of(operation.ufunc, type)};
}

void combine_atomically(const Operation& operation, const detail::Region& memory, const Any& index,
                        const Pack& value) {
  if (const std::optional<detail::Op> op = atomic_for(operation)) {
    const Pack scalars = convert_number(value, operation.type);
    for (unsigned part = 0; part < scalars.size(); ++part)
      detail::atomic(*op, memory.place(index + part), {scalars[part].node()}, {});
    return;
  }
  const DType bits = detail::bits_type(operation.type.part);
  const Operation combining{Opcode::ufunc, operation.ufunc, operation.loop, operation.type};
  Var<Dynamic> seen = Any(detail::atomic(detail::Op::atomic_load, memory.place(index), {}, {}));
  loop([&] {
    const Any expected = seen;
    const Any desired = compute_term(combining, std::array{Pack{expected}, value})[0];
    when(bit_cast(desired, bits) == bit_cast(expected, bits), break_loop);
    seen = Any(detail::atomic(detail::Op::atomic_compare_exchange, memory.place(index),
                              {expected.node(), desired.node()}, {}));
    when(bit_cast(Any(seen), bits) == bit_cast(expected, bits), break_loop);
  });
}

}  // namespace anywarp::tensor
