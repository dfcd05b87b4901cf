// A libcuda.so.1 that claims an H100 and runs no kernel. With it the CUDA back end compiles what it would
// give that card. It refuses the launches and tensor maps that the driver's manual rules out.

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <span>
#include <utility>

namespace {

using u32 = std::uint32_t;
using u64 = std::uint64_t;

constexpr int invalid_value = 1;
constexpr int most_shared_bytes = 227 << 10;

template <class T>
int give(T* place, std::type_identity_t<T> value) {
  *place = value;
  return 0;
}

/// Stands for every handle.
void* some_handle() {
  static int object = 0;
  return &object;
}

u64 last_waiting_stream = 0;

int allocate(void** memory, std::size_t bytes) {
  return give(memory, std::aligned_alloc(256, bytes / 256 * 256 + 256));
}

int release(void* memory) {
  std::free(memory);
  return 0;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

#define ANYWARP_DOES_NOTHING(name) \
  int name() { return 0; }
ANYWARP_DOES_NOTHING(cuInit)
ANYWARP_DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
ANYWARP_DOES_NOTHING(cuCtxSetCurrent)
ANYWARP_DOES_NOTHING(cuModuleUnload)
ANYWARP_DOES_NOTHING(cuStreamDestroy_v2)
ANYWARP_DOES_NOTHING(cuStreamSynchronize)
ANYWARP_DOES_NOTHING(cuEventDestroy_v2)
ANYWARP_DOES_NOTHING(cuEventRecord)
ANYWARP_DOES_NOTHING(cuStreamBeginCapture_v2)
ANYWARP_DOES_NOTHING(cuStreamEndCapture)
ANYWARP_DOES_NOTHING(cuGraphInstantiateWithFlags)
ANYWARP_DOES_NOTHING(cuGraphDestroy)
ANYWARP_DOES_NOTHING(cuGraphExecDestroy)
ANYWARP_DOES_NOTHING(cuGraphLaunch)
ANYWARP_DOES_NOTHING(cuEventQuery)
ANYWARP_DOES_NOTHING(cuEventSynchronize)
#undef ANYWARP_DOES_NOTHING

#define ANYWARP_GIVES_A_HANDLE(name) \
  int name(void** handle) { return give(handle, some_handle()); }
ANYWARP_GIVES_A_HANDLE(cuDevicePrimaryCtxRetain)
ANYWARP_GIVES_A_HANDLE(cuCtxGetCurrent)
ANYWARP_GIVES_A_HANDLE(cuModuleLoadData)
ANYWARP_GIVES_A_HANDLE(cuModuleGetFunction)
ANYWARP_GIVES_A_HANDLE(cuStreamCreate)
ANYWARP_GIVES_A_HANDLE(cuEventCreate)
#undef ANYWARP_GIVES_A_HANDLE

int cuStreamWaitEvent(u64 stream) { return give(&last_waiting_stream, stream); }
/// For tests. It is 0 if none has waited since the last call.
u64 takeLastWaitingStream() { return std::exchange(last_waiting_stream, 0); }

int cuGetExportTable() { return invalid_value; }  // NVRTC asks, for a cache of its own.
int cuDriverGetVersion(int* version) { return give(version, 20'000); }
int cuGetErrorString(int /*error*/, const char** text) { return give(text, "the stand-in refused"); }
int cuDeviceGetCount(int* count) { return give(count, 1); }
int cuDeviceGet(int* card) { return give(card, 0); }
int cuCtxGetDevice(int* card) { return give(card, 0); }
int cuDeviceTotalMem_v2(std::size_t* bytes) { return give(bytes, std::size_t{4} << 30); }
int cuEventElapsedTime(float* milliseconds) { return give(milliseconds, 0); }
int cuMemAlloc_v2(void** memory, std::size_t bytes) { return allocate(memory, bytes); }
int cuMemHostAlloc(void** memory, std::size_t bytes) { return allocate(memory, bytes); }
int cuMemFree_v2(void* memory) { return release(memory); }
int cuMemFreeHost(void* memory) { return release(memory); }

int cuDeviceGetName(char* name, int room) {
  std::strncpy(name, "A stand-in for an H100", room);
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute) {
  switch (attribute) {
    case 1: return give(value, 1024);
    case 5: return give(value, 0x7FFFFFFF);
    case 6:
    case 7: return give(value, 65535);
    case 16: return give(value, 132);
    case 75: return give(value, 9);
    case 97: return give(value, most_shared_bytes);
    default: return give(value, 0);
  }
}

int cuMemcpyAsync(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return 0;
}

int cuMemsetD32Async(u32* to, u32 word, std::size_t count) {
  std::fill_n(to, count, word);
  return 0;
}

int cuFuncSetAttribute(void* /*function*/, int /*attribute*/, int bytes) {
  return bytes <= most_shared_bytes ? 0 : invalid_value;
}

/// The configuration starts with the three sizes of the grid, and the three of a block.
int cuLaunchKernelEx(const u32* sizes) { return sizes[0] != 0 && sizes[3] <= 1024 ? 0 : invalid_value; }

int cuTensorMapEncodeIm2col(void* map) { return reinterpret_cast<u64>(map) % 64 == 0 ? 0 : invalid_value; }

int cuTensorMapEncodeTiled(void* map, int type, u32 rank, void* address, const u64* extents,
                           const u64* strides, const u32* box) {
  const u64 width = type < 2 ? type + 1 : 4 << (type == 4);
  const bool valid =
      reinterpret_cast<u64>(map) % 64 == 0 && reinterpret_cast<u64>(address) % 16 == 0 &&
      (box[0] * width == 32 || box[0] * width == 64 || box[0] * width == 128) &&
      strides[0] >= extents[0] * width &&
      std::ranges::all_of(std::span(extents, rank), [](u64 extent) { return extent - 1 < u64{1} << 32; }) &&
      std::ranges::all_of(std::span(strides, rank - 1),
                          [](u64 stride) { return stride % 16 == 0 && stride < u64{1} << 40; }) &&
      std::ranges::all_of(std::span(box, rank), [](u32 extent) { return extent - 1 < 256; });
  return valid ? 0 : invalid_value;
}
}
// NOLINTEND(readability-identifier-naming)
