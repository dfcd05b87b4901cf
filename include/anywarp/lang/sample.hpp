#pragma once

#include <optional>

#include "anywarp/lang/math.hpp"
#include "anywarp/lang/memory.hpp"

// Linear interpolation inside a kernel. Element `i` lies at coordinate `i`, and a coordinate outside takes
// the nearest edge. The weights are exact, unlike a texture unit's.

namespace anywarp {

/// A coordinate as an element's index and the way from there to the next, from 0 to 1. This form stays
/// precise along axes that are too long for a float.
template <class Real>
struct Coordinate {
  Value<std::uint64_t> index;
  Value<Real> fraction;
};

namespace detail {

Coordinate<Dynamic> split_coordinate(const Value<Dynamic>& x, const Value<std::uint64_t>& extent);
Value<Dynamic> sample(const Region& elements, const Value<std::uint64_t>& width,
                      const Value<std::uint64_t>& height, const Coordinate<Dynamic>& x,
                      const std::optional<Coordinate<Dynamic>>& y);

}  // namespace detail

/// Samples a row-major image of numbers, which is not empty. The result is a double for doubles, and
/// otherwise a float.
template <class T>
class Sampler {
 public:
  using Real = std::conditional_t<std::is_same_v<T, double> || std::is_same_v<T, Dynamic>, T, float>;

  /// One row.
  explicit Sampler(const Span<const T>& row) : Sampler(row, row.size(), 1) {}
  Sampler(const Span<const T>& image, const Value<std::uint64_t>& width, const Value<std::uint64_t>& height)
      : image_(image), width_(width), height_(height) {}

  /// Linear, along the first row. NaN counts as 0.
  Value<Real> operator()(const Value<Real>& x) const {
    return detail::sample(image_.region(), width_, height_, detail::split_coordinate(x, width_),
                          std::nullopt);
  }
  Value<Real> operator()(const Coordinate<Real>& x) const {
    return detail::sample(image_.region(), width_, height_, erased(x), std::nullopt);
  }

  /// Bilinear, at column `x` and row `y`.
  Value<Real> operator()(const Value<Real>& x, const Value<Real>& y) const {
    const Coordinate<Dynamic> column = detail::split_coordinate(x, width_);
    return detail::sample(image_.region(), width_, height_, column, detail::split_coordinate(y, height_));
  }
  Value<Real> operator()(const Coordinate<Real>& x, const Coordinate<Real>& y) const {
    return detail::sample(image_.region(), width_, height_, erased(x), erased(y));
  }

 private:
  static Coordinate<Dynamic> erased(const Coordinate<Real>& x) { return {x.index, x.fraction}; }

  Span<const T> image_;
  Value<std::uint64_t> width_;
  Value<std::uint64_t> height_;
};

template <class T, class... Extents>
Sampler(const Span<T>&, const Extents&...) -> Sampler<std::remove_const_t<T>>;

}  // namespace anywarp
