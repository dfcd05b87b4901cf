#include <cmath>
#include <numeric>

#include "io/lines.hpp"
#include "io/mesh_formats.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t stl_header_bytes = 84;
constexpr std::size_t stl_facet_bytes = 50;

/// The count in a binary file's header.
std::size_t claimed_facets(std::string_view bytes) {
  if (bytes.size() < stl_header_bytes) return 0;
  return static_cast<std::size_t>(load_number(DType::u32, &bytes[stl_header_bytes - 4]));
}

std::array<float, 9> facet_at(std::string_view bytes, std::size_t which) {
  constexpr std::size_t normal_bytes = 12;
  std::array<float, 9> facet;
  std::memcpy(&facet, &bytes[stl_header_bytes + which * stl_facet_bytes + normal_bytes], sizeof facet);
  return facet;
}

/// Read as coordinates, padding is one number over and over, or has numbers of no likely size.
bool is_padding(const std::array<float, 9>& facet) {
  const auto all_below = [&](float limit) {
    return std::ranges::all_of(facet, [&](float number) { return std::abs(number) < limit; });
  };
  return std::ranges::count(facet, facet[0]) == 9 || all_below(1e-9F) || !all_below(1e12F);
}

std::vector<Vec3<double>> binary_stl_corners(const fs::path& path, std::string_view bytes) {
  if (bytes.size() < stl_header_bytes) fail_on(path, "the file is cut short: its header has no end");
  std::size_t count = claimed_facets(bytes);
  const std::size_t room = (bytes.size() - stl_header_bytes) / stl_facet_bytes;
  std::size_t held = room;
  while (held > count && is_padding(facet_at(bytes, held - 1))) --held;
  if (held < count)
    fail_on(path, fmt::format("the file is cut short: it holds {} of the {} triangles that its header claims",
                              held, count));
  if (count == 0) {  // A program that writes to a pipe cannot go back to fill it in.
    const std::string_view rest = bytes.substr(stl_header_bytes + room * stl_facet_bytes);
    if (held == room && rest.size() > 2 && rest.find_first_not_of(rest[0]) != std::string_view::npos)
      fail_on(path, "the file is cut short: it ends within a triangle");
    count = held;
  } else if (held > count && !is_padding(facet_at(bytes, count))) {
    fail_on(path, fmt::format("it holds {} triangles, but its header claims {}", held, count));
  }

  std::vector<Vec3<double>> corners;
  corners.reserve(3 * count);
  for (std::size_t i = 0; i < count; ++i) {
    const std::array<float, 9> facet = facet_at(bytes, i);
    for (std::size_t k = 0; k < 9; k += 3) corners.push_back({facet[k], facet[k + 1], facet[k + 2]});
  }
  return corners;
}

/// A binary file may start with "solid" too, but its count has a byte that no text has. A text may have such
/// bytes in its name, and then its next line tells.
bool is_text_stl(const fs::path& path, std::string_view bytes) {
  const std::string_view start = bytes.substr(
      0, std::min(4 * stl_header_bytes, bytes.find_last_not_of(std::string_view("\0\x1A", 2)) + 1));
  Lines line(path, start);
  if (!line.next() || !is_keyword(line.words[0].substr(0, 5), "solid")) return false;
  return std::ranges::all_of(start, [](unsigned char c) { return c >= ' ' || std::isspace(c) != 0; }) ||
         (line.next() && is_keyword(line.words[0], "facet"));
}

std::vector<Vec3<double>> text_stl_corners(const fs::path& path, std::string_view text) {
  std::vector<Vec3<double>> corners;
  std::size_t in_facet = 0;
  bool has_ended = false;
  for (Lines line(path, text); line.next();) {
    has_ended = is_keyword(line.words[0].substr(0, 8), "endsolid") || is_keyword(line.words[0], "end");
    if (is_keyword(line.words[0], "vertex") && !line.is_unfinished()) {
      corners.push_back({line.number<double>(1), line.number<double>(2), line.number<double>(3)});
      ++in_facet;
    } else if (is_keyword(line.words[0], "endfacet") || (has_ended && in_facet == 3)) {
      if (in_facet != 3) line.fail(fmt::format("expected a facet of 3 vertices, but it has {}", in_facet));
      in_facet = 0;
    }
  }
  if (!has_ended) fail_on(path, "the file is cut short: it does not end with 'endsolid'");
  if (in_facet != 0) fail_on(path, "its last facet does not end with 'endfacet'");
  return corners;
}

}  // namespace

Polygons read_stl(const fs::path& path) {
  const std::string bytes = read_whole(path);
  if (bytes.empty()) return {};
  const bool fits_count = bytes.size() == stl_header_bytes + claimed_facets(bytes) * stl_facet_bytes;
  // A binary header may start with a byte order mark too, and must keep it.
  const bool has_mark = !fits_count && static_cast<unsigned char>(bytes[0]) >= 0xEF;
  const std::string unmarked = has_mark ? read_text(path) : "";
  const std::string_view text = has_mark ? unmarked : bytes;

  Polygons polygons;
  polygons.vertices =
      !fits_count && is_text_stl(path, text) ? text_stl_corners(path, text) : binary_stl_corners(path, bytes);
  polygons.corners.resize(polygons.vertices.size());
  std::iota(polygons.corners.begin(), polygons.corners.end(), 0U);
  polygons.sizes.assign(polygons.vertices.size() / 3, 3);
  return polygons;
}

}  // namespace anywarp::io
