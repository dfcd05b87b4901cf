#include "launches.hpp"

#include <algorithm>

namespace programs {

double seconds_of_tiny_launch(aw::Stream& stream) {
  constexpr int burst = 200;
  const aw::Array<int> counters{stream, 16};
  aw::fill(stream, counters, 0);
  const aw::Kernel advance{{}, [](aw::Out<int> x, aw::Value<int> step) { x[aw::global_id()] += step; }};
  std::vector<double> bursts(101);
  for (double& each : bursts) {
    each = bench::host_seconds([&] {
      for (int i = 0; i < burst; ++i) advance(stream, {.threads = counters.size()}, counters, 1);
      stream.sync();
    });
  }
  std::ranges::sort(bursts);
  return bursts[bursts.size() / 2] / burst;
}

std::vector<double> seconds_of_first_launches(aw::Stream& stream, int count) {
  const aw::Array<float> input = aw::upload(stream, std::vector<float>(1000, 0.5F));
  const aw::Array<float> output{stream, input.size()};
  stream.sync();
  std::vector<double> seconds;
  for (int degree = 1; degree <= count; ++degree) {
    // Kernels that differed only in a constant would come to share their code.
    const aw::Kernel polynomial{{}, [=](aw::In<float> x, aw::Out<float> y) {
                                  const auto i = aw::global_id();
                                  aw::Value<float> sum = 1;
                                  for (int k = 0; k < degree; ++k) sum = sum * x[i] + 1;
                                  y[i] = sum;
                                }};
    seconds.push_back(bench::host_seconds([&] {
      polynomial(stream, {.threads = input.size()}, input, output);
      stream.sync();
    }));
  }
  return seconds;
}

}  // namespace programs
