#pragma once

#include "ops/stereo/level.hpp"

// The cost of a plane at a pixel: how poorly a window around it matches its warp in a source.

namespace anywarp::ops::stereo {

/// A square of samples. It is compiled in, so that a thread keeps their weights in registers.
struct Window {
  static constexpr i32 most_side = 5;

  i32 side;
  /// The distance between samples, in pixels.
  i32 stride;
  /// A sample whose red, green and blue differ from the centre's by this much in all has no weight.
  float colour_reach;
  /// The variance of grey below which a window has no texture.
  float noise;
};

/// The cost of a window that is out of sight. No window costs more.
inline constexpr float worst_cost = 1;

inline F32 grey_of(const U32& colour) { return cast<float>(cast<i32>(colour >> 24)); }

/// How alike two colours are. It falls from 1 for equal ones to 0 at `reach`, much as an exponential does.
inline F32 likeness(const U32& a, const U32& b, float reach) {
  const auto apart = [&](int shift) {
    return abs(cast<i32>((a >> shift) & 255U) - cast<i32>((b >> shift) & 255U));
  };
  F32 weight = fast::max(1.0F - cast<float>(apart(0) + apart(8) + apart(16)) * (1 / reach), 0.0F);
  weight = weight * weight;
  return weight * weight;
}

/// Holds a pixel's window of the reference, and correlates it with the sources.
class Matcher {
 public:
  struct Match {
    /// One minus the correlation.
    F32 cost;
    /// The source's pixel, among its quads, and the inverse depth that it should have there.
    U32 place;
    F32 nearness;
  };

  Matcher(const Window& window, const Element<PlainReference>& reference, In<u32> colours, const I32& x,
          const I32& y)
      : window_(window), x_(cast<float>(x)), y_(cast<float>(y)) {
    const U32 centre = colours[cast<u32>(y * reference.width + x)];
    F32 total = 0.0F;
    F32 mean = 0.0F;
    for_each_sample([&](i32 k, i32 column, i32 row) {
      const I32 right = x + (column - window.side / 2) * window.stride;
      const I32 below = y + (row - window.side / 2) * window.stride;
      const auto is_inside = right >= 0 && right < reference.width && below >= 0 && below < reference.height;
      const U32 colour = colours[cast<u32>(select(is_inside, below * reference.width + right, 0))];
      weights_[k] = select(is_inside, likeness(colour, centre, window.colour_reach) + least_weight, 0.0F);
      patterns_[k] = grey_of(colour);
      total = total + weights_[k];
      mean = fma(weights_[k], patterns_[k], mean);
    });
    const F32 share = 1.0F / total;
    mean_ = mean * share;
    for_each_sample([&](i32 k, i32 /*column*/, i32 /*row*/) {
      const F32 deviation = patterns_[k] - mean_;
      weights_[k] = weights_[k] * share;
      patterns_[k] = weights_[k] * deviation;
      variance_ = fma(patterns_[k], deviation, variance_);
    });
  }

  const F32& mean() const { return mean_; }
  const F32& variance() const { return variance_; }

