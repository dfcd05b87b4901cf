#pragma once

#include "anywarp/lang/control.hpp"
#include "anywarp/lang/element.hpp"
#include "anywarp/lang/math.hpp"
#include "anywarp/lang/thread.hpp"

// Exchanges between the lanes of a warp. Every lane of the warp must reach them together.

namespace anywarp {
namespace detail {

Pack shuffle(const Pack& element, const Value<std::uint32_t>& lane);
/// Lane masks in the device's own width, which is cheaper than 64 bits on most.
Value<Dynamic> ballot(const Value<bool>& vote);
Value<Dynamic> match(const Value<Dynamic>& value, unsigned bits);

}  // namespace detail

/// The element that lane `lane % warp_size()` holds.
template <class T>
Element<T> shuffle(const T& element, const Value<std::uint32_t>& lane) {
  return detail::unpack<Element<T>>(detail::shuffle(detail::pack(element), lane));
}

/// The element of the lane `distance` below, or this lane's own if there is none.
template <class T>
Element<T> shuffle_up(const T& element, const Value<std::uint32_t>& distance) {
  const auto lane = lane_id();
  return anywarp::shuffle(element, select(lane >= distance, lane - distance, lane));
}

/// The element of the lane `distance` above, or this lane's own if there is none.
template <class T>
Element<T> shuffle_down(const T& element, const Value<std::uint32_t>& distance) {
  const auto lane = lane_id();
  return anywarp::shuffle(element, select(distance < warp_size() - lane, lane + distance, lane));
}

template <class T>
Element<T> shuffle_xor(const T& element, const Value<std::uint32_t>& mask) {
  return anywarp::shuffle(element, lane_id() ^ mask);
}

/// A mask of the lanes that voted true.
inline Value<std::uint64_t> ballot(const Value<bool>& vote) { return detail::ballot(vote); }
inline Value<bool> warp_any(const Value<bool>& vote) { return detail::ballot(vote) != 0; }
inline Value<bool> warp_all(const Value<bool>& vote) { return detail::ballot(!vote) == 0; }

/// A mask of the lanes whose integer agrees with this lane's in its lowest `bits`. Fewer is faster.
template <Traced X>
Value<std::uint64_t> warp_match(const X& value, unsigned bits = 64) {
  return detail::match(value, bits);
}

}  // namespace anywarp
