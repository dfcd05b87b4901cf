#pragma once

#include "codegen/printer.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends {

driver::Backend& cuda_backend();
driver::Backend& opencl_backend();
driver::Backend& vulkan_backend();
driver::Backend& cpu_backend();
driver::Backend& sim_backend();

/// A device whose instruction set and source text are those of a dialect.
class DialectDevice : public driver::Device {
 public:
  bool has(const ir::Instruction& instruction, ir::Space space) const override {
    return dialect_->find(instruction, space) != nullptr;
  }
  std::string print(const ir::Program& program) const override { return codegen::print(program, *dialect_); }

 protected:
  std::unique_ptr<codegen::Dialect> dialect_;
};

}  // namespace anywarp::backends
