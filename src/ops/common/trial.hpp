#pragma once

#include "anywarp/array.hpp"
#include "anywarp/random.hpp"
#include "runtime/tuning.hpp"

// For the trials that the tuner times.

namespace anywarp::ops {

using runtime::Trial;

/// Random bits, the same at every call. An output starts so too, so that what a trial leaves alone compares
/// equal.
template <class T = u32>
View<T> trial_array(Stream& stream, const Shape& shape, u64 seed) {
  const View<T> values = Array<T>(stream, shape);
  fill_bits(stream, values, seed);
  return values;
}

}  // namespace anywarp::ops
