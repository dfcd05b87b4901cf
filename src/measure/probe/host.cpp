// What a program on the host sees: launches, transfers, and whole ops.

#include "measure/probe/session.hpp"

namespace anywarp::measure {
namespace {

View<float> random_floats(Stream& stream, const Shape& shape) {
  const View<float> floats = Array<float>(stream, shape);
  fill_uniform(stream, floats, -1, 1, shape.size());
  return floats;
}

/// Makes an op's arrays for a size, and gives its call.
std::function<void()> prepare(Stream& stream, std::string_view op, std::size_t size) {
  if (op == "sort") {
    const View<u32> keys = Array<u32>(stream, size);
    fill_bits(stream, keys, size);
    return [&stream, keys, sorted = View<u32>(Array<u32>(stream, size))] { sort(stream, keys, sorted); };
  }
  const Shape shape = op == "gemm" ? Shape{size, size} : Shape{size};
  const View<float> a = random_floats(stream, shape);
  if (op == "reduce") return [&stream, a] { reduce(stream, a, plus); };
  const View<float> out = Array<float>(stream, shape);
  if (op == "scan") return [=, &stream] { inclusive_scan(stream, a, out); };
  const View<float> b = random_floats(stream, shape);
  if (op == "gemm") return [=, &stream] { gemm(stream, a, b, out); };
  return [=, &stream] { transform(stream, a, b, out, plus); };
}

}  // namespace

void measure_launches(Session& session) {
  constexpr int burst = 200;
  static const Kernel nothing{{.block = 32, .name = "probe_launch", .bounds_checks = false},
                              [](Out<u32> sink) { sink[thread_id()] = 0; }};
  const Array<u32> sink(session.stream, 32);
  const auto launch = [&] { nothing(session.stream, {.blocks = 1}, sink); };
  session.found.figures["launch_latency_us"] = 1e6 * session.host_seconds(launch);
  const auto many = [&] {
    for (int i = 0; i < burst; ++i) launch();
  };
  session.found.figures["launch_interval_us"] = 1e6 / burst * session.host_seconds(many);
  const Graph graph(session.stream, many);
  session.found.figures["replay_interval_us"] =
      1e6 / burst * session.host_seconds([&] { graph.replay(session.stream); });
}

void measure_transfers(Session& session) {
  session.require_gpu("it works in the host's own memory");
  Stream& stream = session.stream;
  const std::size_t most = std::min<std::size_t>(session.large_bytes() / 4, 256 << 20);
  const Array<u8> on_device(stream, most);
  std::vector<u8> pageable(most, 1);
  const HostArray<u8> pinned(stream.device(), most);
  std::ranges::fill(pinned, 1);

  const auto measure = [&](const std::string& name, const std::function<void(std::size_t)>& transfer) {
    std::vector<Probe::Point>& curve = session.found.curves[name + "_seconds_by_bytes"];
    for (std::size_t bytes = 4 << 10; bytes <= most; bytes *= 2)
      curve.push_back({static_cast<double>(bytes), session.host_seconds([&] { transfer(bytes); })});
    session.found.figures[name + "_gbs"] = 1e-9 * curve.back().x / curve.back().y;
  };
  const auto part = [&](std::size_t bytes) { return on_device.slice(0, bytes); };
  measure("upload_pinned", [&](std::size_t bytes) { copy(stream, pinned.slice(0, bytes), part(bytes)); });
  measure("download_pinned", [&](std::size_t bytes) { copy(stream, part(bytes), pinned.slice(0, bytes)); });
  measure("upload_pageable",
          [&](std::size_t bytes) { upload(stream, std::span(pageable).first(bytes), part(bytes)); });
  measure("download_pageable",
          [&](std::size_t bytes) { download(stream, part(bytes), std::span(pageable).first(bytes)); });

  Stream other(stream.device());
  session.found.figures["both_ways_gbs"] = 1e-9 * static_cast<double>(most) / session.host_seconds([&] {
    copy(stream, pinned.slice(0, most / 2), part(most / 2));
    copy(other, on_device.slice(most / 2, most), pinned.slice(most / 2, most));
    other.sync();
  });
}

/// Up to a size from which time only grows with the work. A CPU's caches bend its curves, which take more
/// points.
void measure_op(Session& session, std::string_view op) {
  constexpr double long_enough = 0.03;
  const bool square = op == "gemm";
  const std::size_t most = square ? 4096 : session.large_bytes() / 4 / (session.is_cpu() ? 1 : 4);
  std::vector<Probe::Point> curve;
  for (std::size_t size = square ? 64 : 1024;
       size <= most && (curve.size() < 2 || curve.back().y < long_enough);
       size *= square || session.is_cpu() ? 2 : 4) {
    session.require_time_left();
    curve.push_back({static_cast<double>(size), session.device_seconds(prepare(session.stream, op, size))});
  }
  session.found.curves[fmt::format("{}_seconds_by_size", op)] = std::move(curve);
}

}  // namespace anywarp::measure
