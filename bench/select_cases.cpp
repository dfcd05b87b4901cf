// Compaction, runs and histograms.

#include <numeric>

#include "data.hpp"

namespace bench {
namespace {

using Words = std::vector<uint32_t>;

enum class Choice : unsigned char { by_lambda, by_flags, partition };

Workload keep_odd(std::size_t count, Choice choice) {
  const auto host = random_values<uint32_t>(count, 1);
  const auto host_flags = generate<std::uint8_t>(choice == Choice::by_flags ? count : 1,
                                                 [&](std::size_t i) { return (*host)[i] % 2; });
  const auto expected = std::make_shared<Words>(count + 1);
  std::size_t end = 0;
  for (const uint32_t value : *host) (*expected)[std::exchange(end, end + value % 2)] = value;
  const auto odd_count = static_cast<std::int64_t>(end);
  for (std::size_t i = 0; i < count && choice == Choice::partition; ++i)
    (*expected)[std::exchange(end, end + 1 - (*host)[i] % 2)] = (*host)[i];
  expected->resize(end);

  const auto trial = [=](aw::Stream& stream) {
    const aw::View<uint32_t> input = aw::upload(stream, *host);
    const aw::View<std::uint8_t> flags = aw::upload(stream, *host_flags);
    const aw::View<uint32_t> output = aw::Array<uint32_t>(stream, count);
    const auto kept = std::make_shared<aw::Scalar<std::int64_t>>();
    const auto run = [=, &stream] {
      const auto odd = [](auto x) { return x % 2 == 1; };
      if (choice == Choice::by_lambda) *kept = aw::copy_if(stream, input, output, odd);
      if (choice == Choice::by_flags) *kept = aw::copy_if(stream, input, flags, output);
      if (choice == Choice::partition) *kept = aw::partition(stream, input, output, odd);
    };
    return Trial{run, [=, &stream] {
                   return kept->read(stream) == odd_count && begins_with(stream, output, *expected);
                 }};
  };
  constexpr std::array peers{"compact/u32", "compact-flagged/u32", "partition/u32"};
  return {trial, peer_on(peers.at(static_cast<std::size_t>(choice)), host, host_flags)};
}

enum class OfRuns : unsigned char { keys, lengths, sums };

/// Runs of 1 to `longest` keys.
Workload runs(std::size_t count, std::size_t longest, OfRuns wanted) {
  const auto offsets = random_offsets(count, [=](std::uint64_t bits) { return 1 + bits % longest; });
  const auto numbers = segment_numbers(*offsets);
  const auto host_keys = generate<uint32_t>(count, [&](std::size_t i) { return (*numbers)[i]; });
  const auto host_values = random_values<uint32_t>(wanted == OfRuns::sums ? count : 1, 2);
  const auto expected_keys = generate<uint32_t>(offsets->size() - 1, std::identity());
  const auto expected_totals =
      generate<uint32_t>(wanted == OfRuns::keys ? 0 : offsets->size() - 1, [&](std::size_t i) {
        const int begin = (*offsets)[i];
        const int end = (*offsets)[i + 1];
        return wanted == OfRuns::sums ? std::reduce(host_values->data() + begin, host_values->data() + end)
                                      : end - begin;
      });
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<uint32_t> keys = aw::upload(stream, *host_keys);
    const aw::View<uint32_t> values = aw::upload(stream, *host_values);
    const aw::View<uint32_t> firsts = aw::Array<uint32_t>(stream, count);
    const aw::View<uint32_t> totals = aw::Array<uint32_t>(stream, count);
    const auto found = std::make_shared<aw::Scalar<std::int64_t>>();
    const auto run = [=, &stream] {
      if (wanted == OfRuns::keys) *found = aw::unique(stream, keys, firsts);
      if (wanted == OfRuns::lengths) *found = aw::run_length_encode(stream, keys, firsts, totals);
      if (wanted == OfRuns::sums) *found = aw::reduce_by_key(stream, keys, values, firsts, totals);
    };
    return Trial{run, [=, &stream] {
                   return std::cmp_equal(found->read(stream), expected_keys->size()) &&
                          begins_with(stream, firsts, *expected_keys) &&
                          begins_with(stream, totals, *expected_totals);
                 }};
  };
  constexpr std::array peers{"unique/u32", "run-lengths/u32", "reduce-by-key/u32"};
  return {trial, peer_on(peers.at(static_cast<std::size_t>(wanted)), host_keys, host_values)};
}

/// Into 256 bins, which are even unless `given`.
template <class T>
Workload histogram(const Host<T>& host, const Host<float>& host_edges, bool given) {
  const auto expected = std::make_shared<Words>(256);
  std::vector<Words> shares(64, *expected);
  parallel_sum(shares.size(), [&](std::size_t share) {
    for (std::size_t i = host->size() * share / shares.size(); i < host->size() * (share + 1) / shares.size();
         ++i) {
      const T x = (*host)[i];
      ++shares[share][std::is_integral_v<T>
                          ? static_cast<std::size_t>(x)
                          : std::ranges::upper_bound(*host_edges, x) - host_edges->begin() - 1];
    }
    return 0;
  });
  for (const Words& share : shares) std::ranges::transform(share, *expected, expected->begin(), std::plus());
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<T> samples = aw::upload(stream, *host);
    const aw::View<float> edges = aw::upload(stream, *host_edges);
    const aw::View<uint32_t> counts = aw::Array<uint32_t>(stream, 256);
    return Trial{[=, &stream] {
                   given ? aw::histogram(stream, samples, edges, counts)
                         : aw::histogram(stream, samples, host_edges->front(), host_edges->back(), counts);
                 },
                 [=, &stream] { return begins_with(stream, counts, *expected); }};
  };
  return {trial, peer_on(std::is_integral_v<T> ? "histogram/u8"
                         : given               ? "histogram-given/f32"
                                               : "histogram/f32",
                         host, host_edges)};
}

