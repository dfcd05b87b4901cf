// Memory spaces, calls, control flow and the runtime's calls.

#include <cooperative_groups.h>
#include <cooperative_groups/memcpy_async.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cuda_pipeline.h>

#include <cuda/barrier>

#include "check.cuh"

namespace cg = cooperative_groups;

struct Mixed {
  char small;
  double large;
  short list[3];
};

__constant__ int table[4] = {1, 2, 3, 4};
__device__ int counter = 5;
__device__ int* counter_pointer = &counter;
__managed__ int managed_total;

__host__ __device__ int fibonacci(int n) { return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
__device__ int twice(int n) { return 2 * n; }
__device__ int (*functions[2])(int) = {fibonacci, twice};

__noinline__ __device__ Mixed grown(Mixed value, int by) {
  return {char(value.small + by), value.large * by, {value.list[by % 3]}};
}
__noinline__ __device__ int read_anywhere(const int* pointer) { return *pointer; }

struct Shape {
  __device__ virtual int sides() const { return 0; }
};
struct Square : Shape {
  __device__ int sides() const override { return 4; }
};

__host__ __device__ int tangled(int n) {
  int steps = 0;
  for (int x = n + 1; x != 1 && steps < 40; ++steps) {
    switch (x % 7) {
      case 0: x /= 7; continue;
      case 1: x = 3 * x + 1; break;
      case 2: return steps + 100;
      case 3: x += 5; break;
      case 5: x ^= 9; break;
      default: x /= 2;
    }
  }
  return steps;
}

__global__ void spaces_and_calls(Mixed given, int* out) {
  extern __shared__ int dynamic[];
  const int t = threadIdx.x;
  int own[8];
  for (int i = 0; i < 8; ++i) own[i] = t * i;
  dynamic[t] = 1000 + t;
  __syncthreads();
  const int* places[] = {own + t % 8, dynamic + (63 - t), counter_pointer, table + t % 4};
  out[t] = read_anywhere(places[t % 4]);
  out[64 + t] = functions[t % 2](t % 12);
  const Mixed result = grown(given, t);
  out[128 + t] = result.small + int(result.large) + result.list[0];
  const Shape* shape = t % 3 == 0 ? new Square : new Shape;
  out[192 + t] = shape->sides();
  delete shape;
  out[256 + t] = tangled(t);
  atomicAdd(&managed_total,
            __syncthreads_count(t < 10) + __syncthreads_and(t < 64) + __syncthreads_or(t > 64));
}

__global__ void warps(int* out) {
  const int t = threadIdx.x;
  const auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  out[t] = cg::reduce(tile, t, cg::plus<int>()) + 1000 * cg::inclusive_scan(tile, 1);
  out[64 + t] =
      __shfl_up_sync(~0u, t, 3, 16) + 100 * __shfl_xor_sync(~0u, t, 5) + 10000 * __shfl_sync(~0u, t, 9, 4);
  out[128 + t] = __ballot_sync(~0u, t % 3 == 0) ^ __match_any_sync(~0u, t / 4);
  out[384 + t] = cg::reduce(cg::tiled_partition<64>(cg::this_thread_block()), t, cg::plus<int>());
  // The two sides meet at different instructions.
  if (t % 2 == 0) {
    out[192 + t] = __shfl_xor_sync(~0u, fibonacci(t % 8), 1);
  } else {
    out[256 + t] = __shfl_xor_sync(~0u, -t, 1) + 1;
  }
  if (t % 4 == 1) out[320 + t] = cg::coalesced_threads().size();
}

__global__ void copies(const int* in, int* out) {
  __shared__ __align__(16) int staged[3][256];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  const int t = threadIdx.x;
  if (t == 0) init(&barrier, blockDim.x);
  __pipeline_memcpy_async(&staged[0][4 * t], in + 4 * t, 16, t % 2 * 8);
  __pipeline_commit();
  __pipeline_wait_prior(0);
  cg::memcpy_async(cg::this_thread_block(), staged[1], in, sizeof staged[1]);
  cg::wait(cg::this_thread_block());
  cuda::memcpy_async(&staged[2][t], in + t, cuda::aligned_size_t<4>(4), barrier);
  barrier.arrive_and_wait();
  out[t] = staged[0][255 - t] + 1000 * staged[1][255 - t] + 1000000 * staged[2][63 - t];
}

__global__ void whole_grid(int* values) {
  const cg::grid_group grid = cg::this_grid();
  values[grid.thread_rank()] = grid.thread_rank();
  grid.sync();
  values[grid.size() + grid.thread_rank()] = values[grid.size() - 1 - grid.thread_rank()];
}

__global__ void prints() {
  printf("%d|%5.2f|%-4s|%llx|%c|%*u|%e|%hhd|100%%\n", -3 - int(blockIdx.x), 1.5, "ab", 1ull << 40, 'x', 4, 7u,
         1e-3f, 200);
}

void check_spaces_and_calls(int* out) {
  const int more[] = {30, 40};
  CHECK(cudaMemcpyToSymbol(table, more, sizeof more, 2 * sizeof(int)) == cudaSuccess);
  spaces_and_calls<<<1, 64, 64 * sizeof(int)>>>({1, 2.5, {10, 20, 30}}, out);
  CHECK(ran());
  CHECK(for_all(64, [&](int t) {
    return out[t] == (t % 4 == 0 ? t * (t % 8) : t % 4 == 1 ? 1063 - t : t % 4 == 2 ? 5 : 40);
  }));
  CHECK(for_all(64, [&](int t) { return out[64 + t] == (t % 2 == 0 ? fibonacci(t % 12) : 2 * (t % 12)); }));
  CHECK(for_all(64, [&](int t) { return out[128 + t] == 1 + t + int(2.5 * t) + 10 * (t % 3 + 1); }));
  CHECK(
      for_all(64, [&](int t) { return out[192 + t] == (t % 3 == 0 ? 4 : 0) && out[256 + t] == tangled(t); }));
  CHECK(managed_total == 64 * 11);
}

void check_warps(int* out) {
  warps<<<1, 64>>>(out);
  CHECK(ran());
  CHECK(for_all(64, [&](int t) { return out[t] == t / 8 * 64 + 28 + 1000 * (t % 8 + 1); }));
  CHECK(for_all(64, [&](int t) {
    return out[64 + t] == (t % 16 < 3 ? t : t - 3) + 100 * (t ^ 5) + 10000 * (t / 4 * 4 + 1);
  }));
  CHECK(for_all(64, [&](int t) {
    return unsigned(out[128 + t]) == ((t < 32 ? 0x49249249 : 0x92492492) ^ 0xFu << t % 32 / 4 * 4);
  }));
  CHECK(for_all(64, [&](int t) {
    return t % 2 == 0 ? out[192 + t] == -t - 1 : out[256 + t] == fibonacci((t - 1) % 8) + 1;
  }));
  CHECK(out[321] == 8 && out[400] == 63 * 32);
}

void check_copies_and_the_grid(int* out) {
  int* in = managed<int>(256);
  for (int i = 0; i < 256; ++i) in[i] = i;
  copies<<<1, 64>>>(in, out);
  CHECK(ran());
  CHECK(for_all(64, [&](int t) {
    return out[t] == ((255 - t) % 8 < 6 ? 255 - t : 0) + 1000 * (255 - t) + 1000000 * (63 - t);
  }));

  void* arguments[] = {&out};
  CHECK(cudaLaunchCooperativeKernel((void*)whole_grid, 40, 64, arguments) == cudaSuccess && ran());
  CHECK(for_all(2560, [&](int i) { return out[2560 + i] == 2559 - i; }));
}

void check_runtime(int* out) {
  cudaDeviceProp card;
  CHECK(cudaGetDeviceProperties(&card, 0) == cudaSuccess && card.warpSize == 32 &&
        card.maxGridSize[1] == 65535);
  CHECK(cudaSetDevice(99) == cudaErrorInvalidDevice && cudaGetLastError() == cudaErrorInvalidDevice &&
        cudaGetLastError() == cudaSuccess);
  warps<<<1, 2048>>>(out);
  CHECK(cudaGetLastError() != cudaSuccess);
  int* four = nullptr;
  const int five[5] = {};
  CHECK(cudaMalloc(&four, 4 * sizeof(int)) == cudaSuccess);
  CHECK(cudaMemcpy(four, five, sizeof five, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  CHECK(cudaFree(four) == cudaSuccess && cudaFree(four) == cudaErrorInvalidValue);
  cudaGetLastError();
}

int main() {
  int* out = managed<int>(5120);
  check_spaces_and_calls(out);
  check_warps(out);
  check_copies_and_the_grid(out);
  check_runtime(out);
  prints<<<2, 1>>>();
  std::printf("launched\n");
  CHECK(ran());
  return failures;
}
