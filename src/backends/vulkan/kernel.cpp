#include "backends/vulkan/kernel.hpp"

#include <cstring>

#include "backends/vulkan/glsl.hpp"
#include "base/fail.hpp"
#include "codegen/spirv/spirv.hpp"

namespace anywarp::backends::vulkan {
namespace {

/// Stored as the count of words, the words, and the cache.
struct Binary {
  std::vector<u32> spirv;
  std::string cache;

  static Binary parse(std::string_view bytes) {
    u32 words = 0;
    bytes.copy(reinterpret_cast<char*>(&words), sizeof words);
    Binary binary{std::vector<u32>(words), std::string(bytes.substr(sizeof(u32) * (1 + words)))};
    bytes.copy(reinterpret_cast<char*>(binary.spirv.data()), sizeof(u32) * words, sizeof words);
    return binary;
  }

  std::string bytes() const {
    const auto words = static_cast<u32>(spirv.size());
    return std::string(reinterpret_cast<const char*>(&words), sizeof words)
        .append(reinterpret_cast<const char*>(spirv.data()), sizeof(u32) * words)
        .append(cache);
  }
};

}  // namespace

Kernel::Kernel(const Context& context, const driver::KernelSource& source, std::string& binary)
    : is_native(source.program == nullptr), slots_(source.slots) {
  const Instance& api = context.api;
  for (const ir::Slot& slot : slots_) argument_bytes = round_up(argument_bytes, slot.bytes()) + slot.bytes();
  argument_bytes = round_up(argument_bytes, 4);
  const u32 push_limit = context.physical.properties.limits.maxPushConstantsSize;
  indirect_arguments = argument_bytes > push_limit;
  if (indirect_arguments && source.program == nullptr) {
    reject("native GLSL takes at most {} bytes of arguments on this device, but got {}", push_limit,
           argument_bytes);
  }

  const VkPushConstantRange range{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_limit};
  auto layout_info = structure<VkPipelineLayoutCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO);
  layout_info.pushConstantRangeCount = 1;
  layout_info.pPushConstantRanges = &range;
  layout = context.create("create a pipeline", api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout,
                          layout_info);

  const auto compile = [&] {
    return is_native ? compile_glsl(source.text) : codegen::spirv::assemble(source.text);
  };
  Binary parts = binary.empty() ? Binary{compile(), {}} : Binary::parse(binary);
  auto cache_info = structure<VkPipelineCacheCreateInfo>(VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO);
  cache_info.initialDataSize = parts.cache.size();
  cache_info.pInitialData = parts.cache.data();
  const auto cache =
      context.create("create a pipeline", api.vkCreatePipelineCache, api.vkDestroyPipelineCache, cache_info);
  create_pipeline(context, source, parts.spirv, cache.get());
  if (!binary.empty()) return;

  std::size_t size = 0;
  check(api.vkGetPipelineCacheData(context.handle(), cache.get(), &size, nullptr), "save a pipeline");
  parts.cache.resize(size);
  check(api.vkGetPipelineCacheData(context.handle(), cache.get(), &size, parts.cache.data()),
        "save a pipeline");
  parts.cache.resize(size);
  binary = parts.bytes();
}

void Kernel::create_pipeline(const Context& context, const driver::KernelSource& source,
                             std::span<const u32> spirv, VkPipelineCache cache) {
  const Instance& api = context.api;
  auto module_info = structure<VkShaderModuleCreateInfo>(VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO);
  module_info.codeSize = spirv.size_bytes();
  module_info.pCode = spirv.data();
  const auto module =
      context.create("load a shader", api.vkCreateShaderModule, api.vkDestroyShaderModule, module_info);

  auto width = structure<VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT>(
      VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT);
  width.requiredSubgroupSize = context.physical.properties11.subgroupSize;
  auto info = structure<VkComputePipelineCreateInfo>(VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO);
  info.layout = layout.get();
  info.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
  info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
  info.stage.module = module.get();
  info.stage.pName = "main";
  if (source.warp_operations) {
    const auto& sizes = context.physical.subgroup_sizes;
    info.stage.flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;
    if (sizes.minSubgroupSize != sizes.maxSubgroupSize) info.stage.pNext = &width;
  }
  VkPipeline made = VK_NULL_HANDLE;
  check(api.vkCreateComputePipelines(context.handle(), cache, 1, &info, nullptr, &made), "create a pipeline");
  pipeline = context.own(made, api.vkDestroyPipeline);
}

void Kernel::pack(std::span<const driver::Argument> arguments, std::byte* block) const {
  std::size_t offset = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const u64 bits = arguments[i].bits + (arguments[i].memory != nullptr ? arguments[i].memory->address : 0);
    const std::size_t bytes = slots_[i].bytes();
    offset = round_up(offset, bytes);
    std::memcpy(block + offset, &bits, bytes);
    offset += bytes;
  }
}

}  // namespace anywarp::backends::vulkan
