#pragma once

#include "ops/bvh/tree.hpp"

// Keys that order items along a Morton curve. An item's number fills the low bits, so keys are distinct, and
// the sort has no values to move.

namespace anywarp::ops::bvh {

inline u32 number_bits(std::size_t count) { return std::bit_width(std::max<std::size_t>(count, 2) - 1); }

template <class Side>
Val<Side, u32> number_in(const Val<Side, u64>& key, const Val<Side, u32>& bits) {
  return cast<u32>(key) & ((1U << bits) - 1);
}

/// 63 bits for a point's place in the cube around a box. One outside takes the nearest place, and NaN any.
template <class Side, class F>
Val<Side, u64> morton_code(const Vec3<F>& point, const Box<F>& bounds) {
  constexpr float cells = 1 << 21;
  const F scale = cells / magnitude(bounds.high - bounds.low);
  const auto spread = [&](const F& offset) {
    Val<Side, u64> bits = cast<u32>(lesser(greater(offset * scale, F(0.0F)), F(cells - 1)));
    for (const auto& [shift, mask] : {std::pair(32, u64{0x001F00000000FFFF}),
                                      {16, 0x001F0000FF0000FF},
                                      {8, 0x100F00F00F00F00F},
                                      {4, 0x10C30C30C30C30C3},
                                      {2, 0x1249249249249249}})
      bits = (bits | bits << shift) & mask;
    return bits;
  };
  const Vec3<F> offset = point - bounds.low;
  return spread(offset.x) << 2 | spread(offset.y) << 1 | spread(offset.z);
}

}  // namespace anywarp::ops::bvh
