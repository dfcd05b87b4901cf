// The report as one page, with no script.

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <set>

#include "base/page.hpp"
#include "sim/report/figures.hpp"
#include "sim/report/pictures.hpp"

namespace anywarp::inspect {
namespace {

constexpr std::string_view style =
    R"(h2 { font-family: monospace } .source { width: 100%; font: 13px/1.4 monospace; white-space: nowrap }
.source td:nth-child(2) { white-space: pre-wrap; width: 100%; min-width: 30em; overflow-wrap: anywhere }
.source td:first-child { color: var(--dim); text-align: right; padding-left: .5em }
.faults li::marker, .faulty td:first-child { color: var(--bad) !important; font-weight: bold } .faulty { outline: 1px solid var(--bad); outline-offset: -1px }
svg .row { text-anchor: start; font-size: 13px }
.lane { fill: var(--rule) } .idle { fill: none; stroke: var(--rule) } .used { fill: var(--good) } .wasted { fill: var(--bad) }
)";

/// Empty if it cannot be read.
std::vector<std::string> read_source(const std::string& path) {
  constexpr std::uintmax_t largest = 64 << 20;
  std::vector<std::string> lines;
  std::error_code not_a_file;
  if (std::filesystem::file_size(path, not_a_file) > largest) return lines;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    if (line.ends_with('\r')) line.pop_back();
    lines.push_back(line.substr(lines.empty() && line.starts_with("\xEF\xBB\xBF") ? 3 : 0));
  }
  return lines;
}

class Page {
 public:
  Page(const std::vector<Launches>& kernels, const std::vector<Fault>& host_faults)
      : text(page_head("anywarp inspect", style)) {
    if (kernels.empty()) text += "<p>No kernel was inspected.</p>\n";
    text += "<ol>\n";
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      const Launch& launch = kernels[i].worst;
      text += fmt::format(
          "<li><a href=\"#kernel-{}\">{}</a> <span class=\"dim\">faults: {}, findings: {}</span></li>\n", i,
          escaped(launch.kernel.substr(0, 160)), launch.faults.size(), launch.findings.size());
    }
    text += "</ol>\n";
    add_host_faults(host_faults);
    for (std::size_t i = 0; i < kernels.size(); ++i) add_kernel(i, kernels[i]);
    text += "</html>\n";
  }

  std::string text;

 private:
  void add_host_faults(const std::vector<Fault>& faults) {
    add_list("Faults on the host", "faults", faults, describe_on_host);
    Launch calls{.kernel = {}, .faults = faults};
    for (const Fault& fault : faults) calls.lines.push_back({fault.where});
    add_sources(calls, false);
  }

  void add_kernel(std::size_t number, const Launches& launches) {
    const Launch& launch = launches.worst;
    text += fmt::format("<h2 id=\"kernel-{}\">{}</h2>\n<p class=\"dim\">{}</p>\n<table>\n", number,
                        escaped(launch.kernel), escaped(heading_of(launches)));
    for (const Figure& figure : figures_of(launch))
      text +=
          fmt::format("<tr><th>{}<td>{}<td class=\"dim\">{}\n", figure.name, figure.value, figure.accuracy);
    text += "</table>\n";
    add_list("Faults", "faults", launch.faults, [](const Fault& fault) { return describe(fault); });
    add_list("Findings, the most wasteful first", "findings", launch.findings, [](const Finding& finding) {
      return fmt::format("line {}: {}", finding.where.line, finding.message);
    });
    add_pictures(launch);
    add_sources(launch, true);
  }

  void add_sources(const Launch& launch, bool with_figures) {
    std::set<std::string> files;
    for (const Line& line : launch.lines) files.insert(line.where.file);
    for (const std::string& file : files) add_source(launch, file, with_figures);
  }

  template <class T, class Describe>
  void add_list(std::string_view title, std::string_view kind, const std::vector<T>& items,
                Describe describe_item) {
    if (items.empty()) return;
    text += fmt::format("<h3>{}</h3>\n<ol class=\"{}\">\n", title, kind);
    for (const T& item : items) text += fmt::format("<li>{}</li>\n", escaped(describe_item(item)));
    text += "</ol>\n";
  }

  void add_pictures(const Launch& launch) {
    int room = 4;
    for (const Finding& finding : launch.findings) {
      const auto line = std::ranges::find(launch.lines, finding.where, &Line::where);
      const bool is_global = finding.kind == "uncoalesced";
      if (line == launch.lines.end() || (!is_global && finding.kind != "bank-conflict")) continue;
      const std::optional<Request>& worst = is_global ? line->worst_global : line->worst_shared;
      if (!worst || room-- <= 0) continue;
      text += fmt::format(
          "<figure><figcaption>The worst request of line {}: {} {} where {} would do. Red marks "
          "{}.</figcaption>\n{}</figure>\n",
          finding.where.line, worst->cost, is_global ? "sectors" : "wavefronts", worst->ideal,
          is_global ? "bytes that move unused" : "words that wait for their bank",
          is_global ? draw_sectors(*worst) : draw_banks(*worst));
    }
  }

  /// The lines that have code, with a few around each.
  void add_source(const Launch& launch, const std::string& file, bool with_figures) {
    constexpr unsigned context = 2;
    if (!sources_.contains(file)) sources_[file] = read_source(file);
    const std::vector<std::string>& source = sources_[file];
    std::map<unsigned, const Line*> rows;
    for (const Line& line : launch.lines) {
      if (line.where.file != file) continue;
      const std::size_t last = std::min<std::size_t>(line.where.line + context, source.size());
      for (unsigned near = std::max(line.where.line, context + 1) - context; near <= last; ++near)
        rows.try_emplace(near);
      rows[line.where.line] = &line;
    }
    text += fmt::format("<h3>{}</h3>\n<div class=\"scroll\"><table class=\"source\">\n<tr><th><th>",
                        escaped(file));
    for (const std::string_view heading : line_headings)
      text += fmt::format("<th>{}", with_figures ? heading : "");
    for (const auto& [number, line] : rows) {
      if (number != rows.begin()->first && !rows.contains(number - 1)) text += "\n<tr><td>&#8942;";
      text += fmt::format("\n<tr{}><td>{}<td>{}", marks_of(launch, {file, number}), number,
                          number - 1 < source.size() ? escaped(source[number - 1]) : "");
      for (const std::string& cell :
           line != nullptr && with_figures ? figures_of(*line) : std::array<std::string, 4>())
        text += "<td>" + cell;
    }
    text += "\n</table></div>\n";
  }

  static std::string marks_of(const Launch& launch, const SourceLine& where) {
    double waste = 0;
    for (const Finding& finding : launch.findings) waste += finding.where == where ? finding.waste : 0;
    const bool faulty = std::ranges::any_of(
        launch.faults, [&](const Fault& fault) { return fault.where == where || fault.other == where; });
    std::string marks = faulty ? " class=\"faulty\"" : "";
    if (waste <= 0) return marks;
    return marks + fmt::format(" style=\"background: rgb(224 86 46 / {:.2f})\"",
                               0.1 + 0.35 * std::min(waste / launch.findings.front().waste, 1.0));
  }

  std::map<std::string, std::vector<std::string>> sources_;
};

}  // namespace

std::string Report::html() const { return Page(by_kernel(*this), host_faults).text; }

}  // namespace anywarp::inspect
