#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Reduce);

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

TEST_P(Reduce, SumsEveryTypeAndEdgeSize) {
  for_all_types(
      [&]<class T>(T) {
        for (const std::size_t count : edge_sizes()) {
          const auto x = random<T>(count);
          const T sum = aw::reduce<T>(stream, put(x), aw::plus).read(stream);
          if constexpr (std::is_integral_v<T>) {
            ASSERT_EQ(sum, static_cast<T>(std::accumulate(x.begin(), x.end(), u64{0}, std::plus<u64>())))
                << count;
          } else {
            ASSERT_NEAR(sum, std::accumulate(x.begin(), x.end(), 0.0L),
                        2000 * std::numeric_limits<T>::epsilon())
                << count;
          }
        }
      },
      1, 2);
}

TEST_P(Reduce, ExtremesAndTheirFirstPositions) {
  for_all_types(
      [&]<class T>(T) {
        const auto x = random<T>(150'001);
        const auto whole = put(x);
        const aw::View<T> view = whole.slice(3, x.size());
        const auto least = std::min_element(x.begin() + 3, x.end());
        const auto greatest = std::max_element(x.begin() + 3, x.end());
        EXPECT_EQ(aw::reduce(stream, view, aw::minimum).read(stream), *least);
        EXPECT_EQ(aw::argmax(stream, view).read(stream), greatest - x.begin() - 3);
        if (!compiles_quickly()) return;
        EXPECT_EQ(aw::reduce(stream, view, aw::maximum).read(stream), *greatest);
        EXPECT_EQ(aw::argmin(stream, view).read(stream), least - x.begin() - 3);
      },
      0, 4);
}

TEST_P(Reduce, MaximumOfNegativesAndNaNAnywhere) {
  std::vector<float> x(70'001, -5);
  x[4321] = -2;
  EXPECT_EQ(aw::reduce(stream, put(x), aw::maximum).read(stream), -2);
  for (const std::size_t position : {70'000, 33'333, 0}) {
    x[position] = not_a_number;
    EXPECT_TRUE(std::isnan(aw::reduce(stream, put(x), aw::maximum).read(stream)));
    EXPECT_EQ(aw::argmin(stream, put(x)).read(stream), position);
  }
}

TEST_P(Reduce, EmptyInputGivesTheIdentity) {
  const aw::Array<float> none(stream, 0);
  EXPECT_EQ(aw::reduce(stream, none, aw::maximum).read(stream), -std::numeric_limits<float>::infinity());
  EXPECT_TRUE(rejects({"argmax", "at least one"}, [&] { aw::argmax(stream, none); }));
}

TEST_P(Reduce, AccumulatesInAWiderType) {
  EXPECT_EQ(aw::reduce<i64>(stream, put(std::vector<i8>(100'000, -128)), aw::plus).read(stream), -12'800'000);
}

struct PlainPixel {
  u8 grey;
  float depth;
};

TEST_P(Reduce, NarrowIntegersWidenUnlessATypeIsNamed) {
  const auto bytes = put(std::vector<u8>(70'000, 255));
  static_assert(std::is_same_v<decltype(aw::reduce(stream, bytes, aw::plus)), aw::Scalar<u64>>);
  static_assert(std::is_same_v<decltype(aw::reduce(stream, bytes, aw::maximum)), aw::Scalar<u8>>);
  EXPECT_EQ(aw::reduce(stream, bytes, aw::plus).read(stream), 70'000 * 255);
  if (!compiles_quickly()) return;
  EXPECT_EQ(aw::reduce<u8>(stream, bytes, aw::plus).read(stream), 70'000 * 255 % 256);
  EXPECT_EQ(aw::reduce(stream, put(std::vector<i16>(70'000, -32768)), aw::plus).read(stream),
            i64{-32768} * 70'000);
  EXPECT_EQ(aw::reduce(stream, put<i16>({-300, 300, 300, 300}), aw::multiplies).read(stream), -8'100'000'000);
  const i64 squares = i64{70'000} * 255 * 255;
  EXPECT_EQ(aw::dot(stream, bytes, bytes).read(stream), squares);
  EXPECT_EQ(
      aw::transform_reduce(stream, bytes, [](auto x) { return x * x; }, aw::plus).read(stream), squares);
  EXPECT_EQ(aw::Pipeline(device, {.chunk_bytes = 4096}).reduce(std::vector<i8>(9000, -100), aw::plus),
            -900'000);
}

TEST_P(Reduce, NarrowFieldsWidenOneByOne) {
  if (!compiles_quickly()) GTEST_SKIP() << "the types are the same on every device";
  const auto colours = put(std::vector<aw::Vec3<u8>>(100, {255, 1, 7}));
  EXPECT_EQ(aw::reduce(stream, colours, aw::plus).read(stream).x, 25'500);
  const auto pairs = put(std::vector<std::array<i8, 2>>(100, {-100, 100}));
  EXPECT_EQ(aw::reduce(stream, pairs, aw::plus).read(stream), (std::array<i64, 2>{-10'000, 10'000}));
  const std::vector<PlainPixel> pixels(100, {200, 0.5F});
  const std::tuple<u64, float> total{20'000, 50};
  EXPECT_EQ(aw::reduce(stream, put(pixels), aw::plus).read(stream), total);
  EXPECT_EQ(aw::Pipeline(device).reduce(pixels, aw::plus), total);
}

TEST_P(Reduce, FloatsGiveTheSameBitsEveryRunAndAtEveryAlignment) {
  const auto x = put(std::vector<float>(250'001, 0.1F));
  const float first = aw::reduce(stream, x.slice(0, 250'000), aw::plus).read(stream);
  EXPECT_NEAR(first, 25'000, 0.5);
  for (std::size_t run = 0; run < 100; ++run) {
    ASSERT_EQ(aw::reduce(stream, x.slice(run % 2, 250'000 + run % 2), aw::plus).read(stream), first);
  }
}

TEST_P(Reduce, KeepsTheOrderOfOperands) {
  for (const std::size_t count : {0, 1, 1000, 5000, 200'003}) {
    const auto maps = random_affines(count, bits);
    const Affine<u32> expected = std::accumulate(maps.begin(), maps.end(), Affine<u32>{1, 0}, compose);
    EXPECT_TRUE(same<Affine<u32>>({aw::reduce(stream, put(maps), compose, {1, 0}).read(stream)}, {expected}))
        << count;
  }
}

TEST_P(Reduce, TuplesAndMappedElements) {
  const auto x = random<i32>(9000);
  const auto y = random<u8>(9000);
  const auto [least_x, least_y] = aw::reduce(stream, aw::zip(put(x), put(y)), aw::minimum).read(stream);
  EXPECT_EQ(least_x, std::ranges::min(x));
  EXPECT_EQ(least_y, std::ranges::min(y));

  const auto range = aw::transform_reduce(
      stream, put(x), [](auto v) { return std::tuple{v, v}; },
      [](auto a, auto b) {
        return std::tuple{min(std::get<0>(a), std::get<0>(b)), max(std::get<1>(a), std::get<1>(b))};
      },
      {std::numeric_limits<i32>::max(), std::numeric_limits<i32>::min()});
  EXPECT_EQ(range.read(stream), std::tuple(std::ranges::min(x), std::ranges::max(x)));
  EXPECT_EQ(aw::transform_reduce(
                stream, aw::indices(1000), [](auto i) { return i % 7 == 0; }, aw::plus)
                .read(stream),
            143);
}

TEST_P(Reduce, DotAndBroadcastInputs) {
  const auto x = put<float>({1, 2, 3, 4, 5, 6});
  EXPECT_EQ(aw::dot(stream, x, x.reverse()).read(stream), 56);
  const auto product = [](auto a, auto b) { return a * b; };
  EXPECT_EQ(aw::transform_reduce(stream, x.reshape({6, 1}), x, product, aw::plus).read(stream), 441);
  EXPECT_TRUE(rejects({"dot", "(6)", "(1)"}, [&] { aw::dot(stream, x, x.slice(0, 1)); }));
}

TEST_P(Reduce, ALongFloatSumLosesLittle) {
  const aw::Array<float> x(stream, 3'000'000);
  aw::fill(stream, x, 0.1F);
  EXPECT_NEAR(aw::reduce(stream, x, aw::plus).read(stream), 3e6 * 0.1F, 0.5);
}

}  // namespace
