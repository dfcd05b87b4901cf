#pragma once

#include <array>
#include <optional>

#include "anywarp/shape.hpp"
#include "base/integer.hpp"

namespace anywarp::tensor {

/// A tensor's axes, and the two that a kernel may add to them.
inline constexpr std::size_t max_axes = max_rank + 2;

/// A bit for each axis.
using AxisSet = u32;

constexpr bool contains(AxisSet set, std::size_t axis) { return (set >> axis & 1) != 0; }

/// The extents of a nest of loops, outermost first.
struct Box {
  void append(i64 extent) { extents[rank++] = extent; }
  AxisSet axes() const { return static_cast<AxisSet>(low_bits(rank)); }
  /// With only these axes.
  Box only(AxisSet kept) const;
  i64 size() const;
  Shape shape() const;

  friend bool operator==(const Box&, const Box&) = default;

  std::array<i64, max_axes> extents{};
  std::size_t rank = 0;
};

/// The number `offset + strides · coordinates`, for each point of a box.
struct Affine {
  /// Row-major over the axes of a set, and constant along the others.
  static Affine dense(const Box& box, i64 step = 1, AxisSet axes = ~AxisSet{0});

  /// The axes along which it changes.
  AxisSet axes() const;
  i64 lowest(const Box& box) const;
  i64 highest(const Box& box) const;

  friend bool operator==(const Affine&, const Affine&) = default;

  std::array<i64, max_axes> strides{};
  i64 offset = 0;
};

/// For each point of `outer`, `index` gives a row-major position in `inner`. This is `at` of that position,
/// if it is affine in `outer`'s coordinates. It is for slices, transposes, broadcasts and most reshapes.
std::optional<Affine> compose(const Box& outer, const Affine& index, const Box& inner, const Affine& at);

/// Whether it takes each value from 0 up to `count` exactly once, over the axes along which it changes.
bool enumerates(const Box& box, const Affine& index, i64 count);

}  // namespace anywarp::tensor
