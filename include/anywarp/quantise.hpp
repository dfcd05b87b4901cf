#pragma once

#include <optional>

#include "anywarp/array.hpp"

// FP8 matrices with a float scale for each block, as in DeepSeek-V3. The matrices are the last two axes, and
// any axes before them are a batch.

namespace anywarp {

/// The side of a block. The last one along an axis may be shorter.
inline constexpr std::size_t scale_block_size = 128;

enum class ScaleBlock : std::uint8_t {
  row,     ///< 1 x 128, for activations.
  column,  ///< 128 x 1.
  square,  ///< 128 x 128, for weights.
};

template <class T>
concept Float8 = Float<T> && sizeof(T) == 1;

/// An element stands for its value times its block's scale. The blocks follow from the shapes: along each of
/// the last two axes, `scales` has as many elements as `values`, or one for every 128.
template <Float8 T>
struct Scaled {
  View<T> values;
  View<std::conditional_t<std::is_const_v<T>, const float, float>> scales;

  /// As for a view.
  Scaled transpose() const { return {values.transpose(), scales.transpose()}; }
  Scaled matrix_transpose() const { return {values.matrix_transpose(), scales.matrix_transpose()}; }
  Scaled at(std::size_t index) const { return {values.at(index), scales.at(index)}; }
};

template <class T, class Scale>
Scaled(View<T>, View<Scale>) -> Scaled<std::conditional_t<std::is_const_v<Scale>, const T, T>>;

namespace detail {

/// Matrices with their type erased.
struct RawMatrices {
  RawView values;
  std::optional<RawView> scales{};
};

template <Float T>
RawMatrices raw_matrices(const View<T>& plain) {
  return {plain.raw()};
}
template <class T>
RawMatrices raw_matrices(const Scaled<T>& scaled) {
  return {scaled.values.raw(), scaled.scales.raw()};
}

RawView allocate_scales(Stream& stream, const Shape& values, ScaleBlock block);
void quantise(Stream& stream, const RawView& input, const RawMatrices& output);
void dequantise(Stream& stream, const RawMatrices& input, const RawView& output);

}  // namespace detail

/// A block's scale is its largest magnitude over the largest `Q`, which is 448 for `e4m3`. Its values are the
/// input times the scale's reciprocal, rounded to nearest. A block too small for a normal scale becomes
/// zeros, and one with an infinity or a NaN stands for NaNs throughout.
template <Float T, Float8 Q>
  requires(!std::is_const_v<Q>)
void quantise(Stream& stream, const View<T>& input, const Scaled<Q>& output) {
  detail::quantise(stream, input.raw(), detail::raw_matrices(output));
}

/// The same into new arrays, laid out as `gemm` reads them fastest.
template <Float8 Q = e4m3, Float T>
Scaled<Q> quantise(Stream& stream, const View<T>& input, ScaleBlock block) {
  const View<float> scales(detail::allocate_scales(stream, input.shape(), block));
  Scaled<Q> output{Array<Q>(stream, input.shape()), scales};
  anywarp::quantise(stream, input, output);
  return output;
}

template <Float8 Q, Float T>
  requires(!std::is_const_v<T>)
void dequantise(Stream& stream, const Scaled<Q>& input, const View<T>& output) {
  detail::dequantise(stream, detail::raw_matrices(input), output.raw());
}

}  // namespace anywarp
