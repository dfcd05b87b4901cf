#include "runtime/compiled_kernel.hpp"

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "lang/lower.hpp"
#include "lang/trace.hpp"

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
  if (usage.shared_bytes > can.shared_memory) {
    fail(ErrorCode::unsupported, "{}: the kernel needs {} bytes of shared memory, but {} has {}",
         program.name, usage.shared_bytes, device.info().id, can.shared_memory);
  }
}

CompiledKernel compile(DeviceState& device, const ir::Program& traced, const Shell& shell,
                       ir::BufferFacts buffers) {
  driver::Device& driver = device.driver();
  const auto has = [&](const ir::Instruction& instruction, ir::Space space) {
    return driver.has(instruction, space);
  };
  const bool may_be_pocl = device.info().api == Api::opencl && device.info().kind == DeviceKind::software;
  ir::Program program = lang::lower(traced, {device.capabilities(), has, device.checked, !may_be_pocl});
  program.buffers = buffers;
  ir::Usage usage = ir::find_usage(program);
  const bool has_shell = !shell.text.empty();
  if (has_shell)
    usage.slots.push_back({ir::Op::parameter, DType::u64, static_cast<u32>(program.parameters.size())});
  require_support(device, program, usage);

  CompiledKernel kernel{.code = device.build({.entry = ir::entry_name(program),
                                              .text = driver.print(program) + shell.text,
                                              .program = &program,
                                              .slots = usage.slots,
                                              .block = program.block.volume(),
                                              .shared_bytes = usage.shared_bytes + shell.shared_bytes,
                                              .warp_operations = usage.warp_operations,
                                              .architecture_specific = has_shell}),
                        .slots = usage.slots,
                        .parameters = {},
                        .uses_log = usage.storages[ir::log_storage].used,
                        .name = program.name};
  for (const ir::Slot& slot : usage.slots) kernel.parameters.push_back(parameter_of(program, slot));
  return kernel;
}

}  // namespace

u32 parameter_of(const ir::Program& program, const ir::Slot& slot) {
  if (slot.kind == ir::Op::block_count || slot.kind == ir::Op::dispatch_origin) return ir::none;
  return slot.kind == ir::Op::parameter ? slot.index : program.storages[slot.index].parameter;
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

TracedKernel::TracedKernel(DeviceState& device, ir::Program program, Shell shell)
    : device_(device),
      program_(std::move(program)),
      shell_(std::move(shell)),
      has_tiles_(std::ranges::any_of(program_.code, ir::is_tile_operation, &ir::Instruction::op)) {}

u64 TracedKernel::hash() const { return Hash().add(ir::hash(program_)).add_text(shell_.text).value(); }

const CompiledKernel& TracedKernel::compiled(const ir::BufferFacts& buffers) {
  Form& form = forms_[(buffers.distinct ? 1 : 0) + (buffers.large ? 2 : 0)];
  if (!form.ready.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex_);
    if (!form.ready) form.kernel = compile(device_, program_, shell_, buffers);
    form.ready = true;
  }
  return form.kernel;
}

}  // namespace anywarp::runtime
