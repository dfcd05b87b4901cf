#include "ir/bounds_prover.hpp"

#include <algorithm>
#include <map>
#include <optional>

#include "ir/dependence.hpp"
#include "ir/guard.hpp"
#include "ir/interval.hpp"

namespace anywarp::ir {
namespace {

bool is_integer_arithmetic(const Instruction& instruction) {
  return is_arithmetic(instruction.op) && !is_float(instruction.type) && !is_float(instruction.source);
}

bool is_input(Op op) { return op == Op::parameter || op == Op::buffer_size || op == Op::buffer_misalignment; }

/// The instructions on which the conditions of guards and branches depend, as far as they are integers.
std::vector<bool> slice_of(const Program& kernel) {
  std::vector<Id> roots;
  for (Id id = 0; id < kernel.code.size(); ++id) {
    const Instruction& instruction = kernel.code[id];
    if (instruction.op == Op::guard) roots.push_back(instruction.operands[1]);
    if (is_control(instruction.op)) roots.push_back(id);
  }
  return mark_needed(kernel, std::move(roots), [&](Id id, std::vector<Id>& needs) {
    const Instruction& instruction = kernel.code[id];
    const Op op = instruction.op;
    if (is_integer_arithmetic(instruction) || op == Op::read || op == Op::variable || op == Op::assign ||
        op == Op::begin_if) {
      needs.insert(needs.end(), instruction.operands.begin(), instruction.operands.end());
    }
  });
}

/// Gives equal numbers to instructions that must have equal values, so that what a branch tells of one holds
/// for all.
class ValueNumbering {
 public:
  /// The number of an equal instruction that has run by now, or else `fresh`.
  Id number(const Instruction& instruction, Id fresh) {
    const bool is_read = instruction.op == Op::read;
    if (!is_read && !is_leaf(instruction.op) && !is_integer_arithmetic(instruction)) return fresh;
    const u64 detail = is_read ? loops_ << 32 | assignments_[instruction.operands[0]] : instruction.immediate;
    const Key key{instruction.op, instruction.type, instruction.storage, instruction.operands, detail};
    const auto [known, is_new] = numbers_.emplace(key, fresh);
    if (is_new && !is_leaf(instruction.op)) scopes_.back().push_back(known);
    return known->second;
  }

  /// Takes a control instruction or an assignment.
  void follow(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::assign) ++assignments_[instruction.operands[0]];
    if (op == Op::begin_loop) ++loops_;  // A variable that was read before it may change in a later round.
    if (op == Op::begin_else || op == Op::end_if || op == Op::end_loop) {
      for (const auto& local : scopes_.back()) numbers_.erase(local);
      scopes_.pop_back();
    }
    if (op == Op::begin_if || op == Op::begin_else || op == Op::begin_loop) scopes_.emplace_back();
  }

 private:
  using Key = std::tuple<Op, DType, u32, std::array<Id, 5>, u64>;

  std::map<Key, Id> numbers_;
  std::vector<std::vector<std::map<Key, Id>::iterator>> scopes_{1};
  std::map<Id, u32> assignments_;
  u64 loops_ = 0;
};

}  // namespace

BoundsProver::BoundsProver(const Program& kernel) : threads_(kernel.block.volume()) {
  const std::vector<bool> needed = slice_of(kernel);
  std::vector<Id> numbers(kernel.code.size(), none);
  ValueNumbering numbering;
  const auto add_guards = [&](Id access) {
    Id wanted = none;
    for (const Instruction* guard = &kernel.code[kernel.code[access].operands[0]]; guard->op == Op::guard;
         guard = &kernel.code[guard->operands[0]]) {
      const Id condition = numbers[guard->operands[1]];
      if (is_guard(*guard, Guard::unwanted)) {
        wanted = condition;
      } else {
        steps_.push_back({{.op = Op::guard, .operands = {condition, wanted, none, none, none}}, access});
      }
    }
  };
  for (Id id = 0; id < kernel.code.size(); ++id) {
    Instruction instruction = kernel.code[id];
    if (is_access(instruction.op)) add_guards(id);
    if (!needed[id]) continue;
    for (Id& operand : instruction.operands) {
      if (operand != none) operand = numbers[operand];
    }
    if (!has_result(instruction.op)) {
      numbering.follow(instruction);
      steps_.push_back({instruction});
      continue;
    }
    numbers[id] = numbering.number(instruction, static_cast<Id>(values_.size()));
    const bool is_repeat = numbers[id] < values_.size();
    if (!is_repeat) values_.push_back(instruction);
    if (!is_repeat && is_input(instruction.op)) inputs_.push_back(instruction);
    if (!is_leaf(instruction.op)) steps_.push_back({instruction, numbers[id], is_repeat});
  }
}

