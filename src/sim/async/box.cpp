#include "sim/async/box.hpp"

#include <algorithm>

namespace anywarp::sim {

Box::Box(const TensorMap& map, const Corner& corner)
    : map_(map), corner_(corner), row_bytes_((map.last_in_box[0] + 1) * map.element_bytes()) {
  for (u32 axis = 1; axis < map.rank(); ++axis) rows_ *= count_along(axis);
}

void Box::for_each_run(const std::function<void(const Run&)>& visit) const {
  const u32 width = map_.element_bytes();
  const i64 first = std::max<i64>(corner_[0], 0);
  const i64 last = std::min<i64>(corner_[0] + map_.last_in_box[0], map_.last_in_tensor[0]);
  for (u32 row = 0; row < rows_ && first <= last; ++row) {
    u64 address = map_.address + first * width;
    bool is_inside = true;
    for (u32 axis = 1, rest = row; axis < map_.rank(); rest /= count_along(axis++)) {
      const i64 index = corner_[axis] + rest % count_along(axis) * (map_.skipped[axis] + 1);
      is_inside &= index >= 0 && index <= map_.last_in_tensor[axis];
      address += index * map_.strides[axis - 1];
    }
    if (!is_inside) continue;
    visit({address, static_cast<u32>(row * row_bytes_ + (first - corner_[0]) * width),
           static_cast<u32>((last - first + 1) * width)});
  }
}

}  // namespace anywarp::sim
