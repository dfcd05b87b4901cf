#include "lang/lower.hpp"

#include <deque>
#include <limits>
#include <map>

#include "base/fail.hpp"
#include "ir/guard.hpp"
#include "lang/log.hpp"
#include "lang/portable.hpp"
#include "lang/replay.hpp"

namespace anywarp::lang {
namespace {

/// As `when`, for a branch that nearly always goes one way.
template <class Body>
Branch when_with_odds(ir::Odds odds, const Value<bool>& condition, Body body) {
  Trace::current().emit({.op = Op::begin_if, .immediate = static_cast<u64>(odds)}, DType::boolean,
                        {condition.node()});
  body();
  return Branch(detail::end_if());
}

/// A thread's first fault. It is kept in variables and reported once, as the thread ends, which keeps
/// each check to a few instructions.
class Fault {
 public:
  void require(const Value<bool>& holds, u32 message, const Value<u64>& first = 0,
               const Value<u64>& second = 0) {
    const Value<bool> fresh = !holds && message_ == 0;
    message_ = select(fresh, message, message_);
    first_ = select(fresh, first, first_);
    second_ = select(fresh, second, second_);
  }

  void report() const {
    when_with_odds(ir::Odds::unlikely, message_ != 0, [&] { write_fault(message_, first_, second_); });
  }

 private:
  Var<u32> message_;
  Var<u64> first_;
  Var<u64> second_;
};

bool has_bounds_checks(const ir::Program& kernel) {
  const std::vector<bool> live = ir::live_instructions(kernel);
  for (ir::Id id = 0; id < kernel.code.size(); ++id) {
    const ir::Instruction& instruction = kernel.code[id];
    if (live[id] && instruction.op == Op::guard && !ir::is_guard(instruction, ir::Guard::unwanted))
      return true;
  }
  return false;
}

std::string fault_text(const ir::Instruction& access, const ir::Instruction& guard) {
  const std::string prefix = location_prefix(access) + (ir::is_write(access.op) ? "write" : "read");
  if (ir::is_guard(guard, ir::Guard::misaligned))
    return prefix + " of a vector at index {0} is not aligned to {1} bytes";
  if (ir::is_guard(guard, ir::Guard::outside)) return prefix + " at index {0} of an array of {1}";
  return prefix + fmt::format(" at index {{0}} of axis {}, whose length is {{1}}",
                              guard.immediate - static_cast<u64>(ir::Guard::first_axis));
}

class Lowering {
 public:
  Lowering(const ir::Program& kernel, const Target& target)
      : target_(target),
        trace_(&target.capabilities),
        may_fault_(target.checked || has_bounds_checks(kernel)) {
    trace_.expand = [this](const ir::Instruction& instruction) { return expand(instruction); };
    replay_kernel(kernel, [this](const ir::Instruction& instruction) { return emit(instruction); });
    end_thread();
  }

  const ir::Program& program() { return trace_.program(); }

 private:
  /// Sees every instruction, those of portable definitions and checks included.
  std::optional<ir::Id> expand(const ir::Instruction& instruction) {
    has_loop_ |= instruction.op == Op::begin_loop;
    if (instruction.op == Op::block_index) return whole_grid_block_index(instruction);
    if (!ir::has_result(instruction.op) || ir::is_leaf(instruction.op)) return std::nullopt;
    if (target_.has(instruction, trace_.program().storages[instruction.storage].space)) return std::nullopt;
    return trace_.id_of(portable_definition(instruction).node());
  }

  ir::Id whole_grid_block_index(ir::Instruction index) {
    const Any in_dispatch = trace_.value(trace_.builder().emit(index));
    const u64 limit = target_.capabilities.max_dispatch[static_cast<Axis>(index.immediate)];
    if (limit >= std::numeric_limits<i32>::max()) return in_dispatch.node().id;
    index.op = Op::dispatch_origin;
    return (in_dispatch + trace_.value(trace_.emit(index))).node().id;
  }

  /// Sees the kernel's own instructions.
  ir::Id emit(const ir::Instruction& instruction) {
    if (may_fault_ && !fault_) fault_.emplace();
    const ir::Id first_operand = instruction.operands[0];
    switch (instruction.op) {
      case Op::stop: end_thread(); break;
      case Op::guard: return trace_.builder().emit(instruction);  // Its access leaves it unused.
      case Op::prefetch:
        if (target_.checked || !target_.has(instruction, ir::Space::global)) return ir::none;
        break;
      case Op::check:
        if (target_.checked)
          fault_->require(trace_.value(first_operand), static_cast<u32>(instruction.immediate));
        return ir::none;
      case Op::word:
        if (const auto vector = guarded_words_.find(first_operand); vector != guarded_words_.end())
          return vector->second.at(instruction.immediate).node().id;
        break;
      default: break;
    }
    return ir::is_guarded(trace_.program(), instruction) ? emit_guarded(instruction)
                                                         : trace_.emit(instruction);
  }

