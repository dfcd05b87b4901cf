#pragma once

#include "runtime/stack_layout.hpp"

namespace anywarp::runtime {

/// The windows of some images, as the argument of a kernel's matrix: see `ir::Windows`.
struct Unfolded {
  /// The shape and strides that stand for it in a product: (groups, windows, taps * tap_pitch). Nothing may
  /// be read through this view.
  RawView as_stack() const;
  /// Appends the kernel's arguments. `stack` is `as_stack`, or its transpose.
  void bind(const RawView& stack, std::vector<LaunchArgument>& arguments) const;

  ir::Windows windows;
  /// With the axes (N, spatial..., channels of all groups). The channels are dense, and the other strides are
  /// positive multiples of 16 bytes, which may overlap. They span fewer than 2^31 elements, and the last
  /// vector of 16 bytes can be read whole.
  RawView images;
  /// The windows along each spatial axis.
  std::array<u32, 3> outputs;
};

/// How TMA's im2col mode sees the arguments that `Unfolded::bind` gave, from the first on. Its box is left
/// empty. Gives nothing if the mode cannot walk those windows.
std::optional<driver::ImagesShape> describe_for_im2col(const ir::Windows& windows, DType type,
                                                       std::span<const LaunchArgument> bound);

}  // namespace anywarp::runtime
