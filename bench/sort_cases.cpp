// Sorts, merges and searches.

#include <cmath>
#include <numbers>

#include "data.hpp"

namespace bench {
namespace {

using std::size_t;

constexpr auto less = [](auto a, auto b) { return a < b; };

/// Equal for two orders of the same keys, and almost surely for nothing else.
template <class T>
std::uint64_t fingerprint(const std::vector<T>& keys) {
  return parallel_sum(keys.size(), [&](size_t i) { return random_bits(std::hash<T>()(keys[i])); });
}

/// `call(stream, keys, sorted)`.
template <class T, class Call>
Workload put_in_order(const std::string& peer, const Host<T>& host, Call call) {
  const auto trial = [=, expected = fingerprint(*host)](aw::Stream& stream) {
    const aw::View<T> keys = aw::upload(stream, *host);
    const aw::View<T> sorted = aw::Array<T>(stream, host->size());
    const auto check = [=, &stream] {
      const std::vector<T> result = aw::download(stream, sorted);
      return holds_for_each(result.size() - 1, [&](size_t i) { return result[i] <= result[i + 1]; }) &&
             fingerprint(result) == expected;
    };
    return Trial{[=, &stream] { call(stream, keys, sorted); }, check};
  };
  return {trial, peer_on(peer, host)};
}

template <class T>
Workload sort(const std::string& peer, const Host<T>& host) {
  return put_in_order(
      peer, host, [](auto& stream, const auto& keys, const auto& sorted) { aw::sort(stream, keys, sorted); });
}

Workload merge_sort(size_t count) {
  return put_in_order(
      "merge-sort/u32", random_values<uint32_t>(count, 1),
      [](auto& stream, const auto& keys, const auto& sorted) { aw::merge_sort(stream, keys, sorted, less); });
}

/// `runs` sorted sequences with random gaps.
Host<uint32_t> sorted_runs(size_t count, size_t runs) {
  const auto keys = random_values<uint32_t>(count, 1);
  const auto widest_gap = static_cast<uint32_t>(0xFFFFFFFF / count * runs);
  for (size_t i = 0; i < count; ++i)
    (*keys)[i] = (*keys)[i] % widest_gap + (i % (count / runs) == 0 ? 0 : (*keys)[i - 1]);
  return keys;
}

Workload merge(size_t count) {
  return put_in_order(
      "merge/u32", sorted_runs(count, 2), [=](auto& stream, const auto& keys, const auto& merged) {
        aw::merge(stream, keys.slice(0, count / 2), keys.slice(count / 2, count), merged, less);
      });
}

Workload sort_pairs(size_t count, bool merging) {
  const auto host_keys = random_values<uint32_t>(count, 1);
  const auto host_values = generate<uint32_t>(count, std::identity());
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<uint32_t> keys = aw::upload(stream, *host_keys);
    const aw::View<uint32_t> values = aw::upload(stream, *host_values);
    const aw::View<uint32_t> sorted_keys = aw::Array<uint32_t>(stream, count);
    const aw::View<uint32_t> sorted_values = aw::Array<uint32_t>(stream, count);
    const auto check = [=, &stream] {
      const std::vector<uint32_t> key = aw::download(stream, sorted_keys);
      const std::vector<uint32_t> origin = aw::download(stream, sorted_values);
      return holds_for_each(count, [&](size_t i) {
        return origin[i] < count && key[i] == (*host_keys)[origin[i]] &&
               (i == 0 || std::pair(key[i - 1], origin[i - 1]) < std::pair(key[i], origin[i]));
      });
    };
    const auto run = [=, &stream] {
      merging ? aw::merge_sort_pairs(stream, keys, values, sorted_keys, sorted_values, less)
              : aw::sort_pairs(stream, keys, values, sorted_keys, sorted_values);
    };
    return Trial{run, check};
  };
  return {trial, peer_on(merging ? "merge-sort-pairs/u32" : "sort-pairs/u32", host_keys, host_values)};
}

Host<float> normal_floats(size_t count) {
  return generate<float>(count, [](size_t i) {
    return std::sqrt(-2 * std::log((1 - random_float(2 * i)) / 2)) *
           std::cos(std::numbers::pi_v<float> * random_float(2 * i + 1));
  });
}

/// Beside a maximum, which reads as much.
Workload top_100(size_t count) {
  const auto host = normal_floats(count);
  const auto expected = std::make_shared<std::vector<float>>(100);
  std::ranges::partial_sort_copy(*host, *expected, std::greater());
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<float> keys = aw::upload(stream, *host);
    const aw::View<float> best = aw::Array<float>(stream, expected->size());
    return Trial{[=, &stream] { aw::top_k(stream, keys, best); },
                 [=, &stream] { return begins_with(stream, best, *expected); }};
  };
  return {trial, peer_on("max/f32", host)};
}

