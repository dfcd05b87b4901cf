// The exclusive running sums of each 512 numbers, in three steps.

#include "step.cuh"

constexpr unsigned tile = 512;

/// Hillis and Steele's: every element takes part in every round.
__global__ void naive_scan(const float* in, float* out) {
  __shared__ float sums[2][tile];
  const unsigned t = threadIdx.x;
  unsigned now = 0;
  sums[now][t] = t > 0 ? in[blockIdx.x * tile + t - 1] : 0;
  for (unsigned step = 1; step < blockDim.x; step *= 2, now ^= 1) {
    __syncthreads();
    sums[now ^ 1][t] = t >= step ? sums[now][t] + sums[now][t - step] : sums[now][t];
  }
  out[blockIdx.x * tile + t] = sums[now][t];
}

/// Blelloch's: sums go up a tree, and prefixes come down it. `Skip` leaves out a word after every 32.
template <bool Skip>
__device__ void scan_by_tree(const float* in, float* out) {
  __shared__ float tree[tile + tile / 32];
  const auto node = [&](unsigned i) -> float& { return tree[Skip ? i + i / 32 : i]; };
  const unsigned t = threadIdx.x;
  for (unsigned i = t; i < tile; i += blockDim.x) node(i) = in[blockIdx.x * tile + i];
  for (unsigned step = 1; step < blockDim.x; step *= 2) {
    __syncthreads();
    const unsigned right = 2 * step * (t + 1) - 1;
    if (right < tile) node(right) += node(right - step);
  }
  __syncthreads();
  if (t == 0) node(tile - 1) = 0;
  for (unsigned step = blockDim.x; step > 0; step /= 2) {
    const unsigned right = 2 * step * (t + 1) - 1;
    if (right < tile) {
      const float left_sum = node(right - step);
      node(right - step) = node(right);
      node(right) += left_sum;
    }
    __syncthreads();
  }
  for (unsigned i = t; i < tile; i += blockDim.x) out[blockIdx.x * tile + i] = node(i);
}

__global__ void work_efficient(const float* in, float* out) { scan_by_tree<false>(in, out); }
__global__ void work_efficient_padded(const float* in, float* out) { scan_by_tree<true>(in, out); }

int main(int argc, char** argv) {
  const Guide guide(argc, argv, 1 << 15);
  const unsigned blocks = guide.size / tile;
  const std::vector<float> host = Guide::numbers<float>(blocks * tile);
  std::vector<float> expected(host.size());
  for (std::size_t i = 0; i < host.size(); ++i)
    expected[i] = i % tile == 0 ? 0 : expected[i - 1] + host[i - 1];
  const float* in = Guide::upload(host);
  float* out = Guide::upload(expected);

  guide.step("naive_scan", out, expected, [&] { naive_scan<<<blocks, tile>>>(in, out); });
  guide.step("work_efficient", out, expected, [&] { work_efficient<<<blocks, tile / 2>>>(in, out); });
  guide.step("work_efficient_padded", out, expected,
             [&] { work_efficient_padded<<<blocks, tile / 2>>>(in, out); });
}
