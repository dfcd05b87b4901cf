// CUB's scan and radix sort, whose blocks wait on earlier ones; and Thrust, which reads ahead and takes TMA.

#include <thrust/execution_policy.h>
#include <thrust/sort.h>
#include <thrust/transform.h>
#include <algorithm>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <numeric>
#include <random>
#include <vector>

#include "check.cuh"

struct ByLowBits {
  __host__ __device__ bool operator()(unsigned a, unsigned b) const { return a % 1000 < b % 1000; }
};

int main() {
  constexpr int count = 100'000;
  unsigned *in = managed<unsigned>(count), *out = managed<unsigned>(count);
  std::generate_n(in, count, std::mt19937(1));
  std::size_t bytes = 4 << 20;
  char* scratch = managed<char>(bytes);
  std::vector<unsigned> expected(count);

  CHECK(cub::DeviceScan::InclusiveSum(scratch, bytes, in, out, count) == cudaSuccess && ran());
  std::partial_sum(in, in + count, expected.begin());
  CHECK(std::equal(expected.begin(), expected.end(), out));

  CHECK(cub::DeviceRadixSort::SortKeys(scratch, bytes, in, out, count) == cudaSuccess && ran());
  std::partial_sort_copy(in, in + count, expected.begin(), expected.end());
  CHECK(std::equal(expected.begin(), expected.end(), out));

  thrust::transform(thrust::device, in, in + 5000, out, thrust::negate<unsigned>());
  CHECK(for_all(5000, [&](int i) { return out[i] == -in[i]; }));
  thrust::sort(thrust::device, out, out + 5000, ByLowBits());
  CHECK(std::is_sorted(out, out + 5000, ByLowBits()));
  return failures;
}
