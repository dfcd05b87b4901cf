#include "io/npy_header.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <set>

#include "anywarp/error.hpp"

namespace anywarp::io {
namespace {

constexpr std::string_view magic = "\x93NUMPY";
constexpr std::size_t longest_header = 64 << 10;

/// Such as "f4".
std::string type_code(const NpyHeader& header) {
  const DType dtype = header.dtype;
  if (header.is_complex) return fmt::format("c{}", header.element_bytes());
  if (dtype == DType::boolean) return "b1";
  const char integer_kind = is_signed_integer(dtype) ? 'i' : 'u';
  return fmt::format("{}{}", is_float(dtype) ? 'f' : integer_kind, size_of(dtype));
}

std::string_view describe_kind(std::string_view code) {
  switch (code.empty() ? ' ' : code.front()) {
    case 'O': return "Python objects";
    case 'c': return "complex numbers";
    case 'f': return "floats of another width";
    case 'S':
    case 'U': return "strings";
    case 'M':
    case 'm': return "dates or times";
    default: return "an unknown type";
  }
}

/// Reads the Python literal `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
class HeaderParser {
 public:
  HeaderParser(const std::filesystem::path& path, std::string_view text) : path_(path), rest_(text) {}

  NpyHeader parse() {
    std::set<std::string_view> keys;
    expect("{");
    while (!take("}")) {
      const std::string_view key = quoted();
      expect(":");
      parse_value(key);
      keys.insert(key);
      if (!take(",") && !rest_.starts_with('}')) malformed("a comma");
    }
    if (keys.size() != 3) malformed("descr, fortran_order and shape");
    return header_;
  }

 private:
  [[noreturn]] void malformed(std::string_view expected) const {
    fail_on(path_, fmt::format("the .npy header is damaged: expected {}", expected));
  }

  [[noreturn]] void unsupported(std::string_view contents) const {
    fail_on(
        path_,
        fmt::format(
            "the array holds {}, but only booleans, integers, float16, float32 and float64 are supported: "
            "convert it with astype before saving",
            contents));
  }

  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) malformed(fmt::format("'{}'", token));
  }

  std::string_view quoted() {
    const char quote = take("\"") ? '"' : '\'';
    if (quote == '\'' && !take("'")) malformed("a string");
    const std::string_view text = rest_.substr(0, rest_.find(quote));
    const auto printable = [](unsigned char c) { return std::isprint(c) != 0; };
    if (text.size() == rest_.size() || text.size() > 32 || !std::ranges::all_of(text, printable))
      malformed("a short string");
    rest_.remove_prefix(text.size() + 1);
    return text;
  }

  void parse_value(std::string_view key) {
    if (key == "descr") {
      parse_dtype();
    } else if (key == "shape") {
      parse_shape();
    } else if (key == "fortran_order") {
      header_.fortran_order = take("True");
      if (!header_.fortran_order && !take("False")) malformed("True or False");
    } else {
      malformed("descr, fortran_order or shape");
    }
  }

  void parse_dtype() {
    if (take("[")) unsupported("records (a structured dtype)");
    const std::string_view descr = quoted();
    const std::string_view code = descr.substr(descr.find_first_of("<>|=") == 0 ? 1 : 0);
    header_.big_endian = descr.starts_with('>');
    header_.is_complex = code == "c8" || code == "c16";
    if (header_.is_complex) header_.dtype = code == "c8" ? DType::f32 : DType::f64;
    if (header_.is_complex) return;
    for (auto type = static_cast<int>(DType::boolean); type <= static_cast<int>(DType::f16); ++type) {
      header_.dtype = static_cast<DType>(type);
      if (code == type_code(header_)) return;
    }
    unsupported(fmt::format("{} (dtype '{}')", describe_kind(code), descr));
  }

  void parse_shape() {
    std::vector<std::size_t> extents;
    expect("(");
    while (!take(")")) {
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), extents.emplace_back());
      if (error != std::errc()) malformed("a length from 0 to 2^60 in the shape");
      rest_.remove_prefix(end - rest_.data());
      take("L");  // Python 2 wrote these.
      if (!take(",") && !rest_.starts_with(')')) malformed("a comma");
    }
    try {
      header_.shape = Shape(extents);
    } catch (const Error& error) {
      fail_on(path_, error.what());
    }
  }

  const std::filesystem::path& path_;
  std::string_view rest_;
  NpyHeader header_;
};

std::string read_characters(InputFile& file, std::size_t count) {
  std::string text(count, '\0');
  text.resize(file.read(std::as_writable_bytes(std::span(text))));
  return text;
}

}  // namespace

NpyHeader read_npy_header(InputFile& file) {
  const std::string start = read_characters(file, magic.size());
  if (start.empty()) fail_on(file.path(), "the file is empty");
  if (start.starts_with("PK"))
    fail_on(file.path(), "this is an .npz archive: save one array with numpy.save");
  if (!magic.starts_with(start))
    fail_on(file.path(), "this is not an .npy file: save the array with numpy.save");
  const auto read_exactly = [&](std::size_t count) {
    std::string text = read_characters(file, count);
    if (text.size() != count) fail_on(file.path(), "the file is truncated: it ends inside its header");
    return text;
  };

  const int version = static_cast<unsigned char>(read_exactly(2).front());
  if (version < 1 || version > 3)
    fail_on(file.path(), fmt::format("the .npy version is {}, but 1 to 3 are supported", version));
  std::uint32_t length = 0;
  read_exactly(version == 1 ? 2 : 4).copy(reinterpret_cast<char*>(&length), sizeof length);
  if (length > longest_header) {
    fail_on(file.path(),
            fmt::format("the .npy header claims {} bytes, but the limit is {}", length, longest_header));
  }
  return HeaderParser(file.path(), read_exactly(length)).parse();
}

std::string format_npy_header(const NpyHeader& header) {
  const Shape& shape = header.shape;
  constexpr std::size_t prefix_bytes = 10;
  constexpr std::size_t alignment = 64;
  std::string text = fmt::format("{{'descr': '{}{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                 header.element_bytes() == 1 ? '|' : '<', type_code(header),
                                 fmt::join(shape, ", "), shape.rank() == 1 ? "," : "");
  text.append(alignment - 1 - (prefix_bytes + text.size()) % alignment, ' ').push_back('\n');
  return std::string(magic) + '\1' + '\0' + static_cast<char>(text.size() % 256) +
         static_cast<char>(text.size() / 256) + text;
}

}  // namespace anywarp::io
