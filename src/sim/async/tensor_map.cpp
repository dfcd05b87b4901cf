#include "sim/async/tensor_map.hpp"

#include <cstring>

#include "base/fail.hpp"

namespace anywarp::sim {

std::string TensorMap::encode(const Tiling& tiling, void* destination) {
  if (destination == nullptr || reinterpret_cast<u64>(destination) % alignment != 0)
    return "the map must lie at a multiple of 64 bytes";
  TensorMap map{};
  map.address = tiling.address;
  map.last_axis = tiling.rank - 1;
  map.element = tiling.element;
  map.interleave = tiling.interleave;
  map.swizzle = tiling.swizzle;
  map.fill = tiling.fill;
  map.is_hosts = 1;
  for (u32 axis = 0; axis < tiling.rank && tiling.rank <= most_axes; ++axis) {
    if ((tiling.extents[axis] - 1) >> 32 != 0)
      return fmt::format("axis {} must have 1 to 2^32 elements, but has {}", axis, tiling.extents[axis]);
    if (axis != 0) map.strides[axis - 1] = tiling.strides[axis - 1];
    map.last_in_tensor[axis] = tiling.extents[axis] - 1;
    map.last_in_box[axis] = tiling.box[axis] - 1;
    map.skipped[axis] = tiling.steps[axis] - 1;
  }
  if (tiling.corners) {
    if (tiling.rank < 3) return "the im2col mode takes 3 to 5 axes";
    map.is_im2col = 1;
    for (u32 axis = 1; axis + 1 < tiling.rank && tiling.rank <= most_axes; ++axis) {
      const u32 bits = map.corner_bits();
      const i32 lower = tiling.corners->lower.at(axis - 1);
      const i32 upper = tiling.corners->upper.at(axis - 1);
      map.lower_corners |= (lower & low_bits(bits)) << (axis - 1) * bits;
      map.upper_corners |= (upper & low_bits(bits)) << (axis - 1) * bits;
      if (map.corner(map.lower_corners, axis) != lower || map.corner(map.upper_corners, axis) != upper)
        return fmt::format("the corners of axis {} must fit in {} bits, but are {} and {}", axis, bits, lower,
                           upper);
      if (lower > i64{map.last_in_tensor[axis]} + upper) return fmt::format("axis {} has no window", axis);
    }
  }
  std::string fault = map.find_fault();
  if (fault.empty()) std::memcpy(destination, &map, sizeof map);
  return fault;
}

i64 TensorMap::corner(u16 corners, u32 axis) const {
  const u64 at_the_top = u64{corners} << (64 - axis * corner_bits());
  return static_cast<i64>(at_the_top) >> (64 - corner_bits());
}

u32 TensorMap::element_bytes() const {
  constexpr std::array<u8, 13> sizes{1, 2, 4, 4, 8, 8, 2, 4, 4, 8, 2, 4, 4};
  return sizes.at(static_cast<std::size_t>(element));
}

std::string TensorMap::find_fault() const {
  if (last_axis >= most_axes) return fmt::format("a tensor must have 1 to 5 axes, but has {}", rank());
  if (element > Element::tf32_ftz || swizzle > 3 || interleave > 2 || fill > 1)
    return "the element type, the swizzle, the interleave or the fill is not one of sm_90's";
  if (fill != 0 && element < Element::f16) return "only floats can be filled with NaN";
  if (address == 0 || address % 16 != 0)
    return fmt::format("the tensor must lie at a multiple of 16 bytes, but lies at {:#x}", address);
  for (u32 axis = 0; axis < rank(); ++axis) {
    if (const u64 stride = axis != 0 ? strides[axis - 1] : 0; stride % 16 != 0 || stride >> 40 != 0)
      return fmt::format("the stride of axis {} must be a multiple of 16 below 2^40, but is {}", axis,
                         stride);
    if (last_in_box[axis] >= 256)
      return fmt::format("the box must have 1 to 256 elements along axis {}, but has {}", axis,
                         last_in_box[axis] + 1);
    if (skipped[axis] >= 8)
      return fmt::format("the element stride of axis {} must be 1 to 8, but is {}", axis, skipped[axis] + 1);
  }
  const u32 row_bytes = (last_in_box[0] + 1) * element_bytes();
  if (interleave == 0 && row_bytes % 16 != 0)
    return fmt::format("a row of the box must have a multiple of 16 bytes, but has {}", row_bytes);
  if (interleave == 0 && swizzle != 0 && row_bytes > swizzle_bytes())
    return fmt::format("a row of the box must fit in its swizzle of {} bytes, but has {}", swizzle_bytes(),
                       row_bytes);
  return {};
}

}  // namespace anywarp::sim
