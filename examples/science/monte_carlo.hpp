#pragma once

// Integrals over the unit cube. Samples are drawn, evaluated and folded in one kernel, and never stored.

#include <anywarp/anywarp.hpp>
#include <cmath>
#include <stdexcept>

namespace science {

namespace aw = anywarp;

struct Estimate {
  double value;
  /// One standard deviation.
  double error;
};

/// `spread` is the sum of the squared distances from the mean. Unlike a sum of squares, it survives a large
/// mean.
template <class T>
struct Moments {
  T count, mean, spread;
};

/// By Chan, Golub and LeVeque.
inline constexpr auto pool = [](auto a, auto b) {
  const auto count = a.count + b.count;
  const auto share = b.count / max(count, 1);
  const auto gap = b.mean - a.mean;
  return Moments<std::remove_const_t<decltype(count)>>{count, a.mean + gap * share,
                                                       a.spread + b.spread + gap * gap * a.count * share};
};

/// `integrand` takes a `std::array` of `Dimensions` traced floats. Sums are kept in `Sum`.
template <std::size_t Dimensions, class Sum = double, class Integrand>
Estimate integrate(aw::Stream& stream, Integrand integrand, std::size_t samples, std::uint64_t seed) {
  if (samples < 2) throw std::invalid_argument("an error bar takes at least 2 samples");
  const auto sample = [&](auto number) {
    aw::Random random{aw::arg(seed), number};
    return Moments<aw::Value<Sum>>{1, integrand(random.uniform<float, Dimensions>()), 0};
  };
  const Moments<Sum> all =
      aw::transform_reduce(stream, aw::indices(samples), sample, pool, {0, 0, 0}).read(stream);
  return {all.mean, std::sqrt(all.spread / (all.count - 1) / all.count)};
}

}  // namespace science
