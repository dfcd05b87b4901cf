#include "tensor/fusion/walk.hpp"

namespace anywarp::tensor {
namespace {

void require_also(Point& point, const Value<bool>& condition) {
  point.exists = (point.exists ? Value<bool>(*point.exists) & condition : condition).node();
}

}  // namespace

Point Point::joined(const Point& other) const {
  Point both = *this;
  for (std::size_t axis = 0; axis < max_axes; ++axis) {
    if (other.at[axis].has_base()) both.at[axis] = other.at[axis];
  }
  if (other.exists) require_also(both, Value<bool>(*other.exists));
  both.is_in_vector |= other.is_in_vector;
  return both;
}

Walk::Walk(const Box& box, const Schedule& schedule, const Sweep& sweep, Arguments& arguments)
    : schedule_(schedule),
      sweep_(sweep),
      units_(arguments.size(sweep.units(box), schedule.index)),
      share_(arguments.size(sweep.share, schedule.index)),
      run_(schedule.on_cores ? arguments.size(sweep.run, schedule.index) : index(sweep.run)) {
  for (const std::size_t axis : sweep.axes) {
    const i64 units = sweep.units_along(box, axis);
    const Any extent = arguments.size(box.extents[axis], schedule.index);
    Axis& added = axes_.emplace_back(Axis{extent, arguments.size(units, schedule.index)});
    if (schedule.index != DType::u32 || axes_.size() == 1) continue;
    const Reciprocal reciprocal(static_cast<u64>(units));
    added.multiplier = arguments.size(reciprocal.multiplier, DType::u32);
    added.shift = arguments.size(reciprocal.shift, DType::u32);
  }
}

Point Walk::corner_of(const Any& unit) const {
  Point corner;
  Any rest = unit;
  for (std::size_t place = axes_.size(); place-- > 0;) {
    const Axis& own = axes_[place];
    const std::size_t axis = sweep_.axes[place];
    Any position = rest;
    if (place != 0) {
      rest = schedule_.index == DType::u32 ? (mul_high(rest, own.multiplier) + rest) >> own.shift
                                           : rest / own.units;
      position = position - rest * own.units;
    }
    corner.at[axis].base = (position * (place + 1 == axes_.size() ? run_ : index(sweep_.step(axis)))).node();
  }
  return corner;
}

void Walk::expand(const Point& corner, std::vector<Point>& points) const {
  const auto tiled = std::ranges::find(sweep_.axes, sweep_.tile_axis);
  const i64 vector = schedule_.on_cores ? 1 : sweep_.run;
  for (unsigned step = 0; step < sweep_.tile; ++step) {
    Point point = corner;
    if (step != 0 && tiled == sweep_.axes.end()) {
      point.at[sweep_.tile_axis].delta = step;
    } else if (step != 0) {
      const Any& extent = axes_[tiled - sweep_.axes.begin()].extent;
      const Any position = Any(corner.at[sweep_.tile_axis].base) + index(step);
      point.at[sweep_.tile_axis].base = min(position, extent - index(1)).node();
      require_also(point, position < extent);
    }
    point.is_in_vector = vector > 1;
    for (i64 lane = 0; lane < vector; ++lane) {
      if (lane != 0) point.at[sweep_.axes.back()].delta = lane;
      points.push_back(point);
    }
  }
}

std::vector<Point> Walk::one_round(const Any& number, const Any& thread, unsigned threads) const {
  std::vector<Point> points;
  const Any first = number * index(i64{threads} * sweep_.items) + thread;
  for (unsigned item = 0; item < sweep_.items; ++item) {
    const Any unit = first + index(i64{item} * threads);
    Point corner = corner_of(min(unit, units_ - index(1)));
    require_also(corner, unit < units_);
    expand(corner, points);
  }
  return points;
}

void Walk::each(const Any& number, const Any& thread, unsigned threads, const Body& body) const {
  const Any first = number * share_;
  if (schedule_.on_cores) {
    for_range(first, min(first + share_, units_),
              [&](const Any& unit) { each_on_core(unit, thread, threads, body); });
    return;
  }
  if (&sweep_ == &schedule_.rows) {
    body(one_round(number, thread, threads));
  } else {
    each_on_gpu(first + thread, min(first + share_, units_), threads, body);
  }
  if (!sweep_.has_tail) return;
  when(number == 0, [&] {
    for_range(units_ * run_ + thread, axes_.back().extent, threads, [&](const Any& position) {
      Point point;
      point.at[sweep_.axes.back()].base = position.node();
      body({&point, 1});
    });
  });
}

void Walk::each_on_gpu(const Any& first, const Any& end, unsigned threads, const Body& body) const {
  Var<Dynamic> next = first;
  const auto rounds_of = [&](unsigned items) {
    while_loop([&] { return next + index(i64{items - 1} * threads) < end; },
               [&] {
                 const Any unit = next;
                 std::vector<Point> points;
                 for (unsigned item = 0; item < items; ++item)
                   expand(corner_of(unit + index(i64{item} * threads)), points);
                 body(points);
                 next = unit + index(i64{items} * threads);
               });
  };
  if (sweep_.items > 1) rounds_of(sweep_.items);
  rounds_of(1);
}

void Walk::each_on_core(const Any& unit, const Any& thread, unsigned threads, const Body& body) const {
  const Point corner = corner_of(unit);
  const auto compute = [&](const Any& at, unsigned items) {
    std::vector<Point> points;
    for (unsigned item = 0; item < items; ++item) {
      Point point = corner;
      if (!axes_.empty())
        point.at[sweep_.axes.back()].base = (at + index(i64{item} * threads) + thread).node();
      expand(point, points);
    }
    body(points);
  };
  if (axes_.empty()) return void(when(thread == 0, [&] { compute(unit, 1); }));

  const Any start(corner.at[sweep_.axes.back()].base);
  const Any stop = min(start + run_, axes_.back().extent);
  // Whole rounds need no masks.
  const i64 round = i64{threads} * sweep_.items;
  const bool has_whole_rounds = round > 1 && !schedule_.is_small;
  const Any rest = has_whole_rounds ? stop - (stop - start) % index(round) : start;
  if (has_whole_rounds) for_range(start, rest, round, [&](const Any& at) { compute(at, sweep_.items); });
  for_range(rest, stop, threads, [&](const Any& at) {
    if (threads == 1) return compute(at, 1);
    when(at + thread < stop, [&] { compute(at, 1); });
  });
}

}  // namespace anywarp::tensor
