#pragma once

#include <cstdio>
#include <cstdlib>

// For programs that check their own results, so that they run alike on the simulator and on a card.

inline int failures = 0;

#define CHECK(...) ((__VA_ARGS__) ? 0 : (std::printf("line %d: %s\n", __LINE__, #__VA_ARGS__), ++failures))

/// Zeros, for the host and the device.
template <class T>
T* managed(std::size_t count) {
  T* array = nullptr;
  if (cudaMallocManaged(&array, count * sizeof(T)) != cudaSuccess ||
      cudaMemset(array, 0, count * sizeof(T)) != cudaSuccess)
    std::exit(2);
  cudaDeviceSynchronize();
  return array;
}

inline bool ran() { return cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess; }

template <class Holds>
bool for_all(int count, Holds holds) {
  for (int i = 0; i < count; ++i) {
    if (!holds(i)) return std::printf("at %d, ", i), false;
  }
  return true;
}
