#include "backends/vulkan/ray_pipeline.hpp"

#include <cmath>

#include "backends/vulkan/ray_shaders.hpp"
#include "base/fail.hpp"
#include "codegen/spirv/spirv.hpp"

namespace anywarp::backends::vulkan {
namespace {

struct Shader {
  std::string (*assembly)();
  VkShaderStageFlagBits bit;
};

constexpr std::array shaders{Shader{ray_generation_shader, VK_SHADER_STAGE_RAYGEN_BIT_KHR},
                             Shader{miss_shader, VK_SHADER_STAGE_MISS_BIT_KHR},
                             Shader{closest_hit_shader, VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR}};

}  // namespace

RayPipeline::RayPipeline(const Context& context, Allocator& allocator)
    : context_(context),
      limits_(properties_of<VkPhysicalDeviceRayTracingPipelinePropertiesKHR>(
          context, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_PROPERTIES_KHR)),
      trace_rays_(ANYWARP_EXTENSION(context, vkCmdTraceRaysKHR)) {
  const VkPushConstantRange range{VK_SHADER_STAGE_RAYGEN_BIT_KHR, 0, sizeof(RayArguments)};
  const VkPipelineLayoutCreateInfo info{
      VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, 0, nullptr, 1, &range};
  layout_ = context.create("create a pipeline", context.api.vkCreatePipelineLayout,
                           context.api.vkDestroyPipelineLayout, info);
  create_pipeline();
  create_table(allocator);
}

void RayPipeline::create_pipeline() {
  const Instance& api = context_.api;
  std::vector<Owned<VkShaderModule>> modules;
  std::vector<VkPipelineShaderStageCreateInfo> stages;
  std::vector<VkRayTracingShaderGroupCreateInfoKHR> groups;
  for (const Shader& shader : shaders) {
    const std::vector<u32> words = codegen::spirv::assemble(shader.assembly());
    const VkShaderModuleCreateInfo code{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        4 * words.size(), words.data()};
    modules.push_back(
        context_.create("load a shader", api.vkCreateShaderModule, api.vkDestroyShaderModule, code));
    const bool hits = shader.bit == VK_SHADER_STAGE_CLOSEST_HIT_BIT_KHR;
    const auto number = static_cast<u32>(stages.size());
    stages.push_back({VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, shader.bit,
                      modules.back().get(), "main", nullptr});
    groups.push_back({VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR, nullptr,
                      hits ? VK_RAY_TRACING_SHADER_GROUP_TYPE_TRIANGLES_HIT_GROUP_KHR
                           : VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
                      hits ? VK_SHADER_UNUSED_KHR : number, hits ? number : VK_SHADER_UNUSED_KHR,
                      VK_SHADER_UNUSED_KHR, VK_SHADER_UNUSED_KHR, nullptr});
  }
  auto info =
      structure<VkRayTracingPipelineCreateInfoKHR>(VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR);
  info.stageCount = info.groupCount = shaders.size();
  info.pStages = stages.data();
  info.pGroups = groups.data();
  info.maxPipelineRayRecursionDepth = 1;
  info.layout = layout_.get();
  VkPipeline made = VK_NULL_HANDLE;
  check(ANYWARP_EXTENSION(context_, vkCreateRayTracingPipelinesKHR)(context_.handle(), VK_NULL_HANDLE,
                                                                    VK_NULL_HANDLE, 1, &info, nullptr, &made),
        "create the ray-tracing pipeline");
  pipeline_ = context_.own(made, api.vkDestroyPipeline);
}

/// Every ray reads the table, so it lies in the device's memory.
void RayPipeline::create_table(Allocator& allocator) {
  const std::size_t pitch = round_up(limits_.shaderGroupHandleSize, limits_.shaderGroupBaseAlignment);
  table_ = allocator.allocate((shaders.size() + 1) * pitch, driver::MemoryKind::device);
  if (!table_) fail(ErrorCode::out_of_memory, "Vulkan has no memory left for a shader table");
  const u64 first = round_up(table_->address, u64{limits_.shaderGroupBaseAlignment});
  std::vector<std::byte> handles(shaders.size() * pitch);
  for (u32 i = 0; i < shaders.size(); ++i) {
    check(ANYWARP_EXTENSION(context_, vkGetRayTracingShaderGroupHandlesKHR)(
              context_.handle(), pipeline_.get(), i, 1, pitch, &handles[i * pitch]),
          "create the ray-tracing pipeline");
    regions_.at(i) = {first + i * pitch, pitch, pitch};
  }

  HardwareQueue hardware;  // The device has no stream yet.
  context_.api.vkGetDeviceQueue(context_.handle(), context_.queue_family, 0, &hardware.handle);
  Queue queue(context_, allocator, hardware);
  queue.write({table_.get(), first - table_->address}, handles);
  const auto written = queue.record(false);
  queue.flush();
  written->wait();
}

void RayPipeline::trace(Queue& queue, u64 scene, const driver::Rays& rays) const {
  const VkPhysicalDeviceLimits& limits = context_.physical.properties.limits;
  const auto most_along = [&](int axis) {
    return u64{limits.maxComputeWorkGroupCount[axis]} * limits.maxComputeWorkGroupSize[axis];
  };
  const u64 count = u64{rays.width} * rays.height;
  // A driver may compute the offset of a ray in 32 bits.
  const u64 most = std::min(limits_.maxRayDispatchInvocationCount, 1U << 26);
  const bool at_once = count <= most && rays.width <= most_along(0) && rays.height <= most_along(1);
  const u64 piece = at_once ? count : std::min(most, most_along(0));
  for (u64 first = 0; first < count; first += piece) {
    const RayArguments arguments{scene,
                                 address_of(rays.rays) + first * ray_bytes,
                                 address_of(rays.hits) + first * hit_bytes,
                                 std::nextafter(rays.min_distance, 0.0F),  // Vulkan leaves out both ends.
                                 rays.max_distance,
                                 rays.first_will_do ? 1U : 0U};
    VkCommandBuffer commands = queue.next_command();
    context_.api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline_.get());
    context_.api.vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_RAYGEN_BIT_KHR, 0,
                                    sizeof arguments, &arguments);
    const auto& [generation, misses, hits, callables] = regions_;
    trace_rays_(commands, &generation, &misses, &hits, &callables,
                at_once ? rays.width : std::min(piece, count - first), at_once ? rays.height : 1, 1);
  }
}

}  // namespace anywarp::backends::vulkan
