#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <memory>
#include <numbers>
#include <thread>

#include "measure.hpp"

// Making inputs and checking results, on the host.

namespace bench {

using std::uint32_t;

template <class T>
using Host = std::shared_ptr<std::vector<T>>;

/// Steele, Lea and Flood's SplitMix64 of a position, as a source of random bits that needs no state.
inline std::uint64_t random_bits(std::uint64_t position) {
  std::uint64_t z = (position + 1) * 0x9E3779B97F4A7C15;
  z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
  z = (z ^ z >> 27) * 0x94D049BB133111EB;
  return z ^ z >> 31;
}

/// The sum of `term(i)` for each `i` below `count`, on all cores.
template <class Term>
std::uint64_t parallel_sum(std::size_t count, Term term) {
  const std::size_t cores = std::max(std::thread::hardware_concurrency(), 1U);
  std::atomic<std::uint64_t> total = 0;
  std::vector<std::jthread> threads;
  for (std::size_t core = 0; core < cores; ++core) {
    threads.emplace_back([&, core] {
      std::uint64_t sum = 0;
      for (std::size_t i = count * core / cores, end = count * (core + 1) / cores; i < end; ++i)
        sum += term(i);
      total += sum;
    });
  }
  threads.clear();
  return total;
}

template <class Test>
bool holds_for_each(std::size_t count, Test test) {
  return parallel_sum(count, test) == count;
}

template <class T, class Element>
Host<T> generate(std::size_t count, Element element) {
  auto values = std::make_shared<std::vector<T>>(count);
  parallel_sum(count, [&](std::size_t i) { return (*values)[i] = static_cast<T>(element(i)), 0; });
  return values;
}

/// In [-1, 1).
inline float random_float(std::uint64_t position) {
  return static_cast<float>(static_cast<std::int64_t>(random_bits(position)) >> 40) * 0x1p-23F;
}

/// Standard normal, by Box and Muller's method.
inline float random_normal(std::uint64_t position) {
  const std::uint64_t bits = random_bits(position);
  const float radius = std::sqrt(-2 * std::log(static_cast<float>((bits >> 40) + 1) * 0x1p-24F));
  return radius * std::cos(static_cast<float>(bits % (1 << 24)) * 0x1p-23F * std::numbers::pi_v<float>);
}

/// Uniform over an integer type, or over [-1, 1).
template <class T>
Host<T> random_values(std::size_t count, std::uint64_t seed) {
  if constexpr (std::is_integral_v<T>) {
    return generate<T>(count, [=](std::size_t i) { return random_bits(i + (seed << 40)); });
  } else {
    return generate<T>(count, [=](std::size_t i) { return random_float(i + (seed << 40)); });
  }
}

/// Segments that cover `count` elements. `length` turns random bits into a length.
inline Host<int> random_offsets(std::size_t count, const std::function<std::size_t(std::uint64_t)>& length) {
  auto offsets = std::make_shared<std::vector<int>>(1);
  for (std::size_t end = 0; end < count;) {
    end = std::min(count, end + length(random_bits(~offsets->size())));
    offsets->push_back(static_cast<int>(end));
  }
  return offsets;
}

/// The segment of each element.
inline Host<int> segment_numbers(const std::vector<int>& offsets) {
  auto numbers = std::make_shared<std::vector<int>>();
  for (std::size_t i = 1; i < offsets.size(); ++i) numbers->resize(offsets[i], static_cast<int>(i - 1));
  return numbers;
}

/// Whether the view begins with the expected elements.
template <class T>
bool begins_with(aw::Stream& stream, const aw::View<T>& view, const std::vector<T>& expected) {
  return aw::download(stream, view.slice(0, expected.size())) == expected;
}

template <class... T>
std::function<Peer(const aw::Device&)> peer_on(const std::string& call, const Host<T>&... inputs) {
  return [=](const aw::Device& device) {
    return make_peer(call, device.info().name, {{inputs->data(), inputs->size()}...});
  };
}

/// "2^28", or the plain number.
inline std::string size_name(std::size_t count) {
  return std::has_single_bit(count) ? "2^" + std::to_string(std::countr_zero(count)) : std::to_string(count);
}

/// A case for each size, named `name/size`.
inline void add_cases(std::vector<Case>& cases, const std::string& name,
                      std::initializer_list<std::size_t> sizes,
                      const std::function<Workload(std::size_t)>& make) {
  for (const std::size_t count : sizes)
    cases.push_back({name + "/" + size_name(count), false, [=] { return make(count); }});
}

}  // namespace bench
