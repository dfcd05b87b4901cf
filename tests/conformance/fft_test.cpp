#include <anywarp/fft.hpp>

#include "support/fourier.hpp"

namespace {

template <class T>
using Numbers = aw::View<aw::Complex<T>>;

class Fft : public OnDevice {
 protected:
  bool affords_more() const { return compiles_quickly() || is_native(); }

  template <class T>
  Numbers<T> random_numbers(const aw::Shape& shape) {
    return put(random<T>(2 * shape.size()))
        .reshape({shape.size(), 2})
        .template rows_as<aw::Complex<T>>()
        .reshape(shape);
  }

  template <class T>
  Exact exact(const aw::View<T>& view) {
    Exact numbers;
    for (const T& number : get(view)) {
      if constexpr (std::is_floating_point_v<T>)
        numbers.emplace_back(number);
      else
        numbers.emplace_back(number.real, number.imag);
    }
    return numbers;
  }

  /// There and back, the second in place.
  template <class T>
  void check_complex(const aw::Shape& shape, const std::vector<int>& axes = {-1}) {
    SCOPED_TRACE(to_string(shape));
    const Numbers<T> input = random_numbers<T>(shape);
    const Exact signal = exact(input);
    Guarded<T> output(stream, 2 * shape.size());
    const Numbers<T> numbers =
        output.view.reshape({shape.size(), 2}).template rows_as<aw::Complex<T>>().reshape(shape);
    const double tolerance = sizeof(T) == 4 ? 1e-6 : 1e-14;
    aw::fft(stream, input, numbers, {axes});
    EXPECT_LT(relative_error(exact(numbers), plain_transform(signal, shape, axes)), tolerance);
    aw::ifft(stream, numbers, numbers, {axes});
    EXPECT_LT(relative_error(exact(numbers), signal), tolerance);
    EXPECT_TRUE(exact(input) == signal);
    output.read();
  }

