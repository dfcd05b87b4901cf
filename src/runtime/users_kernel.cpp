#include "runtime/users_kernel.hpp"

#include "ir/captures.hpp"
#include "ir/guard.hpp"
#include "ir/short_circuit.hpp"
#include "lang/replay.hpp"

namespace anywarp::runtime {
namespace {

constexpr std::array grid_axes{Axis::x, Axis::y, Axis::z};

/// Ends the threads that only fill up the last blocks. The grid's size is in three parameters from `first`.
ir::Program without_spare_threads(const ir::Program& kernel, u64 first, const Capabilities& device) {
  lang::Trace trace(&device);
  const auto stop_spare_threads = [&] {
    for (const Axis axis : grid_axes) {
      if (block_size(axis) == 1) continue;
      const ir::Instruction size{.op = ir::Op::parameter, .immediate = first + static_cast<u64>(axis)};
      when(!(global_id(axis) < Value<u64>(trace.emit(size, DType::u64, {}))), stop);
    }
  };
  bool has_begun = false;
  lang::replay_kernel(kernel, [&](const ir::Instruction& instruction) {
    if (!std::exchange(has_begun, true)) stop_spare_threads();
    return trace.emit(instruction);
  });
  return std::move(trace.program());
}

}  // namespace

UsersKernel::UsersKernel(DeviceState& device, const KernelOptions& options,
                         const std::function<void()>& body) {
  u64 grid_parameter = 0;
  program_ = trace_kernel(device, options, [&] {
    lang::Trace& trace = lang::Trace::current();
    trace.program().is_users = true;
    trace.guards = std::max(trace.guards, lang::Guards::untrusted);
    body();
    grid_parameter = trace.program().code[trace.grid_size(Axis::x).id].immediate;
    needs_whole_blocks_ = trace.needs_whole_blocks;
  });
  ir::pass_changing_constants(program_, captured_);
  if (!needs_whole_blocks_) program_ = without_spare_threads(program_, grid_parameter, device.capabilities());
  program_ = ir::short_circuit(program_);

  if (device.checked) {
    for (ir::Id id = 0; id < program_.code.size(); ++id) {
      if (ir::is_guarded(program_, program_.code[id])) checked_.insert(id);
    }
  } else if (options.bounds_checks) {
    prover_.emplace(program_);
  }
  key_ = ir::hash(with_needed_checks());
}

ir::Program UsersKernel::with_needed_checks() const {
  ir::Program program = program_;
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    if (ir::is_guarded(program, program.code[id]) && !checked_.contains(id)) ir::drop_checks(program, id);
  }
  return program;
}

void UsersKernel::add_needed_checks(Dim3 blocks, std::span<const LaunchArgument> arguments) {
  constexpr std::size_t most_remembered = 256;
  std::vector<u64> inputs;
  inputs.reserve(prover_->inputs().size());
  for (const ir::Instruction& leaf : prover_->inputs()) {
    const ir::Slot slot = ir::slot_of(leaf);
    inputs.push_back(arguments[parameter_of(program_, slot)].for_slot(slot).bits);
  }
  const u64 launch = Hash().add(blocks).add_all<u64>(inputs).value();
  if (launches_seen_.contains(launch)) return;

  const std::vector<ir::Id> unproven = prover_->unproven(blocks, inputs);
  if (!std::ranges::includes(checked_, unproven)) {
    checked_.insert(unproven.begin(), unproven.end());
    key_ = ir::hash(with_needed_checks());
  }
  if (launches_seen_.size() == most_remembered) launches_seen_.clear();
  launches_seen_.insert(launch);
}

std::shared_ptr<TracedKernel> UsersKernel::prepare(DeviceState& device, Dim3 blocks, Dim3 threads,
                                                   std::vector<LaunchArgument>& arguments) {
  for (const Axis axis : grid_axes) {
    const bool is_exact = !needs_whole_blocks_ && threads != Dim3{};
    arguments.push_back({.value = is_exact ? threads[axis] : blocks[axis] * program_.block[axis]});
  }
  for (const u64 bits : captured_) arguments.push_back({.value = bits});
  if (prover_ && blocks.volume() != 0) add_needed_checks(blocks, arguments);
  return find_kernel(device, key_,
                     [&] { return std::make_shared<TracedKernel>(device, with_needed_checks()); });
}

}  // namespace anywarp::runtime
