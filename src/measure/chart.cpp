#include "measure/chart.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/page.hpp"
#include "measure/probe/figures.hpp"
#include "measure/units.hpp"

namespace anywarp::measure {
namespace {

constexpr double left = 90;
constexpr double right = 760;
constexpr double top = 14;
constexpr double bottom = 320;

double share_of(const Chart::Axis& axis, double value) {
  return std::clamp(std::log(value / axis.low) / std::log(axis.high / axis.low), 0.0, 1.0);
}

/// At most ten.
std::vector<double> ticks_of(const Chart::Axis& axis) {
  const auto power = [&](double value) { return std::log(value) / std::log(axis.base); };
  const int first = static_cast<int>(std::ceil(power(axis.low) - 1e-9));
  const int last = static_cast<int>(std::floor(power(axis.high) + 1e-9));
  std::vector<double> ticks;
  for (int each = first; each <= last; each += (last - first) / 10 + 1)
    ticks.push_back(std::pow(axis.base, each));
  return ticks;
}

}  // namespace

const std::string_view chart_style =
    R"(td, th { white-space: nowrap } td:first-child { white-space: normal; overflow-wrap: anywhere; min-width: 9em }
svg .grid { stroke: var(--rule); stroke-opacity: 1 } polyline { fill: none; stroke: var(--dim); stroke-width: 1.5 }
svg .start { text-anchor: start } svg .end { text-anchor: end } svg .dim { fill: var(--dim) }
.memory { fill: var(--good); color: var(--good) } .compute { fill: var(--bad); color: var(--bad) } .launch { fill: #a56bd6; color: #a56bd6 }
.transfer { fill: #2f9e6e; color: #2f9e6e } .unknown { fill: var(--dim); color: var(--dim) }
)";

Chart::Chart(Axis x, Axis y) : x_(std::move(x)), y_(std::move(y)) {}

Chart::Point Chart::place(Point at) const {
  return {std::lerp(left, right, share_of(x_, at.x)), std::lerp(bottom, top, share_of(y_, at.y))};
}

bool Chart::reserve_label(Point start, std::string_view text) {
  constexpr double letter_width = 6.5;
  constexpr double line_height = 12;
  const Label own{start, start.x + letter_width * static_cast<double>(text.size())};
  const auto covers = [&](const Label& other) {
    return own.start.x < other.end && other.start.x < own.end &&
           std::abs(other.start.y - start.y) < line_height;
  };
  if (std::ranges::any_of(labels_, covers)) return false;
  labels_.push_back(own);
  return true;
}

void Chart::add_line(std::span<const Point> points, std::string_view label) {
  marks_ += "<polyline points=\"";
  for (const Point& point : points) marks_ += fmt::format("{:.1f},{:.1f} ", place(point).x, place(point).y);
  marks_ += "\"/>\n";
  if (label.empty()) return;
  Point at = place(points.back());
  const double away = at.y > (top + bottom) / 2 ? -4 : 4;
  at.y = std::min(at.y, bottom - 8);
  while (!reserve_label({at.x + 5, at.y + 4}, label)) at.y += away;
  marks_ += fmt::format(R"(<text class="start dim" x="{:.1f}" y="{:.1f}">{}</text>)", at.x + 5, at.y + 4,
                        escaped(label));
}

void Chart::add_dot(Point at, std::string_view css_class, std::string_view tip, std::string_view label) {
  at = place(at);
  marks_ += fmt::format(R"(<circle class="{}" cx="{:.1f}" cy="{:.1f}" r="4"><title>{}</title></circle>)",
                        css_class, at.x, at.y, escaped(tip));
  if (label.empty() || !reserve_label({at.x + 7, at.y + 10}, label)) return;
  marks_ += fmt::format(R"(<text class="start" x="{:.1f}" y="{:.1f}">{}</text>)", at.x + 7, at.y + 10,
                        escaped(label));
}

std::string Chart::svg() const {
  std::string picture = fmt::format(R"(<svg viewBox="0 0 900 362" role="img" aria-label="{} against {}">)",
                                    escaped(y_.title), escaped(x_.title));
  for (const double tick : ticks_of(x_)) {
    picture += fmt::format(
        R"(<line class="grid" x1="{0:.1f}" x2="{0:.1f}" y1="{1}" y2="{2}"/><text x="{0:.1f}" y="{3}">{4}</text>)",
        place({tick, y_.low}).x, top, bottom, bottom + 16, x_.label(tick));
  }
  for (const double tick : ticks_of(y_)) {
    const double y = place({x_.low, tick}).y;
    picture += fmt::format(
        R"(<line class="grid" x1="{0}" x2="{1}" y1="{2:.1f}" y2="{2:.1f}"/><text class="end" x="{3}" y="{4:.1f}">{5}</text>)",
        left, right, y, left - 6, y + 4, y_.label(tick));
  }
  return picture + fmt::format("<text class=\"dim\" x=\"{}\" y=\"356\">{}</text>\n{}</svg>\n",
                               (left + right) / 2, escaped(x_.title), marks_);
}

std::optional<Chart> roofline(const Probe& probe, std::span<const Probe::Point> points) {
  const auto bandwidth = probe.figure("memory_bandwidth_gbs");
  if (!bandwidth || !probe.figure("fp32_gflops")) return std::nullopt;
  double highest = 0;
  for (const Peak& peak : peaks) highest = std::max(highest, 1e9 * probe.figure(peak.figure).value_or(0));
  Chart::Axis x{"FLOPs for each byte", 0.01, 10 * highest / (1e9 * *bandwidth), 10,
                [](double value) { return fmt::format("{:g}", value); }};
  Chart::Axis y{"Rate", 1e7 * *bandwidth, 2 * highest, 10,
                [](double value) { return with_unit(value, "FLOP/s"); }};
  for (const auto& [intensity, rate] : points) {
    std::tie(x.low, x.high) = std::pair(std::min(x.low, intensity / 2), std::max(x.high, 2 * intensity));
    std::tie(y.low, y.high) = std::pair(std::min(y.low, rate / 2), std::max(y.high, 2 * rate));
  }

  Chart chart(x, y);
  for (const Level& level : levels) {
    const auto gbs = probe.figure(level.figure("bandwidth_gbs"));
    if (!gbs) continue;
    const double slope = 1e9 * *gbs;
    const double first = std::max(x.low, y.low / slope);
    const Chart::Point foot{first, slope * first};
    chart.add_line(std::array{Chart::Point{highest / slope, highest}, foot}, level.title);
  }
  for (const Peak& peak : peaks) {
    if (const auto gflops = probe.figure(peak.figure))
      chart.add_line(
          std::array{Chart::Point{*gflops / *bandwidth, 1e9 * *gflops}, Chart::Point{x.high, 1e9 * *gflops}},
          peak.title);
  }
  return chart;
}

}  // namespace anywarp::measure
