// What nvcc's generated code calls, and launches.

namespace {

struct Configuration {
  dim3 grid;
  dim3 block;
  std::size_t shared_bytes;
  cudaStream_t stream;
};

thread_local std::vector<Configuration> configurations;

/// The dynamic shared memory that a kernel may have, which `allowed` changes if it is given.
std::size_t dynamic_shared_limit(const void* kernel, const int* allowed = nullptr) {
  static std::mutex mutex;
  static auto& limits = *new std::map<const void*, std::size_t>;
  const std::lock_guard<std::mutex> lock(mutex);
  if (allowed != nullptr) limits[kernel] = *allowed;
  return limits.emplace(kernel, (48 << 10) - card::describe(kernel).shared_bytes).first->second;
}

cudaError_t launch(const void* kernel, dim3 grid, dim3 block, void** arguments, std::size_t shared_bytes,
                   bool cooperative, dim3 cluster = {0, 0, 0}) {
  if (lasting_error != cudaSuccess) return answer(lasting_error);
  const card::KernelFacts facts = card::describe(kernel);
  const std::size_t threads = std::size_t{block.x} * block.y * block.z;
  if (!facts.exists) return answer(cudaErrorInvalidDeviceFunction);
  card::Launch call{kernel,
                    {grid.x, grid.y, grid.z},
                    {block.x, block.y, block.z},
                    {cluster.x, cluster.y, cluster.z},
                    shared_bytes,
                    arguments,
                    cooperative,
                    nullptr};
  const auto refuse = [&](cudaError_t error, const char* reason) {
    call.refusal = reason;
    card::launch(call);
    return answer(error);
  };
  if (threads <= 1024 && (int)threads > facts.most_threads)
    return refuse(cudaErrorLaunchOutOfResources, "its registers or launch bounds allow no block so large");
  if (shared_bytes > dynamic_shared_limit(kernel))
    return refuse(cudaErrorInvalidValue,
                  "above 48 KiB of shared memory it needs cudaFuncAttributeMaxDynamicSharedMemorySize");
  if (cooperative && 1.0 * grid.x * grid.y * grid.z > card::resident_blocks(kernel, threads, shared_bytes) *
                                                          card::limits().multiprocessors)
    return refuse(cudaErrorCooperativeLaunchTooLarge,
                  "the blocks of a cooperative launch must all fit at once");

  switch (card::launch(call)) {
    case card::Ending::finished: break;
    case card::Ending::refused: return answer(cudaErrorInvalidConfiguration);
    case card::Ending::assertion: lasting_error = cudaErrorAssert; break;
    case card::Ending::timeout: lasting_error = cudaErrorLaunchTimeout; break;
    case card::Ending::failure: lasting_error = cudaErrorLaunchFailure; break;
  }
  return cudaSuccess;
}

}  // namespace

extern "C" {

void** __cudaRegisterFatBinary(void* fat_binary) { return (void**)card::add_module(fat_binary); }
void __cudaRegisterFatBinaryEnd(void**) {}
void __cudaUnregisterFatBinary(void**) { card::flush_printed(); }
char __cudaInitModule(void**) { return 1; }
void __cudaRegisterFunction(void** module, const char* host, char*, const char* name) {
  card::add_symbol(module, host, name);
}
void __cudaRegisterVar(void** module, char* host, char*, const char* name) {
  card::add_symbol(module, host, name);
}

void __cudaRegisterManagedVar(void** module, void** pointer, char*, const char* name) {
  card::add_symbol(module, pointer, name);
  *pointer = card::find_variable(pointer).start;
  card::add_symbol(module, *pointer, name);
}

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, std::size_t shared_bytes, cudaStream_t stream) {
  configurations.push_back({grid, block, shared_bytes, stream});
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3* grid, dim3* block, std::size_t* shared_bytes,
                                       cudaStream_t* stream) {
  const Configuration last = configurations.back();
  configurations.pop_back();
  *grid = last.grid;
  *block = last.block;
  *shared_bytes = last.shared_bytes;
  return give(stream, last.stream);
}

cudaError_t __cudaGetKernel(const void** handle, const void* kernel) { return give(handle, kernel); }

cudaError_t __cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                               std::size_t shared_bytes, cudaStream_t) {
  return launch(kernel, grid, block, arguments, shared_bytes, false);
}

}  // extern "C"

cudaError_t cudaLaunchKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                             std::size_t shared_bytes, cudaStream_t) {
  return launch(kernel, grid, block, arguments, shared_bytes, false);
}

cudaError_t cudaLaunchCooperativeKernel(const void* kernel, dim3 grid, dim3 block, void** arguments,
                                        std::size_t shared_bytes, cudaStream_t) {
  return launch(kernel, grid, block, arguments, shared_bytes, true);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* call, const void* kernel, void** arguments) {
  bool cooperative = false;
  dim3 cluster{0, 0, 0};
  for (unsigned i = 0; i < call->numAttrs; ++i) {
    if (call->attrs[i].id == cudaLaunchAttributeClusterDimension) {
      const auto& size = call->attrs[i].val.clusterDim;
      cluster = {size.x, size.y, size.z};
    }
    cooperative |= call->attrs[i].id == cudaLaunchAttributeCooperative && call->attrs[i].val.cooperative != 0;
  }
  return launch(kernel, call->gridDim, call->blockDim, arguments, call->dynamicSmemBytes, cooperative,
                cluster);
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* kernel) {
  const card::KernelFacts facts = card::describe(kernel);
  if (!facts.exists) return answer(cudaErrorInvalidDeviceFunction);
  cudaFuncAttributes found{};
  found.numRegs = facts.registers;
  found.maxThreadsPerBlock = facts.most_threads;
  found.sharedSizeBytes = facts.shared_bytes;
  found.localSizeBytes = facts.local_bytes;
  found.maxDynamicSharedSizeBytes = dynamic_shared_limit(kernel);
  found.ptxVersion = facts.ptx_architecture;
  found.binaryVersion = card::limits().architecture;
  return give(attributes, found);
}

cudaError_t cudaFuncSetAttribute(const void* kernel, cudaFuncAttribute attribute, int value) {
  if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize) return cudaSuccess;
  const bool fits = value >= 0 && card::resident_blocks(kernel, 1, value) != 0;
  if (fits) dynamic_shared_limit(kernel, &value);
  return valid_if(fits);
}

SUCCEEDS(cudaFuncSetCacheConfig)

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, const void* kernel, int threads,
                                                          std::size_t shared_bytes) {
  return give(blocks, card::resident_blocks(kernel, threads, shared_bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, const void* kernel,
                                                                   int threads, std::size_t shared_bytes,
                                                                   unsigned) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, kernel, threads, shared_bytes);
}
