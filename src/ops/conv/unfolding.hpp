#pragma once

#include "ops/conv/conv.hpp"
#include "runtime/unfolded.hpp"

namespace anywarp::ops {

/// How a convolution's input is seen as a matrix of windows, and its weights as lines of the same order.
///
/// Tiles load whole vectors of channels. An input with only a few channels is therefore copied with its
/// padding, and all the taps along its last axis then count as the channels of one.
class Unfolding {
 public:
  Unfolding(const Call& call, const ConvForm& form);

  bool joins_last_axis() const { return joins_last_axis_; }
  /// The elements of a window, which is the K of the product.
  std::size_t length() const;
  /// Whether the weights of a filter fill its line, with no zeros between them.
  bool is_gapless() const { return length() == form_.taps() * form_.channels; }
  /// The weights within a dense matrix that has a row for each filter, of at least that length.
  RawView weights_in(const RawView& lines) const;

  /// Of one image, in the larger of its forms before and after `unfold`.
  std::size_t image_elements(const RawView& x, const RawView& y) const;
  /// The windows of `x` that give `y`. It copies `x` unless tiles can load that as it lies.
  runtime::Unfolded unfold(const Call& call, const RawView& x, const RawView& y) const;

 private:
  Shape copy_shape(const RawView& x, const RawView& y) const;

  const ConvForm& form_;
  bool joins_last_axis_;
  /// The channels of one group in a pixel of the copy.
  u32 pixel_;
  ir::Windows windows_;
};

}  // namespace anywarp::ops
