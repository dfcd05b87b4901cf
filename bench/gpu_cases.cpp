#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "measure.hpp"

namespace bench {
namespace {

using std::uint32_t;

template <class T>
using Host = std::shared_ptr<std::vector<T>>;

template <class T>
std::function<Peer(const aw::Device&)> peer_on(PeerCall call, Host<T> first, Host<T> second = nullptr) {
  return [=](const aw::Device& device) {
    return make_peer(call, device.info().name, first->data(), second ? second->data() : nullptr,
                     first->size());
  };
}

Workload axpy(std::size_t count) {
  const auto host_x = random_values<float>(count, 1);
  const auto host_y = random_values<float>(count, 2);
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<float> x = aw::upload(stream, *host_x);
    const aw::View<float> fresh_y = aw::upload(stream, *host_y);
    const aw::View<float> y = aw::Array<float>(stream, count);
    const auto check = [=, &stream] {
      const std::vector<float> result = aw::download(stream, y);
      std::size_t i = 0;
      return std::ranges::all_of(
          result, [&](float value) { return ++i, value == 2 * (*host_x)[i - 1] + (*host_y)[i - 1]; });
    };
    return Trial{[=, &stream] { aw::axpy(stream, 2.0F, x, y); }, check,
                 [=, &stream] { aw::copy(stream, fresh_y, y); }};
  };
  return {trial, peer_on(PeerCall::axpy_f32, host_x, host_y)};
}

Workload maximum(std::size_t count) {
  const auto host = random_values<float>(count, 1);
  (*host)[random_bits(count) % count] = 2;  // Among so many, every part would have the largest value.
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<float> x = aw::upload(stream, *host);
    const auto result = std::make_shared<aw::Scalar<float>>();
    return Trial{[=, &stream] { *result = aw::reduce(stream, x, aw::maximum); },
                 [=, &stream] { return result->read(stream) == std::ranges::max(*host); }};
  };
  return {trial, peer_on(PeerCall::max_f32, host)};
}

template <class T>
bool is_scan_of(const std::vector<T>& sums, const std::vector<T>& terms) {
  std::conditional_t<std::is_integral_v<T>, T, double> total = 0;
  // Rounding errors add up to a small fraction of one term.
  const double tolerance = std::is_integral_v<T> ? 0 : 0.25;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    total += terms[i];
    if (!(std::abs(static_cast<double>(total) - sums[i]) <= tolerance)) return false;
  }
  return true;
}

template <class T>
Workload scan(PeerCall call, std::size_t count) {
  const auto host = random_values<T>(count, 1);
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<T> x = aw::upload(stream, *host);
    const aw::View<T> sums = aw::Array<T>(stream, count);
    return Trial{[=, &stream] { aw::inclusive_scan(stream, x, sums); },
                 [=, &stream] { return is_scan_of(aw::download(stream, sums), *host); }};
  };
  return {trial, peer_on(call, host)};
}

/// Equal for two orders of the same keys, and almost surely for nothing else.
template <class T>
std::uint64_t fingerprint(const std::vector<T>& keys) {
  return std::transform_reduce(keys.begin(), keys.end(), std::uint64_t{0}, std::plus(), random_bits);
}

template <class T>
Workload sort(PeerCall call, Host<T> host) {
  const auto trial = [=, expected = fingerprint(*host)](aw::Stream& stream) {
    const aw::View<T> keys = aw::upload(stream, *host);
    const aw::View<T> sorted = aw::Array<T>(stream, host->size());
    const auto check = [=, &stream] {
      const std::vector<T> result = aw::download(stream, sorted);
      return std::ranges::is_sorted(result) && fingerprint(result) == expected;
    };
    return Trial{[=, &stream] { aw::sort(stream, keys, sorted); }, check};
  };
  return {trial, peer_on(call, host)};
}

Workload sort_pairs(std::size_t count) {
  const auto host_keys = random_values<uint32_t>(count, 1);
  const auto host_values = std::make_shared<std::vector<uint32_t>>(count);
  std::iota(host_values->begin(), host_values->end(), 0);
  const auto trial = [=](aw::Stream& stream) {
    const aw::View<uint32_t> keys = aw::upload(stream, *host_keys);
    const aw::View<uint32_t> values = aw::upload(stream, *host_values);
    const aw::View<uint32_t> sorted_keys = aw::Array<uint32_t>(stream, count);
    const aw::View<uint32_t> sorted_values = aw::Array<uint32_t>(stream, count);
    const auto check = [=, &stream] {
      const std::vector<uint32_t> key = aw::download(stream, sorted_keys);
      const std::vector<uint32_t> origin = aw::download(stream, sorted_values);
      for (std::size_t i = 0; i < count; ++i) {
        if (origin[i] >= count || key[i] != (*host_keys)[origin[i]]) return false;
        if (i > 0 && std::pair(key[i - 1], origin[i - 1]) >= std::pair(key[i], origin[i])) return false;
      }
      return true;
    };
    return Trial{[=, &stream] { aw::sort_pairs(stream, keys, values, sorted_keys, sorted_values); }, check};
  };
  return {trial, peer_on(PeerCall::sort_pairs_u32, host_keys, host_values)};
}

/// Random keys, changed by `skew(key, position)`.
Workload skewed_sort(std::size_t count, uint32_t (*skew)(uint32_t, std::size_t)) {
  const auto keys = random_values<uint32_t>(count, 1);
  for (std::size_t i = 0; i < count; ++i) (*keys)[i] = skew((*keys)[i], i);
  return sort(PeerCall::sort_u32, keys);
}

}  // namespace

std::vector<Case> gpu_cases() {
  constexpr std::size_t large = std::size_t{1} << 28;
  constexpr std::size_t medium = std::size_t{1} << 25;
  std::vector<Case> cases;
  const auto add = [&](std::string name, std::function<Workload()> make) {
    cases.push_back({std::move(name), false, std::move(make)});
  };
  for (const int power : {20, 25, 28}) {
    const std::size_t count = std::size_t{1} << power;
    add(fmt::format("axpy/f32/2^{}", power), [=] { return axpy(count); });
    add(fmt::format("max/f32/2^{}", power), [=] { return maximum(count); });
    add(fmt::format("scan/u32/2^{}", power), [=] { return scan<uint32_t>(PeerCall::scan_u32, count); });
  }
  add("scan/f32/2^28", [] { return scan<float>(PeerCall::scan_f32, large); });
  for (const int power : {16, 20, 25, 28}) {
    add(fmt::format("sort/u32/2^{}", power),
        [=] { return sort(PeerCall::sort_u32, random_values<uint32_t>(std::size_t{1} << power, 1)); });
  }
  add("sort/u64/2^28", [] { return sort(PeerCall::sort_u64, random_values<std::uint64_t>(large, 1)); });
  add("sort-pairs/u32/2^28", [] { return sort_pairs(large); });
  add("sort-sorted/u32/2^25", [] {
    return skewed_sort(medium, [](uint32_t, std::size_t i) { return static_cast<uint32_t>(i * 127); });
  });
  add("sort-constant/u32/2^25",
      [] { return skewed_sort(medium, [](uint32_t, std::size_t) { return uint32_t{0x12345678}; }); });
  add("sort-16-keys/u32/2^25", [] {
    return skewed_sort(
        medium, [](uint32_t key, std::size_t) { return static_cast<uint32_t>(random_bits(key % 16)); });
  });
  return cases;
}

}  // namespace bench