/// Of as many random needles, beside a sort of those.
Workload lower_bound(size_t count) {
  const auto host_sorted = sorted_runs(count, 1);
  const auto host_needles =
      generate<uint32_t>(count, [&](size_t i) { return random_bits(i) % host_sorted->back(); });
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<uint32_t> sorted = aw::upload(stream, *host_sorted);
    const aw::View<uint32_t> needles = aw::upload(stream, *host_needles);
    const aw::View<std::int64_t> positions = aw::Array<std::int64_t>(stream, count);
    const auto check = [=, &stream] {
      const std::vector<std::int64_t> at = aw::download(stream, positions);
      return holds_for_each(count, [&](size_t i) {
        return host_sorted->at(at[i]) >= (*host_needles)[i] &&
               (at[i] == 0 || (*host_sorted)[at[i] - 1] < (*host_needles)[i]);
      });
    };
    return Trial{[=, &stream] { aw::lower_bound(stream, sorted, needles, positions); }, check};
  };
  return {trial, peer_on("sort/u32", host_needles)};
}

}  // namespace

void add_sort_cases(std::vector<Case>& cases) {
  add_cases(cases, "sort/u32",
            {10'000, 1 << 16, 200'000, 1 << 20, 3'000'000, 12'000'000, 1 << 25, 100'000'000, 1 << 28},
            [](size_t count) { return sort("sort/u32", random_values<uint32_t>(count, 1)); });
  add_cases(cases, "sort/u64", {12'000'000, 1 << 28},
            [](size_t count) { return sort("sort/u64", random_values<std::uint64_t>(count, 1)); });
  add_cases(cases, "sort-pairs/u32", {12'000'000, 1 << 28},
            [](size_t count) { return sort_pairs(count, false); });
  const auto add_skewed = [&](const std::string& name, std::uint64_t (*key)(size_t i, size_t count)) {
    add_cases(cases, "sort-" + name + "/u32", {1 << 20, 1 << 26}, [=](size_t count) {
      return sort("sort/u32", generate<uint32_t>(count, [=](size_t i) { return key(i, count); }));
    });
  };
  add_skewed("sorted", [](size_t i, size_t count) -> std::uint64_t { return i * (0xFFFFFFFF / count); });
  add_skewed("constant", [](size_t, size_t) -> std::uint64_t { return 0x12345678; });
  add_skewed("16-keys", [](size_t i, size_t) { return random_bits(random_bits(i) % 16); });
  add_skewed("sparse-bits", [](size_t i, size_t) { return random_bits(2 * i) & random_bits(2 * i + 1); });
  add_cases(cases, "sort-normal/f32", {1 << 20, 1 << 26},
            [](size_t count) { return sort("sort/f32", normal_floats(count)); });
  add_cases(cases, "merge-sort/u32", {3'000'000, 1 << 25}, merge_sort);
  add_cases(cases, "merge-sort-pairs/u32", {1 << 25}, [](size_t count) { return sort_pairs(count, true); });
  add_cases(cases, "merge/u32", {1 << 27}, merge);
  add_cases(cases, "top-100/f32", {1 << 27}, top_100);
  add_cases(cases, "lower-bound/u32", {1 << 24}, lower_bound);
}

}  // namespace bench
