// The body of each branch and loop is rewritten in two steps. A backward walk finds the condition under which
// each statement's result is needed. A forward walk then emits the statements under those conditions. It
// holds back any whose condition comes later, since a C++ compiler may evaluate `select`'s last operand
// first.

#include "ir/short_circuit.hpp"

#include <algorithm>
#include <list>
#include <map>
#include <ranges>

#include "ir/builder.hpp"
#include "ir/guard.hpp"

namespace anywarp::ir {
namespace {

/// A conjunction of conditions. Conjunctions form a tree, whose root has none and is always true.
struct Need {
  Need* outer = nullptr;
  Id condition = none;
  bool holds = true;
  unsigned depth = 0;
  std::map<std::pair<Id, bool>, Need> inner{};
  /// Its value in the new program, once that has been emitted.
  Id value = none;

  Need* given(Id also, bool truth) {
    return &inner.try_emplace({also, truth}, Need{this, also, truth, depth + 1}).first->second;
  }
};

/// The conditions that two conjunctions start with.
Need* in_common(Need* a, Need* b) {
  while (a != b && a->depth != 0 && b->depth != 0) {
    if (a->depth < b->depth) std::swap(a, b);
    a = a->outer;
  }
  return a->depth == 0 ? a : b;
}

/// One instruction, or a whole branch or loop.
struct Statement {
  Id begin;
  Id end;
  /// What it takes from earlier statements, and the variables of those that it assigns.
  std::vector<Id> inputs{};
  std::vector<Id> assigned{};
  /// Whether it does more than read memory and assign variables.
  bool has_effects = false;
  /// Whether memory may differ after it.
  bool orders_memory = false;
  Need* need = nullptr;

  bool is_compound() const { return end - begin > 1; }
};

class ShortCircuit {
 public:
  explicit ShortCircuit(const Program& program)
      : old_(program), live_(live_instructions(program)), copies_(program.code.size(), none) {
    builder_.program() = program;
    builder_.program().code.clear();
    for (Id id = 0; id < old_.code.size(); ++id) {
      if (live_[id] && is_leaf(old_.code[id].op)) copy(id);
    }
    rewrite_body(0, static_cast<Id>(old_.code.size()), program.results);
    for (Id& result : builder_.program().results) result = copies_[result];
  }

  Program take() { return std::move(builder_.program()); }

 private:
  static int nesting(Op op) {
    if (op == Op::begin_if || op == Op::begin_loop) return 1;
    return op == Op::end_if || op == Op::end_loop ? -1 : 0;
  }

  Statement statement_at(Id begin) const {
    Statement statement{begin, begin};
    int loops = 0;
    for (int depth = 0; statement.end == begin || depth > 0; ++statement.end) {
      const Instruction& instruction = old_.code[statement.end];
      const Op op = instruction.op;
      if (!live_[statement.end]) continue;
      depth += nesting(op);
      if (op == Op::begin_loop || op == Op::end_loop) loops += nesting(op);
      for (const Id operand : instruction.operands) {
        if (operand < begin && !is_leaf(old_.code[operand].op)) statement.inputs.push_back(operand);
      }
      if (op == Op::assign && instruction.operands[0] < begin)
        statement.assigned.push_back(instruction.operands[0]);
      const bool leaves = op == Op::stop || ((op == Op::break_loop || op == Op::continue_loop) && loops == 0);
      const bool orders = has_effect(op) && !is_control(op) && op != Op::variable && op != Op::assign;
      statement.orders_memory |= orders && op != Op::check;
      statement.has_effects |= leaves || orders || is_warp_operation(op);
    }
    return statement;
  }

  /// Where a condition was settled, not counting the conversions and reads that its use adds.
  Id origin_of(Id condition) const {
    for (;; condition = old_.code[condition].operands[0]) {
      const Op op = old_.code[condition].op;
      if (op != Op::read && op != Op::convert && (op != Op::not_equal || !takes_constant(condition)))
        return condition;
    }
  }

  /// Whether a value is a loaded one, at most converted or cut out of a vector.
  bool is_loaded(Id value) const {
    for (;; value = old_.code[value].operands[0]) {
      const Op op = old_.code[value].op;
      const bool unpacks =
          (op == Op::bit_and || op == Op::shift_left || op == Op::shift_right) && takes_constant(value);
      if (op != Op::convert && op != Op::bit_cast && !unpacks) return op == Op::load || op == Op::word;
    }
  }

  bool takes_constant(Id binary) const { return old_.code[old_.code[binary].operands[1]].op == Op::constant; }

  /// The condition under which `user`, itself needed under `need`, takes its operand at `place`.
  Need* need_of_operand(const Instruction& user, unsigned place, Need* need) const {
    const bool is_logical = user.type == DType::boolean && (user.op == Op::bit_and || user.op == Op::bit_or);
    if (place == 0 || (!is_logical && user.op != Op::select)) return need;
    // An operand from before the condition belongs to an earlier statement, unless it is a temporary of
    // `select`'s. A loaded one may be: indexing a temporary `std::array` hides that.
    const Id operand = user.operands[place];
    const bool is_temporary = !is_logical && ((user.immediate >> (place - 1) & 1) != 0 || is_loaded(operand));
    if (!is_temporary && operand < origin_of(user.operands[0])) return need;
    return need->given(user.operands[0], is_logical ? user.op == Op::bit_and : place == 1);
  }

