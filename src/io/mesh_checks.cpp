#include "io/mesh_checks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cstdint>
#include <map>
#include <sstream>
#include <vector>

#include "io/file.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view blanks = " \t\r\n";

struct Property {
  /// Zero unless it is a list.
  std::size_t length_bytes;
  std::size_t value_bytes;
};

struct Element {
  std::string name;
  std::uint64_t count;
  std::vector<Property> properties{};
};

struct PlyHeader {
  std::string format;
  std::vector<Element> elements;
};

PlyHeader parse_header(const fs::path& path, const std::string& text) {
  static const std::map<std::string, std::size_t> sizes{
      {"char", 1},  {"uchar", 1},   {"int8", 1},   {"uint8", 1},  {"short", 2}, {"ushort", 2},
      {"int16", 2}, {"uint16", 2},  {"int", 4},    {"uint", 4},   {"int32", 4}, {"uint32", 4},
      {"float", 4}, {"float32", 4}, {"double", 8}, {"float64", 8}};
  PlyHeader header;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    std::istringstream words(line);
    const auto word = [&] {
      std::string next;
      words >> next;
      return next;
    };
    const auto require = [&](bool is_sound) {
      if (!is_sound) fail_on(path, fmt::format("cannot read the header's line '{:.80}'", line));
    };
    const auto size_of = [&](const std::string& type) {
      return require(sizes.contains(type)), sizes.at(type);
    };
    const std::string keyword = word();
    if (keyword == "format") header.format = word();
    if (keyword == "element") {
      header.elements.push_back({word(), 0});
      require(static_cast<bool>(words >> header.elements.back().count));
    }
    if (keyword == "property") {
      require(!header.elements.empty());
      const std::string type = word();
      const std::size_t length_bytes = type == "list" ? size_of(word()) : 0;
      header.elements.back().properties.push_back({length_bytes, size_of(type == "list" ? word() : type)});
    }
  }
  return header;
}

/// Steps over the numbers after a header.
class PlyBody {
 public:
  PlyBody(std::string_view bytes, std::string_view format)
      : rest_(bytes), is_text_(format == "ascii"), is_big_endian_(format == "binary_big_endian") {}

  /// False if the bytes end first.
  bool skip(const Property& property) {
    std::uint64_t length = 1;
    if (property.length_bytes != 0) {
      std::string_view number = next(property.length_bytes);
      if (number.empty()) return false;
      length = 0;
      if (is_text_) std::from_chars(number.begin(), number.end(), length);
      for (std::size_t i = 0; !is_text_ && i < number.size(); ++i)
        length = length << 8 | static_cast<unsigned char>(number[is_big_endian_ ? i : number.size() - 1 - i]);
    }
    while (length > 0 && !next(property.value_bytes).empty()) --length;
    return length == 0;
  }

 private:
  std::string_view next(std::size_t bytes) {
    if (is_text_) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
      bytes = std::min(rest_.find_first_of(blanks), rest_.size());
    }
    if (bytes > rest_.size()) return {};
    const std::string_view number = rest_.substr(0, bytes);
    rest_.remove_prefix(bytes);
    return number;
  }

  std::string_view rest_;
  bool is_text_;
  bool is_big_endian_;
};

/// Ends each line with one line feed, and drops blank lines and the blanks around the others.
void tidy_lines(std::string& text) {
  std::size_t length = 0;
  const auto end_line = [&] {
    while (length > 0 && (text[length - 1] == ' ' || text[length - 1] == '\t')) --length;
    if (length > 0 && text[length - 1] != '\n') text[length++] = '\n';
  };
  text += '\n';
  for (const char next : std::string_view(text)) {
    const bool is_indent = (next == ' ' || next == '\t') && (length == 0 || text[length - 1] == '\n');
    if (next == '\r' || next == '\n') {
      end_line();
    } else if (!is_indent) {
      text[length++] = next;
    }
  }
  text.resize(length);
}

}  // namespace

