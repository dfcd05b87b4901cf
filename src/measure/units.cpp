#include "measure/units.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "base/page.hpp"

namespace anywarp::measure {

std::string with_unit(double value, std::string_view unit) {
  constexpr std::array prefixes{"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
  constexpr int of_one = 3;
  if (!(value > 0)) return fmt::format("0 {}", unit);
  // Long times stay in seconds, and 999.6 must not round to 1e+03.
  const int power =
      static_cast<int>(std::clamp(std::floor(std::log10(value / 0.9995) / 3), -3.0, unit == "s" ? 0.0 : 6.0));
  const double scaled = value / std::pow(1000.0, power);
  return fmt::format("{:.{}f} {}{}", scaled,
                     scaled < 9.995   ? 2
                     : scaled < 99.95 ? 1
                                      : 0,
                     prefixes.at(power + of_one), unit);
}

std::string binary_size(double bytes) {
  constexpr std::array prefixes{"", "Ki", "Mi", "Gi"};
  const int power = static_cast<int>(std::clamp(std::log2(bytes) / 10, 0.0, 3.0));
  return fmt::format("{:g} {}B", std::ldexp(bytes, -10 * power), prefixes.at(power));
}

std::string Table::text() const {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size() + 2);
  }
  std::string lines;
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}", row[i], widths[i]);
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
    lines += line.erase(line.find_last_not_of(' ') + 1) + '\n';
  }
  return lines;
}

std::string Table::html() const {
  std::string table = "<div class=\"scroll\"><table>";
  for (const auto& row : rows) {
    table += "\n<tr>";
    for (const std::string& cell : row) {
      const std::size_t span = &cell == &row.back() ? rows.front().size() - row.size() + 1 : 1;
      table += fmt::format("<{}{}>{}", &row == &rows.front() ? "th" : "td",
                           span > 1 ? fmt::format(" colspan={} class=\"dim\"", span) : "", escaped(cell));
    }
  }
  return table + "\n</table></div>\n";
}

}  // namespace anywarp::measure
