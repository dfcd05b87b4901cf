#include "backends/opencl/kernel.hpp"

#include "backends/opencl/describe.hpp"
#include "base/fail.hpp"
#include "codegen/targets.hpp"

namespace anywarp::backends::opencl {
namespace {

Owned<cl_program> create_program(cl_context context, cl_device_id device, const std::string& text,
                                 const std::string& binary) {
  if (binary.empty()) {
    const char* source = text.c_str();
    return create("read a kernel", api().clCreateProgramWithSource, context, 1U, &source, nullptr);
  }
  const std::size_t size = binary.size();
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  return create("load a kernel", api().clCreateProgramWithBinary, context, 1U, &device, &size, &bytes,
                nullptr);
}

void build(cl_program program, cl_device_id device, const std::string& options) {
  const cl_int status = api().clBuildProgram(program, 1, &device, options.c_str(), nullptr, nullptr);
  if (is_out_of_memory(status)) check(status, "compile a kernel");
  if (status != CL_SUCCESS) {  // NVIDIA's driver has several codes for a kernel that it rejects.
    fail(ErrorCode::invalid_kernel, "the OpenCL compiler rejected the kernel:\n{}",
         query<std::string>(api().clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG));
  }
}

/// Empty in a context of several devices, whose programs have a binary for each.
std::string binary_of(cl_program program) {
  if (query<cl_uint>(api().clGetProgramInfo, program, CL_PROGRAM_NUM_DEVICES) != 1) return {};
  std::string binary(query<std::size_t>(api().clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES), '\0');
  char* destination = binary.data();
  check(api().clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof destination,
                               static_cast<void*>(&destination), nullptr),
        "save a kernel");
  return binary;
}

/// The option that stands for CUDA's launch bounds, on NVIDIA's driver.
std::string register_limit(cl_device_id device, const driver::KernelSource& source) {
  constexpr u64 registers_of_a_unit = 65536;
  if (source.program == nullptr || source.program->min_blocks == 0) return {};
  if (!has_extension(device, "cl_nv_compiler_options")) return {};
  const u64 each = registers_of_a_unit / (source.block.volume() * source.program->min_blocks) / 8 * 8;
  return fmt::format(" -cl-nv-maxrregcount={}", std::clamp<u64>(each, 32, 255));
}

/// The option for a kernel with a fence of the whole device.
std::string language_version(cl_device_id device, const driver::KernelSource& source) {
  constexpr cl_device_info fence_capabilities = 0x1064;
  constexpr cl_bitfield device_scope = 1 << 5;
  if (source.program == nullptr || source.text.find("memory_scope_device") == std::string::npos) return {};
  const auto version = query<std::string>(api().clGetDeviceInfo, device, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 2.")) return " -cl-std=CL2.0";
  if (!version.starts_with("OpenCL 1.") &&
      (query<cl_bitfield>(api().clGetDeviceInfo, device, fence_capabilities) & device_scope) != 0)
    return " -cl-std=CL3.0";
  fail(ErrorCode::unsupported, "{}: this OpenCL driver cannot order memory between blocks: try Vulkan",
       source.program->name);
}

void require_parameters_fit(cl_device_id device, const driver::KernelSource& source) {
  std::size_t bytes = 0;
  for (const ir::Slot& slot : source.slots)
    bytes += slot.bytes() * (slot.is_pointer() && source.program != nullptr ? 2 : 1);
  const auto most = query<std::size_t>(api().clGetDeviceInfo, device, CL_DEVICE_MAX_PARAMETER_SIZE);
  const bool is_enforced =
      (query<cl_device_type>(api().clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) == 0;
  if (is_enforced && bytes > most) {
    fail(ErrorCode::unsupported,
         "{}: its arguments take {} bytes, but this OpenCL driver allows {}: try Vulkan", source.entry, bytes,
         most);
  }
}

}  // namespace

Kernel::Kernel(cl_context context, cl_device_id device, const driver::KernelSource& source,
               std::string& binary)
    : device_(device),
      program_(create_program(context, device, source.text, binary)),
      slots_(source.slots),
      block_(source.block),
      takes_offsets_(source.program != nullptr),
      turns_(Turns::of(device, source.text)) {
  const auto floats = query<cl_device_fp_config>(api().clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG);
  std::string options = "-w";
  if ((floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0)
    options += " -cl-fp32-correctly-rounded-divide-sqrt";
  options += register_limit(device, source) + language_version(device, source);
  require_parameters_fit(device, source);
  build(program_.get(), device, options);
  if (source.architecture_specific && binary.empty()) {
    binary = codegen::ptx_for_sm_90a(binary_of(program_.get()), source.shared_bytes);
    program_ = create_program(context, device, {}, binary);
    build(program_.get(), device, options);
  }
  cl_int status = CL_SUCCESS;
  kernel_.reset(api().clCreateKernel(program_.get(), source.entry.c_str(), &status));
  if (status == CL_INVALID_KERNEL_NAME) {
    fail(ErrorCode::invalid_kernel, "the source has no kernel named '{}'", source.entry);
  }
  check(status, "create a kernel");
  const auto parameters = query<cl_uint>(api().clGetKernelInfo, kernel_.get(), CL_KERNEL_NUM_ARGS);
  if (!takes_offsets_ && parameters != slots_.size()) {
    reject("{}: expected {} arguments, but got {}", source.entry, parameters, slots_.size());
  }
  // PoCL keeps a cache of its own, and compiles a second time to give a binary.
  const auto type = query<cl_device_type>(api().clGetDeviceInfo, device, CL_DEVICE_TYPE);
  if (binary.empty() && (type & CL_DEVICE_TYPE_CPU) == 0) binary = binary_of(program_.get());
}

// Exactly the view, since a kernel may not write to buffers that overlap.
Owned<cl_mem> Kernel::sub_buffer(const driver::Argument& argument) const {
  if (argument.bytes == 0) return nullptr;
  const cl_buffer_region region{argument.memory->address + argument.bits, argument.bytes};
  const auto alignment = query<cl_uint>(api().clGetDeviceInfo, device_, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
  if (region.origin % alignment != 0) {
    reject("native OpenCL source takes views that start at a multiple of {} bytes, but one starts at {}",
           alignment, region.origin % alignment);
  }
  return create("take part of a buffer", api().clCreateSubBuffer,
                std::bit_cast<cl_mem>(argument.memory->address_space), cl_mem_flags{0},
                cl_buffer_create_type{CL_BUFFER_CREATE_TYPE_REGION}, &region);
}

cl_int Kernel::enqueue(cl_command_queue queue, Dim3 blocks, std::span<const driver::Argument> arguments,
                       cl_event* event) const {
  const std::lock_guard lock(mutex_);
  std::vector<Owned<cl_mem>> parts;
  cl_uint position = 0;
  const auto set = [&](std::size_t bytes, const void* value) {
    check(api().clSetKernelArg(kernel_.get(), position++, bytes, value), "pass an argument");
  };
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const driver::Argument& argument = arguments[i];
    if (slots_[i].is_pointer()) {
      cl_mem buffer = argument.memory != nullptr ? buffer_of(*argument.memory) : nullptr;
      if (!takes_offsets_ && buffer != nullptr) buffer = parts.emplace_back(sub_buffer(argument)).get();
      set(sizeof(cl_mem), static_cast<const void*>(&buffer));
      if (!takes_offsets_) continue;
    }
    set(slots_[i].bytes(), &argument.bits);
  }
  const std::array<std::size_t, 3> local{block_.x, block_.y, block_.z};
  const std::array<std::size_t, 3> global{blocks.x * block_.x, blocks.y * block_.y, blocks.z * block_.z};
  const auto launch = [&](cl_event after, cl_event* own) {
    return api().clEnqueueNDRangeKernel(queue, kernel_.get(), 3, nullptr, global.data(), local.data(),
                                        after != nullptr ? 1 : 0, after != nullptr ? &after : nullptr, own);
  };
  const cl_int status = turns_ ? turns_->take(queue, event, launch) : launch(nullptr, event);
  if (status == CL_INVALID_WORK_GROUP_SIZE) {
    fail(ErrorCode::unsupported,
         "the OpenCL driver cannot run this kernel in blocks of {} threads: take fewer, or for an op run "
         "`anywarp tune`",
         block_.volume());
  }
  return status;
}

}  // namespace anywarp::backends::opencl
