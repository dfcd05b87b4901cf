#pragma once

#include "anywarp/gemm.hpp"
#include "anywarp/transform.hpp"
#include "ops/common/trial.hpp"

namespace anywarp::ops {

/// A square product with about `count / 4` results. Its factors are small whole numbers, so that every order
/// of summing gives the same bits.
template <class T>
Trial product_trial(Stream& stream, std::size_t count) {
  const std::size_t side = std::size_t{1} << (std::bit_width(count) - 3) / 2;
  const auto factor = [&](u64 seed) {
    View<T> values = Array<T>(stream, {side, side});
    transform(stream, trial_array(stream, values.shape(), seed), values,
              [](auto bits) { return cast<int>(bits % 7) - 3; });
    return values;
  };
  const View<float> c = Array<float>(stream, {side, side});
  return {[a = factor(1), b = factor(2), c, &stream] { gemm(stream, a, b.transpose(), c); }, {c.raw()}};
}

}  // namespace anywarp::ops
