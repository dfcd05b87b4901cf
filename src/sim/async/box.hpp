#pragma once

#include <functional>

#include "sim/async/tensor_map.hpp"

namespace anywarp::sim {

/// The part of a tensor that one TMA instruction moves. Shared memory holds its rows one after the other.
class Box {
 public:
  using Corner = std::array<i64, TensorMap::most_axes>;

  /// The part of a row that lies inside the tensor.
  struct Run {
    u64 address;
    /// From the start of the box, before any swizzle.
    u32 offset;
    u32 bytes;
  };

  /// The map must have no fault. The offsets, from axis 1 on, are those of the im2col mode.
  Box(const TensorMap& map, const Corner& corner, const Corner& offsets = {});

  u64 bytes() const { return rows_ * row_bytes_; }
  u32 row_bytes() const { return row_bytes_; }
  void for_each_run(const std::function<void(const Run&)>& visit) const;

 private:
  u32 count_along(u32 axis) const { return map_.last_in_box[axis] / (map_.skipped[axis] + 1) + 1; }

  /// Moves on to the start of the next row, or in the im2col mode to the next window.
  void advance(Corner& at) const;

  const TensorMap& map_;
  Corner corner_;
  Corner offsets_;
  u32 row_bytes_;
  u64 rows_ = 1;
};

}  // namespace anywarp::sim
