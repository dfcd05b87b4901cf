#pragma once

#include "tensor/fusion/arguments.hpp"
#include "tensor/fusion/schedule.hpp"

namespace anywarp::tensor {

/// A point of a box, inside a kernel.
struct Point {
  /// `base + delta`, of which the base may be missing.
  struct Coordinate {
    detail::Node base{};
    i64 delta = 0;

    bool has_base() const { return base.trace != 0; }
  };

  /// With the coordinates that the other has.
  Point joined(const Point& other) const;

  std::array<Coordinate, max_axes> at{};
  /// Set if it may stand in for a point outside the box. It can be read then, but must have no effect.
  std::optional<detail::Node> exists{};
  /// Whether the other points of its vector are computed with it.
  bool is_in_vector = false;
};

/// Traces a thread's share of a sweep.
class Walk {
 public:
  using Body = std::function<void(std::span<const Point>)>;

  /// It declares its parameters, so make it outside all branches and loops.
  Walk(const Box& box, const Schedule& schedule, const Sweep& sweep, Arguments& arguments);

  /// Covers the share with this number, for one of `threads` that cover it together. The body is traced once
  /// or twice, perhaps in loops, with the points that a thread computes side by side.
  void each(const Any& number, const Any& thread, unsigned threads, const Body& body) const;
  /// The same with no loop or branch, for a share of at most one round.
  std::vector<Point> one_round(const Any& number, const Any& thread, unsigned threads) const;

 private:
  struct Axis {
    Any extent;
    Any units;
    /// These stand for the division by `units`, in 32 bits.
    Any multiplier{};
    Any shift{};
  };

  Any index(i64 value) const { return cast(value, schedule_.index); }
  /// The first point of a unit.
  Point corner_of(const Any& unit) const;
  /// Appends the points of the tile and the vector at a corner.
  void expand(const Point& corner, std::vector<Point>& points) const;
  void each_on_gpu(const Any& first, const Any& end, unsigned threads, const Body& body) const;
  void each_on_core(const Any& unit, const Any& thread, unsigned threads, const Body& body) const;

  const Schedule& schedule_;
  const Sweep& sweep_;
  std::vector<Axis> axes_;
  Any units_;
  Any share_;
  Any run_;
};

}  // namespace anywarp::tensor
