#pragma once

#include "codegen/spirv/kernel.hpp"

namespace anywarp::codegen::spirv {

/// The opaque fragments, as variables that hold the matrices of SPV_KHR_cooperative_matrix.
class Matrices {
 public:
  explicit Matrices(Kernel& kernel) : kernel_(kernel), module_(kernel.module) {}

  /// Loads or stores a whole matrix, which starts at `memory`.
  void move(const ir::Instruction& access, const Pointer& memory);
  void add_product(const ir::Instruction& product);
  Name length(const ir::Instruction& query);
  Name load_component(const ir::Instruction& access);
  void store_component(const ir::Instruction& access);

 private:
  u32 storage_of(const ir::Instruction& user, std::size_t handle) const;
  Name component_type(u32 storage);
  Name type_of(u32 storage);
  Name variable_of(u32 storage);
  /// Whether the component has 16 bits. The access then converts it from or to a float.
  bool is_narrow(const ir::Instruction& access) const;
  Name point_to_component(const ir::Instruction& access);

  Kernel& kernel_;
  Module& module_;
};

}  // namespace anywarp::codegen::spirv
