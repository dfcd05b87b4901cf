// Counts past 32 bits. These need gigabytes, and run under the label "large".

#include "support/on_device.hpp"

namespace {

class Large : public OnDevice {
 protected:
  void TearDown() override { device.trim(); }

  /// A refusal is right if it names the device's limit.
  template <class Test>
  void passes_or_names_the_limit(Test test) {
    try {
      test();
    } catch (const aw::Error& error) {
      const std::string message = error.what();
      ASSERT_EQ(error.code(), aw::ErrorCode::out_of_memory) << message;
      EXPECT_TRUE(message.find(std::to_string(can().max_allocation)) != std::string::npos ||
                  message.find(std::to_string(can().memory)) != std::string::npos)
          << message;
      std::printf("refused: %s\n", message.c_str());
    }
  }

  template <class T, class Expected>
  i64 count_wrong(const aw::View<T>& view, Expected expected) {
    const auto differs = [&](auto x, auto i) { return x != aw::cast<T>(expected(i)); };
    return aw::transform_reduce(stream, view, aw::indices(view.shape()), differs, aw::plus).read(stream);
  }
};
INSTANTIATE_TEST_SUITE_P(, Large, testing::ValuesIn(targets()));

TEST_P(Large, OnlyTheLastFloatIsNotZero) {
  passes_or_names_the_limit([&] {
    constexpr i64 last = i64{1} << 29;
    const aw::Array<float> x(stream, last + 1);
    aw::fill(stream, x, 0);
    aw::fill(stream, x.at(last), 3);
    EXPECT_EQ(aw::reduce(stream, x, aw::plus).read(stream), 3);
    EXPECT_EQ(aw::argmax(stream, x).read(stream), last);
    aw::inclusive_scan(stream, x, x);
    EXPECT_EQ(count_wrong(x, [&](auto i) { return 3 * (i == last); }), 0);
    aw::sort(stream, x, {.order = aw::Order::descending});
    EXPECT_EQ(count_wrong(x, [](auto i) { return 3 * (i == 0); }), 0);
  });
}

TEST_P(Large, AProductWithMoreThanTwoBillionResults) {
  passes_or_names_the_limit([&] {
    constexpr i64 m = 73728;
    constexpr i64 n = 36864;
    const aw::Array<aw::half> a(stream, {m, 128});
    const aw::Array<aw::half> b(stream, {n, 128});
    const aw::Array<aw::half> c(stream, {m, n});
    aw::transform(stream, aw::indices(a.shape()), a, [](auto i) { return i / 128 % 5; });
    aw::transform(stream, aw::indices(b.shape()), b, [](auto i) { return i / 128 % 3; });
    aw::gemm(stream, a, b.transpose(), c);
    EXPECT_EQ(count_wrong(c, [&](auto i) { return 128 * (i / n % 5) * (i % n % 3); }), 0);
  });
}

TEST_P(Large, BytesPastTwoAndFourGigabytes) {
  for (const i64 count : {(i64{1} << 31) + 5, (i64{1} << 32) + 1}) {
    passes_or_names_the_limit([&] {
      const aw::Array<u8> x(stream, count);
      aw::fill(stream, x, u8{1});
      EXPECT_EQ(aw::reduce<i64>(stream, x, aw::plus).read(stream), count);
      aw::exclusive_scan(stream, x, x);
      EXPECT_EQ(count_wrong(x.reverse(), [&](auto i) { return aw::arg(count) - 1 - i; }), 0);
      aw::sort(stream, x);
      // The first `count % 256` values occur once more than the rest.
      const i64 each = count / 256;
      const i64 extra = count % 256;
      EXPECT_EQ(
          count_wrong(
              x, [&](auto i) { return max(i / aw::arg(each + 1), (i - aw::arg(extra)) / aw::arg(each)); }),
          0);
    });
  }
}

TEST_P(Large, OnlyTheLastFloatIsFound) {
  passes_or_names_the_limit([&] {
    constexpr i64 last = i64{1} << 29;
    const aw::Array<float> x(stream, last + 1);
    const aw::Array<float> y(stream, last + 1);
    const aw::Array<i64> found(stream, 2);
    aw::fill(stream, x, 0);
    aw::fill(stream, x.at(last), 3);
    EXPECT_EQ(aw::unique(stream, x, y).read(stream), 2);
    aw::top_k(stream, x, y.slice(0, 2), found);
    EXPECT_TRUE(same<i64>(get(found), {last, 0}));
    aw::matrix_transpose(stream, x.reshape({3033169, 177}), y.reshape({177, 3033169}));
    EXPECT_EQ(aw::argmax(stream, y).read(stream), last);
    aw::summed_area_table(stream, x.reshape({177, 3033169}), y.reshape({177, 3033169}));
    EXPECT_EQ(count_wrong(y, [&](auto i) { return 3 * (i == last); }), 0);
  });
}

TEST_P(Large, SelectingAndSearchingPastTwoAndFourGigabytes) {
  if (compiles_quickly()) GTEST_SKIP() << "the evaluator would take many minutes";
  for (const i64 count : {(i64{1} << 31) + 5, (i64{1} << 32) + 1}) {
    passes_or_names_the_limit([&] {
      const aw::Array<u8> x(stream, count);
      const aw::Array<u8> y(stream, count);
      const aw::Array<i64> few(stream, 2);
      aw::fill(stream, x, u8{1});
      aw::fill(stream, x.at(count - 1), u8{0});
      aw::histogram(stream, x, 0, 2, few);
      EXPECT_TRUE(same<i64>(get(few), {1, count - 1}));
      aw::segmented_reduce(stream, x, put<i64>({0, 3, count}), few);
      EXPECT_TRUE(same<i64>(get(few), {3, count - 4}));
      EXPECT_EQ(aw::copy_if(stream, x, x, y).read(stream), count - 1);
      EXPECT_EQ(aw::partition(stream, x, y, [](auto v) { return v == 0; }).read(stream), 1);
      EXPECT_EQ(count_wrong(y, [](auto i) { return i > 0; }), 0);
      aw::upper_bound(stream, y, put<u8>({0, 1}), few);
      EXPECT_TRUE(same<i64>(get(few), {1, count}));
      aw::gather(stream, x, put<i64>({count - 2, count - 1}), y.slice(0, 2));
      EXPECT_TRUE(same<u8>(get(y.slice(0, 2)), {1, 0}));
      aw::merge(stream, x.slice(0, count - 1), x.slice(count - 1, count), y);
      EXPECT_EQ(count_wrong(y, [](auto i) { return i > 0; }), 0);
      aw::segmented_inclusive_scan(stream, x, put<i64>({0, 3, count}), x);
      EXPECT_EQ(count_wrong(x, [&](auto i) { return select(i < 3, i + 1, min(i, aw::arg(count - 2)) - 2); }),
                0);
      aw::merge_sort(stream, x, y);
      EXPECT_EQ(aw::unique(stream, y, x).read(stream), 256);
    });
  }
}

TEST_P(Large, SortScratchStaysWithinATenthOfTheData) {
  passes_or_names_the_limit([&] {
    constexpr std::size_t count = (std::size_t{1} << 27) + 12345;
    const auto scratch_of = [&](const std::function<void()>& call) {
      stream.sync();
      device.trim();
      const std::size_t before = device.statistics().bytes_in_use;
      call();
      return device.statistics().peak_bytes_in_use - before;
    };
    const aw::Array<u16> keys(stream, count);
    const aw::Array<i64> positions(stream, count);
    aw::iota(stream, keys, 0, 12345);
    EXPECT_LE(scratch_of([&] { aw::argsort(stream, keys, positions); }), count * 10 * 11 / 10 + (16 << 20));
    EXPECT_LE(scratch_of([&] { aw::sort(stream, keys); }), count * 2 * 11 / 10 + (16 << 20));
    aw::fill_bits(stream, positions, 1);
    EXPECT_LE(scratch_of([&] { aw::sort(stream, positions); }), count * 8 * 11 / 10 + (16 << 20));
    const aw::Array<u32> words(stream, count);
    aw::fill_bits(stream, words, 2);
    EXPECT_LE(scratch_of([&] { aw::sort(stream, words); }), count * 4 * 11 / 10 + (16 << 20));
  });
}

}  // namespace
