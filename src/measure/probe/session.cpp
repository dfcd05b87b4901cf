#include "measure/probe/session.hpp"

#include <bit>

#include "base/system.hpp"
#include "measure/probe/figures.hpp"

namespace anywarp::measure {
namespace {

/// Short runs vary more, and cost less to repeat.
double median_of_runs(const std::function<double()>& run) {
  constexpr double enough_seconds = 0.01;
  constexpr double least_seconds = 1e-9;  // A coarse clock may see no time pass.
  run();
  std::vector<double> seconds;
  for (double spent = 0; seconds.size() < 3 || (seconds.size() < 15 && spent < enough_seconds);)
    spent += seconds.emplace_back(run());
  std::ranges::sort(seconds);
  return std::max(seconds[seconds.size() / 2], least_seconds);
}

}  // namespace

Session::Session(const Device& device, double time_limit)
    : stream(device),
      found{device.info().api, device.info().name, device.info().driver},
      deadline_(steady_seconds() + time_limit) {}

void Session::require_gpu(std::string_view reason) const {
  if (is_cpu()) fail(ErrorCode::unsupported, "{}", reason);
}

void Session::require_time_left() const {
  if (steady_seconds() > deadline_) fail(ErrorCode::unsupported, "{}", out_of_time);
}

std::size_t Session::large_bytes() const {
  const std::size_t wanted = stream.device().info().kind == DeviceKind::discrete_gpu ? 1 << 30 : 256 << 20;
  return std::bit_floor(std::min({wanted, can().memory / 8, can().max_allocation}));
}

double Session::device_seconds(const std::function<void()>& work) {
  return median_of_runs([&] {
    const Event start = stream.record();
    work();
    return stream.record().seconds_since(start);
  });
}

double Session::host_seconds(const std::function<void()>& work) {
  return median_of_runs([&] {
    const double start = steady_seconds();
    work();
    stream.sync();
    return steady_seconds() - start;
  });
}

double Session::seconds_per_size(const std::function<void(std::size_t)>& work, std::size_t most) {
  constexpr double long_enough = 0.008;
  const auto once = [&](std::size_t size) {
    const Event start = stream.record();
    work(size);
    return stream.record().seconds_since(start);
  };
  once(1);  // It compiles.
  std::size_t size = 1;
  while (2 * size <= most && once(size) < long_enough) size *= 2;
  return device_seconds([&] { work(size); }) / static_cast<double>(size);
}

}  // namespace anywarp::measure
