// From the names and literals of a statement to rows of registers and constants.

#include "base/fail.hpp"
#include "sim/code/decoder.hpp"
#include "sim/instructions/instructions.hpp"
#include "sim/machine/warp.hpp"

namespace anywarp::sim {

using Kind = ptx::Operand::Kind;

const ptx::Operand& Decoder::operand(std::size_t index) const {
  if (index >= operand_count()) refuse("it has too few operands");
  return statement_->operands[index];
}

std::vector<ptx::Operand> Decoder::parts(std::size_t index) const {
  const ptx::Operand& whole = operand(index);
  if (whole.kind == Kind::list && whole.parts.empty()) refuse("a list is empty");
  return whole.kind == Kind::list ? whole.parts : std::vector{whole};
}

u64 Decoder::integer(std::size_t index) const {
  if (operand(index).kind != Kind::integer) refuse("expected a literal integer");
  return operand(index).bits;
}

Operand Decoder::fitted(Operand operand, Type type, Fit fit) const {
  const bool wide = size_of(type) == 8;
  if (operand.wide != wide && (wide || fit == Fit::exact))
    refuse("a register does not have the size of its type");
  return operand;
}

Linker::Place Decoder::place_of(const ptx::Operand& named) const {
  if (const std::optional<u64> function = function_address(named.name)) return {std::nullopt, *function};
  const ptx::Variable* variable = linker_.find_variable(source_, statement_->scope, named.name);
  const auto place = variable != nullptr ? linker_.place_of(*variable) : std::nullopt;
  if (!place) refuse(fmt::format("{} is not defined, or is of a kind that the simulator lacks", named.name));
  return {place->base, place->offset + named.bits};
}

Operand Decoder::prepare(bool wide, std::function<Lanes<u64>(const Warp&)> compute) {
  const Operand result = registers_.temporary(wide);
  emit({.run = [=](Warp& warp) { warp.write_any(result, compute(warp)); },
        .is_helper = true,
        .line = instruction_.line,
        .writes = {result}});
  return result;
}

Operand Decoder::evaluate(const ptx::Operand& from, Type type, Fit fit) {
  const bool wide = size_of(type) == 8;
  if (from.kind == Kind::address || from.kind == Kind::list) refuse("expected a register or a number");
  if (from.kind != Kind::name) return constant(from.literal_as(type), type);
  const auto changed = [&](Operand base, u64 flipped, u64 added) {
    return prepare(wide, [=](const Warp& warp) {
      Lanes<u64> values = warp.read_any(base);
      for (u64& value : values) value = (value ^ flipped) + added;
      return values;
    });
  };
  if (const std::optional<Operand> found = registers_.find(from.name, false)) {
    const Operand plain = fitted(*found, type, fit);
    return from.negated || from.bits != 0 ? changed(plain, from.negated ? ~u64{0} : 0, from.bits) : plain;
  }
  if (const auto special = find_special_register(from.name)) return prepare(wide, special);
  const Linker::Place place = place_of(from);
  return place.base ? changed(*place.base, 0, place.offset) : constant(place.offset, type);
}

Operand Decoder::source(const ptx::Operand& from, Type type, Fit fit) {
  return instruction_.reads.emplace_back(evaluate(from, type, fit));
}

bool Decoder::is_read_too(std::string_view name) const {
  std::size_t count = 0;
  for (const ptx::Operand& each : statement_->operands)
    count += (each.name == name ? 1 : 0) + std::ranges::count(each.parts, name, &ptx::Operand::name);
  return count > 1;
}

Operand Decoder::target(const ptx::Operand& to, Type type, Fit fit) {
  const std::optional<Operand> found =
      to.name == "_" ? registers_.temporary(size_of(type) == 8)
                     : registers_.find(to.name, !statement_->guard && !is_read_too(to.name));
  if (!found)
    refuse(fmt::format("'{}' is not a register, or is of a kind that the simulator lacks", to.name));
  return instruction_.writes.emplace_back(fitted(*found, type, fit));
}

std::vector<Operand> Decoder::sources(std::size_t index, Type type, Fit fit) {
  std::vector<Operand> operands;
  for (const ptx::Operand& part : parts(index)) operands.push_back(source(part, type, fit));
  return operands;
}

std::vector<Operand> Decoder::targets(std::size_t index, Type type, Fit fit) {
  std::vector<Operand> operands;
  for (const ptx::Operand& part : parts(index)) operands.push_back(target(part, type, fit));
  return operands;
}

MemoryUse Decoder::address(std::size_t index, MemoryUse use) {
  if (operand(index).kind != Kind::address || operand(index).parts.size() != 1) refuse("expected an address");
  return address(operand(index).parts.front(), use);
}

MemoryUse Decoder::address(const ptx::Operand& inner, MemoryUse use) {
  Linker::Place place{std::nullopt, inner.bits};
  if (inner.kind == Kind::name) place.base = registers_.find(inner.name, false);
  if (inner.kind == Kind::name && !place.base) {
    place = place_of(inner);
    const ptx::Variable* variable = linker_.find_variable(source_, statement_->scope, inner.name);
    if (variable != nullptr && use.space == Space::generic) use.space = variable->space;
  }
  use.base = place.base.value_or(constant(0, Type::b64));
  use.offset = place.offset;
  if (use.space == Space::parameter && use.base == stack_register) {
    use.space = Space::local;
    use.is_free = true;
  }
  return use;
}

Slot Decoder::call_slot(const ptx::Operand& named) const {
  const ptx::Variable* variable = linker_.find_variable(source_, statement_->scope, named.name);
  const auto place = variable != nullptr ? linker_.place_of(*variable) : std::nullopt;
  if (!place || place->base != stack_register) refuse("expected a .param variable");
  return {static_cast<u32>(place->offset), static_cast<u32>(variable->bytes)};
}

}  // namespace anywarp::sim
