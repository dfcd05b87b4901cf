#include "backends/backends.hpp"
#include "backends/opencl/describe.hpp"
#include "backends/opencl/kernel.hpp"
#include "backends/opencl/pocl_cache.hpp"
#include "backends/opencl/queue.hpp"
#include "base/fail.hpp"
#include "base/system.hpp"
#include "codegen/targets.hpp"

namespace anywarp::backends {
namespace opencl {
namespace {

struct Memory : driver::Memory {
  explicit Memory(Owned<cl_mem> owned) : buffer(std::move(owned)) {
    native.handle = address_space = std::bit_cast<u64>(buffer.get());
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() override {
    if (mapped_on == nullptr) return;
    api().clEnqueueUnmapMemObject(mapped_on, buffer.get(), host, 0, nullptr, nullptr);
    api().clFinish(mapped_on);
  }

  /// Host memory that is not the driver's.
  std::shared_ptr<void> pages;
  Owned<cl_mem> buffer;
  cl_command_queue mapped_on = nullptr;
};

std::shared_ptr<void> make_pages(std::size_t bytes) {
  void* start = allocate_pages(bytes);
  if (start == nullptr) return nullptr;
  return {start, [bytes](void* freed) { free_pages(freed, bytes); }};
}

bool lacks_memory(cl_int status) {
  return is_out_of_memory(status) || status == CL_INVALID_BUFFER_SIZE || status == CL_OUT_OF_RESOURCES ||
         status == CL_MAP_FAILURE;
}

class Device : public DialectDevice {
 public:
  Device(cl_device_id device, Owned<cl_context> context)
      : device_(device), context_(std::move(context)), housekeeping_(new_queue()) {
    info = describe(device);
    native = {.physical = device, .context = context_.get()};
    source_extension = "cl";
    dialect_ = codegen::make_opencl_dialect({.ptx_architecture = ptx_architecture(device),
                                             .unroll = info.kind != DeviceKind::software,
                                             .volatile_memory = pocl_version(device) == 7});
    // PoCL 5's default way of splitting a kernel at its barriers crashes on bounds checks in a loop.
    constexpr const char* method = "POCL_WORK_GROUP_METHOD";
    if (pocl_version(device) == 5 && environment(method).empty()) set_environment(method, "cbs");
  }

  std::unique_ptr<driver::Memory> allocate(std::size_t bytes, driver::MemoryKind kind) override {
    if (kind == driver::MemoryKind::mapped_host) return allocate_mapped(bytes);
    const bool pinned = kind == driver::MemoryKind::pinned_host;
    if (pinned && bytes > info.capabilities.max_allocation) return allocate_pageable(bytes);
    cl_int status = CL_SUCCESS;
    cl_mem buffer = api().clCreateBuffer(
        context_.get(), CL_MEM_READ_WRITE | (pinned ? CL_MEM_ALLOC_HOST_PTR : 0), bytes, nullptr, &status);
    auto memory = std::make_unique<Memory>(Owned<cl_mem>(buffer));
    if (status == CL_SUCCESS && pinned) {
      memory->host = static_cast<std::byte*>(api().clEnqueueMapBuffer(housekeeping_.get(), buffer, CL_TRUE,
                                                                      CL_MAP_READ | CL_MAP_WRITE, 0, bytes, 0,
                                                                      nullptr, nullptr, &status));
      if (status == CL_SUCCESS) memory->mapped_on = housekeeping_.get();
    } else if (status == CL_SUCCESS) {
      // Drivers allocate at first use. Make that now, while the pool can still react to a failure.
      status = api().clEnqueueMigrateMemObjects(housekeeping_.get(), 1, &buffer,
                                                CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0, nullptr, nullptr);
      if (status == CL_SUCCESS) status = api().clFinish(housekeeping_.get());
    }
    if (lacks_memory(status)) return nullptr;
    check(status, "allocate memory");
    return memory;
  }

