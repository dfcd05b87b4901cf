// The product of two square matrices, in four steps.

#include <mma.h>

#include "step.cuh"

__device__ float dot(const float* a, const float* b, int side, int row, int column) {
  float sum = 0;
  for (int k = 0; k < side; ++k) sum += a[row * side + k] * b[k * side + column];
  return sum;
}

__global__ void naive_product(const float* a, const float* b, float* c, int side) {
  const int row = blockIdx.x * 32 + threadIdx.x, column = blockIdx.y * 32 + threadIdx.y;
  c[row * side + column] = dot(a, b, side, row, column);
}

__global__ void coalesced(const float* a, const float* b, float* c, int side) {
  const int row = blockIdx.y * 32 + threadIdx.y, column = blockIdx.x * 32 + threadIdx.x;
  c[row * side + column] = dot(a, b, side, row, column);
}

__global__ void tiled(const float* a, const float* b, float* c, int side) {
  __shared__ float of_a[32][32], of_b[32][32];
  const int x = threadIdx.x, y = threadIdx.y, row = blockIdx.y * 32 + y, column = blockIdx.x * 32 + x;
  float sum = 0;
  for (int first = 0; first < side; first += 32) {
    of_a[y][x] = a[row * side + first + x];
    of_b[y][x] = b[(first + y) * side + column];
    __syncthreads();
    for (int k = 0; k < 32; ++k) sum += of_a[y][k] * of_b[k][x];
    __syncthreads();
  }
  c[row * side + column] = sum;
}

/// Four warps take a tile of 64 x 64, each a strip of 16 rows. The padding keeps a fragment's rows in
/// different banks.
__global__ void tensor_cores(const half* a, const half* b, float* c, int side) {
  using namespace nvcuda::wmma;
  constexpr int pitch = 64 + 8;
  __shared__ __align__(32) half of_a[64][pitch], of_b[64][pitch];
  const int strip = threadIdx.x / 32 * 16, top = blockIdx.y * 64, left = blockIdx.x * 64;
  const auto vector = [](auto* at) { return (int4*)at; };
  fragment<accumulator, 16, 16, 16, float> sums[4];
  for (auto& sum : sums) fill_fragment(sum, 0);

  for (int first = 0; first < side; first += 64) {
    for (int pass = 0; pass < 4; ++pass) {
      const int y = pass * 16 + threadIdx.x / 8, x = threadIdx.x % 8 * 8;
      *vector(&of_a[y][x]) = *vector(&a[(top + y) * side + first + x]);
      *vector(&of_b[y][x]) = *vector(&b[(first + y) * side + left + x]);
    }
    __syncthreads();
    for (int k = 0; k < 64; k += 16) {
      fragment<matrix_a, 16, 16, 16, half, row_major> from_a;
      fragment<matrix_b, 16, 16, 16, half, row_major> from_b;
      load_matrix_sync(from_a, &of_a[strip][k], pitch);
      for (int j = 0; j < 4; ++j) {
        load_matrix_sync(from_b, &of_b[k][16 * j], pitch);
        mma_sync(sums[j], from_a, from_b, sums[j]);
      }
    }
    __syncthreads();
  }
  for (int j = 0; j < 4; ++j)
    store_matrix_sync(&c[(top + strip) * side + left + 16 * j], sums[j], side, mem_row_major);
}

int main(int argc, char** argv) {
  const Guide guide(argc, argv, 128);
  const int side = guide.size / 64 * 64;
  const std::vector<float> host = Guide::numbers<float>(2 * side * side);
  std::vector<float> expected(std::min(side, 128) * side);
  for (std::size_t i = 0; i < expected.size(); ++i) {
    for (int k = 0; k < side; ++k)
      expected[i] += host[i / side * side + k] * host[(side + k) * side + i % side];
  }
  const float *a = Guide::upload(host), *b = a + side * side;
  const half *half_a = Guide::upload(std::vector<half>(host.begin(), host.end())),
             *half_b = half_a + side * side;
  float* c = Guide::upload(std::vector<float>(side * side));

  const dim3 grid(side / 32, side / 32), block(32, 32);
  guide.step("naive_product", c, expected, [&] { naive_product<<<grid, block>>>(a, b, c, side); });
  guide.step("coalesced", c, expected, [&] { coalesced<<<grid, block>>>(a, b, c, side); });
  guide.step("tiled", c, expected, [&] { tiled<<<grid, block>>>(a, b, c, side); });
  guide.step("tensor_cores", c, expected,
             [&] { tensor_cores<<<dim3(side / 64, side / 64), 128>>>(half_a, half_b, c, side); });
}
