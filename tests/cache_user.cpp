// Runs one kernel on a device, and prints how many were compiled and how many came from the disk cache.
// With an argument, it ends while the kernel is still queued on a static stream.

#include <anywarp/anywarp.hpp>
#include <cstdio>

int main(int argc, char** /*argv*/) {
  static anywarp::Stream stream(anywarp::Device::open("auto"));
  const anywarp::Array<int> numbers(stream, 3);
  anywarp::iota(stream, numbers);
  const anywarp::DeviceStatistics counts = stream.device().statistics();
  std::printf("%d %d\n", static_cast<int>(counts.kernels_compiled),
              static_cast<int>(counts.kernels_from_disk));
  if (argc > 1) return 0;
  return anywarp::download(stream, numbers) == std::vector{0, 1, 2} ? 0 : 1;
}
