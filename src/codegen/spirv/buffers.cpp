// Global memory. A buffer is an address, which each access turns into a pointer to a block with one member.
// The member's decorations tell the driver how the buffer is used.

#include <fmt/core.h>

#include "codegen/spirv/kernel.hpp"

namespace anywarp::codegen::spirv {
namespace {

Name address_of(Kernel& kernel, const ir::Instruction& access) {
  Module& module = kernel.module;
  const std::size_t unit = size_of(access.source);
  const Name base = kernel.argument({Op::load, kernel.program.storages[access.storage].type, access.storage});
  const Name offset =
      module.emit("OpIMul", DType::u64, {kernel.operand(access, 0), module.constant(DType::u64, unit)});
  Name address = module.emit("OpIAdd", DType::u64, {base, offset});
  if (access.immediate == 0) return address;
  return module.emit("OpIAdd", DType::u64, {address, module.constant(DType::u64, access.immediate * unit)});
}

Name block_around(Kernel& kernel, const ir::Instruction& access, const Name& member, bool coherent) {
  const auto declare = [&](std::string_view kind, Operands decorations) {
    return kernel.module.block_type(fmt::format("%{}_{}", kind, member.substr(1)),
                                    std::array{Member{member, 0}}, decorations);
  };
  // Under Vulkan's memory model, each access says so itself.
  if (coherent && !kernel.has_vulkan_memory_model()) return declare("Coherent", {"Coherent"});
  // A driver may move a load that is marked so past a store to the same address, restrict or not.
  if (!coherent && !kernel.program.storages[access.storage].writable && kernel.program.buffers.distinct)
    return declare("Read", {"Restrict", "NonWritable"});
  return declare("Write", {});
}

}  // namespace

bool is_coherent(const Kernel& kernel, u32 storage) {
  const ir::Program& program = kernel.program;
  const ir::Usage& usage = kernel.usage;
  const ir::Usage::Accesses& accesses = usage.storages[storage];
  if (storage == ir::log_storage) return false;
  if (program.is_users && !program.buffers.distinct) return usage.fences || usage.buffers_span_a_barrier;
  if (!program.storages[storage].writable) return false;
  return usage.fences || (program.is_users ? accesses.span_a_barrier : usage.barriers && accesses.loaded);
}

Pointer point_into_buffer(Kernel& kernel, const ir::Instruction& access, Type pointee) {
  constexpr std::string_view storage_class = "PhysicalStorageBuffer";
  Module& module = kernel.module;
  if (pointee.bytes() < 4)
    module.require(pointee.bytes() == 1 ? "StorageBuffer8BitAccess" : "StorageBuffer16BitAccess");
  const bool coherent = is_coherent(kernel, access.storage) || ir::is_atomic(access.op);
  // The pointer to a cooperative matrix must point into an array.
  const bool in_array = ir::moves_fragment(access.op);
  const Name member = in_array ? module.strided_array_type(pointee, 0) : module.type(pointee);
  const Name block_type = module.pointer_type(storage_class, block_around(kernel, access, member, coherent));
  const Name block = module.emit("OpConvertUToPtr", block_type, {address_of(kernel, access)});
  const Name zero = module.number(0);
  const Name pointer_type = module.pointer_type(storage_class, module.type(pointee));
  return {module.emit("OpAccessChain", pointer_type, {block, zero, in_array ? zero : Name()}), pointee,
          pointee.bytes(), coherent ? std::optional(Scope::device) : std::nullopt};
}

}  // namespace anywarp::codegen::spirv
