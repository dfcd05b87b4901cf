#pragma once

#include "ops/bvh/tree.hpp"

// Keys that order items along a Morton curve. An item's number fills the low bits, so keys are distinct, and
// the sort has no values to move.

namespace anywarp::ops::bvh {

/// The bits that the numbers of so many items take.
inline u32 number_bits(std::size_t count) { return std::bit_width(std::max<std::size_t>(count, 2) - 1); }

/// The number of a key's item. `U` is `U32` in a kernel, and `u32` on the host.
template <class U>
U number_in(const auto& key, const U& bits) {
  const U low_word = key;
  return low_word & ((1U << bits) - 1);
}

/// 63 bits for a point's place in the cube around a box. One outside takes the nearest place, and NaN any.
inline Value<u64> morton_code(const Vec3<F32>& point, const Box<F32>& bounds) {
  constexpr float cells = 1 << 21;
  const F32 scale = cells / magnitude(bounds.high - bounds.low);
  const auto spread = [&](const F32& offset) {
    Value<u64> bits = cast<u32>(lesser(greater(offset * scale, 0.0F), cells - 1));
    for (const auto& [shift, mask] : {std::pair(32, u64{0x001F00000000FFFF}),
                                      {16, 0x001F0000FF0000FF},
                                      {8, 0x100F00F00F00F00F},
                                      {4, 0x10C30C30C30C30C3},
                                      {2, 0x1249249249249249}})
      bits = (bits | bits << shift) & mask;
    return bits;
  };
  const Vec3<F32> offset = point - bounds.low;
  return spread(offset.x) << 2 | spread(offset.y) << 1 | spread(offset.z);
}

}  // namespace anywarp::ops::bvh
