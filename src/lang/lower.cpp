#include "lang/lower.hpp"

#include <limits>

#include "base/fail.hpp"
#include "lang/log.hpp"
#include "lang/portable.hpp"
#include "lang/replay.hpp"

namespace anywarp::lang {
namespace {

/// A thread's first fault. It is kept in variables and reported once, as the thread ends, which keeps
/// each check to a few instructions.
class Fault {
 public:
  /// It takes no branch: with one here and its opposite round the access, PoCL 5's compiler crashes.
  void require(const Value<bool>& holds, u32 message, const Value<u64>& first = 0,
               const Value<u64>& second = 0) {
    const Value<bool> fresh = !holds && message_ == 0;
    message_ = select(fresh, message, message_);
    first_ = select(fresh, first, first_);
    second_ = select(fresh, second, second_);
  }

  void report() const {
    when(message_ != 0, [&] { write_fault(message_, first_, second_); });
  }

 private:
  Var<u32> message_;
  Var<u64> first_;
  Var<u64> second_;
};

class Lowering {
 public:
  Lowering(const ir::Program& kernel, const Target& target) : target_(target), trace_(&target.capabilities) {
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
    if (target_.checked && !fault_) fault_.emplace();
    if (instruction.op == Op::stop) end_thread();
    if (instruction.op == Op::prefetch && (fault_ || !target_.has(instruction, ir::Space::global)))
      return ir::none;
    if (instruction.op == Op::check) {
      if (fault_)
        fault_->require(trace_.value(instruction.operands[0]), static_cast<u32>(instruction.immediate));
      return ir::none;
    }
    if (fault_ && ir::is_access(instruction.op) && instruction.storage != ir::log_storage) {
      return emit_checked(*fault_, instruction);
    }
    return trace_.emit(instruction);
  }

  /// A bad access is redirected to a harmless one, or skipped.
  ir::Id emit_checked(Fault& fault, ir::Instruction access) {
    const Value<bool> valid = check_access(fault, access);
    if (access.words != 0 && !ir::is_write(access.op)) {
      // Later instructions or other lanes take its words, so this load cannot move into a branch.
      const Any index = trace_.value(access.operands[0]) + cast(Value(access.immediate), index_type(access));
      access.operands[0] = select(valid, index, first_aligned_index(access)).node().id;
      access.immediate = 0;
      return trace_.emit(access);
    }
    if (!ir::has_result(access.op)) {
      when(valid, [&] { trace_.emit(access); });
      return ir::none;
    }
    Var<Dynamic> result = cast(0, access.type);
    when(valid, [&] { result = trace_.value(trace_.emit(access)); });
    return result.node().id;
  }

  Value<bool> check_access(Fault& fault, const ir::Instruction& access) {
    const ir::Storage storage = trace_.program().storages[access.storage];
    const bool global = storage.space == ir::Space::global;
    const u64 unit = size_of(access.source);
    const u64 element_bytes = global ? storage.element_bytes : size_of(storage.type);
    const Value<u64> size =
        global ? Value<u64>(storage_leaf(Op::buffer_size, DType::u64, access)) : storage.count;
    const Value<u64> units = size * (element_bytes / unit);
    const Any offset = trace_.value(access.operands[0]);
    const Value<u64> index = (global ? cast<i64>(offset) : cast<i64>(cast<i32>(offset))) + access.immediate;
    const Value<u64> element = cast<i64>(index) / static_cast<i64>(element_bytes / unit);
    const std::string prefix = location_prefix(access) + (ir::is_write(access.op) ? "write" : "read");

    Value<bool> valid = index < units && units - index >= reach(access) / unit;
    fault.require(valid, register_fault(prefix + " at index {0} of an array of {1}"), element, size);
    if (access.words != 0 || ir::moves_fragment(access.op)) {
      const u64 bytes = access.words != 0 ? ir::access_bytes(access) : 16;
      const Value<bool> aligned = (index * unit + misalignment(access)) % bytes == 0;
      fault.require(aligned, register_fault(prefix + " of a vector at index {0} is not aligned to {1} bytes"),
                    element, bytes);
      valid = valid && aligned;
    }
    return valid;
  }

  /// The bytes from an access's first to the end of its last.
  Value<u64> reach(const ir::Instruction& access) {
    if (access.op != Op::load_fragment && access.op != Op::store_fragment) return ir::access_bytes(access);
    return cast<u64>(trace_.value(access.operands[1])) * (16 * (fragment_size - 1)) +
           fragment_size * size_of(access.source);
  }

  Any storage_leaf(Op op, DType type, const ir::Instruction& access) {
    return Any(trace_.emit({.op = op, .storage = access.storage}, type, {}));
  }

  DType index_type(const ir::Instruction& access) { return trace_.value(access.operands[0]).dtype(); }

  Value<u32> misalignment(const ir::Instruction& access) {
    if (trace_.program().storages[access.storage].space != ir::Space::global) return 0;
    return storage_leaf(Op::buffer_misalignment, DType::u32, access);
  }

  /// The aligned vector that holds the array's first element: it cannot cross into another page.
  Any first_aligned_index(const ir::Instruction& access) {
    const auto bytes = static_cast<u32>(ir::access_bytes(access));
    return -cast(misalignment(access) % bytes / static_cast<u32>(size_of(access.source)), index_type(access));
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
  std::optional<Fault> fault_;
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
