// A profile as one page.

#include "base/page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "measure/chart.hpp"
#include "measure/profile/verdict.hpp"

namespace anywarp {
namespace {

using namespace measure;

std::string draw_roofline(const Profile& profile, const Probe& probe) {
  constexpr std::size_t most_dots = 200;
  Profile on_device{.probes = {probe}};
  std::ranges::copy_if(profile.ops, std::back_inserter(on_device.ops), [&](const ProfiledOp& op) {
    return profile.probe_of(op) == &probe && op.work.flops != 0 && op.work.bytes != 0 && op.seconds() > 0;
  });
  std::vector<OpSummary> summary = on_device.summary();
  summary.resize(std::min(summary.size(), most_dots));
  std::vector<Probe::Point> points;
  for (const OpSummary& ops : summary) points.push_back({ops.flops / ops.bytes, ops.flops / ops.seconds});
  std::optional<Chart> chart = roofline(probe, points);
  if (!chart) return {};
  for (std::size_t i = 0; i < points.size(); ++i) {
    const OpSummary& ops = summary[i];
    chart->add_dot(
        points[i], name_of(ops.limit),
        fmt::format("{}: {} at {:.3g} FLOPs a byte", ops.name, with_unit(points[i].y, "FLOP/s"), points[i].x),
        ops.name);
  }
  return fmt::format(
      "<h2>Roofline</h2>\n<figure><figcaption>{} through {}. Ops with no FLOPs have no place "
      "here.</figcaption>\n{}</figure>\n",
      escaped(probe.device), name_of(probe.api), chart->svg());
}

/// A row for each stream. Long pauses of all of them, as for compiling, are cut short.
class Timeline {
 public:
  explicit Timeline(const Profile& profile) {
    for (const ProfiledOp& op : profile.ops) {
      if (op.commands.empty()) continue;
      const auto [row, is_new] = rows_.try_emplace({op.process, op.stream}, rows_.size());
      if (row->second >= most_rows) continue;
      if (is_new) titles_.push_back(fmt::format("{} stream {}", op.device, op.stream));
      const Limit limit = judge(op, profile.probe_of(op)).limit;
      for (const ProfiledCommand& command : op.commands) bars_.push_back({&op, &command, limit, row->second});
    }
    std::ranges::stable_sort(bars_, {}, [](const Bar& bar) { return bar.command->start; });
    close_pauses();
  }

  std::string svg() const {
    const double height = row_height * static_cast<double>(titles_.size());
    std::string picture =
        fmt::format(R"(<svg viewBox="0 0 900 {}" role="img" aria-label="Timeline">)", height + 20);
    for (std::size_t row = 0; row < titles_.size(); ++row)
      picture += fmt::format(R"(<text class="end" x="{}" y="{}">{}</text>)", left - 6, top_of(row) + 15,
                             escaped(titles_[row]));
    std::vector<double> drawn_to(titles_.size());
    for (const Bar& bar : bars_) {
      const double from = place(bar.start);
      const double to = std::max(place(bar.start + bar.command->seconds), from + thinnest);
      if (to < drawn_to[bar.row] + thinnest) continue;  // So the page stays small, however many there are.
      drawn_to[bar.row] = to;
      picture += draw(bar, from, to);
    }
    for (const auto& [at, seconds] : pauses_) {
      picture += fmt::format(
          R"(<line x1="{0:.1f}" x2="{0:.1f}" y1="0" y2="{1}" stroke-dasharray="3" stroke-width="2"><title>A pause of {2}</title></line>)",
          place(at), height, with_unit(seconds, "s"));
    }
    return picture + fmt::format(
                         "<text class=\"start dim\" x=\"{0}\" y=\"{2}\">0</text><text class=\"end dim\" "
                         "x=\"{1}\" y=\"{2}\">{3}</text></svg>\n",
                         left, right, height + 14, with_unit(length_, "s"));
  }

 private:
  static constexpr std::size_t most_rows = 64;
  static constexpr double left = 120;
  static constexpr double right = 895;
  static constexpr double row_height = 26;
  static constexpr double thinnest = 0.5;

  struct Bar {
    const ProfiledOp* op;
    const ProfiledCommand* command;
    Limit limit;
    std::size_t row;
    /// With the pauses closed.
    double start = 0;
  };

  void close_pauses() {
    double busy = 0;
    for (const Bar& bar : bars_) busy += bar.command->seconds;
    const double longest = std::max(busy / 20, 1e-3);
    const double shown = busy / 100;
    double end = bars_.empty() ? 0 : bars_.front().command->start;
    double skipped = end;
    for (Bar& bar : bars_) {
      if (const double pause = bar.command->start - end; pause > longest) {
        pauses_.emplace_back(end - skipped + shown / 2, pause);
        skipped += pause - shown;
      }
      bar.start = bar.command->start - skipped;
      end = std::max(end, bar.command->start + bar.command->seconds);
    }
    length_ = std::max(end - skipped, 1e-9);
    std::ranges::sort(pauses_, std::greater(), &std::pair<double, double>::second);
    pauses_.resize(std::min<std::size_t>(pauses_.size(), 200));
  }

  double place(double time) const { return left + (right - left) * time / length_; }
  static double top_of(std::size_t row) { return row_height * static_cast<double>(row); }

  static std::string draw(const Bar& bar, double from, double to) {
    constexpr double letter = 6.5;
    const std::string& name = bar.op->name;
    std::string shape = fmt::format(
        R"(<rect class="{}" x="{:.1f}" y="{}" width="{:.1f}" height="22"><title>{}: {}, {} from {}</title></rect>)",
        name_of(bar.limit), from, top_of(bar.row), std::max(to - from - thinnest, thinnest), escaped(name),
        escaped(bar.command->name), with_unit(bar.command->seconds, "s"), with_unit(bar.command->start, "s"));
    if (letter * static_cast<double>(name.size() + 1) > to - from) return shape;
    return shape + fmt::format(R"(<text class="on-bar" x="{:.1f}" y="{}">{}</text>)", (from + to) / 2,
                               top_of(bar.row) + 15, escaped(name));
  }

  std::map<std::pair<std::uint64_t, std::uint64_t>, std::size_t> rows_;
  std::vector<std::string> titles_;
  std::vector<Bar> bars_;
  /// Where each is drawn, and how long it was.
  std::vector<std::pair<double, double>> pauses_;
  double length_ = 0;
};

}  // namespace

std::string Profile::html() const {
  std::string page = page_head(
      "anywarp profile", std::string(chart_style) + "svg .on-bar { fill: #fff; pointer-events: none }\n");
  for (const std::string& remark : remarks_on(*this))
    page += fmt::format("<p class=\"dim\">{}</p>\n", escaped(remark));
  if (ops.empty()) return page + "</html>\n";
  page += summary_table(*this).html();
  for (const Probe& probe : probes) page += draw_roofline(*this, probe);
  page += "<h2>Timeline</h2>\n<figure><figcaption>";
  for (const Limit limit : {Limit::memory, Limit::compute, Limit::launch, Limit::transfer})
    page += fmt::format("<span class=\"{0}\">&#9632; {0}-bound</span> ", name_of(limit));
  return page + "&nbsp; A dashed line stands for a longer pause. It shows up to 64 streams.</figcaption>\n" +
         Timeline(*this).svg() + "</figure>\n</html>\n";
}

}  // namespace anywarp
