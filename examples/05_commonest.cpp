// The most frequent values of a noisy signal, from primitives alone. No count leaves the device until the
// end.

#include <anywarp/anywarp.hpp>
#include <cstdio>

namespace aw = anywarp;

int main() {
  aw::Stream stream{aw::Device::open("auto")};
  const aw::Array<float> signal{stream, 1'000'000};
  aw::fill_normal(stream, signal, 20, 3, /*seed=*/1);

  const aw::Array<int> levels{stream, signal.size()};
  aw::transform(stream, signal, levels, [](auto x) { return rint(x); });
  aw::sort(stream, levels);

  // An output has room for the whole input, and the count of what was kept stays on the device.
  const aw::Array<int> distinct{stream, levels.size()};
  const aw::Array<int> lengths{stream, levels.size()};
  aw::fill(stream, lengths, 0);
  const aw::Scalar<std::int64_t> kinds = aw::run_length_encode(stream, levels, distinct, lengths);

  const aw::Array<int> most{stream, 3};
  const aw::Array<std::int64_t> where{stream, 3};
  const aw::Array<int> commonest{stream, 3};
  aw::top_k(stream, lengths, most, where);
  aw::gather(stream, distinct, where, commonest);

  const std::vector<int> values = aw::download(stream, commonest);
  const std::vector<int> counts = aw::download(stream, most);
  std::printf("%d distinct levels\n", static_cast<int>(kinds.read(stream)));
  for (std::size_t i = 0; i < values.size(); ++i) std::printf("level %d: %d times\n", values[i], counts[i]);
  return values[0] == 20 && values[1] + values[2] == 19 + 21 ? 0 : 1;
}
