#include "ir/dependence.hpp"

#include <algorithm>
#include <bit>
#include <map>

#include "ir/nesting.hpp"

namespace anywarp::ir {
namespace {

bool is_jump(Op op) { return op == Op::break_loop || op == Op::continue_loop; }

unsigned zeros_of_result(const Program& program, const Instruction& instruction, std::span<const u8> zeros) {
  if (is_float(instruction.type) || is_float(instruction.source)) return 0;
  const auto of = [&](std::size_t place) -> unsigned { return zeros[instruction.operands[place]]; };
  const auto constant_shift = [&] {
    const Instruction& distance = program.code[instruction.operands[1]];
    return distance.op == Op::constant ? static_cast<unsigned>(distance.immediate) : 0;
  };
  switch (instruction.op) {
    case Op::constant: return std::countr_zero(instruction.immediate);
    case Op::convert:
    case Op::negate:
    case Op::variable:
    case Op::read: return of(0);
    case Op::add:
    case Op::subtract:
    case Op::minimum:
    case Op::maximum:
    case Op::bit_or:
    case Op::bit_xor: return std::min(of(0), of(1));
    case Op::bit_and: return std::max(of(0), of(1));
    case Op::select: return std::min(of(1), of(2));
    case Op::multiply: return of(0) + of(1);
    case Op::shift_left: return of(0) + constant_shift();
    default: return 0;
  }
}

}  // namespace

std::vector<bool> mark_needed(const Program& program, std::vector<Id> roots,
                              const std::function<void(Id, std::vector<Id>&)>& add_needs) {
  std::multimap<Id, Id> assignments;
  for (Id id = 0; id < program.code.size(); ++id) {
    if (program.code[id].op == Op::assign) assignments.emplace(program.code[id].operands[0], id);
  }
  std::vector<Id> waiting = std::move(roots);
  std::vector<bool> needed(program.code.size());
  while (!waiting.empty()) {
    const Id id = waiting.back();
    waiting.pop_back();
    if (id == none || needed[id]) continue;
    needed[id] = true;
    add_needs(id, waiting);
    for (auto [each, end] = assignments.equal_range(id); each != end; ++each) waiting.push_back(each->second);
  }
  return needed;
}

std::vector<bool> backward_slice(const Program& program, std::span<const Id> roots) {
  const Nesting nesting(program);
  std::vector<Id> all_roots(roots.begin(), roots.end());
  // A loop needs the jumps that end its rounds.
  std::multimap<Id, Id> jumps;
  for (Id id = 0; id < program.code.size(); ++id) {
    if (is_jump(program.code[id].op)) jumps.emplace(nesting.loop_around(id), id);
    if (program.code[id].op == Op::stop) all_roots.push_back(id);
  }
  return mark_needed(program, std::move(all_roots), [&](Id id, std::vector<Id>& needs) {
    const Instruction& instruction = program.code[id];
    if (is_leaf(instruction.op)) return;
    needs.insert(needs.end(), instruction.operands.begin(), instruction.operands.end());
    needs.insert(needs.end(), {nesting.around(id), nesting.end_of(id), nesting.closed_by(id)});
    for (auto [each, end] = jumps.equal_range(id); each != end; ++each) needs.push_back(each->second);
  });
}

Varying find_varying(const Program& program,
                     const std::function<Variation(const Instruction&)>& variation_of) {
  const Nesting nesting(program);
  Varying varying{std::vector<bool>(program.code.size()), std::vector<bool>(program.code.size())};
  // For a branch's arm or a loop, whether it varies how often its body runs.
  std::vector<bool> body_varies(program.code.size());
  for (bool has_grown = true; std::exchange(has_grown, false);) {
    const auto mark = [&](std::vector<bool>& flags, Id id, bool holds) {
      has_grown |= holds && !flags[id];
      if (holds) flags[id] = true;
    };
    bool some_have_stopped = false;
    for (Id id = 0; id < program.code.size(); ++id) {
      const Instruction& instruction = program.code[id];
      const Op op = instruction.op;
      const bool reach = some_have_stopped || (nesting.around(id) != none && body_varies[nesting.around(id)]);
      const bool inherits = std::ranges::any_of(
          instruction.operands, [&](Id operand) { return operand != none && varying.value[operand]; });
      const Variation own = variation_of(instruction);
      mark(varying.reach, id, reach);
      mark(varying.value, id, own == Variation::always || (own == Variation::inherited && inherits));
      if (op == Op::assign) mark(varying.value, instruction.operands[0], inherits || reach);
      if (op == Op::begin_loop) mark(body_varies, id, reach);
      if (op == Op::begin_if || op == Op::begin_else)
        mark(body_varies, id, reach || varying.value[nesting.condition_of(id)]);
      if (is_jump(op)) mark(body_varies, nesting.loop_around(id), reach);
      if (op != Op::stop || !reach) continue;
      some_have_stopped = true;
      for (Id loop = nesting.loop_around(id); loop != none; loop = nesting.loop_around(loop))
        mark(body_varies, loop, true);
    }
  }
  return varying;
}

std::vector<u8> known_trailing_zeros(const Program& program) {
  // A variable starts with the most, and loses those that an assignment lacks.
  constexpr unsigned most = 32;
  std::vector<u8> zeros(program.code.size(), most);
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);) {
    for (Id id = 0; id < program.code.size(); ++id) {
      const Instruction& instruction = program.code[id];
      const bool assigns = instruction.op == Op::assign;
      const unsigned found =
          assigns ? zeros[instruction.operands[1]] : zeros_of_result(program, instruction, zeros);
      u8& known = zeros[assigns ? instruction.operands[0] : id];
      has_shrunk |= assigns && found < known;
      known = static_cast<u8>(std::min<unsigned>(known, found));
    }
  }
  return zeros;
}

}  // namespace anywarp::ir
