#include "support/references.hpp"

namespace {

DEVICE_SUITE(Histogram);

template <class T, class Edge>
std::vector<i64> serial_histogram(const std::vector<T>& samples, const std::vector<Edge>& given) {
  const std::vector<long double> edges(given.begin(), given.end());
  std::vector<i64> counts(edges.size() - 1);
  for (const long double sample : samples) {
    if (sample >= edges.front() && sample <= edges.back())
      ++counts[std::upper_bound(edges.begin(), edges.end() - 1, sample) - edges.begin() - 1];
  }
  return counts;
}

template <class T>
auto even_edges(double low, double high, std::size_t bins) {
  using Edge = std::conditional_t<std::is_same_v<T, float>, float, double>;
  std::vector<Edge> edges;
  for (std::size_t i = 0; i < bins; ++i)
    edges.push_back(
        static_cast<Edge>(static_cast<double>(i) * ((high - low) / static_cast<double>(bins)) + low));
  edges.push_back(static_cast<Edge>(high));
  return edges;
}

TEST_P(Histogram, EvenBinsOfEveryType) {
  for_all_types(
      [&]<class T>(T) {
        const double most = std::is_integral_v<T> ? static_cast<double>(std::numeric_limits<T>::max()) : 1;
        const std::array<std::pair<double, double>, 5> ranges{
            {{0, most}, {-3 * most, 2 * most}, {0.1 * most, 0.7 * most}, {2.2, 2.7}, {-9 * most, -5 * most}}};
        for (const std::size_t bins : {1, 100, 5000, 70'000}) {
          for (const auto& [low, high] : ranges) {
            auto samples = random<T>(edge_sizes()[bits() % edge_sizes().size()] + 50);
            const auto edges = even_edges<T>(low, high, bins);
            for (std::size_t i = 0; i < 50; ++i)
              samples[i] = static_cast<T>(std::clamp<double>(edges[bits() % edges.size()], 0, 0.99 * most));
            const Guarded<i64> counts(stream, bins, 3);
            aw::histogram(stream, put(samples), low, high, counts.view);
            ASSERT_TRUE(same(counts.read(), serial_histogram(samples, edges)))
                << bins << " bins from " << low;
          }
        }
      },
      0, 5);
}

TEST_P(Histogram, GivenBinsOfAnotherType) {
  const std::vector<float> edges{-INFINITY, -20'000.5F, -3, -3, 0, 0.5F, 1, 7000, 32'767};
  auto samples = random<i16>(40'000);
  for (std::size_t i = 0; i < 1000; ++i) samples[i] = static_cast<i16>(samples[i] % 5);
  samples.back() = 32'767;
  const aw::Array<u32> counts(stream, 2 * (edges.size() - 1));
  aw::histogram(stream, put(samples).reshape({200, 200}).transpose(), put(edges),
                counts.slice(0, counts.size(), 2));
  const auto found = get(counts.slice(0, counts.size(), 2));
  EXPECT_TRUE(same({found.begin(), found.end()}, serial_histogram(samples, edges)));
}

TEST_P(Histogram, BinsBeyondEveryFloat) {
  const aw::Array<i32> counts(stream, 4);
  aw::histogram(stream, put<float>({0, 1, std::numeric_limits<float>::max(), INFINITY}), 0, 1e300, counts);
  EXPECT_TRUE(same(get(counts), {3, 0, 0, 0}));
}

TEST_P(Histogram, NaNsAndNoSamples) {
  const aw::Array<i32> counts(stream, 2);
  const auto samples = put<float>({0, NAN, 1, INFINITY, 2, -0.0F, 2.5F});
  aw::histogram(stream, samples, 0, 2, counts);
  EXPECT_TRUE(same(get(counts), {2, 2}));
  aw::histogram(stream, samples.slice(0, 0), 0, 2, counts);
  EXPECT_TRUE(same(get(counts), {0, 0}));
}

TEST_P(Histogram, BadArguments) {
  const auto x = put<float>({1, 3, 2, 4});
  const aw::Array<i32> counts(stream, 3);
  EXPECT_TRUE(
      rejects({"histogram", "low below high", "2 and 2"}, [&] { aw::histogram(stream, x, 2, 2, counts); }));
  EXPECT_TRUE(rejects({"finite"}, [&] { aw::histogram(stream, x, 0, INFINITY, counts); }));
  EXPECT_TRUE(rejects({"1 to 2^26 counts"}, [&] { aw::histogram(stream, x, 0, 1, counts.slice(0, 0)); }));
  EXPECT_TRUE(rejects({"the edges", "(4)", "(3)"}, [&] { aw::histogram(stream, x, x.slice(0, 3), counts); }));
  EXPECT_TRUE(rejects({"overlaps the samples"}, [&] { aw::histogram(stream, counts, 0, 1, counts); }));
  aw::histogram(stream, x, x, counts);
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"the edges run backwards", "edge 1 to edge 2"},
                    [&] { stream.sync(); }));
}

}  // namespace
