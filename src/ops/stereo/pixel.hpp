#pragma once

#include "ops/common/struct_var.hpp"
#include "ops/stereo/sweep.hpp"

// PatchMatch on a checkerboard, after Galliani, Lasinger and Schindler. A pixel reads only pixels of the
// other colour, so the result does not depend on the order of the threads.

namespace anywarp::ops::stereo {

/// The tangent of the steepest slant.
inline constexpr float steepest = 8;

/// Steps outward and sideways. Each of the four directions offers the cheapest plane of a wedge near the
/// pixel and of a strip far from it (after Xu and Tao).
inline constexpr std::array<std::array<i32, 2>, 5> wedge{{{1, 0}, {2, -1}, {2, 1}, {3, -2}, {3, 2}}};
inline constexpr std::array<i32, 5> strip{3, 7, 11, 17, 25};

/// One thread's work on its pixel.
class Pixel {
 public:
  struct Scene {
    Element<PlainReference> reference;
    In<u32> colours;
    In<PlainSource> sources;
    In<u32> quads;
    In<float> nearnesses;
    Out<float> states;
  };

  /// Past the image's edge it works on a pixel inside, reads only the other colour, and stores nothing.
  Pixel(const Method& method, const Scene& scene, const std::array<I32, 2>& wanted)
      : method_(method),
        scene_(scene),
        reference_(scene.reference),
        x_(inside(wanted[0], reference_.width)),
        y_(inside(wanted[1], reference_.height)),
        is_inside_(x_ == wanted[0] && y_ == wanted[1]),
        matcher_(method.window, reference_, scene.colours, x_, y_) {}

  void improve(const U32& seed, const I32& regions, const I32& refinements, const F32& first_step,
               const F32& shrinkage) const {
    const std::array neighbours{neighbour(1, 0), neighbour(-1, 0), neighbour(0, 1), neighbour(0, -1)};
    StructVar<Plane<float>> best(plane_at(select(is_inside_, x_, inside(x_ + 1, reference_.width)), y_));
    Var<float> best_cost = 0.0F;
    Var<float> best_total = std::numeric_limits<float>::max();
    Var<float> step = first_step;
    // All planes go through one loop, so that the matching is compiled once. The first is the pixel's own.
    for_range(0, 1 + regions + refinements, [&](const I32& round) {
      StructVar<Plane<float>> offer(best.get());
      when(round > 0 && round <= regions, [&] { offer.set(cheapest_in(round - 1)); });
      when(round > regions, [&] {
        offer.set(perturbed(best.get(), step, seed + cast<u32>(round) * (4 * next_draw)));
        step *= shrinkage;
      });
      const Plane<F32> plane = within_limits(offer.get());
      const F32 cost = cost_of(plane);
      const F32 total = cost + roughness(plane, neighbours);
      const auto wins = total < best_total;
      best.set(select(wins, plane, best.get()));
      best_cost = select(wins, cost, best_cost);
      best_total = select(wins, total, best_total);
    });
    const Plane<F32> plane = best.get();
    store_state(0, {plane.nearness, plane.across, plane.down, best_cost});
  }

  void count_confirmations(const F32& min_contrast) const {
    const Plane<F32> plane = plane_at(x_, y_);
    const F32 brightness = matcher_.mean() * (1.0F / 128);
    const auto has_texture = sqrt(matcher_.variance()) * brightness * brightness >= min_contrast;
    Var<float> count = 0.0F;
    for_range(0, cast<i32>(scene_.sources.size()), [&](const I32& i) {
      const auto source = scene_.sources[i];
      const auto match = matcher_.match(source, scene_.quads, plane);
      const auto confirms = match.cost < method_.confirming_cost &&
                            error_of(source, match) < method_.confirming_error && has_texture;
      count = select(confirms, count + 1.0F, count);
    });
    store_state(cost_word, {count});
  }

 private:
  struct Neighbour {
    Plane<F32> plane;
    F32 weight;
  };

  /// The nearest coordinate in the image that has the same parity, so that a pixel keeps its colour.
  static I32 inside(const I32& at, const I32& size) {
    const I32 last = size - 1 - (((size - 1) ^ at) & 1);
    return min(max(at, at & 1), last);
  }

  I32 state_of(const I32& x, const I32& y) const { return (y * reference_.width + x) * state_words; }

  F32 load_state(const I32& x, const I32& y, i32 word) const {
    return scene_.states[cast<u32>(state_of(x, y) + word)];
  }

  /// Sets this pixel's state from word `first` on.
  void store_state(i32 first, std::initializer_list<F32> words) const {
    const I32 start = state_of(x_, y_) + first;
    when(is_inside_, [&] {
      for (u32 i = 0; const F32& word : words) scene_.states[cast<u32>(start) + i++] = word;
    });
  }

  /// Another pixel's plane, as seen from this one.
  Plane<F32> plane_at(const I32& x, const I32& y) const {
    const Plane<F32> plane{load_state(x, y, 0), load_state(x, y, 1), load_state(x, y, 2)};
    return plane.moved(cast<float>(x_ - x), cast<float>(y_ - y));
  }

