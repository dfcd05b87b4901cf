// The one device, its streams and its events.

namespace {

using Time = std::chrono::steady_clock::time_point;

cudaError_t only_device(int device) { return answer(device == 0 ? cudaSuccess : cudaErrorInvalidDevice); }

/// The streams and events that were created and not yet destroyed.
class Handles {
 public:
  template <class Handle>
  static cudaError_t add(Handle* place, const void* handle) {
    const std::lock_guard<std::mutex> lock(all().mutex_);
    all().live_.insert(handle);
    return give(place, handle);
  }

  static cudaError_t remove(const void* handle, const char* otherwise) {
    const std::lock_guard<std::mutex> lock(all().mutex_);
    return all().live_.erase(handle) != 0 ? cudaSuccess
                                          : fault("bad-free", otherwise, cudaErrorInvalidResourceHandle);
  }

 private:
  static Handles& all() {
    static Handles& handles = *new Handles;
    return handles;
  }

  std::mutex mutex_;
  std::set<const void*> live_;
};

}  // namespace

cudaError_t cudaGetDeviceCount(int* count) { return give(count, 1); }
cudaError_t cudaGetDevice(int* device) { return give(device, 0); }
cudaError_t cudaSetDevice(int device) { return only_device(device); }
cudaError_t cudaDriverGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaRuntimeGetVersion(int* version) { return give(version, CUDART_VERSION); }
cudaError_t cudaDeviceSynchronize() { return synchronise(); }

cudaError_t cudaDeviceReset() {
  card::flush_printed();
  return lasting_error = last_error = cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  if (device != 0) return only_device(device);
  const card::Limits& limits = card::limits();
  switch (attribute) {
    case cudaDevAttrComputeCapabilityMajor: return give(value, limits.architecture / 10);
    case cudaDevAttrComputeCapabilityMinor: return give(value, limits.architecture % 10);
    case cudaDevAttrMultiProcessorCount: return give(value, limits.multiprocessors);
    case cudaDevAttrMaxThreadsPerMultiProcessor: return give(value, 32 * limits.warps);
    case cudaDevAttrMaxBlocksPerMultiprocessor: return give(value, limits.blocks);
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor: return give(value, limits.shared_bytes);
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return give(value, limits.shared_bytes - limits.reserved_shared_bytes);
    case cudaDevAttrReservedSharedMemoryPerBlock: return give(value, limits.reserved_shared_bytes);
    case cudaDevAttrMaxSharedMemoryPerBlock: return give(value, 48 << 10);
    case cudaDevAttrClusterLaunch: return give(value, limits.architecture >= 90);
    case cudaDevAttrWarpSize: return give(value, 32);
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY: return give(value, 1024);
    case cudaDevAttrMaxBlockDimZ: return give(value, 64);
    case cudaDevAttrMaxGridDimX: return give(value, 0x7FFFFFFF);
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ: return give(value, 65535);
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor:
    case cudaDevAttrTotalConstantMemory: return give(value, 65536);
    // These are not simulated, but programs divide by them.
    case cudaDevAttrClockRate:
    case cudaDevAttrMemoryClockRate: return give(value, 1000000);
    case cudaDevAttrGlobalMemoryBusWidth: return give(value, 1024);
    case cudaDevAttrL2CacheSize: return give(value, 32 << 20);
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrAsyncEngineCount:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrCooperativeLaunch: return give(value, 1);
    default: return give(value, 0);
  }
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  if (give(properties, cudaDeviceProp{}) != cudaSuccess || only_device(device) != cudaSuccess)
    return last_error;
  const auto read = [](auto& field, cudaDeviceAttr attribute) {
    int value = 0;
    cudaDeviceGetAttribute(&value, attribute, 0);
    field = value;
  };
  cudaDeviceProp& all = *properties;
  std::snprintf(all.name, sizeof all.name, "Simulated %s", card::limits().name);
  all.totalGlobalMem = card::limits().memory;
  read(all.major, cudaDevAttrComputeCapabilityMajor);
  read(all.minor, cudaDevAttrComputeCapabilityMinor);
  read(all.multiProcessorCount, cudaDevAttrMultiProcessorCount);
  read(all.maxThreadsPerMultiProcessor, cudaDevAttrMaxThreadsPerMultiProcessor);
  read(all.maxBlocksPerMultiProcessor, cudaDevAttrMaxBlocksPerMultiprocessor);
  read(all.sharedMemPerMultiprocessor, cudaDevAttrMaxSharedMemoryPerMultiprocessor);
  read(all.sharedMemPerBlockOptin, cudaDevAttrMaxSharedMemoryPerBlockOptin);
  read(all.reservedSharedMemPerBlock, cudaDevAttrReservedSharedMemoryPerBlock);
  read(all.sharedMemPerBlock, cudaDevAttrMaxSharedMemoryPerBlock);
  read(all.clusterLaunch, cudaDevAttrClusterLaunch);
  read(all.warpSize, cudaDevAttrWarpSize);
  read(all.maxThreadsPerBlock, cudaDevAttrMaxThreadsPerBlock);
  read(all.regsPerBlock, cudaDevAttrMaxRegistersPerBlock);
  read(all.regsPerMultiprocessor, cudaDevAttrMaxRegistersPerMultiprocessor);
  read(all.totalConstMem, cudaDevAttrTotalConstantMemory);
  read(all.memoryBusWidth, cudaDevAttrGlobalMemoryBusWidth);
  read(all.l2CacheSize, cudaDevAttrL2CacheSize);
  all.concurrentKernels = all.asyncEngineCount = 1;
  for (int axis = 0; axis < 3; ++axis) {
    read(all.maxThreadsDim[axis], cudaDeviceAttr(cudaDevAttrMaxBlockDimX + axis));
    read(all.maxGridSize[axis], cudaDeviceAttr(cudaDevAttrMaxGridDimX + axis));
  }
  all.canMapHostMemory = all.unifiedAddressing = all.managedMemory = all.concurrentManagedAccess =
      all.cooperativeLaunch = 1;
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) { return give(can, 0); }

