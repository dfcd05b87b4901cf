// a + b on the best device here. Set ANYWARP_DEVICE to choose another.

#include <anywarp/anywarp.hpp>
#include <cstdio>

namespace aw = anywarp;

int main() {
  aw::Stream stream{aw::Device::open("auto")};
  const aw::Array<float> a = aw::upload(stream, std::vector<float>{1, 2, 3, 4});
  const aw::Array<float> b = aw::upload(stream, std::vector<float>{10, 20, 30, 40});
  const aw::Array<float> c{stream, a.size()};

  // The lambda is traced and compiled for the device. The call queues it, and returns.
  aw::transform(stream, a, b, c, [](auto x, auto y) { return x + y; });

  const std::vector<float> sums = aw::download(stream, c);  // This waits.
  std::printf("%g %g %g %g on %s\n", sums[0], sums[1], sums[2], sums[3], stream.device().info().name.c_str());
  return sums == std::vector<float>{11, 22, 33, 44} ? 0 : 1;
}
