#include "sim/report/pictures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "sim/observers/costs.hpp"

namespace anywarp::inspect {
namespace {

constexpr int margin = 64;
constexpr int column = 26;
constexpr int box = column - 2;
constexpr int lower_row = 86;

int left_of(std::size_t index) { return margin + static_cast<int>(index) * column; }

std::string rectangle(int x, int y, int width, int height, std::string_view kind) {
  return fmt::format(R"(<rect class="{}" x="{}" y="{}" width="{}" height="{}"/>)", kind, x, y, width, height);
}

std::string numbered_box(std::size_t index, int y, std::string_view kind) {
  return rectangle(left_of(index), y, box, 18, kind) +
         fmt::format(R"(<text x="{}" y="{}">{}</text>)", left_of(index) + box / 2, y + 13, index);
}

/// `target` gives the x at which an offset lies in the lower row.
template <class Target>
std::string draw(const Request& request, std::string_view lower_name, int height, const std::string& lower,
                 Target target) {
  std::string svg = fmt::format(
      R"(<svg viewBox="0 0 {} {}" role="img" aria-label="lanes against {}"><text class="row" x="0" y="15">lanes</text>)"
      R"(<text class="row" x="0" y="{}">{}</text>)",
      left_of(sim::warp_size), lower_row + height, lower_name, lower_row + 13, lower_name);
  for (std::size_t lane = 0; lane < sim::warp_size; ++lane) {
    const i64 offset = request.offsets[lane];
    svg += numbered_box(lane, 2, offset < 0 ? "idle" : "lane");
    if (offset >= 0)
      svg += fmt::format(R"(<line x1="{}" y1="20" x2="{}" y2="{}"/>)", left_of(lane) + box / 2,
                         target(offset), lower_row);
  }
  return svg + lower + "</svg>";
}

}  // namespace

std::string draw_sectors(const Request& request) {
  constexpr int sector = sim::sector_bytes;
  std::set<i64> offsets(request.offsets.begin(), request.offsets.end());
  offsets.erase(-1);
  std::map<i64, int> lefts;
  std::string boxes;
  const auto x_of = [&](i64 offset) {
    return lefts.at(offset / sector) + static_cast<int>(offset % sector) * box / sector;
  };
  const int width = std::max<int>(request.bytes * box / sector, 1);
  for (const i64 offset : offsets) {
    const auto [place, is_new] = lefts.try_emplace(offset / sector, left_of(lefts.size()));
    if (is_new) boxes += rectangle(place->second, lower_row, box, 18, "wasted");
    boxes += rectangle(x_of(offset), lower_row, width, 18, "used");
  }
  return draw(request, "sectors", 22, boxes, [&](i64 offset) { return x_of(offset) + width / 2; });
}

std::string draw_banks(const Request& request) {
  constexpr int step = 5;
  std::array<std::set<i64>, sim::bank_count> words;
  for (const i64 offset : request.offsets) {
    for (i64 byte = offset; offset >= 0 && byte < offset + std::min(request.bytes, 32U);
         byte += sim::bank_bytes)
      words[byte / sim::bank_bytes % sim::bank_count].insert(byte / sim::bank_bytes);
  }
  std::string boxes;
  int tallest = 0;
  for (std::size_t bank = 0; bank < words.size(); ++bank) {
    boxes += numbered_box(bank, lower_row, words[bank].empty() ? "idle" : "lane");
    for (int word = 0; word < std::ssize(words[bank]); ++word) {
      boxes += rectangle(left_of(bank), lower_row + 20 + word * step, box, step - 1,
                         std::cmp_less(word, request.ideal) ? "used" : "wasted");
      tallest = std::max(tallest, word + 1);
    }
  }
  return draw(request, "banks", 22 + tallest * step, boxes,
              [](i64 offset) { return left_of(offset / sim::bank_bytes % sim::bank_count) + box / 2; });
}

}  // namespace anywarp::inspect
