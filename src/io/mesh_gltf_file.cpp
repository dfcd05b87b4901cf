#include "io/mesh_gltf_file.hpp"

#include <fmt/core.h>

#include <charconv>

#include "io/file.hpp"
#include "io/mesh_formats.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

std::string from_base64(const fs::path& path, std::string_view text) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::array<int, 256> values;
  values.fill(-1);
  for (int i = 0; i < 64; ++i) values[static_cast<unsigned char>(digits[i])] = i;
  std::string bytes;
  unsigned bits = 0;
  int bit_count = 0;
  for (const unsigned char c : text.substr(0, text.find('='))) {
    if (values[c] < 0) fail_on(path, "a buffer's base64 is damaged");
    bits = bits << 6 | values[c];
    bit_count += 6;
    if (bit_count < 8) continue;
    bit_count -= 8;
    bytes += static_cast<char>(bits >> bit_count);
  }
  return bytes;
}

/// Some programs write a file's name as it is, with no escapes or with Windows' separators.
fs::path file_of_uri(const fs::path& folder, std::string uri) {
  std::ranges::replace(uri, '\\', '/');
  if (std::error_code error; fs::exists(folder / uri, error)) return folder / uri;
  for (std::size_t at = 0; (at = uri.find('%', at)) != std::string::npos && at + 2 < uri.size(); ++at) {
    unsigned char byte = 0;
    if (std::from_chars(&uri[at + 1], &uri[at + 3], byte, 16).ptr == &uri[at + 3])
      uri.replace(at, 3, 1, static_cast<char>(byte));
  }
  return folder / uri;
}

DType component_dtype(const fs::path& path, int code) {
  switch (code) {
    case 5120: return DType::i8;
    case 5121: return DType::u8;
    case 5122: return DType::i16;
    case 5123: return DType::u16;
    case 5125: return DType::u32;
    case 5126: return DType::f32;
    default: fail_on(path, fmt::format("the component type {} is unknown", code));
  }
}

}  // namespace

GltfFile::GltfFile(fs::path path) : path_(std::move(path)), bytes_(read_text(path_)) {
  std::string_view text = bytes_;
  if (text.starts_with("glTF")) {
    constexpr std::size_t header_bytes = 20;
    const auto word = [&](std::size_t i) {
      return static_cast<std::size_t>(load_number(DType::u32, &bytes_[4 * i]));
    };
    if (text.size() < header_bytes || text.size() < word(2)) fail_on(path_, "the file is cut short");
    const std::size_t chunk_header_bytes = word(1) == 1 ? 0 : 8;
    binary_chunk_ = text.substr(std::min(header_bytes + word(3) + chunk_header_bytes, text.size()));
    text = text.substr(header_bytes, word(3));
  }
  document_ = Json::parse(text, nullptr, false);
  if (!document_.is_object()) fail_on(path_, "its JSON is cut short or damaged");
}

const GltfFile::Json& GltfFile::entry(const char* list, const Json& id) const {
  const Json& entries = document_.at(list);
  if (id.is_string()) return entries.at(id.get<std::string>());
  const auto index = id.get<std::int64_t>();
  if (index < 0 || index >= std::ssize(entries))
    fail_on(path_, fmt::format("the index {} is out of range for its {} {}", index, entries.size(), list));
  return entries.at(index);
}

std::string_view GltfFile::buffer(const Json& id) {
  const Json& described = entry("buffers", id);
  if (!described.contains("uri") || id == "binary_glTF") return binary_chunk_;
  if (!buffers_.contains(&described)) {
    const std::string_view uri = described["uri"].get_ref<const std::string&>();
    buffers_[&described] = uri.starts_with("data:")
                               ? from_base64(path_, uri.substr(uri.find(',') + 1))
                               : read_whole(file_of_uri(path_.parent_path(), std::string(uri)));
  }
  return buffers_[&described];
}

std::string_view GltfFile::view_of(const Json& user) {
  const Json& view = entry("bufferViews", user.at("bufferView"));
  const std::string_view bytes = buffer(view.at("buffer"));
  const auto start = view.value<std::size_t>("byteOffset", 0);
  const auto length = view.at("byteLength").get<std::size_t>();
  if (start > bytes.size() || length > bytes.size() - start)
    fail_on(path_, fmt::format("a buffer is cut short: it has {} bytes, but a view takes {} from byte {} on",
                               bytes.size(), length, start));
  return bytes.substr(start, length).substr(std::min(user.value<std::size_t>("byteOffset", 0), length));
}

std::vector<double> GltfFile::load(const Json& user, const Json& component_type, std::size_t count,
                                   std::size_t width) {
  const DType type = component_dtype(path_, component_type.get<int>());
  const std::size_t size = size_of(type);
  const std::string_view bytes = view_of(user);
  // The stride is the view's, or the accessor's in glTF 1.
  std::size_t stride =
      entry("bufferViews", user.at("bufferView")).value("byteStride", user.value("byteStride", 0U));
  if (stride == 0) stride = width * size;
  if (stride < width * size)
    fail_on(path_, fmt::format("a stride of {} bytes is too short for its elements", stride));
  if (count != 0 && (count > bytes.size() || (count - 1) * stride + width * size > bytes.size()))
    fail_on(path_, fmt::format("an accessor's {} elements run past the end of its buffer view", count));
  std::vector<double> values(count * width);
  for (std::size_t i = 0; i < count; ++i) {
    for (std::size_t k = 0; k < width; ++k)
      values[i * width + k] = load_number(type, &bytes[i * stride + k * size]);
  }
  return values;
}

std::vector<double> GltfFile::numbers(const Json& accessor_id, std::size_t width) {
  const Json& accessor = entry("accessors", accessor_id);
  const Json& type = accessor.at("componentType");
  const auto count = accessor.at("count").get<std::size_t>();
  if (count > most_gltf_corners) fail_on(path_, fmt::format("an accessor's {} elements are too many", count));
  if (const std::string shape = width == 1 ? "SCALAR" : "VEC3";
      accessor.at("type").get<std::string>() != shape)
    fail_on(path_, fmt::format("expected an accessor of the type {}", shape));

  const bool is_sparse = accessor.contains("sparse");
  std::vector<double> values = is_sparse && !accessor.contains("bufferView")
                                   ? std::vector<double>(count * width)
                                   : load(accessor, type, count, width);
  if (is_sparse) {
    const Json& sparse = accessor["sparse"];
    const auto changes = sparse.at("count").get<std::size_t>();
    const std::vector<double> places =
        load(sparse.at("indices"), sparse.at("indices").at("componentType"), changes, 1);
    const std::vector<double> changed = load(sparse.at("values"), type, changes, width);
    for (std::size_t i = 0; i < changes; ++i) {
      if (!(places[i] >= 0 && places[i] < static_cast<double>(count)))
        fail_on(path_, fmt::format("a sparse accessor's index {} is out of range for {} elements", places[i],
                                   count));
      std::copy_n(&changed[i * width], width, &values[static_cast<std::size_t>(places[i]) * width]);
    }
  }
  if (const DType dtype = component_dtype(path_, type.get<int>());
      accessor.value("normalized", false) && size_of(dtype) < 4) {
    const bool is_signed = dtype == DType::i8 || dtype == DType::i16;
    const double largest = (1 << (8 * size_of(dtype) - (is_signed ? 1 : 0))) - 1;
    for (double& value : values) value = std::max(value / largest, -1.0);
  }
  return values;
}

}  // namespace anywarp::io
