// Barriers, fences, and the exchanges between a warp's lanes.

#include <spirv/unified1/spirv.h>

#include "codegen/spirv/kernel.hpp"

namespace anywarp::codegen::spirv {
namespace {

constexpr u32 orders_shared_memory =
    SpvMemorySemanticsAcquireReleaseMask | SpvMemorySemanticsWorkgroupMemoryMask;
constexpr u32 orders_all_memory = orders_shared_memory | SpvMemorySemanticsUniformMemoryMask;

bool has_coherent_buffers(const Kernel& kernel) {
  for (u32 i = 0; i < kernel.program.storages.size(); ++i) {
    if (kernel.program.storages[i].space == ir::Space::global && is_coherent(kernel, i)) return true;
  }
  return false;
}

void fence(Kernel& kernel, Scope threads) {
  if (kernel.features.only_warp_fences) threads = Scope::subgroup;
  kernel.module.statement("OpMemoryBarrier",
                          {kernel.scope(threads), kernel.module.number(orders_all_memory)});
}

void barrier(Kernel& kernel, Scope threads, u32 semantics) {
  const Name scope = kernel.scope(threads);
  kernel.module.statement("OpControlBarrier", {scope, scope, kernel.module.number(semantics)});
}

}  // namespace

void synchronise(Kernel& kernel, Op op) {
  switch (op) {
    case Op::block_fence: return fence(kernel, Scope::workgroup);
    case Op::device_fence: return fence(kernel, Scope::device);
    case Op::warp_barrier:
      if (kernel.features.only_warp_fences) return fence(kernel, Scope::subgroup);
      return barrier(kernel, Scope::subgroup,
                     has_coherent_buffers(kernel) ? orders_all_memory : orders_shared_memory);
    default:
      if (has_coherent_buffers(kernel)) fence(kernel, Scope::workgroup);
      return barrier(kernel, Scope::workgroup, orders_shared_memory);
  }
}

Name exchange(Kernel& kernel, const ir::Instruction& instruction) {
  Module& module = kernel.module;
  const Name warp = kernel.scope(Scope::subgroup);
  if (instruction.op == Op::shuffle) {
    module.require("GroupNonUniformShuffle");
    return module.emit("OpGroupNonUniformShuffle", instruction.type,
                       {warp, kernel.operand(instruction, 0), kernel.operand(instruction, 1)});
  }
  module.require("GroupNonUniformBallot");
  const Name votes =
      module.emit("OpGroupNonUniformBallot", Type(DType::u32, 4), {warp, kernel.operand(instruction, 0)});
  Name low = module.extract(votes, DType::u32, 0);
  if (size_of(instruction.type) == 4) return low;
  const Type pair(DType::u32, 2);
  return kernel.reinterpret(module.construct(pair, std::array{low, module.extract(votes, DType::u32, 1)}),
                            pair, DType::u64);
}

}  // namespace anywarp::codegen::spirv
