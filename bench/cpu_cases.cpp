// The CPU path beside the standard library and plain compiled loops.

#include <algorithm>
#include <numeric>

#include "data.hpp"

namespace bench {
namespace {

using std::uint32_t;
using Words = std::vector<uint32_t>;

constexpr std::size_t count = std::size_t{1} << 25;

/// `plain(x, y)` is the peer and, run once, the reference. `ours(stream, x, y)` must leave the same `y`.
template <class Plain, class Ours>
Workload beside(const std::string& name, Plain plain, Ours ours) {
  const auto x = random_values<uint32_t>(count, 1);
  const auto fresh_y = random_values<uint32_t>(count, 2);
  const auto y = std::make_shared<Words>();
  const auto run_plain = [=] {
    *y = *fresh_y;
    return plain(*x, *y);
  };
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<uint32_t> our_x = aw::upload(stream, *x);
    const aw::View<uint32_t> our_y = aw::Array<uint32_t>(stream, count);
    return Trial{[=, &stream] { ours(stream, our_x, our_y); },
                 [=, &stream] { return run_plain(), aw::download(stream, our_y) == *y; },
                 [=, &stream] { aw::upload(stream, *fresh_y, our_y); }};
  };
  return {trial, [=](const aw::Device&) { return Peer{name, run_plain}; }};
}

Workload sort() {
  return beside(
      "std::sort",
      [](const Words&, Words& y) { return host_seconds([&] { std::sort(y.begin(), y.end()); }); },
      [](aw::Stream& stream, const auto&, const auto& y) { aw::sort(stream, y); });
}

Workload sort_pairs() {
  const auto plain = [](const Words& keys, Words& values) {
    std::vector<std::pair<uint32_t, uint32_t>> pairs(count);
    for (std::size_t i = 0; i < count; ++i) pairs[i] = {keys[i], values[i]};
    const double seconds = host_seconds([&] {
      std::stable_sort(pairs.begin(), pairs.end(),
                       [](const auto& a, const auto& b) { return a.first < b.first; });
    });
    for (std::size_t i = 0; i < count; ++i) values[i] = pairs[i].second;
    return seconds;
  };
  return beside("std::stable_sort", plain, [](aw::Stream& stream, const auto& keys, const auto& values) {
    aw::sort_pairs(stream, keys, values, aw::Array<uint32_t>(stream, count), values);
  });
}

Workload reduce() {
  return beside(
      "a plain loop",
      [](const Words& x, Words& y) {
        return host_seconds([&] { y[0] = std::accumulate(x.begin(), x.end(), uint32_t{0}); });
      },
      [](aw::Stream& stream, const auto& x, const auto& y) {
        aw::copy(stream, aw::reduce(stream, x, aw::plus), y.at(0));
      });
}

Workload scan() {
  return beside(
      "a plain loop",
      [](const Words& x, Words& y) {
        return host_seconds([&] { std::partial_sum(x.begin(), x.end(), y.begin()); });
      },
      [](aw::Stream& stream, const auto& x, const auto& y) { aw::inclusive_scan(stream, x, y); });
}

Workload users_axpy() {
  const auto a = static_cast<uint32_t>(random_bits(0));
  const auto plain = [=](const Words& x, Words& y) {
    return host_seconds(
        [&] { std::ranges::transform(x, y, y.begin(), [a](auto u, auto v) { return a * u + v; }); });
  };
  return beside("a plain loop", plain, [=](aw::Stream& stream, const auto& x, const auto& y) {
    aw::transform(stream, x, y, y, [a](auto u, auto v) { return aw::arg(a) * u + v; });
  });
}

}  // namespace

void add_cpu_cases(std::vector<Case>& cases) {
  cases.insert(cases.end(), {{"cpu/sort/u32/2^25", true, sort},
                             {"cpu/sort-pairs/u32/2^25", true, sort_pairs},
                             {"cpu/reduce/u32/2^25", true, reduce},
                             {"cpu/scan/u32/2^25", true, scan},
                             {"cpu/transform/u32/2^25", true, users_axpy}});
}

}  // namespace bench