/// Walks the steps until the variables' intervals hold all that is assigned to them. A variable has one
/// interval for the whole kernel. Any other value's is narrowed within the branches that test it.
class BoundsProver::Walk {
 public:
  Walk(const BoundsProver& prover, Dim3 blocks, std::span<const u64> inputs)
      : steps_(prover.steps_), values_(prover.values_), known_(values_.size()), held_(values_.size()) {
    auto input = inputs.begin();
    for (Id id = 0; id < values_.size(); ++id) {
      const Instruction& leaf = values_[id];
      const auto count = [&] { return blocks[static_cast<Axis>(leaf.immediate)]; };
      switch (leaf.op) {
        case Op::constant: known_[id] = Interval::of_bits(leaf.type, leaf.immediate); break;
        case Op::block_count: known_[id] = Interval::of_bits(leaf.type, count()); break;
        case Op::block_index: known_[id] = {0, count() - 1}; break;
        case Op::thread_index: known_[id] = {0, prover.threads_ - 1}; break;
        default:
          known_[id] =
              is_input(leaf.op) ? Interval::of_bits(leaf.type, *input++) : Interval::whole(leaf.type);
      }
    }
  }

  std::vector<Id> unproven() {
    constexpr unsigned most_rounds = 12;
    for (; round_ < most_rounds; ++round_) {
      has_grown_ = false;
      doubts_.clear();
      const Facts start = facts();
      for (const Step& step : steps_) take(step);
      restore(start);
      if (!has_grown_) return doubts_;
    }
    for (const Step& step : steps_) {
      if (step.instruction.op == Op::guard) doubts_.push_back(step.value);
    }
    return doubts_;
  }

 private:
  /// How many values one condition may narrow, and one guard compute again.
  static constexpr int effort = 256;

  struct Facts {
    std::size_t narrowings;
    bool is_reached;
  };

  struct Scope {
    Facts before;
    Id condition = none;
    /// Set at a branch's `else`: whether threads come out of its first arm.
    std::optional<bool> first_arm_ends{};
  };

  Facts facts() const { return {narrowed_.size(), is_reached_}; }

  void restore(const Facts& earlier) {
    for (; narrowed_.size() > earlier.narrowings; narrowed_.pop_back())
      known_[narrowed_.back().first] = narrowed_.back().second;
    is_reached_ = earlier.is_reached;
  }

  void take(const Step& step) {
    const Instruction& instruction = step.instruction;
    const auto& operands = instruction.operands;
    budget_ = effort;
    if (is_control(instruction.op)) return control(instruction);
    if (instruction.op == Op::variable) return assign(step.value, known_[operands[0]]);
    if (instruction.op == Op::assign) return assign(operands[0], known_[operands[1]]);
    if (instruction.op == Op::guard) {
      if (!is_reached_ || known_[operands[0]].is(1)) return;
      const std::optional<Interval> holds = given(operands[1], true, operands[0]);
      if (holds && !holds->is(1)) doubts_.push_back(step.value);
    } else if (step.is_repeat) {
      narrow(step.value, compute(instruction));
    } else {
      known_[step.value] = compute(instruction);
    }
  }

  void control(const Instruction& marker) {
    if (marker.op == Op::begin_if || marker.op == Op::begin_loop) {
      scopes_.push_back({facts(), marker.operands[0]});
      return assume(marker.operands[0], true);
    }
    if (marker.op != Op::begin_else && marker.op != Op::end_if && marker.op != Op::end_loop) {
      is_reached_ = false;  // It breaks, continues or stops.
      return;
    }
    const Scope scope = scopes_.back();
    const bool arm_ends = is_reached_;
    restore(scope.before);
    if (marker.op == Op::begin_else) {
      scopes_.back().first_arm_ends = arm_ends;
      return assume(scope.condition, false);
    }
    scopes_.pop_back();
    if (!scope.first_arm_ends.value_or(arm_ends)) assume(scope.condition, false);
    if (scope.first_arm_ends && !arm_ends) assume(scope.condition, true);
  }

  /// After the first round, a bound that still moves goes as far as it can, so that loops settle.
  void assign(Id variable, const Interval& value) {
    std::optional<Interval>& held = held_[variable];
    if (!is_reached_) return;
    Interval grown = hull(held.value_or(value), value);
    if (grown == held) return;
    if (held && round_ != 0) {
      const Interval whole = Interval::whole(values_[variable].type);
      if (grown.low < held->low) grown.low = grown.low < 0 ? whole.low : 0;
      if (grown.high > held->high) grown.high = whole.high;
    }
    has_grown_ |= held.has_value();
    held = grown;
  }

  Interval compute(const Instruction& instruction) {
    const auto& operands = instruction.operands;
    const Interval whole = Interval::whole(instruction.type);
    if (instruction.op == Op::read) return held_[operands[0]].value_or(whole);
    if (!is_integer_arithmetic(instruction)) return whole;
    if (instruction.op != Op::select)
      return evaluate(instruction, known_[operands[0]],
                      operands[1] != none ? known_[operands[1]] : Interval{});
    const std::optional<Interval> first = given(operands[0], true, operands[1]);
    const std::optional<Interval> second = given(operands[0], false, operands[2]);
    return first && second ? hull(*first, *second) : first.value_or(second.value_or(whole));
  }

