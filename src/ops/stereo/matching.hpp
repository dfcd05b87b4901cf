#pragma once

#include "ops/stereo/level.hpp"

// The cost of a plane at a pixel: how poorly a window around it matches its warp in a source.

namespace anywarp::ops::stereo {

/// A square of samples. It is compiled in, so that a thread keeps their weights in registers.
struct Window {
  static constexpr i32 most_side = 5;

  i32 side;
  /// In pixels.
  i32 stride;
  /// A sample whose red, green and blue differ from the centre's by this much in all has no weight.
  float colour_reach;
  /// The variance of grey below which a window has no texture.
  float noise;
};

/// Of a window that is out of sight, and the most that any costs.
inline constexpr float worst_cost = 1;

template <class U>
auto grey_of(const U& colour) {
  return cast<float>(cast<i32>(colour >> 24));
}

/// From 1 for the same colour to 0, much as an exponential falls.
template <class U>
auto likeness(const U& a, const U& b, float reach) {
  const auto apart = [&](int shift) {
    return abs(cast<i32>((a >> shift) & 255U) - cast<i32>((b >> shift) & 255U));
  };
  auto weight = greater(1.0F - cast<float>(apart(0) + apart(8) + apart(16)) * (1 / reach), 0.0F);
  weight = weight * weight;
  return weight * weight;
}

template <class Side>
class Matcher {
  using F = Each<Side, float>;
  using I = Each<Side, i32>;
  using U = Each<Side, u32>;

 public:
  struct Match {
    /// One minus the correlation.
    F cost;
    /// The source's pixel, among its quads, and the inverse depth that it should have there.
    I place;
    F nearness;
  };

  Matcher(const Window& window, const Val<Side, PlainReference>& reference, Memory<Side, const u32> colours,
          const I& x, const I& y)
      : window_(window), x_(cast<float>(x)), y_(cast<float>(y)) {
    const U centre = fetch(colours, y * reference.width + x);
    F total = 0.0F;
    F mean = 0.0F;
    for_each_sample([&](i32 k, i32 column, i32 row) {
      const I right = x + (column - window.side / 2) * window.stride;
      const I below = y + (row - window.side / 2) * window.stride;
      const auto is_inside = right >= 0 && right < reference.width && below >= 0 && below < reference.height;
      const U colour = fetch(colours, select(is_inside, below * reference.width + right, 0));
      weights_[k] = select(is_inside, likeness(colour, centre, window.colour_reach) + least_weight, 0.0F);
      patterns_[k] = grey_of(colour);
      total = total + weights_[k];
      mean = fma(weights_[k], patterns_[k], mean);
    });
    const F share = 1.0F / total;
    mean_ = mean * share;
    for_each_sample([&](i32 k, i32 /*column*/, i32 /*row*/) {
      const F deviation = patterns_[k] - mean_;
      weights_[k] = weights_[k] * share;
      patterns_[k] = weights_[k] * deviation;
      variance_ = fma(patterns_[k], deviation, variance_);
    });
  }

  const F& mean() const { return mean_; }
  const F& variance() const { return variance_; }

