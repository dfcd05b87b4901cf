#include "support/references.hpp"

namespace {

DEVICE_SUITE(Sort);

constexpr aw::SortOptions descending{.order = aw::Order::descending};

TEST_P(Sort, KeysOfEveryTypeAndEdgeSize) {
  for_all_types(
      [&]<class T>(T) {
        for (const std::size_t count : edge_sizes()) {
          const aw::SortOptions options{.order = static_cast<aw::Order>(bits() % 2)};
          const auto keys = random<T>(count);
          const auto input = put(keys);
          const Guarded<T> out(stream, count, 5);
          aw::sort(stream, input, out.view, options);
          ASSERT_TRUE(same(out.read(), permuted(keys, serial_argsort(keys, options.order))));
          ASSERT_TRUE(same(get(input), keys));
        }
      },
      0, 3);
}

TEST_P(Sort, PairsAreStableInPlace) {
  const auto test = [&]<class Key, class Payload>(Key, Payload) {
    auto keys = random<Key>(40'001);
    for (Key& key : keys) key = keys[bits() % 300];
    const auto values = random<Payload>(keys.size());
    const auto on_device_keys = put(keys);
    const auto on_device_values = put(values);
    aw::sort_pairs(stream, on_device_keys, on_device_values, descending);
    const auto order = serial_argsort(keys, aw::Order::descending);
    EXPECT_TRUE(same(get(on_device_keys), permuted(keys, order)));
    EXPECT_TRUE(same(get(on_device_values), permuted(values, order)));
  };
  test(i8{}, i64{});
  test(i64{}, u16{});
  if (is_software()) return;
  test(u16{}, u8{});
  test(i32{}, float{});
}

TEST_P(Sort, ZerosOfBothSignsAreEqual) {
  const std::vector<float> zeros{0.0F, -0.0F, 0.0F, -0.0F};
  for (const aw::Order order : {aw::Order::ascending, aw::Order::descending}) {
    const auto keys = put(zeros);
    const auto values = put<u32>({0, 1, 2, 3});
    aw::sort_pairs(stream, keys, values, {.order = order});
    EXPECT_TRUE(same(get(values), {0U, 1U, 2U, 3U}));
    EXPECT_TRUE(same(get(keys), zeros));
  }
}

TEST_P(Sort, NaNsComeLastAndKeepTheirBits) {
  const std::array<u32, 7> patterns{0x7FFFFFFF, 0xFFC00000, 0x7F800000, 0xFF800000,
                                    0x3F800000, 0x80000001, 0x00000001};
  std::vector<float> keys(1023);
  for (float& key : keys) key = std::bit_cast<float>(patterns[bits() % patterns.size()]);
  for (const aw::Order order : {aw::Order::ascending, aw::Order::descending}) {
    const auto on_device = put(keys);
    const auto values = put(counting<u32>(keys.size()));
    aw::sort_pairs(stream, on_device, values, {.order = order});
    EXPECT_TRUE(same(get(on_device), permuted(keys, serial_argsort(keys, order))));
    EXPECT_TRUE(same(get(values), permuted(counting<u32>(keys.size()), serial_argsort(keys, order))));
  }
}

TEST_P(Sort, ArgsortOfAStridedView) {
  auto keys = random<float>(30'000);
  const aw::Array<i64> positions(stream, keys.size());
  aw::argsort(stream, put(keys).reverse(), positions);
  std::ranges::reverse(keys);
  EXPECT_TRUE(same(get(positions), serial_argsort(keys)));
}

TEST_P(Sort, ByTwoFieldsWithStructValues) {
  auto major = random<u32>(9000);
  for (u32& key : major) key %= 10;
  const auto minor = random<float>(9000);
  const auto values = random_affines(9000, bits);
  const auto on_device_major = put(major);
  const auto on_device_values = put(values);
  aw::sort_pairs(stream, aw::zip(on_device_major, put(minor)), on_device_values);
  const auto by_minor = serial_argsort(minor);
  const auto order = permuted(by_minor, serial_argsort(permuted(major, by_minor)));
  EXPECT_TRUE(same(get(on_device_major), permuted(major, order)));
  EXPECT_TRUE(same(get(on_device_values), permuted(values, order)));
}

TEST_P(Sort, SkewedKeysBeyondTheCaches) {
  const std::size_t count = is_software() ? 150'000 : 600'000;
  const std::array<std::function<u32(u32)>, 4> skews{
      [](u32) { return 7U; }, [](u32 i) { return ~i; },
      [&](u32) { return static_cast<u32>(bits() & bits() & bits()); },
      [&](u32) { return static_cast<u32>(bits()) >> (bits() % 32); }};
  for (const auto& skew : skews) {
    auto keys = counting<u32>(count);
    std::ranges::transform(keys, keys.begin(), skew);
    const auto on_device = put(keys);
    const auto values = put(counting<u32>(count));
    aw::sort_pairs(stream, on_device, values);
    const auto order = serial_argsort(keys);
    EXPECT_TRUE(same(get(on_device), permuted(keys, order)));
    EXPECT_TRUE(same(get(values), std::vector<u32>(order.begin(), order.end())));
  }
}

TEST_P(Sort, EveryVariant) {
  if (is_software()) GTEST_SKIP() << "it has one variant, which the other tests cover";
  const auto keys = random<i32>(100'003);
  const std::array<std::function<void(aw::DeviceOptions&)>, 4> variants{
      [](auto& options) { options.restrictions.forward_progress = false; },
      [](auto& options) { options.restrictions.warp_size = 1; },
      [](auto& options) {
        options.tuning = {{"sort.match", 0}, {"sort.block", 64}, {"sort.pair_items", 3}, {"sort.window", 1}};
      },
      [](auto& options) {
        options.tuning = {
            {"sort.match", 1}, {"sort.portion", 30'000}, {"sort.pair_block", 192}, {"sort.small_below", 0}};
      }};
  for (const auto& variant : variants) {
    aw::Stream other(reopen([&](auto& options) {
      variant(options);
      options.tuning["sort.merge_below"] = 0;
    }));
    const aw::Array<i64> positions(other, keys.size());
    aw::argsort(other, aw::upload(other, keys), positions);
    EXPECT_TRUE(same(aw::download(other, positions), serial_argsort(keys)));
  }
}

TEST_P(Sort, ByDigitsAtEdgeSizesWithSpecialFloats) {
  const std::array<u32, 7> patterns{0x7FFFFFFF, 0xFFC00000, 0x7F800000, 0xFF800000, 0, 0x80000000, 1};
  aw::Stream other = tuned({{"sort.merge_below", 0}});
  for (const std::size_t count : edge_sizes()) {
    const aw::SortOptions options{.order = static_cast<aw::Order>(bits() % 2)};
    auto keys = random<float>(count);
    for (std::size_t i = 0; i < count; i += 3)
      keys[i] = std::bit_cast<float>(patterns[bits() % patterns.size()]);
    const Guarded<float> out(other, count);
    const Guarded<u32> origins(other, count, 3);
    aw::sort_pairs(other, aw::upload(other, keys), aw::upload(other, counting<u32>(count)), out.view,
                   origins.view, options);
    const auto order = serial_argsort(keys, options.order);
    ASSERT_TRUE(same(out.read(), permuted(keys, order)));
    ASSERT_TRUE(same(origins.read(), permuted(counting<u32>(count), order)));
  }
}

TEST_P(Sort, ByBucketsWhateverTheSpread) {
  if (is_software() && device.info().api == aw::Api::opencl)
    GTEST_SKIP() << "PoCL never uses these kernels, which have barriers under branches";
  const std::array<std::function<u64(u64)>, 9> spreads{
      [&](u64) { return bits(); },
      [](u64) { return u64{0x8123456789ABCDEF}; },
      [](u64 i) { return i; },
      [&](u64) { return bits() % 2001 - 1000; },
      [&](u64) { return bits() % 5 * 0x9E3779B97F4A7C15; },
      [&](u64) { return bits() & bits() & bits(); },
      [&](u64) { return bits() >> bits() % 64; },
      [&](u64) { return bits() & 0x0101010101010101; },
      [&](u64 i) { return i == 77 ? u64{1} << 30 : bits() % 3000; }};
  const aw::Tuning small_groups{{"bucket_sort.from", 1},
                                {"bucket_sort.bytes", 16},
                                {"bucket_sort.group_block", 128},
                                {"bucket_sort.group_bytes", 24}};
  for (const aw::Tuning& knobs : {small_groups, aw::Tuning{{"bucket_sort.from", 1}}}) {
    aw::Tuning forced = knobs;
    forced["sort.merge_below"] = 0;
    aw::Stream other = tuned(forced);
    const auto test = [&]<class T>(T) {
      for (const auto& spread : spreads) {
        const bool in_place = bits() % 2 == 0;
        const auto order = static_cast<aw::Order>(bits() % 2);
        std::vector<T> keys(bits() % 4 == 0 ? 1 + bits() % 3000 : 30'000 + bits() % 1000);
        for (std::size_t i = 0; i < keys.size(); ++i) keys[i] = static_cast<T>(spread(i));
        const Guarded<T> out(other, keys.size(), 3);
        if (in_place) aw::upload(other, keys, out.view);
        aw::sort(other, in_place ? out.view : aw::upload(other, keys), out.view, {.order = order});
        ASSERT_TRUE(same(out.read(), permuted(keys, serial_argsort(keys, order))))
            << "spread " << &spread - spreads.data();
      }
    };
    knobs == small_groups ? for_types<i64, u32, i8, u16>(test, 0, 2) : for_types<i64, u32>(test, 1, 2);
  }
}

TEST_P(Sort, LinesOfEveryLengthAndSpreadOnTheCpu) {
  if (!is_native()) GTEST_SKIP() << "these are the ways of the native code";
  const std::array<std::function<u64()>, 6> spreads{
      [&] { return bits(); }, [&] { return bits() % 200; }, [&] { return bits() % 5 * 0x9E3779B97F4A7C15; },
      // One outlier leaves the others alike in their highest bits.
      [&] { return bits() % 999 == 0 ? u64{1} << 62 : bits() % 100'000; },
      // As floats, these are zeros and NaNs of both signs.
      [&] {
        return std::array<u64, 4>{0, ~u64{0}, 1ULL << 63 | 1U << 31 | 1U << 15,
                                  0x7FFF80007FFF7FFF}[bits() % 4];
      },
      [&] { return bits() % 2 == 0 ? u64{1} << 63 : 0; }};
  const std::array<aw::Shape, 9> shapes{{{70, 3, 1},
                                         {3, 37, 11},
                                         {9, 256, 1},
                                         {9, 300, 1},
                                         {2, 20, 1},
                                         {1, 1100, 3},
                                         {1, 257, 300},
                                         {1, 50'000, 1},
                                         {1, 70'001, 1}}};
  for_types<u8, i16, i32, u64, float, double>([&]<class T>(T) {
    for (const aw::Shape& shape : shapes) {
      const std::size_t first_spread = bits();
      for (std::size_t round = 0; round < (shape.size() < 5000 ? spreads.size() : 2); ++round) {
        const std::size_t spread = (first_spread + round) % spreads.size();
        SCOPED_TRACE(testing::Message() << aw::to_string(shape) << ", spread " << spread);
        std::vector<T> keys(shape.size());
        for (T& key : keys) {
          const u64 word = spreads[spread]();
          std::memcpy(&key, &word, sizeof key);
        }
        const aw::SortOptions options{static_cast<aw::Order>(bits() % 2), 1};
        const std::vector<i64> places = line_by_line(shape, 1);
        const std::vector<T> lines = permuted(keys, places);
        std::vector<i64> order =
            serial_argsort(lines, even_offsets(shape[0] * shape[2], shape[1]), options.order);

        const Guarded<T> sorted(stream, keys.size());
        const bool in_place = bits() % 2 == 0;
        aw::upload(stream, keys, sorted.view);
        aw::sort(stream, (in_place ? sorted.view : put(keys)).reshape(shape), sorted.view.reshape(shape),
                 options);
        ASSERT_TRUE(same(permuted(sorted.read(), places), permuted(lines, order)));

        const auto paired = put(keys);
        const auto values = put(counting<i64>(keys.size()));
        aw::sort_pairs(stream, paired.reshape(shape), values.reshape(shape), options);
        ASSERT_TRUE(same(get(paired), sorted.read()));
        ASSERT_TRUE(same(permuted(get(values), places), permuted(places, order)));

        const Guarded<i64> positions(stream, keys.size());
        aw::argsort(stream, put(keys).reshape(shape), positions.view.reshape(shape), options);
        for (i64& position : order) position %= static_cast<i64>(shape[1]);
        ASSERT_TRUE(same(permuted(positions.read(), places), order));
      }
    }
  });
}

TEST_P(Sort, TopKOfOrderedAndTiedKeysOnTheCpu) {
  if (!is_native()) GTEST_SKIP() << "these are the ways of the native code";
  const std::array<std::function<u32(u32)>, 4> patterns{[](u32 i) { return i; }, [](u32) { return 7U; },
                                                        [](u32 i) { return i % 32; },
                                                        [&](u32) { return static_cast<u32>(bits() % 3000); }};
  for (const auto& pattern : patterns) {
    auto keys = counting<u32>(100'003);
    std::ranges::transform(keys, keys.begin(), pattern);
    const auto order = serial_argsort(keys, aw::Order::descending);
    for (const std::size_t k : {1, 50, 3000, 25'000}) {
      const aw::Array<u32> best(stream, k);
      const aw::Array<i64> positions(stream, k);
      aw::top_k(stream, put(keys), best, positions);
      ASSERT_TRUE(same(get(positions), first_of(order, k))) << k;
    }
  }
}

TEST_P(Sort, BadArguments) {
  const aw::Array<i32> x(stream, 12);
  const aw::Array<i32> y(stream, 12);
  EXPECT_TRUE(rejects({"sort_pairs", "the values", "(12)", "(5)"},
                      [&] { aw::sort_pairs(stream, x, y.slice(0, 5)); }));
  EXPECT_TRUE(rejects({"no axis 2", "(3, 4)"}, [&] { aw::sort(stream, x.reshape({3, 4}), {.axis = 2}); }));
  EXPECT_TRUE(rejects({"overlaps"}, [&] { aw::sort(stream, x.slice(0, 8), x.slice(4, 12)); }));
  EXPECT_TRUE(rejects({"overlaps"}, [&] { aw::sort_pairs(stream, x, x); }));
  EXPECT_TRUE(rejects({"overlaps"}, [&] { aw::sort_pairs(stream, x, y, y, x); }));
}

}  // namespace
