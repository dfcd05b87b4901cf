#include "runtime/overlap.hpp"

#include <algorithm>
#include <numeric>

namespace anywarp::runtime {
namespace {

u64 stride_of(const RawView& view, std::size_t axis) {
  return view.shape[axis] > 1 ? static_cast<u64>(std::abs(view.strides[axis])) : 0;
}

/// The bytes that the axes with strides below `threshold` span. The other strides go into `period`.
u64 inner_span(const RawView& view, u64 threshold, u64& period) {
  u64 span = view.width;
  for (std::size_t axis = 0; axis < view.shape.rank(); ++axis) {
    const u64 stride = stride_of(view, axis);
    if (stride >= threshold) {
      period = std::gcd(period, stride);
    } else {
      span += stride * (view.shape[axis] - 1);
    }
  }
  return span;
}

/// The views' offsets count from these addresses.
bool may_overlap_at(const RawView& a, u64 a_address, const RawView& b, u64 b_address) {
  if (a.size() == 0 || b.size() == 0) return false;
  const Extent in_a = extent_of(a);
  const Extent in_b = extent_of(b);
  const u64 a_begin = a_address + in_a.begin;
  const u64 b_begin = b_address + in_b.begin;
  if (a_begin + (in_a.end - in_a.begin) <= b_begin || b_begin + (in_b.end - in_b.begin) <= a_begin)
    return false;

  // Modulo a period that divides all the larger strides, each view is one interval. Do those meet?
  for (const RawView* view : {&a, &b}) {
    for (std::size_t axis = 0; axis < view->shape.rank(); ++axis) {
      const u64 threshold = stride_of(*view, axis);
      if (threshold == 0) continue;
      u64 period = 0;
      const u64 a_span = inner_span(a, threshold, period);
      const u64 b_span = inner_span(b, threshold, period);
      const u64 gap = (b_begin % period + period - a_begin % period) % period;
      if (gap >= a_span && gap + b_span <= period) return false;
    }
  }
  return true;
}

}  // namespace

bool may_overlap(const RawView& a, const RawView& b) {
  return a.buffer && b.buffer && a.buffer->address_space() == b.buffer->address_space() &&
         may_overlap_at(a, a.buffer->address(), b, b.buffer->address());
}

bool may_overlap_in_one_buffer(const RawView& a, const RawView& b) { return may_overlap_at(a, 0, b, 0); }

bool may_overlap_itself(const RawView& view) {
  if (view.is_contiguous()) return false;
  std::array<std::pair<u64, u64>, max_rank> axes{};
  for (std::size_t axis = 0; axis < view.shape.rank(); ++axis)
    axes[axis] = {stride_of(view, axis), view.shape[axis]};
  std::ranges::sort(axes);
  u64 span = view.width;
  for (const auto& [stride, extent] : axes) {
    if (extent <= 1) continue;
    if (stride < span) return true;
    span += stride * (extent - 1);
  }
  return false;
}

bool same_elements(const RawView& a, const RawView& b) {
  if (!a.buffer || !b.buffer || a.shape != b.shape || a.width != b.width) return false;
  for (std::size_t axis = 0; axis < a.shape.rank(); ++axis) {
    if (a.shape[axis] > 1 && a.strides[axis] != b.strides[axis]) return false;
  }
  return a.buffer->address_space() == b.buffer->address_space() && address_of(a) == address_of(b);
}

}  // namespace anywarp::runtime
