#pragma once

#include <functional>
#include <span>

#include "anywarp/probe.hpp"

namespace anywarp::measure {

/// The CSS of the charts, and of the colours that stand for each `Limit`.
extern const std::string_view chart_style;

/// An SVG picture with logarithmic axes.
class Chart {
 public:
  using Point = Probe::Point;

  struct Axis {
    std::string title;
    double low;
    double high;
    /// Ticks stand at its powers.
    double base;
    std::function<std::string(double)> label;
  };

  Chart(Axis x, Axis y);

  /// The label stands at its last point.
  void add_line(std::span<const Point> points, std::string_view label = {});
  void add_dot(Point at, std::string_view css_class, std::string_view tip, std::string_view label = {});
  std::string svg() const;

 private:
  struct Label {
    Point start;
    double end;
  };

  /// False if the text would cover an earlier label.
  bool reserve_label(Point start, std::string_view text);
  Point place(Point at) const;

  Axis x_;
  Axis y_;
  std::string marks_;
  /// Where labels stand, so that the next can avoid them.
  std::vector<Label> labels_;
};

/// The device's roofs, with room for `points` of FLOPs a byte and FLOPs a second. Empty if the probe lacks
/// its bandwidth or its fp32 rate.
std::optional<Chart> roofline(const Probe& probe, std::span<const Probe::Point> points = {});

}  // namespace anywarp::measure
