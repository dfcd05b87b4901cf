#pragma once

#include "ops/bvh/probes.hpp"
#include "ops/bvh/slabs.hpp"

// The queries of one thread. They serve the ops, on the device and on the host, and users' kernels.

namespace anywarp::ops::bvh {

template <class Side, Kind Primitives>
class Search {
  using F = Val<Side, float>;
  using U = Val<Side, u32>;
  using Truth = Val<Side, bool>;

 public:
  Search(Memory<Side, const u32> nodes, Memory<Side, const float> coordinates,
         Mut<Side, u32>* steps = nullptr)
      : tree{nodes, coordinates}, steps_(steps) {}

  /// With `first_will_do`, it is any hit. This and `along` are for kernels alone.
  Hit<F> find_hit(const Ray<F>& ray, const F& near, const F& limit, bool first_will_do) {
    const Intersector<Side, Primitives> intersector(ray, near);
    MutStruct<Side, Hit<float>> hit({limit, -1, 0.0F, 0.0F});
    along(
        ray, near, [&] { return hit.get().distance; },
        [&](const U& primitive) {
          intersector.test(tree, primitive, [&](const F& distance, const F& u, const F& v) {
            when(distance >= near && distance < hit.get().distance, [&] {
              hit.set({distance, cast<i32>(primitive), u, v});
              if (first_will_do) next_ = no_child;
            });
          });
        });
    const Hit<F> best = hit.get();
    return {select(best.primitive < 0, F(infinity), best.distance), best.primitive, best.u, best.v};
  }

  /// `far()` may fall meanwhile.
  template <class Far, class Visit>
  void along(const Ray<F>& ray, const F& near, Far far, Visit visit) {
    const Slabs slabs(ray);
    walk(is_sound(ray), [&](const U& node) { return slabs.test(tree, node, near, far()); }, visit);
  }

  Nearest<F> find_nearest(const Vec3<F>& point, const F& limit) {
    MutStruct<Side, Nearest<float>> best(
        {limit * limit, -1, {0.0F, 0.0F, 0.0F}});  // Its distance is squared.
    const auto enter = [&](const Box<F>& box) {
      const F squared = squared_distance(nearest_in(box, point), point);
      return Entry<Side>{squared < best.get().distance, squared};
    };
    walk(is_finite(point) && limit > 0, on_both_boxes(enter), [&](const U& primitive) {
      const Vec3<F> found = Primitives == Kind::boxes
                                ? nearest_in(tree.exact_box(primitive), point)
                                : nearest_in(std::array{tree.corner(primitive, 0), tree.corner(primitive, 1),
                                                        tree.corner(primitive, 2)},
                                             point);
      const F squared = squared_distance(found, point);
      when(squared < best.get().distance, [&] { best.set({squared, cast<i32>(primitive), found}); });
    });
    const Nearest<F> found = best.get();
    return {select(found.primitive < 0, F(infinity), sqrt(found.distance)), found.primitive, found.point};
  }

  template <class Visit>
  void for_each_overlap(const Box<F>& query, Visit visit) {
    const auto meets = [&](const Box<F>& box) {
      return is_at_most(box.low, query.high) && is_at_most(query.low, box.high) && box.low.x <= box.high.x;
    };
    walk(is_at_most(query.low, query.high),
         on_both_boxes([&](const Box<F>& box) { return Entry<Side>{meets(box), 0.0F}; }),
         [&](const U& primitive) { when(meets(tree.exact_box(primitive)), [&] { visit(primitive); }); });
  }

  const Tree<Side, Primitives> tree;

 private:
  template <class Enter>
  auto on_both_boxes(Enter enter) const {
    return [enter, this](const U& node) {
      const auto boxes = tree.boxes(node);
      return std::array{enter(boxes[0]), enter(boxes[1])};
    };
  }

  /// Depth first, and the nearer child first. The stack holds a child for each level at most. A warp's lanes
  /// take a few steps, and those that have reached leaves test them together. With scattered rays, waiting
  /// for all to reach one would take 1.7 times the instructions.
  template <class Test, class Visit>
  void walk(const Truth& starts, Test test, Visit visit) {
    constexpr u32 steps_in_a_round = 3;
    Scratch<Side, u32, most_depth + 1> stack;
    Mut<Side, u32> depth = 1;
    stack[0] = no_child;
    next_ = select(starts, 0U, no_child);
    const auto descend = [&] {
      if (steps_ != nullptr) ++*steps_;
      const U node = next_;
      const auto children = tree.children(node);
      const auto entries = test(node);
      const Truth second_leads =
          entries[1].enters && (!entries[0].enters || entries[1].distance < entries[0].distance);
      next_ = select(second_leads, children[1], children[0]);
      when(entries[0].enters && entries[1].enters,
           [&] { stack[depth++] = select(second_leads, children[0], children[1]); });
      when(!entries[0].enters && !entries[1].enters, [&] { next_ = stack[--depth]; });
    };
    while_loop([&] { return next_ != no_child; },
               [&] {
                 let_host_be_interrupted();
                 Mut<Side, u32> steps = 0;
                 while_loop([&] { return next_ < leaf_bit && steps++ < steps_in_a_round; }, descend);
                 when(next_ >= leaf_bit && next_ != no_child, [&] {
                   const U primitive = next_ - leaf_bit;
                   next_ = stack[--depth];
                   visit(primitive);
                 });
               });
  }

  /// One query may have to visit the whole tree.
  void let_host_be_interrupted() {
    if constexpr (on_host<Side>) {
      if (++rounds_ % 2048 == 0) interruption_point();
    }
  }

  u32 rounds_ = 0;
  Mut<Side, u32> next_ = 0;
  Mut<Side, u32>* steps_;
};

}  // namespace anywarp::ops::bvh
