#include "support/references.hpp"

namespace {

using aw::bfloat16;
using aw::e4m3;
using aw::e5m2;
using aw::half;

/// A format's numbers, straight from its definition.
struct Format {
  int exponent_bits;
  int mantissa_bits;

  u32 sign() const { return 1U << (exponent_bits + mantissa_bits); }
  bool has_infinity() const { return exponent_bits != 4; }
  /// The magnitude after the largest number.
  u32 beyond() const { return has_infinity() ? sign() - (1U << mantissa_bits) : sign() - 1; }

  double as_if_finite(u32 magnitude) const {
    const int exponent = static_cast<int>(magnitude >> mantissa_bits);
    const u32 one = 1U << mantissa_bits;
    return std::ldexp(magnitude % one + (exponent != 0 ? one : 0),
                      std::max(exponent, 1) + 1 - (1 << (exponent_bits - 1)) - mantissa_bits);
  }

  float value(u32 pattern) const {
    const u32 magnitude = pattern % sign();
    if (magnitude > beyond() || (magnitude == beyond() && !has_infinity())) return NAN;
    return static_cast<float>((magnitude == beyond() ? INFINITY : as_if_finite(magnitude)) *
                              (pattern >= sign() ? -1 : 1));
  }
};

template <class T>
Format format_of() {
  const int mantissa = std::numeric_limits<T>::digits - 1;
  return {static_cast<int>(8 * sizeof(T)) - 1 - mantissa, mantissa};
}

template <class T>
std::vector<T> every_pattern() {
  std::vector<T> all;
  for (u32 pattern = 0; pattern < 1U << 8 * sizeof(T); ++pattern) all.push_back(T::from_bits(pattern));
  return all;
}

/// Each number, each tie between two, and the `Wide`s on both sides of it, with the patterns that they round
/// to.
template <class T, class Wide>
std::pair<std::vector<Wide>, std::vector<T>> roundings() {
  const Format format = format_of<T>();
  std::vector<Wide> inputs{NAN};
  std::vector<T> results{T::from_bits(format.sign() - 1)};
  const auto add = [&](Wide input, u32 magnitude) {
    magnitude = std::min(magnitude, format.beyond() - (format.has_infinity() ? 0 : 1));
    inputs.insert(inputs.end(), {input, -input});
    results.insert(results.end(), {T::from_bits(magnitude), T::from_bits(magnitude + format.sign())});
  };
  for (u32 below = 0; below < format.beyond(); ++below) {
    const auto tie = static_cast<Wide>((format.as_if_finite(below) + format.as_if_finite(below + 1)) / 2);
    // A device may flush a double to zero as it becomes a subnormal float.
    if (std::is_same_v<Wide, double> && tie < 2 * std::numeric_limits<float>::min()) continue;
    add(format.value(below), below);
    add(std::nextafter(tie, Wide{0}), below);
    add(tie, below + below % 2);
    add(std::nextafter(tie, Wide{INFINITY}), below + 1);
  }
  add(std::numeric_limits<Wide>::max(), format.beyond());
  add(INFINITY, format.beyond());
  return {inputs, results};
}

template <class T>
testing::AssertionResult are_the_values(const std::vector<float>& widened) {
  for (u32 pattern = 0; pattern < 1U << 8 * sizeof(T); ++pattern) {
    const float expected = format_of<T>().value(pattern);
    if (std::isnan(expected) ? std::isnan(widened[pattern])
                             : std::bit_cast<u32>(widened[pattern]) == std::bit_cast<u32>(expected))
      continue;
    return testing::AssertionFailure()
           << "pattern " << pattern << " gives " << widened[pattern] << ", not " << expected;
  }
  return testing::AssertionSuccess();
}

template <class T>
void check_on_host() {
  const std::vector<T> all = every_pattern<T>();
  EXPECT_TRUE(are_the_values<T>({all.begin(), all.end()}));
  const auto [floats, from_floats] = roundings<T, float>();
  EXPECT_TRUE(same<T>({floats.begin(), floats.end()}, from_floats));
  const auto [doubles, from_doubles] = roundings<T, double>();
  EXPECT_TRUE(same<T>({doubles.begin(), doubles.end()}, from_doubles));
}

TEST(SmallFloatOnHost, EveryPatternAndEveryTie) {
  check_on_host<half>();
  check_on_host<bfloat16>();
  check_on_host<e4m3>();
  check_on_host<e5m2>();
}

TEST(SmallFloatOnHost, KnownValues) {
  EXPECT_NEAR(half(0.3952), 0.395264, 1e-6);
  EXPECT_NEAR(bfloat16(0.3952), 0.394531, 1e-6);
  EXPECT_EQ(e4m3(0.3952), 0.40625);
  EXPECT_EQ(e5m2(0.3952), 0.375);
  EXPECT_EQ(std::numeric_limits<half>::max(), 65504);
  EXPECT_EQ(std::numeric_limits<e4m3>::lowest(), -448);
  EXPECT_EQ(std::numeric_limits<e5m2>::max(), 57344);
  EXPECT_EQ(std::numeric_limits<bfloat16>::min(), std::numeric_limits<float>::min());
  EXPECT_EQ(std::numeric_limits<half>::epsilon(), 0x1p-10);
}

class SmallFloat : public OnDevice {
 protected:
  template <class To, class From>
  std::vector<To> converted(const std::vector<From>& values) {
    const aw::Array<To> results(stream, values.size());
    aw::transform(stream, put(values), results, [](auto x) { return x; });
    return get(results);
  }

