#pragma once

#include "anywarp/view.hpp"

// Ops on the last two axes of an array. Any axes before those are a batch. The output overlaps no input.

namespace anywarp {

/// Where the output's elements lie among the input's.
enum class Alignment : std::uint8_t {
  centres,  ///< Elements are cells, and both arrays cover the same extent, as in most image libraries.
  corners,  ///< The first and the last elements of both coincide, as with `numpy.linspace`.
};

struct ResampleOptions {
  Alignment alignment = Alignment::centres;
  /// Whether an axis that shrinks is averaged. If not, it is interpolated between the two nearest elements,
  /// and the others are lost.
  bool antialias = true;
};

namespace detail {

void matrix_transpose(Stream& stream, const RawView& input, const RawView& output);
void summed_area_table(Stream& stream, const RawView& input, const RawView& table);
void resample(Stream& stream, const RawView& input, const RawView& output, const ResampleOptions& options);

}  // namespace detail

/// `output[..., j, i] = input[..., i, j]`. A `copy` of a permuted view does any other order of axes, as fast.
template <class T>
void matrix_transpose(Stream& stream, const View<T>& input, const View<std::remove_const_t<T>>& output) {
  detail::matrix_transpose(stream, input.raw(), output.raw());
}

/// `table[..., i, j]` is the sum of rows 0 to `i` and columns 0 to `j`, accumulated in the table's type.
template <Number T, Number Sum>
  requires(!std::is_const_v<Sum>)
void summed_area_table(Stream& stream, const View<T>& input, const View<Sum>& table) {
  detail::summed_area_table(stream, input.raw(), table.raw());
}

/// Resizes a line, or each image, to the output's size, as Pillow's bilinear `resize` does. An axis that
/// grows is interpolated linearly. One that shrinks is averaged under a triangle as wide as two output
/// elements.
///
/// It is computed in floats, but in doubles if either array holds those, or if the input holds 32- or 64-bit
/// integers and the device has doubles; an integer output is rounded and saturates. An axis has fewer than
/// 2^31 elements.
template <Number T, Number U>
  requires(!std::is_const_v<U>)
void resample(Stream& stream, const View<T>& input, const View<U>& output,
              const ResampleOptions& options = {}) {
  detail::resample(stream, input.raw(), output.raw(), options);
}

}  // namespace anywarp
