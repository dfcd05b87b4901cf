#include "backends/vulkan/physical.hpp"

#include <algorithm>

#include "backends/vulkan/matrices.hpp"
#include "base/fail.hpp"
#include "driver/cooperative.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::vulkan {
namespace {

template <class Head, class T>
void attach(Head& head, T& link, VkStructureType type) {
  link.sType = type;
  link.pNext = head.pNext;
  head.pNext = &link;
}

using ControlFlowFeatures = VkPhysicalDeviceShaderSubgroupUniformControlFlowFeaturesKHR;
constexpr VkStructureType control_flow_type =
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_FEATURES_KHR;
using LayoutFeatures = VkPhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR;
constexpr VkStructureType layout_type =
    VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_FEATURES_KHR;

/// The feature structures that a device knows, linked and all off.
struct FeatureChain {
  FeatureChain(const Physical& physical, bool ray_tracing) {
    attach(head, vulkan11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
    attach(head, vulkan12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
    if (offer(physical, VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
      attach(head, subgroups, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT);
    }
    if (offer(physical, VK_EXT_SHADER_ATOMIC_FLOAT_EXTENSION_NAME)) {
      attach(head, float_atomics, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
    }
    if (offer(physical, VK_KHR_SHADER_SUBGROUP_UNIFORM_CONTROL_FLOW_EXTENSION_NAME))
      attach(head, control_flow, control_flow_type);
    if (offer(physical, VK_KHR_WORKGROUP_MEMORY_EXPLICIT_LAYOUT_EXTENSION_NAME))
      attach(head, layout, layout_type);
    if (offer(physical, matrix_extension)) {
      attach(head, matrices, matrix_features_type);
      if (offer(physical, bfloat16_extension)) attach(head, bfloat16, bfloat16_features_type);
      if (offer(physical, float8_extension)) attach(head, float8, float8_features_type);
    }
    if (ray_tracing && offer(physical, VK_KHR_RAY_TRACING_PIPELINE_EXTENSION_NAME)) {
      offer(physical, VK_KHR_ACCELERATION_STRUCTURE_EXTENSION_NAME);  // It depends on these two.
      offer(physical, VK_KHR_DEFERRED_HOST_OPERATIONS_EXTENSION_NAME);
      attach(head, scenes, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_FEATURES_KHR);
      attach(head, rays, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR);
    }
    offer(physical, VK_EXT_CALIBRATED_TIMESTAMPS_EXTENSION_NAME);  // Queues then share one clock.
    offer(physical, "VK_KHR_portability_subset");                  // Must be enabled where it exists.
  }
  FeatureChain(const FeatureChain&) = delete;
  FeatureChain& operator=(const FeatureChain&) = delete;
  ~FeatureChain() = default;

  bool offer(const Physical& physical, const char* extension) {
    if (!physical.has_extension(extension)) return false;
    extensions.push_back(extension);
    return true;
  }

  VkPhysicalDeviceFeatures2 head =
      structure<VkPhysicalDeviceFeatures2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2);
  VkPhysicalDeviceVulkan11Features vulkan11{};
  VkPhysicalDeviceVulkan12Features vulkan12{};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups{};
  VkPhysicalDeviceShaderAtomicFloatFeaturesEXT float_atomics{};
  ControlFlowFeatures control_flow{};
  LayoutFeatures layout{};
  MatrixFeatures matrices{};
  Bfloat16Features bfloat16{};
  Float8Features float8{};
  VkPhysicalDeviceAccelerationStructureFeaturesKHR scenes{};
  VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays{};
  std::vector<const char*> extensions;
};

/// The link of that type in a chain, or one with everything off.
template <class T>
T link_of(const void* chain, VkStructureType type) {
  for (const auto* link = static_cast<const VkBaseInStructure*>(chain); link != nullptr; link = link->pNext) {
    if (link->sType == type) return *reinterpret_cast<const T*>(link);
  }
  return {};
}

template <class... Flags>
bool all(Flags... flags) {
  return ((flags != 0) && ...);
}

DeviceKind kind_of(VkPhysicalDeviceType type) {
  if (type == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) return DeviceKind::discrete_gpu;
  return type == VK_PHYSICAL_DEVICE_TYPE_CPU ? DeviceKind::software : DeviceKind::integrated_gpu;
}

/// The widths of floats that must have a mode if halves have it. Empty unless all of them can.
codegen::spirv::Widths tied_to_halves(VkShaderFloatControlsIndependence independence, VkBool32 of16,
                                      VkBool32 of32, VkBool32 of64) {
  switch (independence) {
    case VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL: return all(of16) ? 16 : 0;
    case VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_32_BIT_ONLY: return all(of16, of64) ? 16 + 64 : 0;
    default: return all(of16, of32, of64) ? 16 + 32 + 64 : 0;
  }
}

}  // namespace

Features Features::read(const void* chain, const VkPhysicalDeviceFeatures* core) {
  const VkPhysicalDeviceFeatures v10 =
      core != nullptr
          ? *core
          : link_of<VkPhysicalDeviceFeatures2>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2).features;
  const auto v11 =
      link_of<VkPhysicalDeviceVulkan11Features>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES);
  const auto v12 =
      link_of<VkPhysicalDeviceVulkan12Features>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES);
  const auto v13 =
      link_of<VkPhysicalDeviceVulkan13Features>(chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES);
  const auto subgroups = link_of<VkPhysicalDeviceSubgroupSizeControlFeaturesEXT>(
      chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT);
  const auto floats = link_of<VkPhysicalDeviceShaderAtomicFloatFeaturesEXT>(
      chain, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT);
  const auto layout = link_of<LayoutFeatures>(chain, layout_type);
  const auto of_bfloat16 = link_of<Bfloat16Features>(chain, bfloat16_features_type);
  const auto of_float8 = link_of<Float8Features>(chain, float8_features_type);
  return {.required = all(v10.shaderInt64, v12.bufferDeviceAddress, v12.timelineSemaphore),
          .float64 = all(v10.shaderFloat64),
          .atomics64 = all(v12.shaderBufferInt64Atomics, v12.shaderSharedInt64Atomics),
          .narrow_integers = all(v11.storageBuffer16BitAccess, v12.storageBuffer8BitAccess),
          .atomic_add_float32 = all(floats.shaderBufferFloat32AtomicAdd),
          .atomic_add_float64 = all(floats.shaderBufferFloat64AtomicAdd),
          .pinned_subgroups = all(subgroups.subgroupSizeControl, subgroups.computeFullSubgroups) ||
                              all(v13.subgroupSizeControl, v13.computeFullSubgroups),
          .reconverging_subgroups =
              all(link_of<ControlFlowFeatures>(chain, control_flow_type).shaderSubgroupUniformControlFlow),
          .float16 = all(v12.shaderFloat16),
          .int8 = all(v12.shaderInt8),
          .explicit_layout = all(layout.workgroupMemoryExplicitLayout),
          .explicit_layout8 = all(layout.workgroupMemoryExplicitLayout8BitAccess),
          .explicit_layout16 = all(layout.workgroupMemoryExplicitLayout16BitAccess),
          .matrices = all(link_of<MatrixFeatures>(chain, matrix_features_type).matrices,
                          v12.vulkanMemoryModel, v12.vulkanMemoryModelDeviceScope),
          .bfloat16_matrices = all(of_bfloat16.type, of_bfloat16.matrices),
          .float8_matrices = all(of_float8.type, of_float8.matrices)};
}