  /// A value's interval where a condition has this truth, or nothing if it never has.
  std::optional<Interval> given(Id condition, bool truth, Id value) {
    const Facts before = facts();
    assume(condition, truth);
    refresh(value);
    const auto result = is_reached_ ? std::optional(known_[value]) : std::nullopt;
    restore(before);
    return result;
  }

  /// Computes a value again, with all that is known here.
  void refresh(Id id) {
    const Instruction& instruction = values_[id];
    if (!is_integer_arithmetic(instruction) || known_[id].is(known_[id].low) || --budget_ < 0) return;
    for (const Id operand : instruction.operands) {
      if (operand != none && instruction.op != Op::select) refresh(operand);
    }
    narrow_alone(id, compute(instruction));
  }

  void assume(Id condition, bool truth) {
    if (condition != none) narrow(condition, Interval::of_bits(DType::boolean, truth ? 1 : 0));
  }

  /// Whether that told anything new.
  bool narrow_alone(Id id, const Interval& bounds) {
    const Interval both = intersection(known_[id], bounds);
    is_reached_ &= !both.is_empty();
    if (both.is_empty() || both == known_[id]) return false;
    narrowed_.emplace_back(id, std::exchange(known_[id], both));
    return true;
  }

  /// Narrows a value, and then its operands by what follows for them.
  void narrow(Id id, const Interval& bounds) {
    const Instruction& instruction = values_[id];
    if (!narrow_alone(id, bounds) || !is_integer_arithmetic(instruction) || --budget_ < 0) return;
    const Id a = instruction.operands[0];
    const Id b = instruction.operands[1];
    const Interval result = known_[id];
    const Interval whole = Interval::whole(instruction.type);
    const Interval x = known_[a];
    const Interval y = b != none ? known_[b] : Interval{};
    if (instruction.type == DType::boolean) {
      if (result.is(result.low)) follow_condition(instruction, result.is(1));
    } else if (instruction.op == Op::convert && whole.contains(x)) {
      narrow(a, {result.low, result.high});
    } else if (instruction.op == Op::add && whole.contains({x.low + y.low, x.high + y.high})) {
      narrow(a, {result.low - y.high, result.high - y.low});
      narrow(b, {result.low - x.high, result.high - x.low});
    } else if (instruction.op == Op::subtract && whole.contains({x.low - y.high, x.high - y.low})) {
      narrow(a, {result.low + y.low, result.high + y.high});
    }
  }

  void follow_condition(const Instruction& condition, bool truth) {
    const Op op = condition.op;
    const Id a = condition.operands[0];
    const Id b = condition.operands[1];
    if (op == Op::bit_not) {
      assume(a, !truth);
    } else if (op == (truth ? Op::bit_and : Op::bit_or)) {
      assume(a, truth);
      assume(b, truth);
    } else if (op == Op::less || op == Op::less_equal) {
      order(truth ? a : b, truth ? b : a, truth == (op == Op::less) ? 1 : 0);
    } else if (op == (truth ? Op::equal : Op::not_equal)) {
      order(a, b, 0);
      order(b, a, 0);
    } else if (op == Op::equal || op == Op::not_equal) {  // They differ.
      if (known_[a].high <= known_[b].low) order(a, b, 1);
      if (known_[b].high <= known_[a].low) order(b, a, 1);
    }
  }

  /// Assumes that `lesser + gap <= greater`.
  void order(Id lesser, Id greater, int gap) {
    narrow(lesser, {known_[lesser].low, known_[greater].high - gap});
    narrow(greater, {known_[lesser].low + gap, known_[greater].high});
  }

  const std::vector<Step>& steps_;
  const std::vector<Instruction>& values_;
  std::vector<Interval> known_;
  /// For variables. It is empty until a thread can reach the declaration.
  std::vector<std::optional<Interval>> held_;
  /// Values with the intervals that they had before they were narrowed.
  std::vector<std::pair<Id, Interval>> narrowed_;
  std::vector<Scope> scopes_;
  bool is_reached_ = true;
  int budget_ = 0;
  unsigned round_ = 0;
  bool has_grown_ = false;
  std::vector<Id> doubts_;
};

std::vector<Id> BoundsProver::unproven(Dim3 blocks, std::span<const u64> inputs) const {
  std::vector<Id> accesses = Walk(*this, blocks, inputs).unproven();
  std::ranges::sort(accesses);
  accesses.erase(std::unique(accesses.begin(), accesses.end()), accesses.end());
  return accesses;
}

}  // namespace anywarp::ir
