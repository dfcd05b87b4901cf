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
  });
}

}  // namespace
