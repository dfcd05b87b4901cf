#include "codegen/spirv/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "codegen/dialect.hpp"

namespace anywarp::codegen::spirv {
namespace {

DType type_of(const ir::Slot& slot) { return slot.is_pointer() ? DType::u64 : slot.type; }

}  // namespace

Kernel::Kernel(const ir::Program& lowered, const Features& offered)
    : program(lowered), features(offered), usage(ir::find_usage(lowered)), values_(lowered.code.size()) {
  declare_arguments();
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    const ir::Instruction& leaf = program.code[id];
    if (leaf.op == Op::thread_index) values_[id] = thread_index();
    if (leaf.op != Op::block_index) continue;
    values_[id] = module.emit(
        "OpCompositeExtract", DType::u32,
        {module.load_built_in("WorkgroupId", {DType::u32, 3}), std::to_string(leaf.immediate)}, "block");
  }
}

void Kernel::declare_arguments() {
  std::vector<Member> members;
  std::size_t bytes = 0;
  for (const ir::Slot& slot : usage.slots) {
    members.push_back({module.type(type_of(slot)), bytes});
    bytes += slot.bytes();
  }
  if (bytes == 0) return;
  if (bytes <= features.push_constant_bytes) {
    module.variable("%arguments", "PushConstant", module.block_type("%Arguments", members));
    return;
  }
  const std::array only_address{Member{module.type(DType::u64), 0}};
  const Name launch = module.variable("%launch", "PushConstant", module.block_type("%Launch", only_address));
  const Name address =
      module.emit("OpLoad", DType::u64, {module.member("PushConstant", launch, DType::u64, 0)});
  const Name block_type = module.block_type("%Arguments", members, {"NonWritable"});
  const Name block =
      module.emit("OpConvertUToPtr", module.pointer_type("PhysicalStorageBuffer", block_type), {address});
  for (u32 i = 0; i < usage.slots.size(); ++i) {
    const ir::Slot& slot = usage.slots[i];
    const Name member = module.member("PhysicalStorageBuffer", block, type_of(slot), i);
    // The block starts at a multiple of 16 bytes, and a driver that knows so loads it as vectors.
    const std::string aligned = fmt::format("Aligned {}", std::gcd(members[i].offset, 16));
    buffered_arguments_.push_back(
        module.emit("OpLoad", type_of(slot), {member, aligned}, slot_name(program, slot)));
  }
}

// Only the subgroup's own numbering promises that consecutive threads form a warp.
Name Kernel::thread_index() {
  if (!usage.warp_operations) {
    return module.emit("OpCompositeExtract", DType::u32,
                       {module.load_built_in("LocalInvocationId", {DType::u32, 3}), "0"}, "thread");
  }
  module.require("GroupNonUniform");
  const auto read = [&](std::string_view built_in) { return module.load_built_in(built_in, DType::u32); };
  const Name first = module.emit("OpIMul", DType::u32, {read("SubgroupId"), read("SubgroupSize")});
  return module.emit("OpIAdd", DType::u32, {first, read("SubgroupLocalInvocationId")}, "thread");
}

Name Kernel::value(ir::Id id) {
  const ir::Instruction& instruction = program.code[id];
  if (ir::is_launch_value(instruction.op)) return argument(ir::slot_of(instruction));
  if (instruction.op == Op::constant && values_[id].empty())
    values_[id] = module.constant(instruction.type, instruction.immediate);
  return values_[id];
}

// A push constant is read again at each use, so that no driver holds it in a register in between.
Name Kernel::argument(const ir::Slot& slot) {
  const auto index = static_cast<u32>(std::ranges::find(usage.slots, slot) - usage.slots.begin());
  if (!buffered_arguments_.empty()) return buffered_arguments_[index];
  return module.emit("OpLoad", type_of(slot),
                     {module.member("PushConstant", "%arguments", type_of(slot), index)},
                     slot_name(program, slot));
}

Name Kernel::reinterpret(const Name& name, Type from, Type to) {
  return from == to ? name : module.emit("OpBitcast", to, {name});
}

// Under Vulkan's memory model, the scope of a whole device needs a feature, and reaches no more of a launch.
Name Kernel::scope(Scope threads) {
  if (threads == Scope::device && has_vulkan_memory_model()) threads = Scope::queue_family;
  return module.number(static_cast<u32>(threads));
}

std::string Kernel::memory_operands(const Pointer& pointer, bool writes) {
  const bool aligned = pointer.alignment != 0;
  if (!pointer.coherence || !has_vulkan_memory_model())
    return aligned ? fmt::format("Aligned {}", pointer.alignment) : "";
  const std::string_view shown =
      writes ? "MakePointerAvailable|NonPrivatePointer" : "MakePointerVisible|NonPrivatePointer";
  const Name threads = scope(*pointer.coherence);
  return aligned ? fmt::format("Aligned|{} {} {}", shown, pointer.alignment, threads)
                 : fmt::format("{} {}", shown, threads);
}

}  // namespace anywarp::codegen::spirv
