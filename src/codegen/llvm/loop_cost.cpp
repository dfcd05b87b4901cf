#include "codegen/llvm/loop_cost.hpp"

#include <algorithm>

namespace anywarp::codegen::llvm_ir {
namespace {

using ir::Op;

/// The most rounds of a `for_range` whose bounds are constants.
std::optional<u64> most_rounds(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop) {
  const auto& code = program.code;
  const auto operand = [&](const ir::Instruction& of, int which, Op op) -> const ir::Instruction* {
    return of.operands[which] != ir::none && code[of.operands[which]].op == op ? &code[of.operands[which]]
                                                                               : nullptr;
  };
  const auto small_constant = [&](const ir::Instruction& of, int which) -> std::optional<i64> {
    const ir::Instruction* number = operand(of, which, Op::constant);
    if (number == nullptr || is_float(number->type)) return std::nullopt;
    const i64 value = number->type == DType::i32 ? static_cast<i32>(number->immediate) : number->immediate;
    return value > -(1 << 20) && value < 1 << 20 ? std::optional(value) : std::nullopt;
  };
  // It begins with `if (!(counter < end)) break;`.
  ir::Id test = loop + 1;
  while (!ir::has_effect(code[test].op)) ++test;
  if (code[test].op != Op::begin_if || code[test + 1].op != Op::break_loop) return std::nullopt;
  const ir::Instruction* beyond = operand(code[test], 0, Op::bit_not);
  const ir::Instruction* within = beyond != nullptr ? operand(*beyond, 0, Op::less) : nullptr;
  const ir::Instruction* read = within != nullptr ? operand(*within, 0, Op::read) : nullptr;
  if (read == nullptr || within->operands[0] < loop) return std::nullopt;
  const ir::Id counter = read->operands[0];

  // Its next effect adds to the counter, and nothing else changes that.
  ir::Id step = nesting.end_of_whole(test) + 1;
  while (!ir::has_effect(code[step].op)) ++step;
  const auto changes_counter = [&](const ir::Instruction& each) {
    return each.op == Op::assign && each.operands[0] == counter;
  };
  const auto changes = std::count_if(&code[counter], &code[nesting.end_of(loop)], changes_counter);
  if (!changes_counter(code[step]) || changes != 1) return std::nullopt;
  const ir::Instruction* sum = operand(code[step], 1, Op::add);
  if (sum == nullptr || operand(*sum, 0, Op::read) != read) return std::nullopt;
  const auto begin = small_constant(code[counter], 0);
  const auto end = small_constant(*within, 1);
  const auto stride = small_constant(*sum, 1);
  if (!begin || !end || stride.value_or(0) <= 0) return std::nullopt;
  return ceil_div(std::max<i64>(*end - *begin, 0), *stride);
}

}  // namespace

std::optional<u64> unpolled_cost(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop) {
  constexpr u64 most_unpolled = 1 << 14;
  const std::optional<u64> rounds = most_rounds(program, nesting, loop);
  const u64 cost = rounds ? *rounds * round_cost(program, nesting, loop) : ~u64{0};
  return cost <= most_unpolled ? std::optional(cost) : std::nullopt;
}

u64 round_cost(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop) {
  u64 cost = 1;
  for (ir::Id id = loop + 1; id < nesting.end_of(loop); ++id, ++cost) {
    if (program.code[id].op != Op::begin_loop) continue;
    cost += unpolled_cost(program, nesting, id).value_or(0);
    id = nesting.end_of(id);
  }
  return cost;
}

}  // namespace anywarp::codegen::llvm_ir