  /// From the outermost inward.
  std::vector<ir::Instruction> guards_of(const ir::Instruction& access) {
    const std::vector<ir::Instruction>& code = trace_.program().code;
    std::vector<ir::Instruction> guards;
    for (ir::Id index = access.operands[0]; code[index].op == Op::guard; index = code[index].operands[0])
      guards.push_back(code[index]);
    return guards;
  }

  /// Notes a fault for the first of the guards that fails, unless nothing wanted the access.
  void note_faults(const ir::Instruction& access, std::span<const ir::Instruction> guards) {
    Value<bool> wanted = true;
    for (const ir::Instruction& guard : guards) {
      const Value<bool> holds = trace_.value(guard.operands[1]);
      if (ir::is_guard(guard, ir::Guard::unwanted)) {
        wanted = holds;
      } else {
        fault_->require(holds || !wanted, register_fault(fault_text(access, guard)),
                        trace_.value(guard.operands[2]), trace_.value(guard.operands[3]));
      }
    }
  }

  /// An access that is not made gives zeros.
  ir::Id emit_guarded(ir::Instruction access) {
    const std::vector<ir::Instruction> guards = guards_of(access);
    Value<bool> valid = true;
    for (const ir::Instruction& guard : guards) valid = valid && trace_.value(guard.operands[1]);
    access.operands[0] = guards.back().operands[0];
    if (access.op == Op::load_rows || access.op == Op::load_rows_transposed) {
      // The whole warp must take part, so a lane with a bad row names the array's first instead.
      note_faults(access, guards);
      access.operands[0] = select(valid, trace_.value(access.operands[0]), 0U).node().id;
      return trace_.emit(access);
    }

    const std::size_t count = ir::has_result(access.op) ? std::max<std::size_t>(access.words, 1) : 0;
    std::deque<Var<Dynamic>> results;
    while (results.size() < count) results.emplace_back(cast(0, access.type));
    const auto make_access = [&] {
      const Node made = trace_.node(trace_.emit(access), access.type);
      for (u64 i = 0; i < count; ++i)
        results[i] =
            Any(access.words == 0 ? made : trace_.emit({.op = Op::word, .immediate = i}, DType::u32, {made}));
    };
    const bool can_fault = !ir::is_guard(guards.back(), ir::Guard::unwanted);
    if (can_fault && target_.branches_to_faults) {
      when_with_odds(ir::Odds::likely, valid, make_access).otherwise([&] { note_faults(access, guards); });
    } else {
      note_faults(access, guards);
      when(valid, make_access);
    }
    if (count == 0) return ir::none;
    const Pack values(results.begin(), results.end());
    if (access.words != 0) guarded_words_[values[0].node().id] = values;
    return values[0].node().id;
  }

  void end_thread() {
    if (target_.capabilities.loop_limit != 0 && has_loop_) report_cut_loops();
    if (fault_) fault_->report();
  }

  /// Past its limit, the driver runs every loop once. So a loop that should run twice tells.
  void report_cut_loops() const {
    const Value<u32> two = 2 + block_count() / (1U << 31);  // Which the driver cannot fold.
    Var<u32> rounds;
    for_range(0U, two, [&](const auto& /*round*/) { ++rounds; });
    when(rounds != two, [&] {
      write_fault(register_fault("a thread passed this driver's limit of {0} loop iterations, so the results "
                                 "are wrong: give each thread less work"),
                  target_.capabilities.loop_limit, 0);
    });
  }

  const Target& target_;
  Trace trace_;
  const bool may_fault_;
  std::optional<Fault> fault_;
  /// The words of each guarded vector load, by the id that stands for it.
  std::map<ir::Id, Pack> guarded_words_;
  bool has_loop_ = false;
};

}  // namespace

ir::Program lower(const ir::Program& kernel, const Target& target) {
  Lowering lowering(kernel, target);
  Trace compact(&target.capabilities);
  replay_kernel(lowering.program(),
                [&](const ir::Instruction& instruction) { return compact.emit(instruction); });
  return std::move(compact.program());
}

}  // namespace anywarp::lang
