#include "io/mesh_checks.hpp"

#include <nlohmann/json.hpp>

#include "io/lines.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t stl_header_bytes = 84;
constexpr std::size_t stl_triangle_bytes = 50;

std::uint32_t word_at(const std::string& bytes, std::size_t place) {
  std::uint32_t word = 0;
  bytes.copy(reinterpret_cast<char*>(&word), sizeof word, place);
  return word;
}

bool is_word(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, [](unsigned char c) { return std::tolower(c); });
}

/// A binary file may start with "solid" too, but its count has a byte that no text has.
bool is_text_stl(const fs::path& path, std::string_view bytes) {
  const std::string_view start = bytes.substr(
      0, std::min(4 * stl_header_bytes, bytes.find_last_not_of(std::string_view("\0\x1A", 2)) + 1));
  Lines lines(path, start);
  return lines.next() && is_word(lines.words[0].substr(0, 5), "solid") &&
         std::ranges::all_of(start, [](unsigned char c) { return c >= ' ' || std::isspace(c) != 0; });
}

std::string binary_stl(const fs::path& path, const std::string& text) {
  std::string bytes(stl_header_bytes, '\0');
  std::vector<float> corners;
  bool has_ended = false;
  for (Lines line(path, text); line.next();) {
    has_ended = is_word(line.words[0].substr(0, 8), "endsolid") || is_word(line.words[0], "end");
    if (is_word(line.words[0], "vertex") && !line.is_unfinished()) {
      for (std::size_t i = 1; i <= 3; ++i) corners.push_back(static_cast<float>(line.number<double>(i)));
    }
    if (!is_word(line.words[0], "endfacet")) continue;
    if (corners.size() != 9)
      line.fail(fmt::format("expected a facet of 3 vertices, but it has {}", corners.size() / 3));
    bytes.append(12, '\0').append(reinterpret_cast<const char*>(corners.data()), 36).append(2, '\0');
    corners.clear();
  }
  if (!has_ended) fail_on(path, "the file is cut short: it does not end with 'endsolid'");
  const std::uint32_t count = (bytes.size() - stl_header_bytes) / stl_triangle_bytes;
  return bytes.replace(stl_header_bytes - sizeof count, sizeof count, reinterpret_cast<const char*>(&count),
                       sizeof count);
}

}  // namespace

std::string plain_obj(const fs::path& path, std::string bytes) {
  // A backslash joins a line to the next.
  for (std::size_t at = 0; (at = bytes.find('\\', at)) != std::string::npos; ++at) {
    const std::size_t length = bytes.compare(at, 3, "\\\r\n") == 0 ? 3
                               : bytes.compare(at, 2, "\\\n") == 0 ? 2
                                                                   : 0;
    // A comment or a name may end in a folder's separator.
    if (length != 0 && at != 0 &&
        (bytes[at - 1] == ' ' || std::isdigit(static_cast<unsigned char>(bytes[at - 1])) != 0))
      bytes.replace(at, length, length, ' ');
  }
  std::string plain;
  bool has_faces = false;
  for (Lines line(path, bytes); line.next();) {
    line.drop_comment();
    if (line.is_unfinished() && (line.words[0] == "f" || line.words[0] == "v") && line.words.size() < 4)
      line.fail("the file is cut short");
    if (line.words[0] == "v") {
      const auto at = [&](std::size_t which) { return static_cast<float>(line.number<double>(which)); };
      plain += fmt::format("v {} {} {}\n", at(1), at(2), at(3));
    } else if (line.words[0] == "f" && line.words.size() >= 4) {
      has_faces = true;
      plain += 'f';
      for (std::size_t i = 1; i < line.words.size(); ++i) {
        line.words[i] = line.words[i].substr(0, line.words[i].find('/'));
        plain += fmt::format(" {}", line.number<std::int32_t>(i));
      }
      plain += '\n';
    }
  }
  if (!has_faces) fail_on(path, "it has no triangles");
  return plain;
}

std::string plain_stl(const fs::path& path, std::string bytes) {
  if (is_text_stl(path, bytes)) bytes = binary_stl(path, bytes);
  if (bytes.size() < stl_header_bytes) fail_on(path, "the file is cut short: its header has no end");
  const std::uint32_t count = word_at(bytes, stl_header_bytes - 4);
  const std::size_t whole = (bytes.size() - stl_header_bytes) / stl_triangle_bytes;
  if (whole < count)
    fail_on(path, fmt::format("the file is cut short: it holds {} of the {} triangles that its header claims",
                              whole, count));
  if (whole > count)
    fail_on(path, fmt::format("it holds {} triangles, but its header claims {}", whole, count));
  if (count == 0) fail_on(path, "it has no triangles");
  bytes.resize(stl_header_bytes + count * stl_triangle_bytes);
  return bytes;
}

std::string checked_gltf(const fs::path& path, std::string bytes) {
  constexpr std::size_t glb_header_bytes = 20;
  const bool is_binary = bytes.starts_with("glTF");
  if (is_binary && (bytes.size() < glb_header_bytes || bytes.size() < word_at(bytes, 8)))
    fail_on(path, "the file is cut short");
  const std::string_view text =
      is_binary ? std::string_view(bytes).substr(glb_header_bytes, word_at(bytes, 12)) : bytes;
  const auto document = nlohmann::json::parse(text, nullptr, false);
  if (!document.is_object()) fail_on(path, "its JSON is cut short or damaged");
  for (const char* list : {"extensionsUsed", "extensionsRequired"}) {
    for (const auto& name : document.contains(list) ? document[list] : nlohmann::json::array()) {
      if (name == "KHR_mesh_quantization" || name == "EXT_meshopt_compression" ||
          name == "EXT_mesh_gpu_instancing")
        fail_on(path, fmt::format("it uses {}, which Assimp cannot read: export it without",
                                  name.get<std::string>()));
    }
  }
  return bytes;
}

}  // namespace anywarp::io
