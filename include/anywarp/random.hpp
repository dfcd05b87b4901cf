#pragma once

#include "anywarp/lang/random.hpp"
#include "anywarp/view.hpp"

// Filling arrays with random numbers. In row-major order, they are what `Random{seed, options.sequence}`
// draws in a kernel with no bit of a block wasted. So a longer array begins with a shorter one.

namespace anywarp {

struct RandomOptions {
  std::uint64_t sequence = 0;
  /// Elements to skip, so that an array can be filled in parts.
  std::uint64_t skip = 0;
};

namespace detail {

enum class Distribution : std::uint8_t { bits, uniform, normal };

/// `first` and `second` are the distribution's parameters.
void fill_random(Stream& stream, Distribution distribution, const RawView& output, double first,
                 double second, std::uint64_t seed, const RandomOptions& options);

}  // namespace detail

/// Every value of the type is equally likely.
template <detail::MutableInteger T>
void fill_bits(Stream& stream, const View<T>& output, std::uint64_t seed, const RandomOptions& options = {}) {
  detail::fill_random(stream, detail::Distribution::bits, output.raw(), 0, 0, seed, options);
}

/// From `low` up to, and never including, `high`.
template <detail::MutableFloat T>
void fill_uniform(Stream& stream, const View<T>& output, std::type_identity_t<T> low,
                  std::type_identity_t<T> high, std::uint64_t seed, const RandomOptions& options = {}) {
  detail::fill_random(stream, detail::Distribution::uniform, output.raw(), low, high, seed, options);
}

template <detail::MutableFloat T>
void fill_normal(Stream& stream, const View<T>& output, std::type_identity_t<T> mean,
                 std::type_identity_t<T> deviation, std::uint64_t seed, const RandomOptions& options = {}) {
  detail::fill_random(stream, detail::Distribution::normal, output.raw(), mean, deviation, seed, options);
}

}  // namespace anywarp