  /// The homography is taken to first order about the centre, which across a window errs by hundredths of
  /// a pixel. A sample then takes two additions, in fixed point with 16 bits of fraction.
  Match match(const Element<PlainSource>& source, In<u32> quads, const Plane<F32>& plane) const {
    const Vec3<F32> there = source.warp.apply(x_, y_, plane.nearness);
    const F32 scale = 1.0F / there.z;
    const F32 u = there.x * scale;
    const F32 v = there.y * scale;
    const auto step_along = [&](const Vec3<F32>& axis, const F32& slope) {
      const Vec3<F32> change = add_scaled(axis, source.warp.epipole, slope);
      const F32 stride = scale * static_cast<float>(window_.stride);
      return std::array{(change.x - u * change.z) * stride, (change.y - v * change.z) * stride};
    };
    const std::array<F32, 2> across = step_along(source.warp.across, plane.across);
    const std::array<F32, 2> down = step_along(source.warp.down, plane.down);

    const auto half = static_cast<float>(window_.side / 2);  // NOLINT(bugprone-integer-division)
    const auto fits = [&](int axis) { return (abs(across[axis]) + abs(down[axis])) * half < margin - 2.0F; };
    const auto is_within = [](const F32& at, const I32& size) {
      return at > -0.5F && at < cast<float>(size) - 0.5F;
    };
    const auto faces_it = across[0] * down[1] > across[1] * down[0];
    const auto is_seen = there.z > 0.0F && is_within(u, source.width) && is_within(v, source.height) &&
                         fits(0) && fits(1) && faces_it;
    const auto fixed = [&](const F32& pixels) { return cast<i32>(select(is_seen, pixels * 65536.0F, 0.0F)); };
    const std::array centre{fixed(u) + (margin << 16), fixed(v) + (margin << 16)};
    const I32 pitch = source.pitch();
    const auto place_of = [&](const I32& right, const I32& below) {
      return cast<u32>((below >> 16) * pitch + (right >> 16) + source.start);
    };

    const std::array step{fixed(across[0]), fixed(across[1])};
    const std::array row_step{fixed(down[0]), fixed(down[1])};
    const auto corner = [&](int axis) {
      return centre[axis] - (step[axis] + row_step[axis]) * (window_.side / 2);
    };
    std::array row_start{corner(0), corner(1)};
    F32 mean = 0.0F;
    F32 square = 0.0F;
    F32 product = 0.0F;
    for (i32 row = 0, k = 0; row < window_.side; ++row) {
      std::array at = row_start;
      for (i32 column = 0; column < window_.side; ++column, ++k) {
        const F32 grey = interpolate(quads[place_of(at[0], at[1])], at[0], at[1]);
        const F32 weighted = weights_[k] * grey;
        mean = mean + weighted;
        square = fma(weighted, grey, square);
        product = fma(patterns_[k], grey, product);
        at = {at[0] + step[0], at[1] + step[1]};
      }
      row_start = {row_start[0] + row_step[0], row_start[1] + row_step[1]};
    }
    const F32 variance = fast::max(square - mean * mean, 0.0F) * 0x1p-32F;
    const F32 correlation =
        (product * 0x1p-16F + window_.noise) / sqrt((variance + window_.noise) * (variance_ + window_.noise));
    return {select(is_seen, fast::min(1.0F - correlation, worst_cost), worst_cost),
            place_of(centre[0] + 0x8000, centre[1] + 0x8000), plane.nearness * scale};
  }

 private:
  /// Each sample has this much weight, so that a lone pixel of its colour still has a window.
  static constexpr float least_weight = 0.01F;

  template <class Visit>
  void for_each_sample(Visit visit) const {
    for (i32 row = 0; row < window_.side; ++row) {
      for (i32 column = 0; column < window_.side; ++column) visit(row * window_.side + column, column, row);
    }
  }

  /// Gives 65,536 times the grey. The fractions have 8 bits, as in a texture unit, so both rows share a word.
  static F32 interpolate(const U32& quad, const I32& x, const I32& y) {
    const U32 lefts = quad & 0x00FF00FFU;
    const U32 rights = (quad >> 8) & 0x00FF00FFU;
    const U32 rows = (lefts << 8) + (rights - lefts) * cast<u32>((x >> 8) & 255);
    const I32 upper = cast<i32>(rows & 0xFFFFU);
    return cast<float>((upper << 8) + (cast<i32>(rows >> 16) - upper) * ((y >> 8) & 255));
  }

  Window window_;
  F32 x_, y_;
  /// The samples' weights, which add up to 1.
  std::array<F32, Window::most_side * Window::most_side> weights_;
  /// Each weight times the reference's deviation from its mean.
  std::array<F32, Window::most_side * Window::most_side> patterns_;
  F32 mean_;
  F32 variance_ = 0.0F;
};

}  // namespace anywarp::ops::stereo
