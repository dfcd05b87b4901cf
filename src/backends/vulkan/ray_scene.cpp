// A scene is a bottom-level structure of the triangles, and a top-level one with one instance of that.

#include "backends/vulkan/ray_pipeline.hpp"
#include "base/fail.hpp"

namespace anywarp::backends::vulkan {
namespace {

constexpr std::size_t structure_alignment = 256;

/// What one structure is built from. `info` points into it.
struct Recipe {
  Recipe(bool top, u32 count, u64 data) : primitives(top ? 1 : count) {
    geometry.flags = VK_GEOMETRY_OPAQUE_BIT_KHR;
    geometry.geometryType = top ? VK_GEOMETRY_TYPE_INSTANCES_KHR : VK_GEOMETRY_TYPE_TRIANGLES_KHR;
    if (top) {
      geometry.geometry.instances = {
          VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_INSTANCES_DATA_KHR, nullptr, VK_FALSE, {data}};
    } else {
      geometry.geometry.triangles = {VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_TRIANGLES_DATA_KHR,
                                     nullptr,
                                     VK_FORMAT_R32G32B32_SFLOAT,
                                     {data},
                                     3 * sizeof(float),
                                     3 * count - 1,
                                     VK_INDEX_TYPE_NONE_KHR,
                                     {},
                                     {}};
    }
    info.type =
        top ? VK_ACCELERATION_STRUCTURE_TYPE_TOP_LEVEL_KHR : VK_ACCELERATION_STRUCTURE_TYPE_BOTTOM_LEVEL_KHR;
    info.flags = VK_BUILD_ACCELERATION_STRUCTURE_PREFER_FAST_TRACE_BIT_KHR;
    info.geometryCount = 1;
    info.pGeometries = &geometry;
  }
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;
  ~Recipe() = default;

  VkAccelerationStructureBuildSizesInfoKHR sizes(const Context& context) const {
    auto found = structure<VkAccelerationStructureBuildSizesInfoKHR>(
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_SIZES_INFO_KHR);
    ANYWARP_EXTENSION(context, vkGetAccelerationStructureBuildSizesKHR)
    (context.handle(), VK_ACCELERATION_STRUCTURE_BUILD_TYPE_DEVICE_KHR, &info, &primitives, &found);
    return found;
  }

  u32 primitives;
  VkAccelerationStructureGeometryKHR geometry =
      structure<VkAccelerationStructureGeometryKHR>(VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_GEOMETRY_KHR);
  VkAccelerationStructureBuildGeometryInfoKHR info = structure<VkAccelerationStructureBuildGeometryInfoKHR>(
      VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_BUILD_GEOMETRY_INFO_KHR);
};

class RayTracer : public driver::RayTracer {
 public:
  RayTracer(const Context& owner, Allocator& allocator)
      : context(owner),
        pipeline(owner, allocator),
        limits(properties_of<VkPhysicalDeviceAccelerationStructurePropertiesKHR>(
            owner, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ACCELERATION_STRUCTURE_PROPERTIES_KHR)) {}

  driver::SceneSizes sizes(u32 triangles) const override {
    if (triangles > limits.maxPrimitiveCount)
      fail(ErrorCode::unsupported, "the ray-tracing pipeline takes {} triangles, but got {}",
           limits.maxPrimitiveCount, triangles);
    const auto bottom = Recipe(false, triangles, 0).sizes(context);
    const auto top = Recipe(true, triangles, 0).sizes(context);
    return {bottom.accelerationStructureSize + top.accelerationStructureSize + 4 * structure_alignment,
            std::max(bottom.buildScratchSize, top.buildScratchSize) +
                limits.minAccelerationStructureScratchOffsetAlignment};
  }

  std::shared_ptr<const driver::Scene> create(u32 triangles, driver::Location memory) const override;