Workload byte_histogram(const Host<std::uint8_t>& samples) {
  return histogram(samples, generate<float>(257, std::identity()), false);
}

Workload float_histogram(std::size_t count, bool given) {
  const auto edge = [=](std::size_t i) {
    const double even = static_cast<double>(i) / 128 - 1;
    return given ? even * even * even : even;
  };
  return histogram(random_values<float>(count, 1), generate<float>(257, edge), given);
}

}  // namespace

void add_select_cases(std::vector<Case>& cases) {
  using std::size_t;
  add_cases(cases, "compact/u32", {1 << 20, 50'000'001, 1 << 28},
            [](size_t count) { return keep_odd(count, Choice::by_lambda); });
  add_cases(cases, "compact-flagged/u32", {1 << 27},
            [](size_t count) { return keep_odd(count, Choice::by_flags); });
  add_cases(cases, "partition/u32", {1 << 27},
            [](size_t count) { return keep_odd(count, Choice::partition); });
  for (const auto& [name, wanted] : {std::pair{"unique", OfRuns::keys},
                                     {"run-lengths", OfRuns::lengths},
                                     {"reduce-by-key", OfRuns::sums}}) {
    for (const auto& [kind, longest] : {std::pair{"-short", 7}, {"-long", 999}}) {
      add_cases(cases, std::string(name) + kind + "/u32", {1 << 27},
                [what = wanted, most = longest](size_t count) { return runs(count, most, what); });
    }
  }
  add_cases(cases, "histogram/u8", {50'000'001, 1 << 28},
            [](size_t count) { return byte_histogram(random_values<std::uint8_t>(count, 1)); });
  add_cases(cases, "histogram-constant/u8", {1 << 28}, [](size_t count) {
    return byte_histogram(generate<std::uint8_t>(count, [](size_t) { return 7; }));
  });
  add_cases(cases, "histogram/f32", {1 << 27}, [](size_t count) { return float_histogram(count, false); });
  add_cases(cases, "histogram-given/f32", {1 << 27},
            [](size_t count) { return float_histogram(count, true); });
}

}  // namespace bench
