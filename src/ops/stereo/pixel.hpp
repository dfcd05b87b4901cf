#pragma once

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

template <class Side>
class Pixel {
  using F = Each<Side, float>;
  using I = Each<Side, i32>;
  using U = Each<Side, u32>;
  using Count = Val<Side, i32>;

 public:
  struct Scene {
    Val<Side, PlainReference> reference;
    Memory<Side, const u32> colours;
    Memory<Side, const PlainSource> sources;
    Memory<Side, const u32> quads;
    Memory<Side, const float> nearnesses;
    Memory<Side, float> states;
  };

  /// Past the image's edge it works on a pixel inside, reads only the other colour, and stores nothing.
  Pixel(const Method& method, const Scene& scene, const std::array<I, 2>& wanted)
      : method_(method),
        scene_(scene),
        reference_(scene.reference),
        x_(inside(wanted[0], reference_.width)),
        y_(inside(wanted[1], reference_.height)),
        is_inside_(x_ == wanted[0] && y_ == wanted[1]),
        matcher_(method.window, reference_, scene.colours, x_, y_) {}

  void improve(const Val<Side, u32>& seed, const Count& regions, const Count& refinements,
               Val<Side, float> first_step, const Val<Side, float>& shrinkage) const {
    const std::array neighbours{neighbour(1, 0), neighbour(-1, 0), neighbour(0, 1), neighbour(0, -1)};
    Choice best(plane_at(select(is_inside_, x_, inside(x_ + 1, reference_.width)), y_));
    EachMut<Side, float> best_cost = 0.0F;
    EachMut<Side, float> best_total = std::numeric_limits<float>::max();
    Mut<Side, float> step = first_step;
    // One loop, so that the matching is compiled once. Its first round costs the pixel's own plane.
    repeat(1 + regions + refinements, [&](const Count& round) {
      Choice offer(best.get());
      when(round > 0 && round <= regions, [&] { offer.set(cheapest_in(round - 1)); });
      when(round > regions, [&] {
        offer.set(perturbed(best.get(), step, seed + cast<u32>(round) * (4 * next_draw)));
        step *= shrinkage;
      });
      const Plane<F> plane = within_limits(offer.get());
      const F cost = cost_of(plane);
      const F total = cost + roughness(plane, neighbours);
      const auto wins = total < best_total;
      best.set_if(wins, plane);
      best_cost = select(wins, cost, F(best_cost));
      best_total = select(wins, total, F(best_total));
    });
    const Plane<F> plane = best.get();
    store_if(is_inside_, scene_.states, state_of(x_, y_),
             std::array{plane.nearness, plane.across, plane.down, F(best_cost)});
  }

  void count_confirmations(const Val<Side, float>& min_contrast) const {
    const Plane<F> plane = plane_at(x_, y_);
    const F brightness = matcher_.mean() * (1.0F / 128);
    const auto has_texture = sqrt(matcher_.variance()) * brightness * brightness >= min_contrast;
    EachMut<Side, float> count = 0.0F;
    repeat(cast<i32>(scene_.sources.size()), [&](const Count& i) {
      const auto source = scene_.sources[i];
      const auto match = matcher_.match(source, scene_.quads, plane);
      const auto confirms = match.cost < method_.confirming_cost &&
                            error_of(source, match) < method_.confirming_error && has_texture;
      count = select(confirms, count + 1.0F, F(count));
    });
    store_if(is_inside_, scene_.states, state_of(x_, y_) + 3, std::array{F(count)});
  }

 private:
  class Choice {
   public:
    explicit Choice(const Plane<F>& first)
        : nearness_(first.nearness), across_(first.across), down_(first.down) {}
    Plane<F> get() const { return {nearness_, across_, down_}; }
    void set(const Plane<F>& plane) {
      nearness_ = plane.nearness;
      across_ = plane.across;
      down_ = plane.down;
    }
    void set_if(const Each<Side, bool>& condition, const Plane<F>& plane) {
      const Plane<F> old = get();
      set({select(condition, plane.nearness, old.nearness), select(condition, plane.across, old.across),
           select(condition, plane.down, old.down)});
    }

   private:
    EachMut<Side, float> nearness_, across_, down_;
  };

  struct Neighbour {
    Plane<F> plane;
    F weight;
  };

  /// The nearest coordinate in the image that is as even or odd. So a pixel keeps its colour.
  static I inside(const I& at, const Count& size) {
    const I last = I(size - 1) - ((I(size - 1) ^ at) & 1);
    return min(max(at, at & 1), last);
  }

  I state_of(const I& x, const I& y) const { return (y * reference_.width + x) * state_words; }

  /// As seen from this pixel.
  Plane<F> plane_at(const I& x, const I& y) const {
    const auto word = [&](i32 which) { return fetch(scene_.states, state_of(x, y) + which); };
    return Plane<F>{word(0), word(1), word(2)}.moved(cast<float>(x_ - x), cast<float>(y_ - y));
  }