  /// The homography is taken to first order about the centre, which across a window errs by hundredths of
  /// a pixel. A sample then takes two additions, in fixed point with 16 bits of fraction.
  /// Out of line, the host would run it without AVX2.
  [[gnu::always_inline]] Match match(const Val<Side, PlainSource>& source, Memory<Side, const u32> quads,
                                     const Plane<F>& plane) const {
    const Vec3<F> there = source.warp.apply(x_, y_, plane.nearness);
    const F scale = 1.0F / there.z;
    const F u = there.x * scale;
    const F v = there.y * scale;
    const auto step_along = [&](const auto& axis, const F& slope) {
      const Vec3<F> change = add_scaled({F(axis.x), F(axis.y), F(axis.z)}, source.warp.epipole, slope);
      const F stride = scale * static_cast<float>(window_.stride);
      return std::array{(change.x - u * change.z) * stride, (change.y - v * change.z) * stride};
    };
    const std::array<F, 2> across = step_along(source.warp.across, plane.across);
    const std::array<F, 2> down = step_along(source.warp.down, plane.down);

    const auto half = static_cast<float>(window_.side / 2);  // NOLINT(bugprone-integer-division)
    const auto fits = [&](int axis) { return (abs(across[axis]) + abs(down[axis])) * half < margin - 2.0F; };
    const auto is_within = [](const F& at, const auto& size) {
      return at > -0.5F && at < cast<float>(size) - 0.5F;
    };
    const auto faces_it = across[0] * down[1] > across[1] * down[0];
    const auto is_seen = there.z > 0.0F && is_within(u, source.width) && is_within(v, source.height) &&
                         fits(0) && fits(1) && faces_it;
    const auto fixed = [&](const F& pixels) { return cast<i32>(select(is_seen, pixels * 65536.0F, 0.0F)); };
    const std::array centre{fixed(u) + (margin << 16), fixed(v) + (margin << 16)};
    const I pitch = source.pitch();
    const I start = source.start;
    const auto place_of = [&](const I& right, const I& below) {
      return (below >> 16) * pitch + (right >> 16) + start;
    };

    const std::array step{fixed(across[0]), fixed(across[1])};
    const std::array row_step{fixed(down[0]), fixed(down[1])};
    const auto corner = [&](int axis) {
      return centre[axis] - (step[axis] + row_step[axis]) * (window_.side / 2);
    };
    std::array row_start{corner(0), corner(1)};
    F mean = 0.0F;
    F square = 0.0F;
    F product = 0.0F;
    for (i32 row = 0, k = 0; row < window_.side; ++row) {
      std::array at = row_start;
      for (i32 column = 0; column < window_.side; ++column, ++k) {
        const F grey = interpolate(fetch(quads, place_of(at[0], at[1])), at[0], at[1]);
        const F weighted = weights_[k] * grey;
        mean = mean + weighted;
        square = fma(weighted, grey, square);
        product = fma(patterns_[k], grey, product);
        at = {at[0] + step[0], at[1] + step[1]};
      }
      row_start = {row_start[0] + row_step[0], row_start[1] + row_step[1]};
    }
    const F variance = greater(square - mean * mean, 0.0F) * 0x1p-32F;
    const F correlation =
        (product * 0x1p-16F + window_.noise) / sqrt((variance + window_.noise) * (variance_ + window_.noise));
    return {select(is_seen, lesser(1.0F - correlation, worst_cost), worst_cost),
            place_of(centre[0] + 0x8000, centre[1] + 0x8000), plane.nearness * scale};
  }

 private:
  /// So that a lone pixel of its colour still has a window.
  static constexpr float least_weight = 0.01F;

  template <class Visit>
  void for_each_sample(Visit visit) const {
    for (i32 row = 0; row < window_.side; ++row) {
      for (i32 column = 0; column < window_.side; ++column) visit(row * window_.side + column, column, row);
    }
  }

  /// 65,536 times the grey. As in a texture unit, the fractions have 8 bits. Both rows share one word.
  static F interpolate(const U& quad, const I& x, const I& y) {
    const U lefts = quad & 0x00FF00FFU;
    const U rights = (quad >> 8) & 0x00FF00FFU;
    const U rows = (lefts << 8) + (rights - lefts) * cast<u32>((x >> 8) & 255);
    const I upper = cast<i32>(rows & 0xFFFFU);
    return cast<float>((upper << 8) + (cast<i32>(rows >> 16) - upper) * ((y >> 8) & 255));
  }

  Window window_;
  F x_, y_;
  /// They add up to 1.
  std::array<F, Window::most_side * Window::most_side> weights_;
  /// Each weight times the reference's deviation from its mean.
  std::array<F, Window::most_side * Window::most_side> patterns_;
  F mean_;
  F variance_ = 0.0F;
};

}  // namespace anywarp::ops::stereo