  std::unique_ptr<driver::Memory> borrow(u64 handle, std::size_t bytes) override {
    auto* buffer = std::bit_cast<cl_mem>(handle);
    if (query<cl_context>(api().clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != context_.get()) {
      reject("borrow: the buffer belongs to another OpenCL context than the device");
    }
    if (const auto size = query<std::size_t>(api().clGetMemObjectInfo, buffer, CL_MEM_SIZE); size < bytes) {
      reject("borrow: the view needs {} bytes, but the buffer has {}", bytes, size);
    }
    if (std::bit_cast<u64>(query<void*>(api().clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR)) % 16 != 0)
      reject("borrow: a buffer over the host's memory must start at a multiple of 16 bytes");
    check(api().clRetainMemObject(buffer), "retain a buffer");
    auto memory = std::make_unique<Memory>(Owned<cl_mem>(buffer));
    if (auto* parent = query<cl_mem>(api().clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT)) {
      memory->address_space = std::bit_cast<u64>(parent);
      memory->address = query<std::size_t>(api().clGetMemObjectInfo, buffer, CL_MEM_OFFSET);
    }
    return memory;
  }

  std::unique_ptr<driver::Queue> create_queue() override { return make_queue(new_queue(), false); }

  std::unique_ptr<driver::Queue> adopt_queue(void* handle) override {
    auto* queue = static_cast<cl_command_queue>(handle);
    const auto ask = api().clGetCommandQueueInfo;
    if (query<cl_context>(ask, queue, CL_QUEUE_CONTEXT) != context_.get() ||
        query<cl_device_id>(ask, queue, CL_QUEUE_DEVICE) != device_) {
      reject("adopt_stream: the queue belongs to another OpenCL context or device");
    }
    if ((query<cl_bitfield>(ask, queue, CL_QUEUE_PROPERTIES) & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) != 0) {
      reject("adopt_stream: expected an in-order queue, but got an out-of-order one");
    }
    check(api().clRetainCommandQueue(queue), "retain a queue");
    return make_queue(Owned<cl_command_queue>(queue), true);
  }

  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source, std::string& binary) override {
    if (const auto failure = pocl_version(device_) ? pocl_cache_failure() : std::nullopt)
      throw Error(ErrorCode::io, *failure);
    return std::make_unique<Kernel>(context_.get(), device_, source, binary);
  }

 private:
  /// OpenCL 1.2 lets no kernel use a buffer that is mapped. A device that shares the host's memory uses these
  /// pages in place, and any other keeps a copy.
  std::unique_ptr<driver::Memory> allocate_mapped(std::size_t bytes) const {
    const std::shared_ptr<void> pages = make_pages(bytes);
    if (!pages) return nullptr;
    cl_int status = CL_SUCCESS;
    auto memory = std::make_unique<Memory>(Owned<cl_mem>(api().clCreateBuffer(
        context_.get(), CL_MEM_READ_WRITE | CL_MEM_USE_HOST_PTR, bytes, pages.get(), &status)));
    if (lacks_memory(status)) return nullptr;
    check(status, "allocate memory");
    memory->host = static_cast<std::byte*>(pages.get());
    // The buffer may outlive our hold on it.
    const auto let_go = [](cl_mem /*buffer*/, void* held) {
      delete static_cast<std::shared_ptr<void>*>(held);
    };
    auto* held = new std::shared_ptr<void>(pages);
    status = api().clSetMemObjectDestructorCallback(memory->buffer.get(), let_go, held);
    if (status != CL_SUCCESS) delete held;
    check(status, "allocate memory");
    return memory;
  }

  /// For pinned memory that is larger than any buffer. Copies need only its address.
  static std::unique_ptr<driver::Memory> allocate_pageable(std::size_t bytes) {
    auto memory = std::make_unique<Memory>(nullptr);
    memory->pages = bytes <= physical_memory() ? make_pages(bytes) : nullptr;
    memory->host = static_cast<std::byte*>(memory->pages.get());
    return memory->pages ? std::move(memory) : nullptr;
  }

  Owned<cl_command_queue> new_queue() const {
    return create("create a queue", api().clCreateCommandQueue, context_.get(), device_,
                  cl_command_queue_properties{CL_QUEUE_PROFILING_ENABLE});
  }

  cl_device_id device_;
  Owned<cl_context> context_;
  Owned<cl_command_queue> housekeeping_;
};

class Backend : public driver::Backend {
 public:
  Backend() {
    choose_pocl_cache();
    open_loader();
    devices_ = usable_devices();
  }

  std::vector<DeviceInfo> list() override {
    std::vector<DeviceInfo> described(devices_.size());
    std::ranges::transform(devices_, described.begin(), describe);
    return described;
  }

  std::unique_ptr<driver::Device> open(std::size_t index) override {
    cl_device_id device = devices_[index];
    return std::make_unique<Device>(
        device, create("open the device", api().clCreateContext, nullptr, 1U, &device, nullptr, nullptr));
  }

  std::unique_ptr<driver::Device> adopt(const driver::NativeDevice& native) override {
    auto* context = static_cast<cl_context>(native.context);
    check(api().clRetainContext(context), "adopt the context");
    return std::make_unique<Device>(static_cast<cl_device_id>(native.physical), Owned<cl_context>(context));
  }

 private:
  std::vector<cl_device_id> devices_;
};

}  // namespace
}  // namespace opencl

driver::Backend& opencl_backend() {
  static auto& backend = *new opencl::Backend;
  return backend;
}

}  // namespace anywarp::backends