  Neighbour neighbour(i32 right, i32 below) const {
    const I x = inside(x_ + right, reference_.width);
    const I y = inside(y_ + below, reference_.height);
    const auto colour = [&](const I& at_x, const I& at_y) {
      return fetch(scene_.colours, at_y * reference_.width + at_x);
    };
    return {plane_at(x, y), (likeness(colour(x, y), colour(x_, y_), method_.window.colour_reach) + 0.05F) *
                                (method_.smoothness / 4)};
  }

  Plane<F> cheapest_in(const Count& region) const {
    const Count sign = 1 - 2 * (region % 2);
    const Count right = select(region % 4 < 2, sign, 0);
    const Count below = sign - right;
    I best_x = x_;
    I best_y = y_;
    F least = std::numeric_limits<float>::max();
    for (u32 i = 0; i < wedge.size(); ++i) {
      const Count outward = select(region < 4, Count(wedge[i][0]), strip[i]);
      const Count sideways = select(region < 4, Count(wedge[i][1]), 0);
      const I x = inside(x_ + (right * outward + below * sideways), reference_.width);
      const I y = inside(y_ + (below * outward + right * sideways), reference_.height);
      const F cost = fetch(scene_.states, state_of(x, y) + 3);
      best_x = select(cost < least, x, best_x);
      best_y = select(cost < least, y, best_y);
      least = lesser(cost, least);
    }
    return plane_at(best_x, best_y);
  }

  /// By up to `step` pixels of parallax, and turned by an angle that goes with it. Some pixels do only one.
  Plane<F> perturbed(const Plane<F>& plane, const Val<Side, float>& step, const Val<Side, u32>& seed) const {
    const auto draw = [&](u32 which) {
      return noise_at(cast<u32>(state_of(x_, y_)), U(seed + which * next_draw));
    };
    const F kind = draw(0);
    const F shift = select(kind < 0.5F, draw(1) * (step / reference_.parallax), 0.0F);
    const F turn = select(kind > -0.5F, F(lesser(sqrt(step) * 0.5F, 1.0F)), 0.0F);
    const F level = plane.nearness / reference_.lens.fx;
    const auto turned = [&](const F& slope, u32 which) {
      return slope + (level + abs(slope)) * turn * draw(which);
    };
    return {plane.nearness + shift, turned(plane.across, 2), turned(plane.down, 3)};
  }

  Plane<F> within_limits(const Plane<F>& plane) const {
    const F nearness = lesser(greater(plane.nearness, F(reference_.least)), F(reference_.most));
    const F most = nearness * (steepest / reference_.lens.fx);
    return {nearness, lesser(greater(plane.across, -most), most), lesser(greater(plane.down, -most), most)};
  }

  /// In pixels, between the plane and the source's own map.
  F error_of(const Val<Side, PlainSource>& source, const typename Matcher<Side>::Match& match) const {
    return abs(fetch(scene_.nearnesses, match.place) - match.nearness) * source.parallax;
  }

  F cost_of(const Plane<F>& plane) const {
    constexpr float worst_error = 2;
    std::array<EachMut<Side, float>, most_kept> lowest{};
    for (i32 k = 0; k < method_.kept_sources; ++k) lowest[k] = worst_cost + method_.consistency;
    repeat(cast<i32>(scene_.sources.size()), [&](const Count& i) {
      const auto source = scene_.sources[i];
      const auto match = matcher_.match(source, scene_.quads, plane);
      F cost = match.cost;
      if (method_.consistency > 0)
        cost = cost +
               select(match.cost < worst_cost, lesser(error_of(source, match), worst_error), worst_error) *
                   (method_.consistency / worst_error);
      for (i32 k = 0; k < method_.kept_sources; ++k) {
        const F held = lowest[k];
        lowest[k] = lesser(held, cost);
        cost = greater(held, cost);
      }
    });
    F sum = 0.0F;
    for (i32 k = 0; k < method_.kept_sources; ++k) sum = sum + lowest[k];
    return sum * (1 / static_cast<float>(method_.kept_sources));
  }

  /// How far the plane is from its neighbours' within two pixels. A step of one pixel counts as an edge.
  F roughness(const Plane<F>& plane, const std::array<Neighbour, 4>& neighbours) const {
    F sum = 0.0F;
    for (const Neighbour& other : neighbours) {
      const F apart = abs(plane.nearness - other.plane.nearness) +
                      (abs(plane.across - other.plane.across) + abs(plane.down - other.plane.down)) * 2.0F;
      sum = fma(other.weight, lesser(apart * reference_.parallax, 1.0F), sum);
    }
    return sum;
  }

  const Method& method_;
  const Scene& scene_;
  const Val<Side, PlainReference>& reference_;
  I x_, y_;
  Each<Side, bool> is_inside_;
  Matcher<Side> matcher_;
};

}  // namespace anywarp::ops::stereo
