#include <map>

#include "io/lines.hpp"
#include "io/mesh_formats.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

/// What a property holds. The first three number the axes.
enum class PlyRole : std::uint8_t { x, y, z, face, strips, unused };

struct Property {
  PlyRole role;
  std::optional<DType> length_type;
  DType type;
};

struct Element {
  std::string name;
  std::uint64_t count;
  std::vector<Property> properties{};
};

/// Its words are in lower case.
struct Header {
  std::string format;
  std::vector<Element> elements;
  std::string_view body;
};

PlyRole role_of(std::string_view element, std::string_view name, bool is_list) {
  if (element == "vertex" && !is_list && (name == "x" || name == "y" || name == "z"))
    return static_cast<PlyRole>(name[0] - 'x');
  if (!is_list || !name.starts_with("vertex_ind")) return PlyRole::unused;
  if (element == "face") return PlyRole::face;
  return element == "tristrips" ? PlyRole::strips : PlyRole::unused;
}

/// What follows the line of `last_word`. Binary data may start with the byte of a line feed.
std::string_view after_header(std::string_view bytes, std::string_view last_word) {
  std::string_view rest(last_word.end(), bytes.end());
  rest.remove_prefix(std::min(rest.find_first_of("\r\n"), rest.size()));
  const bool has_line_feeds = bytes.find('\n') < bytes.size() - rest.size();
  return rest.substr(std::min(rest.size() - 1, has_line_feeds ? rest.find('\n') : 0) + 1);
}

Header parse_header(const fs::path& path, std::string_view bytes) {
  using enum DType;
  static const std::map<std::string_view, DType> types{
      {"char", i8},   {"uchar", u8},   {"int8", i8},   {"uint8", u8},    {"short", i16},  {"ushort", u16},
      {"int16", i16}, {"uint16", u16}, {"int", i32},   {"uint", u32},    {"int32", i32},  {"uint32", u32},
      {"int64", i64}, {"uint64", u64}, {"float", f32}, {"float32", f32}, {"double", f64}, {"float64", f64}};
  Lines line(path, bytes);
  const auto word = [&](std::size_t which) {
    std::string lower(which < line.words.size() ? line.words[which] : "");
    for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return lower;
  };
  const auto type = [&](std::size_t which) {
    if (!types.contains(word(which))) line.fail(fmt::format("the type '{:.40}' is unknown", word(which)));
    return types.at(word(which));
  };
  if (!line.next() || !word(0).starts_with("ply")) fail_on(path, "it is no PLY file: those start with 'ply'");

  Header header;
  while (line.next() && word(0) != "end_header" && !line.is_unfinished()) {
    for (const char* keyword : {"element", "property"}) {
      if (word(0).starts_with(keyword) && word(0) != keyword)
        line.fail(fmt::format("expected a plain space after '{}'", keyword));
    }
    if (word(0) == "format") header.format = word(1);
    if (word(0) == "element") header.elements.push_back({word(1), line.number<std::uint64_t>(2)});
    if (word(0) != "property") continue;
    if (header.elements.empty()) line.fail("this property belongs to no element");
    Element& element = header.elements.back();
    if (word(1) == "list") {
      element.properties.push_back({role_of(element.name, word(4), true), type(2), type(3)});
    } else {
      element.properties.push_back({role_of(element.name, word(2), false), std::nullopt, type(1)});
    }
  }
  if (word(0) != "end_header") fail_on(path, "the file is cut short: its header has no end");
  if (header.format != "ascii" && header.format != "binary_little_endian" &&
      header.format != "binary_big_endian")
    fail_on(path, fmt::format("its format '{:.40}' is unknown", header.format));
  header.body = after_header(bytes, line.words[0]);
  return header;
}

