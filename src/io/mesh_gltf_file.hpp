#pragma once

#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>

namespace anywarp::io {

/// The document of a glTF or GLB file, and the data that it refers to. A buffer is read when it is first
/// used. A member that is missing or of the wrong type throws nlohmann's exception.
class GltfFile {
 public:
  using Json = nlohmann::json;

  explicit GltfFile(std::filesystem::path path);
  GltfFile(const GltfFile&) = delete;
  GltfFile& operator=(const GltfFile&) = delete;

  const std::filesystem::path& path() const { return path_; }
  const Json& document() const { return document_; }
  /// An entry of one of the document's lists. Its `id` is a number, or a name in glTF 1.
  const Json& entry(const char* list, const Json& id) const;
  /// The bytes of the buffer view that `user` names, from the user's own offset on.
  std::string_view view_of(const Json& user);
  /// The components of an accessor's elements, each of which has `width` of them.
  std::vector<double> numbers(const Json& accessor_id, std::size_t width);

 private:
  std::string_view buffer(const Json& id);
  std::vector<double> load(const Json& user, const Json& component_type, std::size_t count,
                           std::size_t width);

  std::filesystem::path path_;
  std::string bytes_;
  std::string_view binary_chunk_;
  Json document_;
  std::map<const Json*, std::string> buffers_;
};

/// No tree holds more triangles than these make. Nodes may repeat a mesh, so a small file can stand for many.
inline constexpr std::size_t most_gltf_corners = std::size_t{3} << 27;

}  // namespace anywarp::io
