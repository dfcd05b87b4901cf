#include "io/lines.hpp"
#include "io/mesh_formats.hpp"

namespace anywarp::io {
namespace {

/// A comment may follow a number with no blank between them. Windows prints a NaN as 1.#QNAN, which is none.
void drop_obj_comment(std::vector<std::string_view>& words) {
  for (std::size_t i = 0; i < words.size(); ++i) {
    const std::size_t mark = words[i].find('#');
    if (mark == std::string_view::npos || words[i].substr(0, mark).ends_with('.')) continue;
    words[i] = words[i].substr(0, mark);
    words.resize(mark == 0 ? i : i + 1);
  }
}

/// While a line ends in a backslash, the next one's words join its own.
void join_continued(Lines& line) {
  std::vector<std::string_view> earlier;
  for (drop_obj_comment(line.words); line.words.back().ends_with('\\'); drop_obj_comment(line.words)) {
    line.words.back().remove_suffix(1);
    earlier.insert(earlier.end(), line.words.begin(), line.words.end() - (line.words.back().empty() ? 1 : 0));
    if (!line.next()) line.fail("the file is cut short");
    if (is_keyword(line.words[0], "v") || is_keyword(line.words[0], "f"))
      line.fail("expected the rest of the line before, which ends in a backslash");
  }
  line.words.insert(line.words.begin(), earlier.begin(), earlier.end());
}

}  // namespace

Polygons read_obj(const std::filesystem::path& path) {
  const std::string text = read_text(path);
  std::vector<Vec3<double>> positions;
  Polygons polygons;
  for (Lines line(path, text); line.next();) {
    // Only these two statements are joined, since a comment or a name may end in a folder's separator.
    const bool is_vertex = is_keyword(line.words[0], "v");
    if (!is_vertex && !is_keyword(line.words[0], "f")) continue;
    join_continued(line);
    if (line.is_unfinished() && line.words.size() < 4) line.fail("the file is cut short");
    if (is_vertex) {
      positions.push_back({line.number<double>(1), line.number<double>(2), line.number<double>(3)});
    } else if (line.words.size() >= 4) {
      for (std::size_t i = 1; i < line.words.size(); ++i) {
        line.words[i] = line.words[i].substr(0, line.words[i].find('/'));
        const auto index = line.number<std::int32_t>(i);
        const std::int64_t from_zero = index < 0 ? std::ssize(positions) + index : index - 1;
        if (from_zero < 0) line.fail(fmt::format("the index {} is out of range", index));
        polygons.corners.push_back(from_zero);
      }
      polygons.sizes.push_back(line.words.size() - 1);
    }
  }

  // A face may come before its vertices, so this waits for the end.
  polygons.vertices.reserve(polygons.corners.size());
  for (std::uint32_t& corner : polygons.corners) {
    if (corner >= positions.size())
      fail_on(path, fmt::format("a face has the index {}, which is out of range for {} vertices", corner + 1,
                                positions.size()));
    polygons.vertices.push_back(positions[corner]);
    corner = polygons.vertices.size() - 1;
  }
  return polygons;
}

}  // namespace anywarp::io
