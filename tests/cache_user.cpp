// Runs one kernel on a device, and prints how many were compiled and how many came from the disk cache.

#include <anywarp/anywarp.hpp>
#include <cstdio>

int main() {
  anywarp::Stream stream(anywarp::Device::open("auto"));
  const anywarp::Array<int> numbers(stream, 3);
  anywarp::iota(stream, numbers);
  const anywarp::DeviceStatistics counts = stream.device().statistics();
  std::printf("%d %d\n", static_cast<int>(counts.kernels_compiled),
              static_cast<int>(counts.kernels_from_disk));
  return anywarp::download(stream, numbers) == std::vector{0, 1, 2} ? 0 : 1;
}
