// Users' kernels: traced ones, and native source.

#include <limits>

#include "anywarp/native_kernel.hpp"
#include "base/hash.hpp"
#include "runtime/call.hpp"
#include "runtime/stack_layout.hpp"
#include "runtime/users_kernel.hpp"

namespace anywarp {
namespace {

constexpr std::array axes{Axis::x, Axis::y, Axis::z};

void require_valid_block(std::string_view name, Dim3 block) {
  constexpr u64 most = 1024;
  if (std::ranges::any_of(axes, [&](Axis axis) { return block[axis] > most; }) ||
      block.volume() - 1 >= most) {
    reject("{}: expected a block of 1 to {} threads, but got {} x {} x {}", name, most,
           static_cast<i64>(block.x), static_cast<i64>(block.y), static_cast<i64>(block.z));
  }
}

Dim3 count_blocks(const runtime::Call& call, const Grid& grid, Dim3 block, Dim3 most) {
  if ((grid.blocks == Dim3{}) == (grid.threads == Dim3{}))
    reject("{}: give either grid.blocks or grid.threads", call.op);
  const Dim3 blocks = grid.blocks != Dim3{}
                          ? grid.blocks
                          : Dim3{ceil_div(grid.threads.x, block.x), ceil_div(grid.threads.y, block.y),
                                 ceil_div(grid.threads.z, block.z)};
  for (const Axis axis : axes) {
    if (blocks[axis] > most[axis]) {
      reject("{}: expected 0 to {} blocks along an axis, but got {}", call.op, most[axis],
             static_cast<i64>(blocks[axis]));
    }
  }
  constexpr u64 most_in_all = u64{1} << 62;
  if (blocks.z != 0 && blocks.x * blocks.y > most_in_all / blocks.z)
    reject("{}: expected at most 2^62 blocks, but got {} x {} x {}", call.op, blocks.x, blocks.y, blocks.z);
  return blocks;
}

std::vector<runtime::LaunchArgument> bind_all(const runtime::Call& call,
                                              std::span<const detail::KernelArgument> arguments) {
  std::vector<runtime::LaunchArgument> bound;
  bound.reserve(arguments.size() + axes.size());  // The grid's size follows them.
  for (const detail::KernelArgument& argument : arguments) {
    if (argument.view == nullptr) {
      bound.push_back({.value = argument.bits});
      continue;
    }
    const detail::RawView& view = *argument.view;
    const auto name = [&] { return fmt::format("argument {}", &argument - arguments.data() + 1); };
    if (argument.is_matrix) {
      if (!view.buffer || view.buffer->device != call.state.device) call.require_on_device(name(), view);
      const Shape& shape = view.shape;
      if (shape.rank() - 2 > 1 || std::ranges::max(shape) > ir::longest_side) {
        reject("{}: {} must have 2 or 3 axes of at most 2,000,000,000, but has shape {}", call.op, name(),
               to_string(shape));
      }
      runtime::bind_matrix(view, argument.writable, bound);
      continue;
    }
    if (!view.buffer || view.buffer->device != call.state.device || !view.is_contiguous()) {
      call.require_on_device(name(), view);
      reject("{}: {} must be contiguous: copy it into an Array first", call.op, name());
    }
    bound.push_back(runtime::LaunchArgument::of(view, argument.writable));
  }
  return bound;
}

}  // namespace

class detail::KernelState {
 public:
  KernelState(KernelOptions chosen, std::function<void()> body)
      : options(std::move(chosen)), body_(std::move(body)) {}

  /// See `UsersKernel::prepare`. Kernels that trace alike share the result.
  std::shared_ptr<runtime::TracedKernel> prepare(runtime::DeviceState& device, Dim3 blocks, Dim3 threads,
                                                 std::vector<runtime::LaunchArgument>& arguments) {
    const std::lock_guard lock(mutex_);
    runtime::UsersKernel& traced =
        by_device_.try_emplace(device.serial, device, options, body_).first->second;
    return traced.prepare(device, blocks, threads, arguments);
  }

  const KernelOptions options;

 private:
  std::function<void()> body_;
  LongMutex mutex_;
  std::map<u64, runtime::UsersKernel> by_device_;
};

std::shared_ptr<detail::KernelState> detail::make_kernel(KernelOptions options, std::function<void()> body) {
  require_valid_block(options.name, options.block);
  return std::make_shared<KernelState>(std::move(options), std::move(body));
}

void detail::launch(KernelState* kernel, Stream& stream, const Grid& grid,
                    std::span<const KernelArgument> arguments) {
  if (kernel == nullptr) reject("the kernel was moved from");
  constexpr u64 most = std::numeric_limits<i32>::max();
  const runtime::Call call(stream, kernel->options.name);
  const Dim3 blocks = count_blocks(call, grid, kernel->options.block, {most, most, most});
  auto bound = bind_all(call, arguments);
  call.does(grid.work);
  const auto traced = kernel->prepare(call.device(), blocks, grid.threads, bound);
  call.state.launch(traced, blocks, bound);
}

NativeKernel::NativeKernel(Api api, std::string source, NativeKernelOptions options)
    : api_(api),
      source_(std::move(source)),
      options_(std::move(options)),
      hash_(Hash().add_text(source_).add_text(options_.entry).add(options_.block).value()) {
  if (api == Api::cpu) reject("NativeKernel: the cpu device has no source language: write a Kernel");
  require_valid_block(options_.entry, options_.block);
}

void NativeKernel::launch(Stream& stream, const Grid& grid,
                          std::span<const detail::KernelArgument> arguments) const {
  const runtime::Call call(stream, options_.entry);
  runtime::DeviceState& device = call.device();
  if (device.info().api != api_ && (device.info().api != Api::sim || api_ != Api::cuda)) {
    fail(ErrorCode::unsupported, "{}: {} source cannot run on {}", call.op, name_of(api_), device.info().id);
  }
  runtime::require_block_fits(device, options_.entry, options_.block);
  const Dim3 blocks = count_blocks(call, grid, options_.block, call.capabilities().max_dispatch);
  const auto bound = bind_all(call, arguments);
  call.does(grid.work);

  std::vector<ir::Slot> slots;
  Hash key = Hash().add(hash_);
  for (const detail::KernelArgument& argument : arguments) {
    slots.push_back({argument.view != nullptr ? ir::Op::load : ir::Op::parameter, argument.type});
    key.add(slots.back().kind).add(argument.type);
  }
  const auto build = [&] {
    auto built = std::make_shared<runtime::CompiledKernel>();
    built->code =
        device.build({.entry = options_.entry, .text = source_, .slots = slots, .block = options_.block});
    built->slots = slots;
    built->name = options_.entry;
    for (u32 i = 0; i < slots.size(); ++i) built->parameters.push_back(i);
    return built;
  };
  const auto bytes = [&](const runtime::CompiledKernel& /*built*/) { return source_.size(); };
  call.state.launch(device.cache.find_or_make<runtime::CompiledKernel>(key.value(), build, bytes), blocks,
                    bound);
}

}  // namespace anywarp
