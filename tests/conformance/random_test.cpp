#include "support/references.hpp"

namespace {

DEVICE_SUITE(Random);

using Block = std::array<u32, 4>;

Block serial_block(u64 seed, u64 sequence, u64 position) {
  Block x{static_cast<u32>(position), static_cast<u32>(position >> 32), static_cast<u32>(sequence),
          static_cast<u32>(sequence >> 32)};
  for (u32 round = 0; round < 10; ++round) {
    const u64 first = u64{0xD2511F53} * x[0];
    const u64 second = u64{0xCD9E8D57} * x[2];
    x = {static_cast<u32>(second >> 32) ^ x[1] ^ (static_cast<u32>(seed) + round * 0x9E3779B9),
         static_cast<u32>(second),
         static_cast<u32>(first >> 32) ^ x[3] ^ (static_cast<u32>(seed >> 32) + round * 0xBB67AE85),
         static_cast<u32>(first)};
  }
  return x;
}

// The known answers that Salmon, Moraes, Dror and Shaw publish with their Random123 library.
TEST_P(Random, PhiloxGivesThePublishedVectors) {
  const auto counters =
      put<Block>({{0, 0, 0, 0}, {~0U, ~0U, ~0U, ~0U}, {0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}});
  const auto keys = put<std::array<u32, 2>>({{0, 0}, {~0U, ~0U}, {0xA4093822, 0x299F31D0}});
  aw::transform(stream, counters, keys, counters,
                [](auto counter, auto key) { return aw::philox(counter, key); });
  EXPECT_TRUE(same<Block>(get(counters), {{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8},
                                          {0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD},
                                          {0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}}));
}

TEST_P(Random, TheBitsAreOneStreamForEveryTypeAndPart) {
  constexpr u64 seed = 0x123456789ABCDEF;
  constexpr u64 far = (u64{1} << 32) - 5;
  std::vector<Block> blocks;
  for (u64 i = 0; i < 2100; ++i) blocks.push_back(serial_block(seed, far + 9, far + i));
  for_types<u32, i8, u64, i16>(
      [&]<class T>(T) {
        for (const auto& [count, skip] :
             {std::pair<std::size_t, std::size_t>{0, 0}, {1, 0}, {4096, 0}, {1025, 0}, {4001, 7}, {1, 3}}) {
          const Guarded<T> out(stream, count, count == 1025 ? 1 : 16);
          aw::fill_bits(stream, out.view, seed, {.sequence = far + 9, .skip = far * (16 / sizeof(T)) + skip});
          std::vector<T> expected(count);
          std::copy_n(reinterpret_cast<const char*>(blocks.data()) + skip * sizeof(T), count * sizeof(T),
                      reinterpret_cast<char*>(expected.data()));
          ASSERT_TRUE(same(out.read(), expected));
        }
      },
      0, 2);
}

TEST_P(Random, AKernelDrawsWhatTheFillsGive) {
  const aw::Kernel draw{{.block = 2}, [](aw::Out<float> out, aw::Value<u64> seed) {
                          aw::Random random{seed, aw::global_id()};
                          const auto mine = out.from(aw::global_id() * 14);
                          aw::for_range(0, 12, 4, [&](auto first) {
                            const auto four = random.uniform<float, 4>();
                            for (int i = 0; i < 4; ++i) mine[first + i] = four[i];
                          });
                          mine[12] = random.uniform();
                          mine[13] = random.normal();
                        }};
  const aw::Array<float> drawn(stream, {2, 14});
  const aw::Array<float> filled(stream, 14);
  draw(stream, {.blocks = 1}, drawn, 42);
  aw::fill_uniform(stream, filled, 0, 1, 42, {.sequence = 1});
  aw::fill_normal(stream, filled.slice(13, 14), 0, 1, 42, {.sequence = 1, .skip = 16});
  EXPECT_TRUE(same(get(drawn.at(1)), get(filled)));
  EXPECT_EQ(get(drawn)[1], static_cast<float>(serial_block(42, 0, 0)[1] >> 8) * 0x1p-24F);
}

/// Kolmogorov and Smirnov's statistic. One sample in a thousand exceeds 1.95.
template <class T>
double distance_from(std::vector<T> sample, const std::function<double(double)>& distribution) {
  std::sort(sample.data(), sample.data() + sample.size());
  const auto count = static_cast<double>(sample.size());
  double largest = 0;
  for (std::size_t i = 0; i < sample.size(); ++i)
    largest = std::max(largest, std::abs(distribution(sample[i]) - (static_cast<double>(i) + 0.5) / count));
  return largest * std::sqrt(count);
}

TEST_P(Random, UniformAndNormalNumbersFollowTheirDistributions) {
  for_types<float, double>([&]<class T>(T) {
    const aw::Array<T> x(stream, 50'000);
    aw::fill_uniform(stream, x, -3, 5, 1);
    EXPECT_LT(distance_from(get(x), [](double v) { return (v + 3) / 8; }), 1.95);
    aw::fill_normal(stream, x, 10, 2, 2);
    EXPECT_LT(distance_from(get(x), [](double v) { return std::erfc((10 - v) / std::sqrt(8.0)) / 2; }), 1.95);
    const auto values = get(x);
    double covariance = 0;
    for (std::size_t i = 0; i < values.size(); i += 2)
      covariance += (values[i] - 10) * (values[i + 1] - 10) / 25'000;
    EXPECT_NEAR(covariance, 0, 0.1);
  });
}

TEST_P(Random, RoundingNeverReachesHigh) {
  const aw::Array<float> x(stream, 100);
  aw::fill_uniform(stream, x, 1, std::nextafter(1.0F, 2.0F), 3);
  EXPECT_TRUE(same(get(x), std::vector<float>(100, 1)));
  EXPECT_TRUE(rejects({"fill_uniform", "low below high"}, [&] { aw::fill_uniform(stream, x, 1, 1, 3); }));
  EXPECT_TRUE(rejects({"fill_normal", "deviation", "-1"}, [&] { aw::fill_normal(stream, x, 0, -1, 3); }));
}

}  // namespace
