#pragma once

#include "anywarp/detail/block_matrix.hpp"
#include "tiles/launch_plan.hpp"
#include "tiles/memory.hpp"

namespace anywarp::tiles {

/// Leaves the remainder in `number`, which is below 2^31.
Value<u32> divide(Value<u32>& number, const Divisor<Value<u32>>& by);

/// Declares a kernel's parameter that takes the windows of images: see `ir::Windows`. Its tiles can be
/// loaded, and nothing else.
detail::RawMatrix declare_windows(DType type, bool tf32, const ir::Windows& windows);

/// Finds an element of a matrix of windows in the images. What depends on the line and what depends on the
/// place along it are computed apart, so that the compiler takes one of the two out of a pipeline's loop.
class WindowPlace {
 public:
  WindowPlace(const GlobalMatrix& matrix, const Value<u32>& row, const Value<u32>& column);

  /// False in the padding, and outside the matrix.
  Value<bool> is_in_image() const;
  Value<u64> index() const;
  /// The channels from this one to the tap's last.
  Value<u32> channels_left() const { return windows_.channels - channel_; }

  /// For TMA: the channel, the window's first pixel from the innermost axis on, and the image.
  Pack im2col_corner() const;
  /// How far the tap lies from that pixel, from the innermost axis on.
  Pack im2col_offsets() const { return {offsets_.rbegin(), offsets_.rend()}; }

 private:
  Value<u32> of_axis(u32 axis, u32 word) const;

  const GlobalMatrix& matrix_;
  const ir::Windows windows_;
  Value<u32> image_;
  Value<u32> channel_;
  Value<bool> has_line_;
  Value<bool> has_channel_;
  /// For each spatial axis. A window that starts in the padding wraps round.
  std::vector<Value<u32>> starts_;
  std::vector<Value<u32>> offsets_;
};

}  // namespace anywarp::tiles
