#include <atomic>

#include "backends/backends.hpp"
#include "backends/vulkan/glsl.hpp"
#include "backends/vulkan/kernel.hpp"
#include "backends/vulkan/queue.hpp"
#include "backends/vulkan/ray_pipeline.hpp"
#include "base/fail.hpp"

namespace anywarp::backends {
namespace vulkan {
namespace {

constexpr std::string_view requirements =
    "Vulkan 1.2 with shaderInt64, bufferDeviceAddress and timelineSemaphore";

DeviceInfo describe(const Physical& physical, const Features& enabled) {
  DeviceInfo info = physical.describe(enabled);
  if (const std::string compiler = glsl_compiler(); !compiler.empty()) info.driver += ", " + compiler;
  return info;
}

class Device : public driver::Device {
 public:
  /// New streams take turns on the first `queues` queues of the family. An adopted device has none.
  Device(Context context, const Features& enabled, u32 queues)
      : context_(std::move(context)),
        features_(context_.physical.spirv_features(enabled)),
        own_queues_(queues) {
    info = describe(context_.physical, enabled);
    native = {context_.api.handle, context_.physical.handle, context_.handle(), context_.queue_family};
    source_extension = "spvasm";
  }

  std::unique_ptr<driver::Memory> allocate(std::size_t bytes, driver::MemoryKind kind) override {
    return allocator_.allocate(bytes, kind);
  }

  std::unique_ptr<driver::Memory> borrow(u64 handle, std::size_t bytes) override {
    return allocator_.borrow(std::bit_cast<VkBuffer>(handle), bytes);
  }

  std::unique_ptr<driver::Queue> create_queue() override {
    if (own_queues_ == 0)
      reject("Stream: the queues of an adopted Vulkan device are the caller's: use adopt_stream");
    VkQueue queue = VK_NULL_HANDLE;
    context_.api.vkGetDeviceQueue(context_.handle(), context_.queue_family, streams_++ % own_queues_, &queue);
    return std::make_unique<Queue>(context_, allocator_, hardware_queue(queue));
  }

  std::unique_ptr<driver::Queue> adopt_queue(void* handle) override {
    HardwareQueue& hardware = hardware_queue(static_cast<VkQueue>(handle));
    hardware.is_shared = true;
    return std::make_unique<Queue>(context_, allocator_, hardware);
  }

  bool has(const ir::Instruction& instruction, ir::Space space) const override {
    return codegen::spirv::has(features_, instruction, space);
  }

  std::string print(const ir::Program& program) const override {
    return codegen::spirv::print(program, features_);
  }

  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source, std::string& binary) override {
    return std::make_unique<Kernel>(context_, source, binary);
  }

  const driver::RayTracer* ray_tracer() const override { return ray_tracer_.get(); }

 private:
  HardwareQueue& hardware_queue(VkQueue handle) {
    const std::lock_guard lock(mutex_);
    HardwareQueue& hardware = queues_[handle];
    if (hardware.handle == VK_NULL_HANDLE) hardware.handle = handle;
    return hardware;
  }

  Context context_;
  codegen::spirv::Features features_;
  Allocator allocator_{context_};
  std::unique_ptr<driver::RayTracer> ray_tracer_ =
      context_.ray_tracing ? make_ray_tracer(context_, allocator_) : nullptr;
  u32 own_queues_;
  std::atomic<u32> streams_ = 0;
  std::mutex mutex_;
  std::map<void*, HardwareQueue> queues_;
};

class Backend : public driver::Backend {
 public:
  Backend() {
    for (VkPhysicalDevice handle :
         enumerate<VkPhysicalDevice>(instance_.vkEnumeratePhysicalDevices, instance_.handle)) {
      if (Physical physical(instance_, handle); physical.usable()) devices_.push_back(std::move(physical));
    }
    if (devices_.empty()) {
      throw driver::Absence{
          fmt::format("no device offers {}", requirements),
          "install or update your GPU's Vulkan driver, or mesa-vulkan-drivers to run on the processor"};
    }
    std::ranges::stable_sort(devices_, {}, [](const Physical& p) { return p.describe(p.offered).kind; });
  }

  std::vector<DeviceInfo> list() override {
    std::vector<DeviceInfo> described;
    described.reserve(devices_.size());
    for (const Physical& physical : devices_) described.push_back(describe(physical, physical.offered));
    return described;
  }

  std::unique_ptr<driver::Device> open(std::size_t index) override { return create(devices_[index], false); }
  std::unique_ptr<driver::Device> open_for_ray_tracing(std::size_t index) override {
    return create(devices_[index], true);
  }

  std::unique_ptr<driver::Device> adopt(const driver::NativeDevice& native) override {
    const Instance instance(static_cast<VkInstance>(native.instance));
    const Physical physical(instance, static_cast<VkPhysicalDevice>(native.physical));
    const auto* created = static_cast<const VkDeviceCreateInfo*>(native.create_info);
    const Features enabled = Features::read(created->pNext, created->pEnabledFeatures);
    if (!physical.usable() || !enabled.required) {
      fail(ErrorCode::unsupported,
           "adopt_device: the device needs {}, set in VkPhysicalDeviceVulkan12Features", requirements);
    }
    if (native.queue_family >= physical.families.size() ||
        (physical.families[native.queue_family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0) {
      reject("adopt_device: queue family {} cannot compute", native.queue_family);
    }
    const Owned<VkDevice> device(static_cast<VkDevice>(native.context), [](VkDevice /*borrowed*/) {});
    return std::make_unique<Device>(Context{instance, physical, device, native.queue_family}, enabled, 0);
  }

 private:
  std::unique_ptr<driver::Device> create(const Physical& physical, bool ray_tracing) const {
    constexpr u32 most_queues = 4;
    const u32 family = physical.compute_family.value_or(0);
    const u32 queues = std::min(most_queues, physical.families[family].queueCount);
    const Owned<VkDevice> device(
        physical.create_device(instance_, queues, ray_tracing),
        [destroy = instance_.vkDestroyDevice](VkDevice made) { destroy(made, nullptr); });
    return std::make_unique<Device>(Context{instance_, physical, device, family, ray_tracing},
                                    physical.offered, queues);
  }

  Instance instance_;
  std::vector<Physical> devices_;
};

}  // namespace
}  // namespace vulkan

driver::Backend& vulkan_backend() {
  static auto& backend = *new vulkan::Backend;
  return backend;
}

}  // namespace anywarp::backends
