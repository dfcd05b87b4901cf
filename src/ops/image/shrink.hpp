#pragma once

#include "anywarp/image.hpp"
#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// Output element `i` lies at input coordinate `(i * step + start) / denominator`. In integers, that is exact
/// at any length.
template <class T>
struct AxisMap {
  T inputs;
  T outputs;
  T step;
  T start;
  T denominator;
};
using TracedMap = AxisMap<Value<i64>>;

inline AxisMap<u64> map_axis(u64 inputs, u64 outputs, Alignment alignment) {
  if (alignment == Alignment::centres) return {inputs, outputs, 2 * inputs, inputs - outputs, 2 * outputs};
  return {inputs, outputs, inputs - 1, 0, std::max<u64>(outputs - 1, 1)};
}

/// A kernel's argument, which unpacks to a `TracedMap`.
inline PassedScalars passed(const AxisMap<u64>& map) {
  return {DType::i64, {map.inputs, map.outputs, map.step, map.start, map.denominator}};
}

/// A computed number as it is to be stored in an element of `type`.
inline Any rounded_for(DType type, const Any& value) { return is_float(type) ? value : rint(value); }

/// Averages a contiguous input along one axis, which is shorter in the output. Each output weighs the inputs
/// by a triangle that falls to zero at the neighbouring outputs. It computes in the float type `real`.
void shrink_axis(const Call& call, const RawView& input, const RawView& output, std::size_t axis,
                 Alignment alignment, DType real);

}  // namespace anywarp::ops