  template <class T>
  void check_real(const aw::Shape& shape, const std::vector<int>& axes, std::size_t offset = 0) {
    SCOPED_TRACE(to_string(shape));
    const aw::View<T> reals =
        put(random<T>(offset + shape.size())).slice(offset, offset + shape.size()).reshape(shape);
    const Exact signal = exact(reals);
    std::vector<std::size_t> extents(shape.begin(), shape.end());
    extents[axes.back()] = extents[axes.back()] / 2 + 1;
    const aw::Shape halved(extents);
    const Numbers<T> half = random_numbers<T>(halved);
    aw::rfft(stream, reals, half, {axes});
    const Exact spectrum = exact(half);
    const Exact whole = plain_transform(signal, shape, axes);
    const auto expected =
        put(std::vector(reinterpret_cast<const aw::Complex<double>*>(whole.data()),
                        reinterpret_cast<const aw::Complex<double>*>(whole.data() + whole.size())));
    const double tolerance = sizeof(T) == 4 ? 1e-6 : 1e-14;
    EXPECT_LT(relative_error(spectrum,
                             exact(expected.reshape(shape).slice_axis(axes.back(), 0, halved[axes.back()]))),
              tolerance);
    aw::fill(stream, reals, 9);
    aw::irfft(stream, half, reals, {axes});
    EXPECT_LT(relative_error(exact(reals), signal), tolerance);
    EXPECT_TRUE(exact(half) == spectrum);
  }
};
INSTANTIATE_TEST_SUITE_P(, Fft, testing::ValuesIn(targets()));

TEST_P(Fft, LengthsOfEveryKind) {
  std::vector<std::size_t> lengths{1, 143, 1024, 251};
  if (affords_more()) {
    lengths.insert(lengths.end(),
                   {2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 15, 16, 17, 360, 2187, 4093, 4095, 4096, 8192});
    for (int i = 0; i < 25; ++i) lengths.push_back(1 + bits() % 4096);
  }
  for (const std::size_t length : lengths) check_complex<float>({1 + length % 4 + 300 / length, length});
}

TEST_P(Fft, LongOnesTakeSeveralPasses) {
  check_complex<float>({2, 1 << 14});
  if (!affords_more()) return;
  check_complex<float>({3 << 19});
  check_complex<float>({100'003});
  check_complex<float>({3 * 5 * 7 * 11 * 13, 3}, {0});
}

TEST_P(Fft, Doubles) {
  if (!can().float64) GTEST_SKIP() << "it has no doubles";
  check_complex<double>({3, 120});
  if (!affords_more()) return;
  check_complex<double>({1 << 16});
  check_complex<double>({2, 4099});
  check_real<double>({5, 34}, {0, 1});
}

TEST_P(Fft, TwoAndThreeAxes) {
  check_complex<float>({2, 16, 5, 16}, {1, -1, 2});
  if (affords_more()) check_complex<float>({606, 606}, {0, 1});
}

TEST_P(Fft, RealNumbers) {
  check_real<float>({2, 6144}, {1});
  check_real<float>({16, 5}, {0, 1});
  if (!affords_more()) return;
  for (const std::size_t length : {1, 2, 3, 4, 34, 101}) check_real<float>({3, length}, {1});
  check_real<float>({3, 8}, {1}, 1);
  check_real<float>({6, 4, 10}, {0, 1, 2});
  check_real<float>({6, 4, 10}, {2, 0});
}

TEST_P(Fft, MiddlingPrimesAndManyLinesOnTheCpu) {
  if (!is_native()) GTEST_SKIP() << "these are the ways of the native code";
  for (const std::size_t length : {17, 19, 17 * 19, 6 * 127, 131, 2 * 131, 17 * 1024, 3 * 1009}) {
    check_complex<float>({length < 1000 ? 11U : 1U, length});
    check_complex<double>({2, length, length < 1000 ? 19U : 1U}, {1});
    check_real<float>({9, length}, {1});
    check_real<double>({length, 5}, {0});
  }
  check_real<double>({2, 3 * 3 * 5 * 5 * 7 * 13}, {1});
  check_real<float>({1, 40'000}, {1});
  check_real<float>({20'000, 2}, {0});
}

TEST_P(Fft, NormsAndStrides) {
  const Numbers<float> input = random_numbers<float>({16, 3}).transpose();
  const Numbers<float> output = random_numbers<float>({3, 16}).reverse(1);
  Exact expected = plain_transform(exact(input), {3, 16}, {1});
  for (const aw::FftNorm scaling : {aw::FftNorm::ortho, aw::FftNorm::forward}) {
    for (auto& number : expected) number /= 4;
    aw::fft(stream, input, output, {.norm = scaling});
    EXPECT_LT(relative_error(exact(output), expected), 1e-6);
    aw::ifft(stream, output, output, {.norm = scaling});
    EXPECT_LT(relative_error(exact(output), exact(input)), 1e-6);
  }
}

TEST_P(Fft, BadArguments) {
  const Numbers<float> numbers = random_numbers<float>({4, 8});
  const Numbers<float> none = numbers.slice(0, 0);
  aw::fft(stream, none, none);
  EXPECT_TRUE(
      rejects({"a length from 1 to 67108864", "axis 0 has 0"}, [&] { aw::fft(stream, none, none, {{0}}); }));
  EXPECT_TRUE(rejects({"axis 1 is given twice"}, [&] { aw::fft(stream, numbers, numbers, {{1, -1}}); }));
  EXPECT_TRUE(rejects({"axis"}, [&] { aw::ifft(stream, numbers, numbers, {{2}}); }));
  EXPECT_TRUE(rejects({"overlap"}, [&] { aw::fft(stream, numbers.slice(0, 2), numbers.slice(1, 3)); }));
  EXPECT_TRUE(
      rejects({"rfft", "(4, 5)"}, [&] { aw::rfft(stream, aw::Array<float>(stream, {4, 8}), numbers); }));
}

}  // namespace