/// Also checks that the vertices have coordinates. A flat mesh may have x and y alone.
std::size_t count_vertices(const fs::path& path, const Header& header) {
  const auto vertices = std::ranges::find(header.elements, "vertex", &Element::name);
  if (vertices == header.elements.end()) return 0;
  for (int axis = 0; axis < (vertices->properties.size() == 2 ? 2 : 3); ++axis) {
    if (std::ranges::count(vertices->properties, static_cast<PlyRole>(axis), &Property::role) != 1)
      fail_on(path, fmt::format("expected its vertices to have one property '{}'", "xyz"[axis]));
  }
  return vertices->count;
}

/// The numbers after a header.
class Body {
 public:
  Body(const fs::path& path, const Header& header)
      : path_(path),
        rest_(header.body),
        is_text_(header.format == "ascii"),
        is_big_endian_(header.format == "binary_big_endian") {}

  /// False if the bytes end first. An unused property gives no values, and need not hold numbers.
  bool read(const Property& property, std::vector<double>& values) {
    values.clear();
    const std::optional<double> length = property.length_type ? next(*property.length_type) : 1;
    for (std::size_t i = 0; length && static_cast<double>(i) < *length; ++i) {
      if (property.role == PlyRole::unused) {
        if (take(property.type).empty()) return false;
      } else if (const std::optional<double> value = next(property.type)) {
        values.push_back(*value);
      } else {
        return false;
      }
    }
    return length.has_value();
  }

  /// A binary file may be padded, so only a text can tell.
  bool has_more_numbers() { return is_text_ && parse_number<double>(take(DType::f64)); }

 private:
  /// The bytes of the next number, or none at the end.
  std::string_view take(DType type) {
    const auto is_blank = [](unsigned char c) { return c <= ' '; };
    const char* start = is_text_ ? std::ranges::find_if_not(rest_, is_blank) : rest_.begin();
    if (!is_text_ && size_of(type) > rest_.size()) return {};
    const char* end = is_text_ ? std::find_if(start, rest_.end(), is_blank) : start + size_of(type);
    rest_ = {end, rest_.end()};
    return {start, end};
  }

  std::optional<double> next(DType type) {
    const std::string_view word = take(type);
    if (word.empty()) return std::nullopt;
    if (is_text_) {
      const std::optional<double> value = parse_number<double>(word);
      if (!value && !rest_.empty()) fail_on(path_, fmt::format("expected a number, but got '{:.40}'", word));
      return value;
    }
    if (!is_big_endian_) return load_number(type, &word.front());
    std::array<char, sizeof(double)> reversed{};
    std::ranges::reverse_copy(word, reversed.begin());
    return load_number(type, reversed.data());
  }

  const fs::path& path_;
  std::string_view rest_;
  bool is_text_;
  bool is_big_endian_;
};

}  // namespace

Polygons read_ply(const fs::path& path) {
  const std::string bytes = read_text(path);
  if (bytes.empty()) return {};
  const Header header = parse_header(path, bytes);
  const std::size_t vertex_count = count_vertices(path, header);
  Body body(path, header);
  Polygons polygons;
  std::vector<double> values;
  for (const Element& element : header.elements) {
    const bool is_vertex = element.name == "vertex";
    for (std::uint64_t i = 0; i < element.count && !element.properties.empty(); ++i) {
      std::array<double, 3> position{};
      for (const Property& property : element.properties) {
        if (!body.read(property, values))
          fail_on(path,
                  fmt::format(
                      "the file is cut short: it holds {} of the {} elements '{:.80}' that its header claims",
                      i, element.count, element.name));
        if (property.role <= PlyRole::z) position[static_cast<int>(property.role)] = values[0];
        if (property.role == PlyRole::face) polygons.add_face(path, values, vertex_count);
        for (auto start = values.begin(); property.role == PlyRole::strips && start != values.end();) {
          const auto end = std::find(start, values.end(), -1);
          polygons.add_strip(path, {start, end}, vertex_count);
          start = end == values.end() ? end : end + 1;
        }
      }
      if (is_vertex) polygons.vertices.push_back({position[0], position[1], position[2]});
    }
  }
  if (body.has_more_numbers()) fail_on(path, "it holds more numbers than its header claims");
  return polygons;
}

}  // namespace anywarp::io
