#pragma once

#include "ops/bvh/intersector.hpp"
#include "ops/bvh/nearest.hpp"
#include "ops/bvh/slabs.hpp"

// The queries of one thread. They serve both the ops and users' kernels.

namespace anywarp::ops::bvh {

template <Kind Primitives>
class Search {
 public:
  Search(In<u32> nodes, In<float> coordinates, Var<u32>* steps = nullptr)
      : tree{nodes, coordinates}, steps_(steps) {}

  /// Finds the closest hit, or with `first_will_do` any hit.
  Hit<F32> find_hit(const Ray<F32>& ray, const F32& near, const F32& limit, bool first_will_do) {
    const Intersector<Primitives, F32> intersector(ray, near);
    StructVar<Hit<float>> hit({limit, -1, 0.0F, 0.0F});
    along(
        ray, near, [&] { return hit.get().distance; },
        [&](const U32& primitive) {
          intersector.test(tree.coordinates, primitive, [&](const F32& distance, const F32& u, const F32& v) {
            when(distance >= near && distance < hit.get().distance, [&] {
              hit.set({distance, cast<i32>(primitive), u, v});
              if (first_will_do) next_ = no_child;
            });
          });
        });
    const Hit<F32> best = hit.get();
    return {select(best.primitive < 0, infinity, best.distance), best.primitive, best.u, best.v};
  }

  /// Visits each primitive whose box the ray may meet between `near` and `far()`, which `visit` may lower.
  template <class Far, class Visit>
  void along(const Ray<F32>& ray, const F32& near, Far far, Visit visit) {
    const Slabs slabs(ray);
    walk(is_sound(ray), [&](const U32& node) { return slabs.test(tree, node, near, far()); }, visit);
  }

  Nearest<F32> find_nearest(const Vec3<F32>& point, const F32& limit) {
    // Until the end, the distance is squared.
    StructVar<Nearest<float>> best({limit * limit, -1, {0.0F, 0.0F, 0.0F}});
    const auto enter = [&](const Box<F32>& box) {
      const F32 squared = squared_distance(nearest_in(box, point), point);
      return Entry{squared < best.get().distance, squared};
    };
    walk(is_finite(point) && limit > 0, on_both_boxes(enter), [&](const U32& primitive) {
      const Vec3<F32> found =
          Primitives == Kind::boxes
              ? nearest_in(tree.exact_box(primitive), point)
              : nearest_in(std::array{tree.corner(primitive, 0), tree.corner(primitive, 1),
                                      tree.corner(primitive, 2)},
                           point);
      const F32 squared = squared_distance(found, point);
      when(squared < best.get().distance, [&] { best.set({squared, cast<i32>(primitive), found}); });
    });
    const Nearest<F32> found = best.get();
    return {select(found.primitive < 0, infinity, sqrt(found.distance)), found.primitive, found.point};
  }

  template <class Visit>
  void for_each_overlap(const Box<F32>& query, Visit visit) {
    const auto meets = [&](const Box<F32>& box) {
      return is_at_most(box.low, query.high) && is_at_most(query.low, box.high) && box.low.x <= box.high.x;
    };
    walk(is_at_most(query.low, query.high),
         on_both_boxes([&](const Box<F32>& box) { return Entry{meets(box), 0.0F}; }),
         [&](const U32& primitive) { when(meets(tree.exact_box(primitive)), [&] { visit(primitive); }); });
  }

  const Tree<Primitives> tree;

 private:
  template <class Enter>
  auto on_both_boxes(Enter enter) const {
    return [enter, this](const U32& node) {
      const auto boxes = tree.boxes(node);
      return std::array{enter(boxes[0]), enter(boxes[1])};
    };
  }

  /// Walks depth first, to the nearer child first. The stack holds a child for each level at most. A warp's
  /// lanes take a few steps, and those that have reached leaves test them together. With scattered rays,
  /// waiting for all to reach one would take 1.7 times the instructions.
  template <class Test, class Visit>
  void walk(const Value<bool>& starts, Test test, Visit visit) {
    constexpr u32 steps_in_a_round = 3;
    const Span<u32> stack(Local<u32>(most_depth + 1).region().trusted());
    Var<u32> depth = 1;
    stack[0] = no_child;
    next_ = select(starts, 0U, no_child);
    const auto descend = [&] {
      if (steps_ != nullptr) ++*steps_;
      const U32 node = next_;
      const auto children = tree.children(node);
      const auto entries = test(node);
      const Value<bool> second_leads =
          entries[1].enters && (!entries[0].enters || entries[1].distance < entries[0].distance);
      next_ = select(second_leads, children[1], children[0]);
      when(entries[0].enters && entries[1].enters,
           [&] { stack[depth++] = select(second_leads, children[0], children[1]); });
      when(!entries[0].enters && !entries[1].enters, [&] { next_ = stack[--depth]; });
    };
    while_loop([&] { return next_ != no_child; },
               [&] {
                 Var<u32> steps = 0;
                 while_loop([&] { return next_ < leaf_bit && steps++ < steps_in_a_round; }, descend);
                 when(next_ >= leaf_bit && next_ != no_child, [&] {
                   const U32 primitive = next_ - leaf_bit;
                   next_ = stack[--depth];
                   visit(primitive);
                 });
               });
  }

  Var<u32> next_ = 0;
  Var<u32>* steps_;
};

}  // namespace anywarp::ops::bvh
