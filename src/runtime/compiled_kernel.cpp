#include "runtime/compiled_kernel.hpp"

#include "base/fail.hpp"
#include "lang/lower.hpp"
#include "lang/trace.hpp"
#include "tiles/lower.hpp"

namespace anywarp::runtime {
namespace {

void require_support(const DeviceState& device, const ir::Program& program, const ir::Usage& usage) {
  const Capabilities& can = device.capabilities();
  const auto require = [&](bool used, bool present, std::string_view feature) {
    if (used && !present)
      fail(ErrorCode::unsupported, "{}: {} has no {}", program.name, device.info().id, feature);
  };
  require(usage.float64, can.float64, "double precision");
  require(usage.atomics64, can.atomics64, "64-bit atomics");
  require(usage.narrow_integers, can.narrow_integers, "arrays of 8- and 16-bit numbers");
  // A driver on the CPU keeps a whole block's arrays on one thread's stack, and crashes past its end.
  if (usage.local_bytes > 256 << 10 || usage.local_bytes * program.block.volume() > 4 << 20) {
    fail(ErrorCode::unsupported,
         "{}: Local arrays may take 256 KiB a thread and 4 MiB a block, but take {} bytes in each of {} "
         "threads",
         program.name, usage.local_bytes, program.block.volume());
  }
  const std::size_t shared_memory =
      program.architecture_specific ? can.matrices.warpgroup_shared_memory : can.shared_memory;
  if (usage.shared_bytes > shared_memory) {
    fail(ErrorCode::unsupported, "{}: the kernel needs {} bytes of shared memory, but {} has {}",
         program.name, usage.shared_bytes, device.info().id, shared_memory);
  }
}

CompiledKernel compile(DeviceState& device, const ir::Program& traced, const ir::BufferFacts& buffers) {
  driver::Device& driver = device.driver();
  const auto has = [&](const ir::Instruction& instruction, ir::Space space) {
    return driver.has(instruction, space);
  };
  const bool may_be_pocl = device.info().api == Api::opencl && device.info().kind == DeviceKind::software;
  ir::Program program = lang::lower(traced, {device.capabilities(), has, device.checked, !may_be_pocl});
  program.buffers = buffers;
  const ir::Usage usage = ir::find_usage(program);
  require_support(device, program, usage);

  CompiledKernel kernel{.code = device.build({.entry = ir::entry_name(program),
                                              .text = driver.print(program),
                                              .program = &program,
                                              .slots = usage.slots,
                                              .block = program.block.volume(),
                                              .shared_bytes = usage.shared_bytes,
                                              .warp_operations = usage.warp_operations,
                                              .architecture_specific = program.architecture_specific}),
                        .slots = usage.slots,
                        .parameters = {},
                        .uses_log = usage.storages[ir::log_storage].used,
                        .name = program.name};
  for (const ir::Slot& slot : usage.slots) kernel.parameters.push_back(parameter_of(program, slot));
  return kernel;
}

CompiledKernel compile_tiles(DeviceState& device, ir::Program traced, const ir::BufferFacts& buffers) {
  traced.buffers = buffers;
  tiles::Lowered lowered = tiles::lower(traced, device.capabilities());
  CompiledKernel kernel = compile(device, lowered.program, buffers);
  kernel.plan = std::move(lowered.launch);
  return kernel;
}

}  // namespace

u32 parameter_of(const ir::Program& program, const ir::Slot& slot) {
  if (slot.kind == ir::Op::block_count || slot.kind == ir::Op::dispatch_origin) return ir::none;
  const bool is_own_parameter = slot.kind == ir::Op::parameter || slot.kind == ir::Op::tensor_map;
  return is_own_parameter ? slot.index : program.storages[slot.index].parameter;
}

void require_block_fits(const DeviceState& device, std::string_view kernel, Dim3 block) {
  if (block.volume() > device.capabilities().max_block_size) {
    fail(ErrorCode::unsupported, "{}: a block has {} threads, but {} allows {}", kernel, block.volume(),
         device.info().id, device.capabilities().max_block_size);
  }
}

ir::Program trace_kernel(DeviceState& device, const KernelOptions& options,
                         const std::function<void()>& body) {
  require_block_fits(device, options.name, options.block);
  lang::Trace trace(&device.capabilities());
  trace.guards = device.checked ? lang::Guards::all : lang::Guards::none;
  ir::Program& program = trace.program();
  program.name = options.name;
  program.block = options.block;
  program.min_blocks = options.min_blocks;
  program.fuse_multiply_add = options.fuse_multiply_add;
  body();
  return std::move(program);
}

TracedKernel::TracedKernel(DeviceState& device, ir::Program program)
    : device_(device),
      program_(std::move(program)),
      has_tiles_(std::ranges::any_of(program_.code, ir::is_tile_operation, &ir::Instruction::op)) {}

const CompiledKernel& TracedKernel::compiled(const ir::BufferFacts& buffers) {
  if (has_tiles_) {
    const std::lock_guard lock(mutex_);
    const auto known = tiled_forms_.find(buffers);
    if (known != tiled_forms_.end()) return known->second;
    return tiled_forms_.emplace(buffers, compile_tiles(device_, program_, buffers)).first->second;
  }
  Form& form = forms_[(buffers.distinct ? 1 : 0) + (buffers.large ? 2 : 0)];
  if (!form.ready.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex_);
    if (!form.ready) form.kernel = compile(device_, program_, buffers);
    form.ready = true;
  }
  return form.kernel;
}

}  // namespace anywarp::runtime