  void find_needs(std::vector<Statement>& statements, Need* always, const std::vector<Id>& results) const {
    std::map<Id, Need*> needs;
    const auto add = [&](Id id, Need* need) {
      const auto [known, is_new] = needs.emplace(id, need);
      if (!is_new) known->second = in_common(known->second, need);
    };
    const auto need_of = [&](Id id) {
      const auto known = needs.find(id);
      return id >= statements.front().begin && known != needs.end() ? known->second : always;
    };
    for (const Id result : results) add(result, always);
    for (Statement& statement : std::views::reverse(statements)) {
      Need*& need = statement.need;
      need = need_of(statement.assigned.empty() ? statement.begin : statement.assigned.front());
      for (const Id variable : statement.assigned) need = in_common(need, need_of(variable));
      if (statement.has_effects) need = always;
      if (statement.is_compound()) {
        for (const Id input : statement.inputs) add(input, need);
        continue;
      }
      const Instruction& instruction = old_.code[statement.begin];
      for (unsigned place = 0; place < instruction.operands.size(); ++place) {
        const Id operand = instruction.operands[place];
        if (operand != none) add(operand, need_of_operand(instruction, place, need));
      }
      if (!is_guarded(old_, instruction)) need = always;  // It is harmless wherever it runs.
    }
  }

  /// Whether `statement` has all its inputs, and may go ahead of the earlier ones that are held back.
  bool is_ready(const Statement& statement, const std::list<Statement>& held) const {
    const auto assigns = [](const Statement& writer, const std::vector<Id>& variables) {
      return std::ranges::find_first_of(writer.assigned, variables) != writer.assigned.end();
    };
    if (std::ranges::any_of(statement.inputs, [&](Id input) { return copies_[input] == none; })) return false;
    for (const Statement& earlier : held) {
      if (earlier.begin >= statement.begin) break;
      if (assigns(earlier, statement.inputs) || assigns(statement, earlier.inputs)) return false;
    }
    for (const Need* need = statement.need; need->depth != 0 && need->value == none; need = need->outer) {
      if (copies_[need->condition] == none) return false;
    }
    return true;
  }

  void rewrite_body(Id begin, Id end, const std::vector<Id>& results = {}) {
    constexpr std::size_t most_held = 256;  // It bounds the time, and no one expression comes near it.
    std::vector<Statement> statements;
    for (Id id = begin; id < end; ++id) {
      if (!live_[id] || is_leaf(old_.code[id].op)) continue;
      statements.push_back(statement_at(id));
      id = statements.back().end - 1;
    }
    Need always;
    find_needs(statements, &always, results);

    std::list<Statement> held;
    const auto release_oldest = [&] {
      emit(held.front());
      held.pop_front();
    };
    for (Statement& statement : statements) {
      while (!held.empty() &&
             (statement.orders_memory || (statement.has_effects && !is_ready(statement, held))))
        release_oldest();
      if (!is_ready(statement, held)) {
        held.push_back(std::move(statement));
        if (held.size() > most_held) release_oldest();
        continue;
      }
      emit(statement);
      const auto can_go = [&](const Statement& waiting) { return is_ready(waiting, held); };
      for (auto next = held.end(); (next = std::ranges::find_if(held, can_go)) != held.end();
           held.erase(next))
        emit(*next);
    }
    while (!held.empty()) release_oldest();
  }

  Id logical(Op op, Id a, Id b = none) {
    return builder_.emit({.op = op, .type = DType::boolean, .operands = {a, b, none, none, none}});
  }

  /// Of those of its conditions that are known by now.
  Id value_of(Need* need) {
    std::vector<Need*> unknown;
    for (; need->depth != 0 && need->value == none; need = need->outer) unknown.push_back(need);
    Id value = need->value != none ? need->value : builder_.constant(DType::boolean, 1);
    bool is_whole = true;
    for (; !unknown.empty(); unknown.pop_back()) {
      Need& next = *unknown.back();
      const Id condition = copies_[next.condition];
      is_whole &= condition != none;
      if (condition != none)
        value = logical(Op::bit_and, value, next.holds ? condition : logical(Op::bit_not, condition));
      if (is_whole) next.value = value;
    }
    return value;
  }

  void emit(const Statement& statement) {
    if (statement.need->depth == 0) return copy(statement);
    const Id wanted = value_of(statement.need);
    if (statement.is_compound()) {
      builder_.emit({.op = Op::begin_if, .operands = {wanted, none, none, none, none}});
      copy(statement);
      builder_.emit({.op = Op::end_if});
      return;
    }
    Instruction load = with_new_operands(statement.begin);
    load.operands[0] = builder_.emit({.op = Op::guard,
                                      .type = builder_.program().code[load.operands[0]].type,
                                      .operands = {load.operands[0], wanted, none, none, none},
                                      .immediate = static_cast<u64>(Guard::unwanted)});
    copies_[statement.begin] = builder_.emit(load);
  }

  void copy(const Statement& statement) {
    copy(statement.begin);
    Id body = statement.begin + 1;
    int depth = 0;
    for (Id id = body; id < statement.end; ++id) {
      const Op op = old_.code[id].op;
      if (depth == 0 && (op == Op::begin_else || nesting(op) < 0)) {
        rewrite_body(body, id);
        copy(id);
        body = id + 1;
      }
      depth += nesting(op);
    }
  }

  void copy(Id id) { copies_[id] = builder_.emit(with_new_operands(id)); }

  Instruction with_new_operands(Id id) const {
    Instruction instruction = old_.code[id];
    for (Id& operand : instruction.operands) {
      if (operand != none) operand = copies_[operand];
    }
    return instruction;
  }

  const Program& old_;
  const std::vector<bool> live_;
  std::vector<Id> copies_;
  Builder builder_;
};

}  // namespace

Program short_circuit(const Program& program) { return ShortCircuit(program).take(); }

}  // namespace anywarp::ir
