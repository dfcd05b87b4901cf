// The transpose of a square matrix, in three steps. A block of 32 x 8 threads takes a tile of 32 x 32.

#include "step.cuh"

__global__ void naive_transpose(const float* in, float* out, int side) {
  const int x = blockIdx.x * 32 + threadIdx.x;
  for (int row = 0; row < 32; row += 8) {
    const int y = blockIdx.y * 32 + row + threadIdx.y;
    out[x * side + y] = in[y * side + x];
  }
}

template <int Pitch>
__device__ void transpose_through_shared(const float* in, float* out, int side) {
  __shared__ float tile[32][Pitch];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 32;
  for (int row = 0; row < 32; row += 8) tile[row + y][x] = in[(top + row + y) * side + left + x];
  __syncthreads();
  for (int row = 0; row < 32; row += 8) out[(left + row + y) * side + top + x] = tile[x][row + y];
}

__global__ void through_shared(const float* in, float* out, int side) {
  transpose_through_shared<32>(in, out, side);
}
__global__ void padded(const float* in, float* out, int side) { transpose_through_shared<33>(in, out, side); }

int main(int argc, char** argv) {
  const Guide guide(argc, argv, 256);
  const int side = guide.size / 32 * 32;
  const std::vector<float> host = Guide::numbers<float>(side * side);
  std::vector<float> expected(host.size());
  for (std::size_t i = 0; i < host.size(); ++i) expected[i] = host[i % side * side + i / side];
  const float* in = Guide::upload(host);
  float* out = Guide::upload(expected);

  const dim3 grid(side / 32, side / 32), block(32, 8);
  guide.step("naive_transpose", out, expected, [&] { naive_transpose<<<grid, block>>>(in, out, side); });
  guide.step("through_shared", out, expected, [&] { through_shared<<<grid, block>>>(in, out, side); });
  guide.step("padded", out, expected, [&] { padded<<<grid, block>>>(in, out, side); });
}
