#include <cstring>
#include <map>

#include "anywarp/dtype.hpp"
#include "io/lines.hpp"
#include "io/mesh_checks.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

struct Property {
  std::string name;
  std::optional<DType> length_type;
  DType type;
};

struct Element {
  std::string name;
  std::uint64_t count;
  std::vector<Property> properties{};
};

struct Header {
  std::string format;
  std::vector<Element> elements;
};

Header parse_header(const fs::path& path, std::string_view text) {
  using enum DType;
  static const std::map<std::string_view, DType> types{
      {"char", i8},   {"uchar", u8},   {"int8", i8},   {"uint8", u8},    {"short", i16},  {"ushort", u16},
      {"int16", i16}, {"uint16", u16}, {"int", i32},   {"uint", u32},    {"int32", i32},  {"uint32", u32},
      {"int64", i64}, {"uint64", u64}, {"float", f32}, {"float32", f32}, {"double", f64}, {"float64", f64}};
  Header header;
  for (Lines line(path, text); line.next();) {
    const auto word = [&](std::size_t which) { return which < line.words.size() ? line.words[which] : ""; };
    const auto type = [&](std::size_t which) {
      if (!types.contains(word(which))) line.fail(fmt::format("the type '{:.40}' is unknown", word(which)));
      return types.at(word(which));
    };
    if (word(0) == "format") header.format = word(1);
    if (word(0) == "element")
      header.elements.push_back({std::string(word(1)), line.number<std::uint64_t>(2)});
    if (word(0) != "property") continue;
    if (header.elements.empty()) line.fail("this property belongs to no element");
    header.elements.back().properties.push_back(word(1) == "list"
                                                    ? Property{std::string(word(4)), type(2), type(3)}
                                                    : Property{std::string(word(2)), std::nullopt, type(1)});
  }
  if (header.format != "ascii" && header.format != "binary_little_endian" &&
      header.format != "binary_big_endian")
    fail_on(path, fmt::format("its format '{:.40}' is unknown", header.format));
  return header;
}

/// The numbers after a header.
class Body {
 public:
  Body(const fs::path& path, std::string_view bytes, std::string_view format)
      : path_(path),
        rest_(bytes),
        is_text_(format == "ascii"),
        is_big_endian_(format == "binary_big_endian") {}

  /// False if the bytes end first.
  bool read(const Property& property, std::vector<double>& values) {
    values.clear();
    const std::optional<double> length = property.length_type ? next(*property.length_type) : 1;
    while (length && static_cast<double>(values.size()) < *length) {
      const std::optional<double> value = next(property.type);
      if (!value) return false;
      values.push_back(*value);
    }
    return length.has_value();
  }

 private:
  std::optional<double> next(DType type) {
    constexpr std::string_view blanks = " \t\r\n";
    if (is_text_) rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
    const std::size_t size = is_text_ ? std::min(rest_.find_first_of(blanks), rest_.size()) : size_of(type);
    if (size == 0 || size > rest_.size()) return std::nullopt;
    std::string word(rest_.substr(0, size));
    rest_.remove_prefix(size);
    if (is_text_) {
      const std::optional<double> value = parse_number<double>(word);
      if (!value && !rest_.empty()) fail_on(path_, fmt::format("expected a number, but got '{:.40}'", word));
      return value;
    }
    if (is_big_endian_) std::ranges::reverse(word);
    return visit_dtype(type, [&]<class T>(T value) {
      if constexpr (std::is_arithmetic_v<T>) std::memcpy(&value, word.data(), sizeof value);
      return static_cast<double>(value);
    });
  }

  const fs::path& path_;
  std::string_view rest_;
  bool is_text_;
  bool is_big_endian_;
};

/// Positions and faces alone.
class PlainFile {
 public:
  void take(const Element& element, const Property& property, const std::vector<double>& values) {
    if (element.name == "vertex" && !property.length_type) {
      if (property.name == "x" || property.name == "y" || property.name == "z")
        position_[property.name[0] - 'x'] = static_cast<float>(values[0]);
    } else if (property.name.starts_with("vertex_ind") && element.name == "face") {
      add_face(values);
    } else if (property.name.starts_with("vertex_ind") && element.name == "tristrips") {
      for (std::size_t i = 0, in_strip = 0; i < values.size(); ++i) {
        in_strip = values[i] == -1 ? 0 : in_strip + 1;
        if (in_strip >= 3) add_face({values[i - 1 - in_strip % 2], values[i - 2 + in_strip % 2], values[i]});
      }
    }
  }

  void end_vertex() { append_bytes(vertices_, position_); }
  bool has_faces() const { return face_count_ != 0; }

  // The carriage return is for Assimp, which after a bare line feed takes a first byte of 10 for the
  // header's.
  std::string bytes() const {
    return fmt::format(
               "ply\nformat binary_little_endian 1.0\nelement vertex {}\nproperty float x\nproperty float "
               "y\nproperty float z\n"
               "element face {}\nproperty list int int vertex_indices\nend_header\r\n",
               vertices_.size() / sizeof position_, face_count_) +
           vertices_ + faces_;
  }

 private:
  void add_face(const std::vector<double>& corners) {
    if (corners.size() < 3) return;
    ++face_count_;
    append_bytes(faces_, static_cast<std::int32_t>(corners.size()));
    for (const double corner : corners)
      append_bytes(faces_, corner > -0x1p31 && corner < 0x1p31 ? static_cast<std::int32_t>(corner) : -1);
  }

  std::array<float, 3> position_{};
  std::string vertices_;
  std::string faces_;
  std::size_t face_count_ = 0;
};

}  // namespace

std::string plain_ply(const fs::path& path, const std::string& bytes) {
  if (!bytes.starts_with("ply")) fail_on(path, "it is no PLY file: those start with 'ply'");
  const std::size_t last_line = std::min(bytes.find("\nend_header"), bytes.find("\rend_header"));
  if (last_line == std::string::npos) fail_on(path, "the file is cut short: its header has no end");
  const Header header = parse_header(path, std::string_view(bytes).substr(0, last_line));
  const std::size_t line_end = bytes.find(header.format == "ascii" ? 'r' : '\n', last_line + 2);
  Body body(path, std::string_view(bytes).substr(std::min(line_end, bytes.size() - 1) + 1), header.format);

  PlainFile plain;
  std::vector<double> values;
  bool has_vertices = false;
  for (const Element& element : header.elements) {
    for (std::uint64_t i = 0; i < element.count && !element.properties.empty(); ++i) {
      for (const Property& property : element.properties) {
        if (!body.read(property, values))
          fail_on(path,
                  fmt::format(
                      "the file is cut short: it holds {} of the {} elements '{:.80}' that its header claims",
                      i, element.count, element.name));
        plain.take(element, property, values);
      }
      if (element.name == "vertex") plain.end_vertex();
      has_vertices |= element.name == "vertex";
    }
  }
  if (!plain.has_faces() || !has_vertices) fail_on(path, "it has no triangles");
  return plain.bytes();
}

}  // namespace anywarp::io
