#pragma once

#include <optional>

#include "codegen/spirv/module.hpp"
#include "codegen/spirv/spirv.hpp"
#include "ir/usage.hpp"

// What the files of this folder share while they print one kernel.

namespace anywarp::codegen::spirv {

using ir::Op;

enum class Scope : u8 { device = 1, workgroup = 2, subgroup = 3, queue_family = 5 };

/// A pointer, with what an access through it must state.
struct Pointer {
  Name name;
  Type pointee;
  /// Zero unless it points into a buffer.
  std::size_t alignment = 0;
  /// The threads that may see each other's accesses.
  std::optional<Scope> coherence{};
};

class Kernel {
 public:
  /// Starts the function with the leaves that are read only once.
  Kernel(const ir::Program& lowered, const Features& offered);

  /// An instruction's result. Any leaf may be asked for anywhere.
  Name value(ir::Id id);
  Name operand(const ir::Instruction& user, std::size_t index) { return value(user.operands.at(index)); }
  void define(ir::Id id, Name name) { values_[id] = std::move(name); }
  /// A value that the launch gives.
  Name argument(const ir::Slot& slot);
  /// The same bits as another type of the same size.
  Name reinterpret(const Name& name, Type from, Type to);

  /// Cooperative matrices need Vulkan's own memory model. Other kernels keep the one that every device has.
  bool has_vulkan_memory_model() const { return usage.opaque_fragments; }
  Name scope(Scope threads);
  /// The last operands of a load or a store.
  std::string memory_operands(const Pointer& pointer, bool writes);

  const ir::Program& program;
  const Features& features;
  const ir::Usage usage;
  Module module;

 private:
  void declare_arguments();
  Name thread_index();

  std::vector<Name> values_;
  /// The value of each slot, where they come through a buffer. Else empty.
  std::vector<Name> buffered_arguments_;
};

// arithmetic.cpp
bool has_arithmetic(const Features& features, const ir::Instruction& instruction);
Name compute(Kernel& kernel, const ir::Instruction& instruction);

// buffers.cpp
/// Whether threads may pass data through a buffer within one launch, which the driver must be told.
bool is_coherent(const Kernel& kernel, u32 storage);
Pointer point_into_buffer(Kernel& kernel, const ir::Instruction& access, Type pointee);

// groups.cpp
/// A barrier or a fence.
void synchronise(Kernel& kernel, Op op);
/// A shuffle or a ballot.
Name exchange(Kernel& kernel, const ir::Instruction& instruction);

}  // namespace anywarp::codegen::spirv
