// The report for a terminal.

#include <fmt/core.h>

#include <algorithm>

#include "sim/report/figures.hpp"

namespace anywarp::inspect {
namespace {

std::string short_place(const SourceLine& where) {
  return fmt::format("{}:{}", where.file.substr(where.file.rfind('/') + 1), where.line);
}

constexpr std::size_t most_lines = 20;
constexpr std::size_t most_findings = 8;

/// The busiest of those that use memory or diverge.
std::string table_of(std::vector<Line> lines) {
  const auto load = [](const Line& of) {
    return of.counters.sectors() + of.counters.shared_wavefronts + of.counters.divergent_branches;
  };
  std::ranges::stable_sort(lines, std::greater(), load);
  const bool has_more = lines.size() > most_lines && load(lines[most_lines]) != 0;
  lines.resize(std::min(lines.size(), most_lines));
  std::ranges::sort(lines, {}, &Line::where);
  std::vector<std::pair<std::string, std::array<std::string, 4>>> rows;
  std::size_t width = 0;
  for (const Line& line : lines) {
    const auto cells = figures_of(line);
    if (!(cells[0] + cells[1] + cells[2]).empty())
      width = std::max(width, rows.emplace_back(short_place(line.where), cells).first.size());
  }
  if (rows.empty()) return {};
  const auto row = [&](std::string_view place, const auto& cells) {
    return fmt::format("  {:{}}  {:>18}  {:>18}  {:>18}  {:>5}\n", place, width, cells[0], cells[1], cells[2],
                       cells[3]);
  };
  std::string text = "\n" + row("", line_headings);
  for (const auto& [place, cells] : rows) text += row(place, cells);
  return has_more ? text + "  --html and --json have the quieter lines too\n" : text;
}

std::string text_of(const Launches& launches) {
  constexpr std::size_t longest_name = 160;
  const Launch& launch = launches.worst;
  std::string text = fmt::format("{:.{}}{} {}\n", launch.kernel, longest_name,
                                 launch.kernel.size() > longest_name ? "..." : "", heading_of(launches));
  for (const Figure& figure : figures_of(launch))
    text += fmt::format("  {:15} {:62} {}\n", figure.name, figure.value, figure.accuracy);
  text += table_of(launch.lines);
  if (!launch.findings.empty()) text += "\n  Findings, the most wasteful first:\n";
  for (const Finding& finding :
       std::span(launch.findings).first(std::min(launch.findings.size(), most_findings))) {
    const std::string_view file = finding.where.file;
    text += fmt::format("    {} line {}: {}\n", file.substr(file.rfind('/') + 1), finding.where.line,
                        finding.message);
  }
  if (!launch.faults.empty()) text += "\n  Faults:\n";
  for (const Fault& fault : launch.faults) text += fmt::format("    {}\n", describe(fault));
  return text;
}

}  // namespace

std::string text_of(const std::vector<Launches>& kernels, const std::vector<Fault>& host_faults) {
  std::string text;
  for (const Launches& launches : kernels) text += "\n" + text_of(launches);
  if (!host_faults.empty()) text += "\nFaults on the host:\n";
  for (const Fault& fault : host_faults) text += fmt::format("    {}\n", describe_on_host(fault));
  // Names come from the inspected program, and must not steer the terminal.
  std::ranges::replace_if(text, [](unsigned char c) { return c < ' ' && c != '\n'; }, ' ');
  return text;
}

std::string Report::text() const { return text_of(by_kernel(*this), host_faults); }

}  // namespace anywarp::inspect
