// A probe as text and as a page.

#include <fmt/core.h>

#include <algorithm>

#include "base/page.hpp"
#include "measure/chart.hpp"
#include "measure/probe/figures.hpp"
#include "measure/units.hpp"

namespace anywarp {
namespace {

using namespace measure;

class Tables {
 public:
  explicit Tables(const Probe& probe) : probe_(probe) {}

  std::vector<Table> all() const { return {memory(), arithmetic(), host(), slowdowns()}; }

 private:
  std::string why_not(std::string_view name) const {
    const auto found = probe_.missing.find(name);
    return "not measured" + (found != probe_.missing.end() ? ": " + found->second : "");
  }

  std::string cell(std::string_view name, double scale, std::string_view unit) const {
    const auto value = probe_.figure(name);
    if (!value) return why_not(name);
    return with_unit(*value * scale, unit);
  }

  Table memory() const {
    Table table{{{"Memory", "Bandwidth", "Latency", "Ridge, FLOP/B", "Bytes in flight", "Threads at 16 B"}}};
    for (const Level& level : levels) {
      auto& row = table.rows.emplace_back(
          std::vector{std::string(level.title), cell(level.figure("bandwidth_gbs"), 1e9, "B/s")});
      if (!probe_.figure(level.figure("bandwidth_gbs"))) continue;
      row.push_back(cell(level.figure("latency_ns"), 1e-9, "s"));
      if (!probe_.figure(level.figure("latency_ns"))) continue;
      const auto number = [&](const std::string& name, int decimals) {
        const auto value = probe_.figure(name);
        return value ? fmt::format("{:.{}f}", *value, decimals) : "-";
      };
      row.insert(row.end(), {number(level.figure("ridge_flops_per_byte"), 1),
                             number(level.in_flight("bytes"), 0), number(level.in_flight("threads"), 0)});
    }
    return table;
  }

  Table arithmetic() const {
    Table table{{{"Arithmetic", "Rate"}}};
    for (const Peak& peak : peaks)
      table.rows.push_back({std::string(peak.title), cell(peak.figure, 1e9, "FLOP/s")});
    return table;
  }

  Table host() const {
    return {{{"Host", ""},
             {"Upload, pinned", cell("upload_pinned_gbs", 1e9, "B/s")},
             {"Upload, pageable", cell("upload_pageable_gbs", 1e9, "B/s")},
             {"Download, pinned", cell("download_pinned_gbs", 1e9, "B/s")},
             {"Download, pageable", cell("download_pageable_gbs", 1e9, "B/s")},
             {"Both ways at once, in all", cell("both_ways_gbs", 1e9, "B/s")},
             {"A launch and a wait", cell("launch_latency_us", 1e-6, "s")},
             {"Each of many launches", cell("launch_interval_us", 1e-6, "s")},
             {"The same in a graph", cell("replay_interval_us", 1e-6, "s")}}};
  }

  Table slowdowns() const {
    Table table{{{"Times as slow, at", "1", "2", "4", "8", "16", "32"}}};
    for (const auto& [title, name] : {std::pair("A stride in device memory", "slowdown_by_stride"),
                                      {"A stride across banks", "slowdown_by_bank_stride"},
                                      {"Paths among neighbours", "slowdown_by_paths"}}) {
      auto& row = table.rows.emplace_back(1, title);
      const auto curve = probe_.curves.find(name);
      if (curve == probe_.curves.end()) row.push_back(why_not(name));
      for (std::size_t i = 0;
           curve != probe_.curves.end() && i < std::min<std::size_t>(curve->second.size(), 6); ++i)
        row.push_back(fmt::format("{:.1f}", curve->second[i].y));
    }
    return table;
  }

  const Probe& probe_;
};

std::string heading_of(const Probe& probe) {
  return fmt::format("{} through {}, {}", probe.device, name_of(probe.api), probe.driver);
}

std::span<const Probe::Point> latencies_of(const Probe& probe) {
  const auto found = probe.curves.find("latency_ns_by_bytes");
  return found != probe.curves.end() ? found->second : std::span<const Probe::Point>();
}

std::string draw_latencies(std::span<const Probe::Point> curve) {
  const auto [nearest, farthest] = std::ranges::minmax(curve, {}, &Probe::Point::y);
  const auto time = [](double ns) { return with_unit(1e-9 * ns, "s"); };
  Chart chart({"Working set", curve.front().x, 2 * curve.back().x, 4, binary_size},
              {"Latency", nearest.y / 2, 2 * farthest.y, 2, time});
  chart.add_line(curve);
  for (const Probe::Point& point : curve)
    chart.add_dot(point, "memory", binary_size(point.x) + ": " + time(point.y));
  return chart.svg();
}

}  // namespace

std::string Probe::text() const {
  std::string lines = Table{{{heading_of(*this)}}}.text();
  for (const Table& table : Tables(*this).all()) lines += '\n' + table.text();
  Table latencies{{{"Working set"}, {"Latency, ns"}}};
  const std::span<const Point> curve = latencies_of(*this);
  for (std::size_t i = curve.size() % 2 == 0 ? 1 : 0; i < curve.size(); i += 2) {
    latencies.rows[0].push_back(binary_size(curve[i].x));
    latencies.rows[1].push_back(fmt::format("{:.{}f}", curve[i].y, curve[i].y < 10 ? 1 : 0));
  }
  return curve.empty() ? lines : lines + '\n' + latencies.text();
}

std::string Probe::html() const {
  std::string page = page_head("anywarp probe", chart_style) +
                     fmt::format("<p class=\"dim\">{}</p>\n", escaped(heading_of(*this)));
  for (const Table& table : Tables(*this).all()) page += "<p>" + table.html();
  if (const auto chart = roofline(*this)) {
    page +=
        "<h2>Roofline</h2>\n<figure><figcaption>No kernel runs above these lines. Left of a corner, the "
        "ridge, it waits for "
        "memory.</figcaption>\n" +
        chart->svg() + "</figure>\n";
  }
  if (const auto curve = latencies_of(*this); !curve.empty()) {
    page +=
        "<h2>Latency</h2>\n<figure><figcaption>Of one load that depends on the one before. Each step up is "
        "the end of a "
        "cache.</figcaption>\n" +
        draw_latencies(curve) + "</figure>\n";
  }
  return page + "</html>\n";
}

}  // namespace anywarp
