// More kernels to hold against Nsight Compute, run as those of patterns.cu are: 64 blocks of 256 threads.

#include <cuda_fp16.h>
#include <cuda_pipeline.h>
#include <mma.h>

#include <cstdio>
#include <vector>

#define KERNEL(name) extern "C" __global__ void name(const float* in, float* out)
#define T threadIdx.x
#define GLOBAL_ID (blockIdx.x * blockDim.x + threadIdx.x)

// Global memory.

KERNEL(bytes_reversed) {
  ((unsigned char*)out)[4 * GLOBAL_ID + 2] = ((const unsigned char*)in)[65535 - GLOBAL_ID] & 1;
}
KERNEL(doubles_stride_3) { ((double*)out)[GLOBAL_ID] = ((const double*)in)[3 * GLOBAL_ID]; }
KERNEL(hashed_gather) { out[GLOBAL_ID] = in[GLOBAL_ID * 2654435761u >> 22]; }

KERNEL(every_third_thread) {
  if (GLOBAL_ID % 3 == 0) out[GLOBAL_ID] = in[GLOBAL_ID];
}

KERNEL(five_point_stencil) {
  const int i = GLOBAL_ID + 130;
  out[i] = in[i - 130] + in[i - 1] + in[i] + in[i + 1] + in[i + 130];
}

// Wide shared loads, by which lanes share an address.

template <class Vector, class Index>
__device__ void read_staged(const float* in, float* out, Index index) {
  __shared__ Vector staged[256];
  staged[T] = ((const Vector*)in)[GLOBAL_ID];
  __syncthreads();
  ((Vector*)out)[GLOBAL_ID] = staged[index(T) % 256];
}
#define READ_STAGED(name, Vector, index)                            \
  KERNEL(name) {                                                    \
    read_staged<Vector>(in, out, [](unsigned t) { return index; }); \
  }

READ_STAGED(float2_broadcast, float2, t / 32)
READ_STAGED(float2_pairs, float2, t / 2)
READ_STAGED(float2_halves_alike, float2, t % 16)
READ_STAGED(float2_stride_16, float2, t * 16)
READ_STAGED(float4_broadcast, float4, t / 32)
READ_STAGED(float4_pairs_two_apart, float4, t / 4 * 2 + t % 2)
READ_STAGED(float4_quarters_alike, float4, t % 8)
READ_STAGED(float4_pairs_in_conflict, float4, t / 2 * 2)
READ_STAGED(shorts_stride_32, unsigned short, t * 32)

KERNEL(float4_stores_stride_4) {
  __shared__ float4 staged[1024];
  staged[4 * T] = ((const float4*)in)[GLOBAL_ID];
  __syncthreads();
  out[GLOBAL_ID] = staged[4 * (255 - T)].y;
}

// Accesses that ptxas may merge.

template <int Pitch, int Count>
__device__ void sum_of_a_row(const float* in, float* out) {
  __shared__ float rows[256][Pitch];
  for (int i = 0; i < Count; ++i) rows[T][i] = in[GLOBAL_ID + 16384 * i];
  __syncthreads();
  float sum = 0;
  for (int i = 0; i < Count; ++i) sum += rows[255 - T][i];
  out[GLOBAL_ID] = sum;
}
KERNEL(rows_of_four) { sum_of_a_row<4, 4>(in, out); }
KERNEL(rows_of_three_in_four) { sum_of_a_row<4, 3>(in, out); }
KERNEL(rows_of_six) { sum_of_a_row<6, 6>(in, out); }
KERNEL(rows_of_five) { sum_of_a_row<5, 5>(in, out); }

