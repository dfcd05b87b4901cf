#include "codegen/llvm/cost.hpp"

#include <algorithm>

namespace anywarp::codegen::llvm_ir {
namespace {

using ir::Op;

/// The most rounds of a `for_range` from a constant to a constant, or to the minimum of one and a value.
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
  const ir::Id test = opening_test(program, loop);
  if (test == ir::none) return std::nullopt;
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
  const ir::Instruction* capped = operand(*within, 1, Op::minimum);
  const auto end = small_constant(capped != nullptr ? *capped : *within, 1);
  const auto stride = small_constant(*sum, 1);
  if (!begin || !end || stride.value_or(0) <= 0) return std::nullopt;
  return ceil_div(std::max<i64>(*end - *begin, 0), *stride);
}

/// Cycles of one instruction, for a warp in vectors and for one thread alone.
struct Cycles {
  double vector;
  double scalar;
};

Cycles cycles_of(const ir::Program& program, const Uniformity& spreads, ir::Id id, unsigned lanes) {
  const ir::Instruction& instruction = program.code[id];
  const Op op = instruction.op;
  if (ir::is_access(op)) {
    const Spread& index = spreads[instruction.operands[0]];
    constexpr double lock = 20;
    if (adds_as_one(instruction, index)) return {lock + 2.0 * lanes, lock};
    const bool is_local = program.storages[instruction.storage].space == ir::Space::local;
    const i64 most_stride = is_local ? 0 : 8;
    const double scalar = 0.4 * std::max<int>(instruction.words, 1);
    // Lanes that each walk along a row of their own evict one another's cache lines.
    if (!index.is_varying() && std::abs(index.stride) > most_stride) return {2.5 * lanes, scalar};
    return {index.is_varying() || ir::is_atomic(op) ? 1.4 * lanes : 1, scalar};
  }
  if (op == Op::begin_if) {
    // A thread alone mispredicts some of the branches that a vector masks.
    const bool is_predictable =
        spreads[instruction.operands[0]].is_uniform() || ir::odds_of(instruction) != ir::Odds::unknown;
    return {1, is_predictable ? 0.25 : 1};
  }
  if (!ir::is_arithmetic(op) || op == Op::bit_not || (op == Op::convert && !is_float(instruction.type)))
    return {0, 0};
  const bool is_slow =
      op == Op::sqrt || has_trait(op, ir::trait::division) || op == Op::fast_divide || op == Op::fast_rsqrt;
  const double registers =
      spreads[id].is_varying() ? static_cast<double>(size_of(instruction.source)) / 4 : 0.5;
  return is_slow ? Cycles{0.75 * lanes * registers, 3}
                 : Cycles{registers / 2, is_float(instruction.source) ? 0.5 : 0.25};
}

}  // namespace

ir::Id opening_test(const ir::Program& program, ir::Id loop) {
  const auto& code = program.code;
  ir::Id test = loop + 1;
  while (!ir::has_effect(code[test].op)) ++test;
  const bool breaks = code[test].op == Op::begin_if && code[test + 1].op == Op::break_loop;
  return breaks && code[test + 2].op == Op::end_if ? test : ir::none;
}

std::optional<u64> unpolled_cost(const ir::Program& program, const ir::Nesting& nesting, ir::Id loop) {
  constexpr u64 most_unpolled = 1 << 15;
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

bool scalar_is_faster(const ir::Program& program, const ir::Nesting& nesting, unsigned lanes) {
  constexpr double typical_rounds = 8;
  /// Lanes wait for the longest of them in a loop that diverges.
  constexpr double idling = 1.5;
  const Uniformity spreads(program, nesting, lanes, true);
  // How often each region runs.
  std::vector<Cycles> weights(program.code.size());
  Cycles total{};
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    const ir::Instruction& instruction = program.code[id];
    const Cycles weight = nesting.around(id) == ir::none ? Cycles{1, 1} : weights[nesting.around(id)];
    const Cycles own = cycles_of(program, spreads, id, lanes);
    total = {total.vector + weight.vector * own.vector, total.scalar + weight.scalar * own.scalar};
    weights[id] = nesting.is_rare(id) ? Cycles{} : weight;
    if (instruction.op != Op::begin_loop) continue;
    weights[id] = {weight.vector * typical_rounds * (spreads.loop(id).any() ? idling : 1),
                   weight.scalar * typical_rounds};
  }
  return total.scalar * lanes < total.vector;
}

}  // namespace anywarp::codegen::llvm_ir
