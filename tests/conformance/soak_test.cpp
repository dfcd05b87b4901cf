// Mixed ops of random sizes from eight threads, each on its own stream. ANYWARP_SOAK_OPS says how many.

#include <atomic>
#include <fstream>
#include <thread>

#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Soak);

using Keys = std::vector<u32>;

/// Each gives whether the device's result was right.
using Op = bool (*)(aw::Stream& stream, Keys& keys);

bool transforms(aw::Stream& stream, Keys& keys) {
  const auto x = aw::upload(stream, keys);
  aw::transform(stream, x, x, [](auto key) { return 3 * key + 1; });
  for (u32& key : keys) key = 3 * key + 1;
  return aw::download(stream, x) == keys;
}

bool reduces(aw::Stream& stream, Keys& keys) {
  return aw::reduce(stream, aw::upload(stream, keys), aw::maximum).read(stream) == std::ranges::max(keys);
}

bool scans(aw::Stream& stream, Keys& keys) {
  const auto x = aw::upload(stream, keys);
  aw::inclusive_scan(stream, x, x);
  std::partial_sum(keys.begin(), keys.end(), keys.begin());
  return aw::download(stream, x) == keys;
}

/// The keys go up on one stream, and are sorted on another that ends meanwhile.
bool sorts_elsewhere(aw::Stream& stream, Keys& keys) {
  const auto x = aw::upload(stream, keys);
  {
    aw::Stream other(stream.device());
    other.wait(stream.record());
    aw::sort(other, x);
    stream.wait(other.record());
  }
  std::ranges::sort(keys);
  return aw::download(stream, x) == keys;
}

bool sorts_pairs(aw::Stream& stream, Keys& keys) {
  const aw::Array<i64> order(stream, keys.size());
  aw::argsort(stream, aw::upload(stream, keys), order);
  std::vector<i64> expected = counting<i64>(keys.size());
  std::ranges::stable_sort(expected, {}, [&](i64 i) { return keys[i]; });
  return aw::download(stream, order) == expected;
}

bool compacts(aw::Stream& stream, Keys& keys) {
  const aw::Array<u32> kept(stream, keys.size());
  const auto count =
      aw::copy_if(stream, aw::upload(stream, keys), kept, [](auto key) { return key % 3 == 0; });
  std::erase_if(keys, [](u32 key) { return key % 3 != 0; });
  return aw::download(stream, kept.slice(0, count.read(stream))) == keys;
}

bool reduces_segments(aw::Stream& stream, Keys& keys) {
  const Keys offsets{0, keys[0] % static_cast<u32>(keys.size()), static_cast<u32>(keys.size())};
  const aw::Array<u32> totals(stream, 2);
  aw::segmented_reduce(stream, aw::upload(stream, keys), aw::upload(stream, offsets), totals);
  const auto middle = keys.begin() + offsets[1];
  return aw::download(stream, totals) ==
         Keys{std::reduce(keys.begin(), middle), std::reduce(middle, keys.end())};
}

/// Of small integers, so that it is exact.
bool multiplies(aw::Stream& stream, Keys& keys) {
  constexpr std::size_t side = 32;
  const std::size_t rows = keys.size() / side + 1;
  std::vector<float> a(rows * side);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(keys[i % keys.size()] % 8);
  const aw::View<float> left = aw::upload(stream, a).reshape({rows, side});
  const aw::Array<float> product(stream, {rows, side});
  aw::gemm(stream, left, aw::upload(stream, counting<float>(side * side)).reshape({side, side}), product);
  std::vector<float> expected(a.size());
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < side; ++j)
      expected[i / side * side + j] += a[i] * static_cast<float>(i % side * side + j);
  }
  return aw::download(stream, product) == expected;
}

constexpr std::array<Op, 8> ops{transforms, reduces,          scans,     sorts_elsewhere, sorts_pairs,
                                compacts,   reduces_segments, multiplies};

std::size_t resident_bytes() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST_P(Soak, NoResultIsWrongAndMemoryLevelsOff) {
  constexpr int threads = 8;
  const int each_half = std::stoi(setting("ANYWARP_SOAK_OPS", "320")) / 2;
  // Only then has the first half compiled every kernel, and met every size.
  const bool is_long = each_half >= 10'000;
  const double most_bits = is_long ? 19 : 14;
  std::atomic<int> wrong = 0;
  std::atomic<int> finished = 0;
  const auto run_half = [&] {
    std::vector<std::jthread> workers;
    for (int thread = 0; thread < threads; ++thread) {
      workers.emplace_back([&, own = std::mt19937_64(bits())]() mutable {
        aw::Stream mine(device);
        for (int done = 0; done < each_half / threads; ++done) {
          const double share = std::uniform_real_distribution()(own);
          Keys keys(static_cast<std::size_t>(std::exp2(most_bits * share * share)));
          for (u32& key : keys) key = own();
          wrong += ops.at(own() % ops.size())(mine, keys) ? 0 : 1;
          if (const int all = ++finished; all % 10'000 == 0) std::fprintf(stderr, "%d ops\n", all);
        }
      });
    }
    workers.clear();
    return std::pair(resident_bytes(), device.statistics());
  };
  const std::size_t in_use = device.statistics().bytes_in_use;
  const auto [host_before, before] = run_half();
  const auto [host_after, after] = run_half();
  std::printf("MiB after each half: %zu and %zu on the host, %zu and %zu in the pool\n", host_before >> 20,
              host_after >> 20, before.bytes_cached >> 20, after.bytes_cached >> 20);
  EXPECT_EQ(wrong, 0);
  EXPECT_EQ(after.bytes_in_use, in_use);
  if (!is_long) return;
  EXPECT_LE(after.bytes_cached, before.bytes_cached + before.bytes_cached / 4);
  EXPECT_LE(host_after, host_before + (64 << 20));
}

}  // namespace