void check_obj(const fs::path& path, std::string& bytes) {
  tidy_lines(bytes);
  bool has_faces = false;
  for (std::size_t line = 0; line < bytes.size(); line = bytes.find('\n', line) + 1) {
    has_faces |= bytes[line] == 'f';
    // Assimp would sort the faces by object and material, and look for the materials' file.
    if (std::string_view("ogum").find(bytes[line]) != std::string_view::npos) bytes[line] = '#';
  }
  if (!has_faces) fail_on(path, "it has no triangles");
}

void check_ply(const fs::path& path, std::string& bytes) {
  if (!bytes.starts_with("ply")) fail_on(path, "it is no PLY file: those start with 'ply'");
  const std::size_t last_line = std::min(bytes.find("\nend_header"), bytes.find("\rend_header"));
  if (last_line == std::string::npos) fail_on(path, "the file is cut short: its header has no end");
  std::string text = bytes.substr(0, last_line);
  tidy_lines(text);
  const PlyHeader header = parse_header(path, text);
  const auto place_of = [&](std::string_view name) {
    return std::ranges::find(header.elements, name, &Element::name);
  };
  if (place_of("face") < place_of("vertex"))
    fail_on(path, "its faces come before its vertices, which Assimp cannot read");

  const std::size_t line_end = bytes.find(header.format == "ascii" ? 'r' : '\n', last_line + 2);
  const std::size_t start = line_end == std::string::npos ? bytes.size() : line_end + 1;
  PlyBody body(std::string_view(bytes).substr(start), header.format);
  for (const Element& element : header.elements) {
    if (element.properties.empty() && element.count != 0)
      fail_on(path, fmt::format("its element '{:.80}' has no properties", element.name));
    for (std::uint64_t i = 0; i < element.count; ++i) {
      if (!std::ranges::all_of(element.properties,
                               [&](const Property& property) { return body.skip(property); }))
        fail_on(path,
                fmt::format(
                    "the file is cut short: it holds {} of the {} elements '{:.80}' that its header claims",
                    i, element.count, element.name));
    }
  }
  if (header.format == "ascii") return tidy_lines(bytes);
  // After a bare line feed, Assimp would take a first byte of 10 for a part of the header.
  bytes.replace(0, start, text + "end_header\r\n");
}

void check_stl(const fs::path& path, std::string& bytes) {
  constexpr std::size_t header_bytes = 84;
  constexpr std::size_t triangle_bytes = 50;
  // A binary file may start with "solid" too, but its count has a byte that no text has.
  const auto is_text = [](unsigned char c) {
    return c >= ' ' || blanks.find(static_cast<char>(c)) != std::string_view::npos;
  };
  const std::size_t first_word = std::min(bytes.find_first_not_of(blanks), bytes.size());
  if (bytes.compare(first_word, 5, "solid") == 0 &&
      std::ranges::all_of(std::string_view(bytes).substr(0, 4 * header_bytes), is_text)) {
    tidy_lines(bytes);
    if (bytes.compare(bytes.rfind('\n', bytes.size() - 2) + 1, 8, "endsolid") != 0)
      fail_on(path, "the file is cut short: it does not end with 'endsolid'");
    return;
  }
  if (bytes.size() < header_bytes) fail_on(path, "the file is cut short: its header has no end");
  std::uint32_t count = 0;
  bytes.copy(reinterpret_cast<char*>(&count), sizeof count, header_bytes - sizeof count);
  const std::size_t whole = (bytes.size() - header_bytes) / triangle_bytes;
  if (whole < count)
    fail_on(path, fmt::format("the file is cut short: it holds {} of the {} triangles that its header claims",
                              whole, count));
  if (whole > count)
    fail_on(path, fmt::format("it holds {} triangles, but its header claims {}", whole, count));
  if (count == 0) fail_on(path, "it has no triangles");
  bytes.resize(header_bytes + count * triangle_bytes);
}

}  // namespace anywarp::io
