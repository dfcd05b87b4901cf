// A kernel on a two-dimensional grid, in checked mode: one step of heat flow on a plate.

#include <anywarp/anywarp.hpp>
#include <cstdio>

namespace aw = anywarp;

void diffuse(aw::In<float> before, aw::Out<float> after, aw::Value<int> width, aw::Value<int> height) {
  const aw::Value<int> x = aw::global_id(aw::Axis::x);
  const aw::Value<int> y = aw::global_id(aw::Axis::y);

  // Helpers are ordinary lambdas and functions. Tracing inlines them.
  const auto at = [&](int dx, int dy) {
    return before[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
  };
  aw::check(at(0, 0) >= 0, "a temperature is below absolute zero");
  after[y * width + x] = 0.5 * at(0, 0) + 0.125 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1));
}

int main() {
  constexpr int width = 100;
  constexpr int height = 60;
  aw::Stream stream{aw::Device::open("auto", {.checked = true})};
  aw::Array<float> plate{stream, {height, width}};
  aw::Array<float> next{stream, {height, width}};
  aw::fill(stream, plate, 0);
  aw::fill(stream, plate.at(30).slice(45, 55), 100);

  const aw::Kernel step{{.block = {16, 8}, .name = "diffuse"}, diffuse};
  for (int i = 0; i < 50; ++i) {
    step(stream, {.threads = {width, height}}, plate, next, width, height);
    std::swap(plate, next);
  }

  const float heat = aw::reduce(stream, plate, aw::plus).read(stream);
  const float hottest = aw::reduce(stream, plate, aw::maximum).read(stream);
  std::printf("total heat %g, hottest cell %g\n", heat, hottest);
  return heat > 999.9F && heat < 1000.1F && hottest < 20 ? 0 : 1;
}
