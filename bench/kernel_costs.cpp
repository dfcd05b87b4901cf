// What a user's kernel pays for its bounds checks, and for its place in a stream.

#include <fmt/core.h>

#include <algorithm>

#include "data.hpp"

namespace bench {
namespace {

using Work = std::function<void()>;

/// The median device time of each, in microseconds. They take turns, after a second of doing so untimed.
std::array<double, 2> alternate(aw::Stream& stream, const std::array<Work, 2>& rivals) {
  constexpr std::size_t runs = 41;
  std::array<std::vector<double>, 2> seconds;
  const auto round = [&] {
    for (std::size_t i = 0; i < rivals.size(); ++i)
      seconds[i].push_back(seconds_after_flush(stream, rivals[i]));
  };
  round();
  for (double warm = 0; warm < 1;) warm += host_seconds(round);
  seconds = {};
  while (seconds[0].size() < runs) round();
  for (std::vector<double>& each : seconds) std::ranges::sort(each);
  return {1e6 * seconds[0][runs / 2], 1e6 * seconds[1][runs / 2]};
}

template <class Body, class... Arguments>
void report_checks(aw::Stream& stream, const std::string& name, aw::Dim3 block, Body body,
                   const aw::Grid& grid, const Arguments&... arguments) {
  const aw::Kernel safe{{.block = block}, body};
  const aw::Kernel bare{{.block = block, .bounds_checks = false}, body};
  const auto [with, without] = alternate(
      stream, {[&] { safe(stream, grid, arguments...); }, [&] { bare(stream, grid, arguments...); }});
  fmt::print("{:9} {}: {:.1f} us, and {:.1f} us with no bounds checks: {:+.1f}%\n", stream.device().info().id,
             name, with, without, 100 * (with / without - 1));
}

/// The kernel of examples/04_stencil.cpp. A launch's sizes prove its indices right.
void diffuse(aw::In<float> before, aw::Out<float> after, aw::Value<int> width, aw::Value<int> height) {
  const aw::Value<int> x = aw::global_id(aw::Axis::x);
  const aw::Value<int> y = aw::global_id(aw::Axis::y);
  const auto at = [&](int dx, int dy) {
    return before[clamp(y + dy, 0, height - 1) * width + clamp(x + dx, 0, width - 1)];
  };
  after[y * width + x] = 0.5 * at(0, 0) + 0.125 * (at(-1, 0) + at(1, 0) + at(0, -1) + at(0, 1));
}

/// A sparse matrix times a vector. All its indices but the row's come from memory, so they are checked.
void sparse_product(aw::In<int> starts, aw::In<int> columns, aw::In<float> x, aw::Out<float> y) {
  const auto row = aw::global_id();
  aw::Var<float> sum = 0;
  aw::for_range(starts[row], starts[row + 1], [&](auto i) { sum += x[columns[i]]; });
  y[row] = sum;
}

void report_launches(aw::Stream& stream, const aw::View<float>& memory) {
  constexpr std::size_t launches = 200;
  const aw::Kernel increment{{.block = 32}, [](aw::Out<float> out) { out[aw::thread_id()] += 1; }};
  const auto chain = [&](std::size_t step) {
    return aw::Graph{stream, [&] {
                       for (std::size_t i = 0; i < launches; ++i)
                         increment(stream, {.blocks = 1}, memory.slice(i * step, i * step + 32));
                     }};
  };
  const aw::Graph dependent = chain(0);
  const aw::Graph independent = chain(32);
  const auto [same, apart] =
      alternate(stream, {[&] { dependent.replay(stream); }, [&] { independent.replay(stream); }});
  fmt::print(
      "{:9} a tiny launch in a graph: {:.2f} us after one that it needs, {:.2f} us after one that it does "
      "not\n",
      stream.device().info().id, same / launches, apart / launches);
}

}  // namespace

void report_kernel_costs(const aw::Device& device) {
  aw::Stream stream(device);
  const int side = device.info().kind < aw::DeviceKind::cpu ? 8192 : 1024;
  const int cells = side * side;
  const aw::Array<float> x = aw::upload(stream, *random_values<float>(cells, 1));
  const aw::Array<float> y(stream, cells);
  report_checks(stream, fmt::format("stencil of side {}", side), {16, 8}, diffuse, {.threads = {side, side}},
                x, y, side, side);
  report_checks(stream, "stencil of 100 x 60", {16, 8}, diffuse, {.threads = {100, 60}}, x.slice(0, 6000),
                y.slice(0, 6000), 100, 60);

  constexpr int row_length = 8;
  const int rows = cells / row_length;
  const aw::Array<int> starts(stream, rows + 1);
  const aw::Array<int> columns(stream, cells);
  aw::iota(stream, starts, 0, row_length);
  aw::transform(stream, aw::indices(cells), columns,
                [&](auto i) { return (i / row_length + i % row_length * 97) % rows; });
  report_checks(stream, "banded sparse product", 256, sparse_product, {.threads = rows}, starts, columns, x,
                y);
  report_launches(stream, y);
}

}  // namespace bench
