#include "sim/async/box.hpp"

#include <algorithm>

namespace anywarp::sim {

Box::Box(const TensorMap& map, const Corner& corner, const Corner& offsets)
    : map_(map),
      corner_(corner),
      offsets_(offsets),
      row_bytes_((map.last_in_box[0] + 1) * map.element_bytes()) {
  if (map.is_im2col != 0) {
    rows_ = map.last_in_box[1] + 1;
    return;
  }
  for (u32 axis = 1; axis < map.rank(); ++axis) rows_ *= count_along(axis);
}

void Box::advance(Corner& at) const {
  for (u32 axis = 1; axis < map_.rank(); ++axis) {
    at[axis] += map_.skipped[axis] + 1;
    if (axis + 1 == map_.rank()) return;
    const bool is_im2col = map_.is_im2col != 0;
    const i64 last = is_im2col ? map_.last_in_tensor[axis] + map_.corner(map_.upper_corners, axis)
                               : corner_[axis] + map_.last_in_box[axis];
    if (at[axis] <= last) return;
    at[axis] = is_im2col ? map_.corner(map_.lower_corners, axis) : corner_[axis];
  }
}

void Box::for_each_run(const std::function<void(const Run&)>& visit) const {
  const u32 width = map_.element_bytes();
  const i64 first = std::max<i64>(corner_[0], 0);
  const i64 last = std::min<i64>(corner_[0] + map_.last_in_box[0], map_.last_in_tensor[0]);
  Corner at = corner_;
  for (u32 row = 0; row < rows_ && first <= last; ++row, advance(at)) {
    u64 address = map_.address + first * width;
    bool is_inside = true;
    for (u32 axis = 1; axis < map_.rank(); ++axis) {
      const i64 index = at[axis] + offsets_[axis];
      is_inside &= index >= 0 && index <= map_.last_in_tensor[axis];
      address += index * map_.strides[axis - 1];
    }
    if (!is_inside) continue;
    visit({address, static_cast<u32>(row * row_bytes_ + (first - corner_[0]) * width),
           static_cast<u32>((last - first + 1) * width)});
  }
}

}  // namespace anywarp::sim
