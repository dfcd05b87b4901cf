#pragma once

#include "codegen/spirv/arrays.hpp"

namespace anywarp::codegen::spirv {

/// Loads, stores and atomics, in memory of any space.
class Accesses {
 public:
  explicit Accesses(Kernel& kernel) : kernel_(kernel), module_(kernel.module), arrays_(kernel) {}

  Name load(const ir::Instruction& access);
  void store(const ir::Instruction& access);
  std::vector<Name> load_words(const ir::Instruction& access);
  void store_words(const ir::Instruction& access);
  /// Gives the value before, unless it is a store.
  Name atomic(const ir::Instruction& access);

  /// As `Arrays::point`. A buffer has units of every type.
  Pointer point(const ir::Instruction& access, unsigned later = 0);

 private:
  Name read(const Pointer& pointer);
  void write(const Pointer& pointer, const Name& value);
  /// Of an 8- or 16-bit number within its word.
  Name first_bit_of(const ir::Instruction& access);
  Type type_of_operand(const ir::Instruction& access, std::size_t index) const;

  Kernel& kernel_;
  Module& module_;
  Arrays arrays_;
};

}  // namespace anywarp::codegen::spirv