  const Context& context;
  const RayPipeline pipeline;
  const VkPhysicalDeviceAccelerationStructurePropertiesKHR limits;
};

class Scene : public driver::Scene {
 public:
  Scene(const RayTracer& tracer, u32 triangles, driver::Location memory)
      : tracer_(tracer), triangles_(triangles), instance_(memory), bottom_(place(false)), top_(place(true)) {
    align(instance_);
  }

  void build(driver::Queue& queue, driver::Location triangles, driver::Location scratch) const override {
    auto& own = static_cast<Queue&>(queue);
    VkAccelerationStructureInstanceKHR instance{};
    for (int i = 0; i < 3; ++i) instance.transform.matrix[i][i] = 1;
    instance.mask = 0xFF;
    instance.accelerationStructureReference = bottom_.address;
    own.write(instance_, std::as_bytes(std::span(&instance, 1)));
    for (const bool top : {false, true}) {
      Recipe recipe(top, triangles_, address_of(top ? instance_ : triangles));
      recipe.info.dstAccelerationStructure = (top ? top_ : bottom_).handle.get();
      recipe.info.scratchData.deviceAddress =
          round_up(address_of(scratch), u64{tracer_.limits.minAccelerationStructureScratchOffsetAlignment});
      const VkAccelerationStructureBuildRangeInfoKHR all{recipe.primitives, 0, 0, 0};
      const auto* ranges = &all;
      ANYWARP_EXTENSION(tracer_.context, vkCmdBuildAccelerationStructuresKHR)(own.next_command(), 1,
                                                                              &recipe.info, &ranges);
    }
    keep_in(own);
  }

  void trace(driver::Queue& queue, const driver::Rays& rays) const override {
    tracer_.pipeline.trace(static_cast<Queue&>(queue), top_.address, rays);
    keep_in(static_cast<Queue&>(queue));
  }

 private:
  struct Structure {
    Owned<VkAccelerationStructureKHR> handle;
    u64 address;
  };

  static void align(driver::Location& location) {
    const u64 start = location.memory->native.offset;
    location.offset = round_up(start + location.offset, structure_alignment) - start;
  }

  /// It takes the next memory, and leaves the rest to the instance.
  Structure place(bool top) {
    const Context& context = tracer_.context;
    const Recipe recipe(top, triangles_, 0);
    align(instance_);
    auto info = structure<VkAccelerationStructureCreateInfoKHR>(
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_CREATE_INFO_KHR);
    info.buffer = buffer_of(*instance_.memory);
    info.offset = instance_.memory->native.offset + instance_.offset;
    info.size = recipe.sizes(context).accelerationStructureSize;
    info.type = recipe.info.type;
    instance_.offset += info.size;
    const auto handle =
        context.create("create a scene", ANYWARP_EXTENSION(context, vkCreateAccelerationStructureKHR),
                       ANYWARP_EXTENSION(context, vkDestroyAccelerationStructureKHR), info);
    const VkAccelerationStructureDeviceAddressInfoKHR which{
        VK_STRUCTURE_TYPE_ACCELERATION_STRUCTURE_DEVICE_ADDRESS_INFO_KHR, nullptr, handle.get()};
    return {handle,
            ANYWARP_EXTENSION(context, vkGetAccelerationStructureDeviceAddressKHR)(context.handle(), &which)};
  }

  void keep_in(Queue& queue) const {
    queue.keep(bottom_.handle);
    queue.keep(top_.handle);
  }

  const RayTracer& tracer_;
  u32 triangles_;
  driver::Location instance_;
  Structure bottom_;
  Structure top_;
};

std::shared_ptr<const driver::Scene> RayTracer::create(u32 triangles, driver::Location memory) const {
  return std::make_shared<Scene>(*this, triangles, memory);
}

}  // namespace

std::unique_ptr<driver::RayTracer> make_ray_tracer(const Context& context, Allocator& allocator) {
  return std::make_unique<RayTracer>(context, allocator);
}

}  // namespace anywarp::backends::vulkan