  Neighbour neighbour(i32 right, i32 below) const {
    const I32 x = inside(x_ + right, reference_.width);
    const I32 y = inside(y_ + below, reference_.height);
    const auto colour = [&](const I32& at_x, const I32& at_y) {
      return scene_.colours[cast<u32>(at_y * reference_.width + at_x)];
    };
    return {plane_at(x, y), (likeness(colour(x, y), colour(x_, y_), method_.window.colour_reach) + 0.05F) *
                                (method_.smoothness / 4)};
  }

  /// Regions 0 to 3 are the wedges, and 4 to 7 the strips.
  Plane<F32> cheapest_in(const I32& region) const {
    const I32 sign = 1 - 2 * (region % 2);
    const I32 right = select(region % 4 < 2, sign, 0);
    const I32 below = sign - right;
    I32 best_x = x_;
    I32 best_y = y_;
    F32 least = std::numeric_limits<float>::max();
    for (u32 i = 0; i < wedge.size(); ++i) {
      const I32 outward = select(region < 4, wedge[i][0], strip[i]);
      const I32 sideways = select(region < 4, wedge[i][1], 0);
      const I32 x = inside(x_ + (right * outward + below * sideways), reference_.width);
      const I32 y = inside(y_ + (below * outward + right * sideways), reference_.height);
      const F32 cost = load_state(x, y, cost_word);
      best_x = select(cost < least, x, best_x);
      best_y = select(cost < least, y, best_y);
      least = fast::min(cost, least);
    }
    return plane_at(best_x, best_y);
  }

  /// Shifts a plane by up to `step` pixels of parallax, and turns it by an angle that grows with `step`.
  /// Half of the pixels do only one of the two.
  Plane<F32> perturbed(const Plane<F32>& plane, const F32& step, const U32& seed) const {
    const auto draw = [&](u32 which) {
      return noise_at(cast<u32>(state_of(x_, y_)), seed + which * next_draw);
    };
    const F32 kind = draw(0);
    const F32 shift = select(kind < 0.5F, draw(1) * (step / reference_.parallax), 0.0F);
    const F32 turn = select(kind > -0.5F, fast::min(sqrt(step) * 0.5F, 1.0F), 0.0F);
    const F32 level = plane.nearness / reference_.lens.fx;
    const auto turned = [&](const F32& slope, u32 which) {
      return slope + (level + abs(slope)) * turn * draw(which);
    };
    return {plane.nearness + shift, turned(plane.across, 2), turned(plane.down, 3)};
  }

  Plane<F32> within_limits(const Plane<F32>& plane) const {
    const F32 nearness = fast::min(fast::max(plane.nearness, reference_.least), reference_.most);
    const F32 most = nearness * (steepest / reference_.lens.fx);
    return {nearness, fast::min(fast::max(plane.across, -most), most),
            fast::min(fast::max(plane.down, -most), most)};
  }

  /// How many pixels the matched plane is off the source's own map.
  F32 error_of(const Element<PlainSource>& source, const Matcher::Match& match) const {
    return abs(scene_.nearnesses[match.place] - match.nearness) * source.parallax;
  }

  /// The mean cost over the sources that match best.
  F32 cost_of(const Plane<F32>& plane) const {
    constexpr float worst_error = 2;
    std::array<Var<float>, most_kept> lowest{};
    for (i32 k = 0; k < method_.kept_sources; ++k) lowest[k] = worst_cost + method_.consistency;
    for_range(0, cast<i32>(scene_.sources.size()), [&](const I32& i) {
      const auto source = scene_.sources[i];
      const auto match = matcher_.match(source, scene_.quads, plane);
      F32 cost = match.cost;
      if (method_.consistency > 0)
        cost = cost +
               select(match.cost < worst_cost, fast::min(error_of(source, match), worst_error), worst_error) *
                   (method_.consistency / worst_error);
      for (i32 k = 0; k < method_.kept_sources; ++k) {
        const F32 held = lowest[k];
        lowest[k] = fast::min(held, cost);
        cost = fast::max(held, cost);
      }
    });
    F32 sum = 0.0F;
    for (i32 k = 0; k < method_.kept_sources; ++k) sum = sum + lowest[k];
    return sum * (1 / static_cast<float>(method_.kept_sources));
  }

  /// How far the plane is from its neighbours' within two pixels. A step of one pixel counts as an edge.
  F32 roughness(const Plane<F32>& plane, const std::array<Neighbour, 4>& neighbours) const {
    F32 sum = 0.0F;
    for (const Neighbour& other : neighbours) {
      const F32 apart = abs(plane.nearness - other.plane.nearness) +
                        (abs(plane.across - other.plane.across) + abs(plane.down - other.plane.down)) * 2.0F;
      sum = fma(other.weight, fast::min(apart * reference_.parallax, 1.0F), sum);
    }
    return sum;
  }

  const Method& method_;
  const Scene& scene_;
  const Element<PlainReference>& reference_;
  I32 x_, y_;
  Value<bool> is_inside_;
  Matcher matcher_;
};

}  // namespace anywarp::ops::stereo
