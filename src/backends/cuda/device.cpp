#include <array>

#include "backends/backends.hpp"
#include "backends/cuda/nvrtc.hpp"
#include "backends/cuda/queue.hpp"
#include "base/fail.hpp"
#include "codegen/targets.hpp"

namespace anywarp::backends {
namespace cuda {
namespace {

const Nvrtc& compiler() {
  static const Nvrtc& nvrtc = *new Nvrtc(Nvrtc::find(driver_version() / 1000));
  return nvrtc;
}

int attribute(int card, Attribute which) {
  int value = 0;
  check(api().device_attribute(&value, which, card), "describe a device");
  return value;
}

int architecture_of(int card) {
  return 10 * attribute(card, Attribute::major) + attribute(card, Attribute::minor);
}

DeviceInfo describe(int card) {
  std::array<char, 256> name{};
  std::size_t memory = 0;
  check(api().device_name(name.data(), name.size(), card), "describe a device");
  check(api().device_memory(&memory, card), "describe a device");
  const auto count = [&](Attribute which) { return static_cast<unsigned>(attribute(card, which)); };
  return {
      .api = Api::cuda,
      .kind = count(Attribute::integrated) != 0 ? DeviceKind::integrated_gpu : DeviceKind::discrete_gpu,
      .name = name.data(),
      .vendor = "nvidia",
      .architecture = fmt::format("sm_{}", architecture_of(card)),
      .driver = fmt::format("CUDA {}.{}, NVRTC {}", driver_version() / 1000, driver_version() % 1000 / 10,
                            compiler().version()),
      .capabilities = {.warp_size = 32,
                       .max_block_size = count(Attribute::max_threads_per_block),
                       .compute_units = count(Attribute::multiprocessors),
                       .shared_memory = count(Attribute::max_shared_memory_opt_in),
                       .memory = memory,
                       .max_allocation = memory,
                       .max_dispatch = {count(Attribute::max_grid_x), count(Attribute::max_grid_y),
                                        count(Attribute::max_grid_z)},
                       .float64 = true,
                       .atomics64 = true,
                       .narrow_integers = true,
                       .forward_progress = true,
                       .matrices = codegen::cuda_matrix_types(architecture_of(card))},
      .cuda_ordinal = card,
  };
}

struct Memory : driver::Memory {
  explicit Memory(u64 pointer, Handle context = nullptr) : owner(context) {
    native.handle = address = pointer;
  }
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory() override {
    if (owner == nullptr) return;
    const ContextScope scope(owner);
    host != nullptr ? api().free_host(host) : api().free(address);
  }

  Handle owner;  ///< Null if it is borrowed.
};

/// TMA does not look at what it moves, unless it rounds.
TensorType tensor_type(DType type, bool rounds_to_tf32) {
  if (rounds_to_tf32) return TensorType::tf32;
  return size_of(type) == 8 ? TensorType::uint64 : static_cast<TensorType>(size_of(type) / 2);
}

class Device : public DialectDevice {
 public:
  /// On the card's primary context, which the CUDA runtime shares, unless `context` is given.
  Device(int card, Handle context)
      : card_(card), architecture_(architecture_of(card)), retained_(context == nullptr) {
    info = describe(card);
    source_extension = "cu";
    dialect_ = codegen::make_cuda_dialect(architecture_);
    if (retained_) check(api().retain_context(&context, card), "open the device");
    native.context = context;
  }
  Device(const Device&) = delete;
  Device& operator=(const Device&) = delete;
  ~Device() override {
    if (retained_) api().release_context(card_);
  }

  std::unique_ptr<driver::Memory> allocate(std::size_t bytes, driver::MemoryKind kind) override {
    const ContextScope scope(native.context);
    DevicePointer pointer = 0;
    void* host = nullptr;
    const Result result = kind == driver::MemoryKind::device ? api().allocate(&pointer, bytes)
                                                             : api().allocate_host(&host, bytes, 0);
    if (result == out_of_memory) return nullptr;
    check(result, "allocate memory");
    auto memory =
        std::make_unique<Memory>(host != nullptr ? reinterpret_cast<u64>(host) : pointer, native.context);
    memory->host = static_cast<std::byte*>(host);
    return memory;
  }

