// The stand-in for the CUDA runtime. A host compiler gets one text: card.hpp, this, and the other .cu files.
// All work is done by the time that a call returns.

#include <cuda_runtime_api.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <map>
#include <mutex>
#include <set>
#include <vector>

namespace card = anywarp::sim::card;

/// For calls that change nothing here, whatever their parameters are in this version.
#define SUCCEEDS(name)                             \
  extern "C" int name##_stand_in() __asm__(#name); \
  extern "C" int name##_stand_in() { return cudaSuccess; }

namespace {

thread_local cudaError_t last_error = cudaSuccess;
/// A kernel that was stopped fails every later call, until the device is reset.
std::atomic<cudaError_t> lasting_error{cudaSuccess};

cudaError_t answer(cudaError_t error) { return error == cudaSuccess ? error : last_error = error; }
cudaError_t valid_if(bool valid) { return answer(valid ? cudaSuccess : cudaErrorInvalidValue); }

/// Programs often leave their calls unchecked, so the inspector is told too.
cudaError_t fault(const char* kind, const char* message, cudaError_t error = cudaErrorInvalidValue) {
  card::report_fault(kind, message);
  return answer(error);
}

cudaError_t synchronise() {
  card::flush_printed();
  return answer(lasting_error);
}

template <class T, class Value>
cudaError_t give(T* place, Value value) {
  if (place != nullptr) *place = (T)value;
  return valid_if(place != nullptr);
}

struct ErrorText {
  cudaError_t error;
  const char* name;
  const char* meaning;
};

const ErrorText& text_of(cudaError_t error) {
#define TEXT(error, meaning) {error, #error, meaning}
  static const ErrorText texts[] = {
      TEXT(cudaSuccess, "no error"),
      TEXT(cudaErrorInvalidValue, "invalid argument"),
      TEXT(cudaErrorMemoryAllocation, "out of memory"),
      TEXT(cudaErrorInvalidConfiguration, "invalid configuration argument"),
      TEXT(cudaErrorInvalidSymbol, "invalid device symbol"),
      TEXT(cudaErrorInvalidPitchValue, "invalid pitch argument"),
      TEXT(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
      TEXT(cudaErrorInvalidResourceHandle, "invalid resource handle"),
      TEXT(cudaErrorInvalidDeviceFunction, "invalid device function"),
      TEXT(cudaErrorInvalidDevice, "invalid device ordinal"),
      TEXT(cudaErrorLaunchOutOfResources, "too many resources requested for launch"),
      TEXT(cudaErrorCooperativeLaunchTooLarge, "too many blocks in cooperative launch"),
      TEXT(cudaErrorLaunchTimeout, "the launch timed out and was terminated"),
      TEXT(cudaErrorAssert, "device-side assert triggered"),
      TEXT(cudaErrorLaunchFailure, "unspecified launch failure"),
      TEXT(cudaErrorUnknown, "unknown error")};
#undef TEXT
  return *std::find_if(std::begin(texts), std::end(texts) - 1,
                       [&](const ErrorText& text) { return text.error == error; });
}

}  // namespace

const char* cudaGetErrorName(cudaError_t error) { return text_of(error).name; }
const char* cudaGetErrorString(cudaError_t error) { return text_of(error).meaning; }
cudaError_t cudaPeekAtLastError() { return last_error; }

cudaError_t cudaGetLastError() {
  const cudaError_t error = last_error;
  last_error = cudaSuccess;
  return error;
}