bool Features::allows_matrices_of(DType operand) const {
  if (!matrices) return false;
  if (operand == DType::f16) return float16;
  if (operand == DType::bf16) return bfloat16_matrices;
  return is_float(operand) ? float8_matrices : int8;
}

Physical::Physical(const Instance& instance, VkPhysicalDevice physical)
    : handle(physical),
      families(
          enumerate<VkQueueFamilyProperties>(instance.vkGetPhysicalDeviceQueueFamilyProperties, physical)),
      extensions(enumerate<VkExtensionProperties>(instance.vkEnumerateDeviceExtensionProperties, physical,
                                                  nullptr)) {
  instance.vkGetPhysicalDeviceProperties(handle, &properties);
  if (properties.apiVersion < VK_API_VERSION_1_2) return;
  instance.vkGetPhysicalDeviceMemoryProperties(handle, &memory);

  auto head = structure<VkPhysicalDeviceProperties2>(VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2);
  attach(head, properties11, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
  attach(head, properties12, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_PROPERTIES);
  if (has_extension(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME)) {
    attach(head, subgroup_sizes, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
  }
  if (has_extension(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME)) {
    attach(head, multiprocessors, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV);
  }
  instance.vkGetPhysicalDeviceProperties2(handle, &head);

  FeatureChain features(*this, true);
  instance.vkGetPhysicalDeviceFeatures2(handle, &features.head);
  offered = Features::read(&features.head, nullptr);
  offered.ray_tracing = all(features.scenes.accelerationStructure, features.rays.rayTracingPipeline);
  if (offered.matrices) cooperative_shapes = list_cooperative_shapes(instance, handle);
  // A family without graphics switches between commands sooner, and leaves the display's queue alone.
  const auto suitability = [](const VkQueueFamilyProperties& family) {
    if ((family.queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) return 0;
    return (family.queueFlags & VK_QUEUE_GRAPHICS_BIT) == 0 && family.timestampValidBits != 0 ? 2 : 1;
  };
  if (const auto found = std::ranges::max_element(families, {}, suitability);
      found != families.end() && suitability(*found) > 0) {
    compute_family = static_cast<u32>(found - families.begin());
  }
}

bool Physical::has_extension(std::string_view name) const {
  return std::ranges::any_of(extensions,
                             [&](const auto& extension) { return extension.extensionName == name; });
}

// Kernels are traced for one width, so subgroups count only where a pipeline is sure to get that width.
unsigned Physical::warp_size(const Features& enabled) const {
  constexpr VkFlags needed =
      VK_SUBGROUP_FEATURE_BASIC_BIT | VK_SUBGROUP_FEATURE_BALLOT_BIT | VK_SUBGROUP_FEATURE_SHUFFLE_BIT;
  const bool operations = (properties11.subgroupSupportedOperations & needed) == needed;
  const bool fixed = subgroup_sizes.minSubgroupSize == subgroup_sizes.maxSubgroupSize;
  const bool settable = (subgroup_sizes.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0;
  const bool certain = enabled.pinned_subgroups && (fixed || settable);
  return operations && certain && properties11.subgroupSize <= 64 ? properties11.subgroupSize : 1;
}

DeviceInfo Physical::describe(const Features& enabled) const {
  const VkPhysicalDeviceLimits& limits = properties.limits;
  const std::string vendor = driver::vendor_name(properties.vendorID);
  const unsigned lanes = warp_size(enabled);
  unsigned block =
      std::min({1024U, limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0]});
  if (lanes > 1) block = std::min<u64>(block, u64{lanes} * subgroup_sizes.maxComputeWorkgroupSubgroups);
  std::size_t bytes = 0;
  for (const VkMemoryHeap& heap : std::span(memory.memoryHeaps, memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) bytes = std::max(bytes, heap.size);
  }
  std::vector<CooperativeShape> shapes = cooperative_shapes;
  std::erase_if(shapes, [&](const auto& shape) { return !enabled.allows_matrices_of(shape.operand); });
  return {
      .api = Api::vulkan,
      .kind = kind_of(properties.deviceType),
      .name = properties.deviceName,
      .vendor = vendor,
      .driver = fmt::format("Vulkan {}.{}, {} {}", VK_API_VERSION_MAJOR(properties.apiVersion),
                            VK_API_VERSION_MINOR(properties.apiVersion), properties12.driverName,
                            properties12.driverInfo),
      .capabilities = {.warp_size = lanes,
                       .max_block_size = block,
                       .compute_units = multiprocessors.shaderSMCount,
                       .shared_memory = limits.maxComputeSharedMemorySize,
                       .memory = bytes,
                       .max_allocation = std::min(bytes, properties11.maxMemoryAllocationSize),
                       .max_dispatch = {limits.maxComputeWorkGroupCount[0],
                                        limits.maxComputeWorkGroupCount[1],
                                        limits.maxComputeWorkGroupCount[2]},
                       .loop_limit = properties12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE ? 65535U : 0U,
                       .float64 = enabled.float64,
                       .atomics64 = enabled.atomics64,
                       .narrow_integers = enabled.narrow_integers,
                       .forward_progress = vendor == "nvidia" || vendor == "amd",
                       .matrices = driver::with_cooperative(shapes, lanes),
                       .ray_tracing = enabled.ray_tracing},
  };
}

codegen::spirv::Features Physical::spirv_features(const Features& enabled) const {
  const VkShaderFloatControlsIndependence apart = properties12.denormBehaviorIndependence;
  const codegen::spirv::Widths subnormals =
      tied_to_halves(apart, properties12.shaderDenormPreserveFloat16,
                     properties12.shaderDenormPreserveFloat32, properties12.shaderDenormPreserveFloat64);
  const codegen::spirv::Widths rounding =
      tied_to_halves(properties12.roundingModeIndependence, properties12.shaderRoundingModeRTEFloat16,
                     properties12.shaderRoundingModeRTEFloat32, properties12.shaderRoundingModeRTEFloat64);
  const bool converts_halves =
      all(enabled.float16, subnormals, rounding, properties12.shaderSignedZeroInfNanPreserveFloat16,
          properties12.shaderSignedZeroInfNanPreserveFloat32);
  return {.push_constant_bytes = properties.limits.maxPushConstantsSize,
          .atomic_add_float32 = enabled.atomic_add_float32,
          .atomic_add_float64 = enabled.atomic_add_float64,
          .preserve_nan_float32 = all(properties12.shaderSignedZeroInfNanPreserveFloat32),
          .preserve_nan_float64 = all(properties12.shaderSignedZeroInfNanPreserveFloat64),
          .preserve_subnormal_float32 = all(apart != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE,
                                            properties12.shaderDenormPreserveFloat32),
          .preserve_subnormal_float64 = all(apart == VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_ALL,
                                            properties12.shaderDenormPreserveFloat64),
          .subnormals_with_halves = converts_halves ? subnormals : 0,
          .rounding_with_halves = converts_halves ? rounding : 0,
          .explicit_layout = enabled.explicit_layout,
          .explicit_layout8 = enabled.explicit_layout8,
          .explicit_layout16 = enabled.explicit_layout16,
          .reconverge_warps = enabled.reconverging_subgroups,
          .only_warp_fences = properties12.driverID == VK_DRIVER_ID_MESA_LLVMPIPE,
          .order_wide_as_unsigned = std::string_view(properties12.driverInfo).starts_with("Mesa")};
}

VkDevice Physical::create_device(const Instance& instance, u32 queues, bool ray_tracing) const {
  FeatureChain on(*this, ray_tracing);
  const auto flag = [](bool value) { return value ? VK_TRUE : VK_FALSE; };
  on.head.features.shaderInt64 = on.vulkan12.bufferDeviceAddress = on.vulkan12.timelineSemaphore = VK_TRUE;
  on.head.features.shaderFloat64 = flag(offered.float64);
  on.vulkan12.shaderBufferInt64Atomics = on.vulkan12.shaderSharedInt64Atomics = flag(offered.atomics64);
  on.vulkan11.storageBuffer16BitAccess = on.vulkan12.storageBuffer8BitAccess = flag(offered.narrow_integers);
  on.float_atomics.shaderBufferFloat32AtomicAdd = flag(offered.atomic_add_float32);
  on.float_atomics.shaderBufferFloat64AtomicAdd = flag(offered.atomic_add_float64);
  on.subgroups.subgroupSizeControl = on.subgroups.computeFullSubgroups = flag(offered.pinned_subgroups);
  on.control_flow.shaderSubgroupUniformControlFlow = flag(offered.reconverging_subgroups);
  on.vulkan12.shaderFloat16 = flag(offered.float16);
  on.vulkan12.shaderInt8 = flag(offered.int8);
  on.layout.workgroupMemoryExplicitLayout = flag(offered.explicit_layout);
  on.layout.workgroupMemoryExplicitLayout8BitAccess = flag(offered.explicit_layout8);
  on.layout.workgroupMemoryExplicitLayout16BitAccess = flag(offered.explicit_layout16);

  on.scenes.accelerationStructure = on.rays.rayTracingPipeline = flag(ray_tracing);
  on.matrices.matrices = flag(offered.matrices);
  on.bfloat16.type = on.bfloat16.matrices = flag(offered.bfloat16_matrices);
  on.float8.type = on.float8.matrices = flag(offered.float8_matrices);
  on.vulkan12.vulkanMemoryModel = on.vulkan12.vulkanMemoryModelDeviceScope = flag(offered.matrices);

  const std::vector<float> priorities(queues, 1.0F);
  auto queue_info = structure<VkDeviceQueueCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO);
  queue_info.queueFamilyIndex = compute_family.value_or(0);
  queue_info.queueCount = queues;
  queue_info.pQueuePriorities = priorities.data();
  auto info = structure<VkDeviceCreateInfo>(VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO);
  info.pNext = &on.head;
  info.queueCreateInfoCount = 1;
  info.pQueueCreateInfos = &queue_info;
  info.enabledExtensionCount = static_cast<u32>(on.extensions.size());
  info.ppEnabledExtensionNames = on.extensions.data();
  VkDevice device = VK_NULL_HANDLE;
  check(instance.vkCreateDevice(handle, &info, nullptr, &device), "open the device");
  return device;
}

}  // namespace anywarp::backends::vulkan
