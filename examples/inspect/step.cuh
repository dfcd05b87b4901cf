#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <vector>

// What the guide's four programs share. With no argument they take a size that suits the inspector. With one,
// they take that size, and time each step on the GPU.

class Guide {
 public:
  Guide(int argc, char** argv, int small_size)
      : size(argc > 1 ? std::atoi(argv[1]) : small_size), timed_(argc > 1) {}

  /// Whole numbers from -2 to 2, whose sums are exact in any order.
  template <class T>
  static std::vector<T> numbers(std::size_t count) {
    std::vector<T> host(count);
    for (T& value : host) value = static_cast<float>(std::rand() % 5 - 2);
    return host;
  }

  /// It lives as long as the program.
  template <class T>
  static T* upload(const std::vector<T>& host) {
    T* array = nullptr;
    require(cudaMalloc(&array, host.size() * sizeof(T)));
    require(cudaMemcpy(array, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
    return array;
  }

  /// Ends the program unless `launch` leaves `output` beginning with `expected`.
  template <class Launch>
  void step(const char* name, float* output, const std::vector<float>& expected, Launch launch) const {
    std::vector<float> actual(expected.size());
    require(cudaMemset(output, 0xFF, actual.size() * sizeof(float)));
    launch();
    require(cudaGetLastError());
    require(cudaMemcpy(actual.data(), output, actual.size() * sizeof(float), cudaMemcpyDeviceToHost));
    std::printf("%-24s %s", name, actual == expected ? "correct" : "WRONG");
    timed_ ? std::printf(" %10.1f us\n", median_microseconds(launch)) : std::printf("\n");
    if (actual != expected) std::exit(1);
  }

  const int size;

 private:
  static void require(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
    std::exit(1);
  }

  template <class Launch>
  static float median_microseconds(Launch launch) {
    cudaEvent_t start, end;
    require(cudaEventCreate(&start));
    require(cudaEventCreate(&end));
    std::vector<float> milliseconds(21);
    for (float& each : milliseconds) {
      cudaEventRecord(start);
      launch();
      cudaEventRecord(end);
      require(cudaEventSynchronize(end));
      cudaEventElapsedTime(&each, start, end);
    }
    std::sort(milliseconds.begin(), milliseconds.end());
    return 1000 * milliseconds[milliseconds.size() / 2];
  }

  bool timed_;
};