cudaError_t cudaDeviceGetLimit(std::size_t* value, cudaLimit limit) {
  return give(value, limit == cudaLimitStackSize        ? 512 << 10
                     : limit == cudaLimitPrintfFifoSize ? 64 << 20
                     : limit == cudaLimitMallocHeapSize ? 8 << 20
                                                        : 0);
}

SUCCEEDS(cudaSetDeviceFlags)
SUCCEEDS(cudaDeviceSetLimit)
SUCCEEDS(cudaDeviceSetCacheConfig)
SUCCEEDS(cudaDeviceSetSharedMemConfig)
SUCCEEDS(cudaProfilerStart)
SUCCEEDS(cudaProfilerStop)

cudaError_t cudaStreamCreate(cudaStream_t* stream) {
  static std::atomic<std::size_t> next{16};
  return Handles::add(stream, (const void*)next++);
}
cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned) { return cudaStreamCreate(stream); }
cudaError_t cudaStreamCreateWithPriority(cudaStream_t* stream, unsigned, int) {
  return cudaStreamCreate(stream);
}
cudaError_t cudaStreamSynchronize(cudaStream_t) { return synchronise(); }
cudaError_t cudaStreamQuery(cudaStream_t) { return synchronise(); }
cudaError_t cudaStreamIsCapturing(cudaStream_t, cudaStreamCaptureStatus* status) {
  return give(status, cudaStreamCaptureStatusNone);
}
cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return Handles::remove(stream,
                         "cudaStreamDestroy of a stream that was already destroyed, or never created");
}
SUCCEEDS(cudaStreamWaitEvent)
SUCCEEDS(cudaStreamAttachMemAsync)

cudaError_t cudaDeviceGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) *priority = 0;
  }
  return cudaSuccess;
}

cudaError_t cudaLaunchHostFunc(cudaStream_t, cudaHostFn_t function, void* data) {
  card::flush_printed();
  function(data);
  return cudaSuccess;
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void* data, unsigned) {
  callback(stream, synchronise(), data);
  return cudaSuccess;
}

// An event is a time on the host's clock, so it measures the simulator.

cudaError_t cudaEventCreate(cudaEvent_t* event) { return Handles::add(event, new Time); }
cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned) { return cudaEventCreate(event); }
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t) {
  return give((Time*)event, Time::clock::now());
}
cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
  return cudaEventRecord(event, stream);
}
cudaError_t cudaEventSynchronize(cudaEvent_t) { return synchronise(); }
cudaError_t cudaEventQuery(cudaEvent_t) { return synchronise(); }

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  if (start == nullptr || end == nullptr) return valid_if(false);
  return give(milliseconds, std::chrono::duration<float, std::milli>(*(Time*)end - *(Time*)start).count());
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  const cudaError_t error =
      Handles::remove(event, "cudaEventDestroy of an event that was already destroyed, or never created");
  if (error == cudaSuccess) delete (Time*)event;
  return error;
}
