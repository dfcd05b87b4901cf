// The sum of each 512 numbers, in five steps.

#include "step.cuh"

constexpr unsigned tile = 512;

__global__ void interleaved(const float* in, float* sums) {
  __shared__ float partial[tile];
  const unsigned t = threadIdx.x;
  partial[t] = in[blockIdx.x * tile + t];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    if (t % (2 * step) == 0) partial[t] += partial[t + step];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void strided(const float* in, float* sums) {
  __shared__ float partial[tile];
  const unsigned t = threadIdx.x;
  partial[t] = in[blockIdx.x * tile + t];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    const unsigned i = 2 * step * t;
    if (i < tile) partial[i] += partial[i + step];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void sequential(const float* in, float* sums) {
  __shared__ float partial[tile];
  const unsigned t = threadIdx.x;
  partial[t] = in[blockIdx.x * tile + t];
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) partial[t] += partial[t + half];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__device__ float sum_of_four(const float* in) {
  const float4 four = reinterpret_cast<const float4*>(in)[blockIdx.x * (tile / 4) + threadIdx.x];
  return four.x + four.y + four.z + four.w;
}

__global__ void four_a_thread(const float* in, float* sums) {
  __shared__ float partial[tile / 4];
  const unsigned t = threadIdx.x;
  partial[t] = sum_of_four(in);
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (t < half) partial[t] += partial[t + half];
  }
  if (t == 0) sums[blockIdx.x] = partial[0];
}

__global__ void unrolled(const float* in, float* sums) {
  __shared__ float of_warps[4];
  float sum = sum_of_four(in);
#pragma unroll
  for (int half = 16; half > 0; half /= 2) sum += __shfl_down_sync(~0u, sum, half);
  if (threadIdx.x % 32 == 0) of_warps[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) sums[blockIdx.x] = of_warps[0] + of_warps[1] + of_warps[2] + of_warps[3];
}

int main(int argc, char** argv) {
  const Guide guide(argc, argv, 1 << 15);
  const unsigned blocks = guide.size / tile;
  const std::vector<float> host = Guide::numbers<float>(blocks * tile);
  std::vector<float> expected(blocks);
  for (std::size_t i = 0; i < host.size(); ++i) expected[i / tile] += host[i];
  const float* in = Guide::upload(host);
  float* sums = Guide::upload(expected);

  guide.step("interleaved", sums, expected, [&] { interleaved<<<blocks, tile>>>(in, sums); });
  guide.step("strided", sums, expected, [&] { strided<<<blocks, tile>>>(in, sums); });
  guide.step("sequential", sums, expected, [&] { sequential<<<blocks, tile>>>(in, sums); });
  guide.step("four_a_thread", sums, expected, [&] { four_a_thread<<<blocks, tile / 4>>>(in, sums); });
  guide.step("unrolled", sums, expected, [&] { unrolled<<<blocks, tile / 4>>>(in, sums); });
}
