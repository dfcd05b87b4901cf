// A maximum, written by hand in the kernel language: a loop over the grid, then a tree in shared memory.
// Run it with ANYWARP_DUMP=some-folder to read the source that the driver gets.

#include <anywarp/anywarp.hpp>
#include <cmath>
#include <cstdio>

namespace aw = anywarp;

/// Each block leaves the maximum of its share of `x` in `peaks`.
void block_maximum(aw::In<float> x, aw::Out<float> peaks) {
  aw::Var<float> best = -INFINITY;
  aw::for_range(aw::global_id(), x.size(), aw::grid_size(), [&](auto i) { best = max(best, x[i]); });

  // `best = aw::block_reduce(best, aw::maximum)` does the rest, and faster.
  const auto thread = aw::thread_id();
  const aw::Shared<float> tree{aw::block_size()};
  tree[thread] = best;
  for (unsigned half = aw::block_size() / 2; half > 0; half /= 2) {  // A C++ loop, so it is unrolled.
    aw::sync_block();
    aw::when(thread < half, [&] { tree[thread] = max(tree[thread], tree[thread + half]); });
  }
  aw::when(thread == 0, [&] { peaks[aw::block_id()] = tree[0]; });
}

int main() {
  aw::Stream stream{aw::Device::open("auto")};
  const aw::Array<float> values{stream, 1'000'000};
  aw::transform(stream, aw::indices(values.shape()), values, [](auto i) { return 42 - abs(i - 654'321); });

  const aw::Kernel maximum{{.block = 128, .name = "maximum"}, block_maximum};
  const aw::Array<float> peaks{stream, 512};
  const aw::Scalar<float> peak{stream};
  maximum(stream, {.blocks = peaks.size()}, values, peaks);
  maximum(stream, {.blocks = 1}, peaks, peak);

  const float result = peak.read(stream);
  std::printf("the maximum is %g\n", result);
  return result == 42 ? 0 : 1;
}
