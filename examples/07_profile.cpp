// Where the time goes: a few ops and a kernel under the profiler, and then the same small steps as a graph.
// After `anywarp probe`, each row also has a verdict.

#include <anywarp/anywarp.hpp>
#include <cstdio>

namespace aw = anywarp;

int main() {
  constexpr std::size_t side = 1024;
  constexpr std::size_t count = side * side;
  aw::Stream stream{aw::Device::open("auto")};
  const aw::Kernel square{{.name = "square"},
                          [](aw::Out<float> x) { x[aw::global_id()] *= x[aw::global_id()]; }};
  const aw::Profiler profiler;

  const aw::View<float> a = aw::upload(stream, std::vector<float>(count, 0.5F)).reshape({side, side});
  const aw::Array<float> c{stream, a.shape()};
  square(stream, {.threads = count, .work = {.bytes = 8 * count, .flops = count}}, a);
  aw::gemm(stream, a, a, c);
  aw::sort(stream, c.reshape(count));

  const aw::View<float> row = c.at(0);
  const auto small_steps = [&] {
    for (int step = 0; step < 100; ++step) aw::transform(stream, row, row, [](auto x) { return x + 1; });
  };
  small_steps();
  const aw::Graph graph{stream, small_steps};
  graph.replay(stream);
  const float largest = aw::reduce(stream, c, aw::maximum).read(stream);

  std::printf("%s", profiler.report().text().c_str());
  return largest == 64 + 200 ? 0 : 1;
}