  std::unique_ptr<driver::Memory> borrow(u64 handle, std::size_t /*bytes*/) override {
    return std::make_unique<Memory>(handle);
  }

  std::unique_ptr<driver::Queue> create_queue() override { return std::make_unique<Queue>(native.context); }

  std::unique_ptr<driver::Queue> adopt_queue(void* stream) override {
    return std::make_unique<Queue>(native.context, stream);
  }

  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source, std::string& binary) override {
    if (binary.empty())
      binary = compiler().compile(source.text, architecture_, source.fuses_multiply_add(),
                                  source.architecture_specific);
    return std::make_unique<Kernel>(native.context, source, binary);
  }

  void encode(const driver::TensorShape& tensor, void* map) const override {
    const auto width = static_cast<u32>(size_of(tensor.type));
    const std::array<u32, 3> box{tensor.box_row_bytes / width, tensor.box_rows, 1};
    const std::array<u32, 3> every_element{1, 1, 1};
    const ContextScope scope(native.context);
    check(api().encode_tensor(map, tensor_type(tensor.type, tensor.tf32), box.size(),
                              std::bit_cast<void*>(tensor.address), tensor.extents.data(),
                              tensor.strides.data(), box.data(), every_element.data(), no_interleave,
                              swizzle_of(tensor.box_row_bytes), promote_256_bytes, fill_with_zeros),
          "describe a matrix to TMA");
  }

  void encode_im2col(const driver::ImagesShape& images, void* map) const override {
    std::array<u32, 5> steps{1, 1, 1, 1, 1};
    std::copy_n(images.steps.begin(), images.rank, steps.begin() + 1);
    const ContextScope scope(native.context);
    check(api().encode_im2col(map, tensor_type(images.type, images.tf32), images.rank + 2,
                              std::bit_cast<void*>(images.address), images.extents.data(),
                              images.strides.data(), images.lower_corner.data(), images.upper_corner.data(),
                              images.box_row_bytes / static_cast<u32>(size_of(images.type)), images.box_rows,
                              steps.data(), no_interleave, swizzle_of(images.box_row_bytes),
                              promote_256_bytes, fill_with_zeros),
          "describe images to TMA");
  }

 private:
  int card_;
  int architecture_;
  bool retained_;
};

class Backend : public driver::Backend {
 public:
  Backend() {
    start_driver();
    int count = 0;
    check(api().device_count(&count), "count its devices");
    for (int ordinal = 0; ordinal < count; ++ordinal) {
      int card = 0;
      check(api().device_at(&card, ordinal), "list its devices");
      if (compiler().can_target(architecture_of(card))) cards_.push_back(card);
    }
    if (cards_.empty()) {
      throw driver::Absence{
          fmt::format("NVRTC {} compiles for none of the {} cards", compiler().version(), count),
          "use the card through Vulkan or OpenCL"};
    }
  }

  std::vector<DeviceInfo> list() override {
    std::vector<DeviceInfo> devices;
    devices.reserve(cards_.size());
    for (const int card : cards_) devices.push_back(describe(card));
    return devices;
  }

  std::unique_ptr<driver::Device> open(std::size_t index) override {
    return std::make_unique<Device>(cards_[index], nullptr);
  }

  std::unique_ptr<driver::Device> adopt(const driver::NativeDevice& native) override {
    const ContextScope scope(native.context);
    int card = 0;
    check(api().context_device(&card), "adopt the context");
    if (std::ranges::find(cards_, card) == cards_.end()) {
      fail(ErrorCode::unsupported, "NVRTC {} does not compile for the context's card", compiler().version());
    }
    return std::make_unique<Device>(card, native.context);
  }

 private:
  std::vector<int> cards_;
};

}  // namespace
}  // namespace cuda

driver::Backend& cuda_backend() {
  static auto& backend = *new cuda::Backend;
  return backend;
}

}  // namespace anywarp::backends
