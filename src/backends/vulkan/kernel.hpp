#pragma once

#include "backends/vulkan/context.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::vulkan {

class Kernel : public driver::Kernel {
 public:
  /// `binary` is as in `driver::Device::build`. It holds the SPIR-V and the driver's pipeline cache.
  Kernel(const Context& context, const driver::KernelSource& source, std::string& binary);

  /// Lays the arguments out as the shader declares them: in order, each aligned to its size.
  void pack(std::span<const driver::Argument> arguments, std::byte* block) const;

  Owned<VkPipelineLayout> layout;
  Owned<VkPipeline> pipeline;
  std::size_t argument_bytes = 0;
  /// The arguments pass the push constants' limit, and go through a buffer.
  bool indirect_arguments = false;
  /// A user's GLSL may follow addresses that are not among its arguments.
  bool is_native;

 private:
  void create_pipeline(const Context& context, const driver::KernelSource& source, std::span<const u32> spirv,
                       VkPipelineCache cache);

  std::vector<ir::Slot> slots_;
};

}  // namespace anywarp::backends::vulkan
