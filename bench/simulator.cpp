#include <fmt/core.h>

#include <anywarp/inspect.hpp>
#include <ctime>

#include "measure.hpp"

namespace bench {

void report_simulator(const aw::Device& device) {
  constexpr int side = 512;
  constexpr int tile = 32;
  const aw::NativeKernel product{aw::Api::cuda,
                                 R"(
extern "C" __global__ void product(const float* a, const float* b, float* c, int side) {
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
})",
                                 {.block = {tile, tile}, .entry = "product"}};
  aw::Stream stream(device);
  const aw::Array<float> a(stream, {side, side});
  const aw::Array<float> c(stream, {side, side});
  const auto report = [&](std::string_view name, const std::function<void()>& call) {
    const aw::inspect::Inspection inspection;
    call();
    std::array<double, 5> seconds{};
    for (double& each : seconds) {
      const std::clock_t start = std::clock();
      call();
      each = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    }
    std::ranges::sort(seconds);
    aw::inspect::Counters all;
    for (const aw::inspect::Launch& launch : inspection.report().launches) all += launch.counters;
    fmt::print("{:28} {:6.1f} million warp instructions a second for each core\n", name,
               static_cast<double>(all.warp_instructions) / (seconds.size() + 1) / seconds[2] / 1e6);
  };
  report("fill_normal", [&] { aw::fill_normal(stream, a, 0, 1, 1); });
  report("a product in tiles of 32",
         [&] { product(stream, {.blocks = {side / tile, side / tile}}, a, a, c, side); });
  report("gemm", [&] { aw::gemm(stream, a, a, c); });
  report("sort", [&] { aw::sort(stream, a.reshape(a.size()), c.reshape(c.size())); });
}

}  // namespace bench