/// Each thread has `Each` x `Each` results of a product of two matrices whose side is 128 times that.
template <int Each, int Padding>
__device__ void tiled_product(const float* in, float* out) {
  constexpr int tile = 16 * Each, side = 8 * tile;
  __shared__ float of_a[tile][16 + Padding], of_b[16][tile];
  const int x = T % 16, y = T / 16, top = blockIdx.x / 8 * tile, left = blockIdx.x % 8 * tile;
  float sums[Each][Each] = {};
  for (int first = 0; first < 64; first += 16) {
    for (int i = 0; i < Each; ++i) {
      of_a[16 * i + y][x] = in[(top + 16 * i + y) * side + first + x];
      of_b[y][16 * i + x] = in[(first + y) * side + left + 16 * i + x];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 16; ++k) {
      for (int i = 0; i < Each * Each; ++i)
        sums[i / Each][i % Each] += of_a[Each * y + i / Each][k] * of_b[k][Each * x + i % Each];
    }
    __syncthreads();
  }
  for (int i = 0; i < Each * Each; ++i)
    out[(top + Each * y + i / Each) * side + left + Each * x + i % Each] = sums[i / Each][i % Each];
}
KERNEL(product_tiled) { tiled_product<1, 0>(in, out); }
KERNEL(product_tiled_padded) { tiled_product<1, 1>(in, out); }
KERNEL(product_in_registers) { tiled_product<4, 0>(in, out); }

// The rest.

KERNEL(product_on_tensor_cores) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half staged[16][32];
  staged[T / 16][T % 16] = staged[T / 16][T % 16 + 16] = in[GLOBAL_ID];
  __syncthreads();
  fragment<matrix_a, 16, 16, 16, half, row_major> a;
  fragment<matrix_b, 16, 16, 16, half, row_major> b;
  fragment<accumulator, 16, 16, 16, float> c;
  fill_fragment(c, 0);
  load_matrix_sync(a, &staged[0][0], 32);
  load_matrix_sync(b, &staged[0][16], 32);
  mma_sync(c, a, b, c);
  store_matrix_sync(out + GLOBAL_ID / 32 * 256, c, 16, mem_row_major);
}

KERNEL(asynchronous_copy) {
  __shared__ float4 staged[256];
  __pipeline_memcpy_async(&staged[T], (const float4*)in + GLOBAL_ID, sizeof(float4));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
  out[GLOBAL_ID] = staged[255 - T].x;
}

KERNEL(shared_histogram) {
  __shared__ unsigned bins[256];
  bins[T] = 0;
  __syncthreads();
  atomicAdd(&bins[GLOBAL_ID * 2654435761u >> 24], unsigned(in[GLOBAL_ID]));
  __syncthreads();
  out[GLOBAL_ID] = bins[T];
}

KERNEL(binary_search) {
  unsigned low = 0;
  for (unsigned high = 1000 + T; low < high;) {
    const unsigned middle = (low + high) / 2;
    in[middle] + 7 * middle < 3 * GLOBAL_ID % 7000 ? low = middle + 1 : high = middle;
  }
  out[GLOBAL_ID] = low;
}

int main() {
  std::vector<float> host(1 << 20);
  const size_t bytes = host.size() * sizeof(float);
  for (size_t i = 0; i < host.size(); ++i) host[i] = i % 7;
  float *in, *out;
  if (cudaMalloc(&in, bytes) || cudaMalloc(&out, bytes) ||
      cudaMemcpy(in, host.data(), bytes, cudaMemcpyHostToDevice))
    return 1;
  for (auto kernel : {bytes_reversed,
                      doubles_stride_3,
                      hashed_gather,
                      every_third_thread,
                      five_point_stencil,
                      float2_broadcast,
                      float2_pairs,
                      float2_halves_alike,
                      float2_stride_16,
                      float4_broadcast,
                      float4_pairs_two_apart,
                      float4_quarters_alike,
                      float4_pairs_in_conflict,
                      shorts_stride_32,
                      float4_stores_stride_4,
                      rows_of_four,
                      rows_of_three_in_four,
                      rows_of_six,
                      rows_of_five,
                      product_tiled,
                      product_tiled_padded,
                      product_in_registers,
                      product_on_tensor_cores,
                      asynchronous_copy,
                      shared_histogram,
                      binary_search}) {
    cudaMemset(out, 0, bytes);
    kernel<<<64, 256>>>(in, out);
    if (cudaMemcpy(host.data(), out, bytes, cudaMemcpyDeviceToHost)) return 1;
    unsigned hash = 0;
    for (float value : host) hash = hash * 31 + unsigned(value);
    std::printf("%08x\n", hash);
  }
}