  /// Whole numbers from -8 to 8, whose sums a float holds exactly.
  template <class T>
  std::vector<T> small_numbers(std::size_t count) {
    std::vector<T> values(count);
    for (T& value : values) value = static_cast<int>(bits() % 17) - 7.0F;
    return values;
  }
};
INSTANTIATE_TEST_SUITE_P(, SmallFloat, testing::ValuesIn(targets()));

TEST_P(SmallFloat, EveryPatternAndEveryTie) {
  for_types<half, bfloat16, e4m3, e5m2>([&]<class T>(T) {
    EXPECT_TRUE(are_the_values<T>(converted<float>(every_pattern<T>())));
    EXPECT_TRUE(same(converted<T>(every_pattern<T>()), every_pattern<T>()));
    const auto [floats, from_floats] = roundings<T, float>();
    EXPECT_TRUE(same(converted<T>(floats), from_floats));
    if (!can().float64) return;
    const auto [doubles, from_doubles] = roundings<T, double>();
    EXPECT_TRUE(same(converted<T>(doubles), from_doubles));
  });
}

TEST_P(SmallFloat, ArithmeticIsInFloatAndRoundsAtTheStore) {
  const aw::View<half> x = put<half>({2048, 0.1, -3, 60000});
  const aw::Array<half> y(stream, 4);
  aw::transform(stream, x, y, [](auto v) {
    static_assert(std::is_same_v<decltype(v * 0.5), aw::Value<float>> &&
                  std::is_same_v<decltype(max(v, v)), aw::Value<half>>);
    return (max(v, aw::arg(half(-1))) + 1 + 1) * 2 / 2;
  });
  EXPECT_TRUE(same<half>(get(y), {2050, half(0.1) + 2, 1, 60000}));
  aw::iota(stream, y, 1, 0.5);
  aw::axpy(stream, 2, put<half>({1, 1, 1, 1}), y);
  EXPECT_TRUE(same<half>(get(y), {3, 3.5, 4, 4.5}));
}

TEST_P(SmallFloat, SumsAndScansAccumulateInFloat) {
  for_types<half, bfloat16>(
      [&]<class T>(T) {
        const std::vector<T> values = small_numbers<T>(30'000);
        std::vector<T> running;
        float total = 0;
        for (const T value : values) running.emplace_back(total += value);
        const aw::View<T> input = put(values);
        EXPECT_EQ(aw::reduce(stream, input, aw::plus).read(stream), running.back());
        EXPECT_EQ(aw::reduce<float>(stream, input, aw::plus).read(stream), total);
        EXPECT_EQ(aw::reduce<T>(stream, put<float>({values.begin(), values.end()}), aw::plus).read(stream),
                  running.back());
        EXPECT_EQ(aw::argmax(stream, input).read(stream),
                  std::ranges::max_element(values, std::less<float>()) - values.begin());
        const aw::Array<T> output(stream, values.size());
        aw::segmented_reduce(stream, input, put<int>({0, 30'000}), output.slice(0, 1));
        EXPECT_EQ(get(output)[0], running.back());
        aw::inclusive_scan(stream, input, output);
        EXPECT_TRUE(same(get(output), running));
      },
      1, 2);
}

TEST_P(SmallFloat, AUsersOperatorAndAxes) {
  const aw::View<half> matrix = put<half>({1, -5, 3, 4, 0.5, -6}).reshape({2, 3});
  const auto farther = [](auto a, auto b) { return select(abs(b) > abs(a), b, a); };
  EXPECT_EQ(aw::reduce(stream, matrix, farther, 0).read(stream), -6);
  const aw::Array<half> output(stream, {2, 3});
  aw::inclusive_scan(stream, matrix, output, farther, 0);
  EXPECT_TRUE(same<half>(get(output), {1, -5, -5, -5, -5, -6}));
  aw::reduce(stream, matrix, output.at(0), aw::minimum, {.axis = 0});
  EXPECT_TRUE(same<half>(get(output.at(0)), {1, -5, -6}));
  aw::summed_area_table(stream, matrix, output);
  EXPECT_TRUE(same<half>(get(output), {1, -4, -1, 5, 0.5, -2.5}));
}

TEST_P(SmallFloat, SortAndTopKOrderEveryPatternAsNumPyDoes) {
  for_types<half, bfloat16, e4m3, e5m2>(
      [&]<class T>(T) {
        std::vector<T> keys = every_pattern<T>();
        std::ranges::shuffle(keys, bits);
        const std::vector<float> values(keys.begin(), keys.end());
        // Short sorts merge, and long ones go by digits.
        for (const int merge_below : {0, 1 << 20}) {
          stream = tuned({{"sort.merge_below", merge_below}});
          const aw::Order order = merge_below == 0 ? aw::Order::descending : aw::Order::ascending;
          const aw::Array<T> sorted(stream, keys.size());
          aw::sort(stream, put(keys), sorted, {order});
          EXPECT_TRUE(same(get(sorted), permuted(keys, serial_argsort(values, order))));
        }
        const aw::Array<T> least(stream, 20);
        aw::top_k(stream, put(keys), least, {aw::Order::ascending});
        EXPECT_TRUE(same(get(least), first_of(permuted(keys, serial_argsort(values)), 20)));
      },
      0, 4);
}

TEST_P(SmallFloat, HistogramsCountByValue) {
  for_types<half, e4m3>([&]<class T>(T) {
    const aw::Array<int> counts(stream, 2);
    aw::histogram(stream, put<T>({-1, -0.25, 0, 0.5, 1, 2, NAN}), -1, 1, counts);
    EXPECT_EQ(get(counts), (std::vector{2, 3}));
  });
}

TEST_P(SmallFloat, KernelsShareAndShuffleThem) {
  for_types<bfloat16, e4m3>([&]<class T>(T) {
    const aw::Kernel reverse{{.block = 64}, [](aw::Out<T> values) {
                               const aw::Shared<T> tile{64};
                               tile[aw::thread_id()] =
                                   aw::shuffle_xor(aw::shuffle_xor(values[aw::global_id()], 1), 1);
                               aw::sync_block();
                               values[aw::global_id()] = tile[63 - aw::thread_id()];
                             }};
    std::vector<T> values = small_numbers<T>(64);
    const aw::View<T> on_device = put(values);
    reverse(stream, {.blocks = 1}, on_device);
    std::ranges::reverse(values);
    EXPECT_TRUE(same(get(on_device), values));
  });
}

}  // namespace
