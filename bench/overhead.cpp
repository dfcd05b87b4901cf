#include <fmt/core.h>

#include <algorithm>

#include "data.hpp"

namespace bench {
namespace {

/// Host microseconds for one call, as the median over bursts that are too short to fill the driver's queue.
double host_us(aw::Stream& stream, const std::function<void()>& call) {
  constexpr int burst = 20;
  std::vector<double> seconds(101);
  for (double& each : seconds) {
    each = host_seconds([&] {
      for (int i = 0; i < burst; ++i) call();
    });
    stream.sync();
  }
  std::ranges::sort(seconds);
  return seconds[seconds.size() / 2] / burst * 1e6;
}

}  // namespace

void report_overheads(const aw::Device& device) {
  aw::Stream stream(device);
  const auto say = [&](const std::string& line) { fmt::print("{:9} {}\n", device.info().id, line); };

  constexpr std::size_t large = std::size_t{1} << 26;
  const aw::Array<std::uint32_t> keys = aw::upload(stream, *random_values<std::uint32_t>(large, 1));
  const aw::Array<std::uint32_t> output(stream, large);
  stream.sync();
  device.trim();
  const aw::DeviceStatistics before = device.statistics();
  const double first = host_seconds([&] {
    aw::sort(stream, keys, output);
    stream.sync();
  });
  const aw::DeviceStatistics after = device.statistics();
  say(fmt::format("first sort: {:.3f} s, {} kernels compiled, {} from disk, scratch {:.3f} x the data", first,
                  after.kernels_compiled - before.kernels_compiled,
                  after.kernels_from_disk - before.kernels_from_disk,
                  static_cast<double>(after.peak_bytes_in_use - before.bytes_in_use) / (4 * large)));
  if (device.info().api == aw::Api::cpu) return;

  const aw::View<std::uint32_t> x = keys.slice(0, 1 << 16);
  const aw::View<std::uint32_t> y = output.slice(0, 1 << 16);
  const aw::Kernel bare{{.block = 32}, [](aw::Out<std::uint32_t> out) { out[aw::thread_id()] = 0; }};
  say(fmt::format("host time of a bare launch: {:.2f} us",
                  host_us(stream, [&] { bare(stream, {.blocks = 1}, y); })));
  const auto report = [&](const char* name, const std::function<void()>& call) {
    const std::uint64_t launches = device.statistics().launches;
    call();
    const std::uint64_t each = device.statistics().launches - launches;
    say(fmt::format("host time of {}: {:.2f} us with {} launches", name, host_us(stream, call), each));
  };
  report("axpy", [&] { aw::axpy(stream, 3U, x, y); });
  report("reduce", [&] { aw::reduce(stream, x, aw::plus); });
  report("scan", [&] { aw::inclusive_scan(stream, x, y); });
  report("sort", [&] { aw::sort(stream, x, y); });
}

}  // namespace bench
