// From the scene of a glTF file to its triangles.

#include <draco/compression/decode.h>
#include <fmt/core.h>

#include <numeric>

#include "io/file.hpp"
#include "io/mesh_formats.hpp"
#include "io/mesh_gltf_file.hpp"

namespace anywarp::io {
namespace {

using Json = GltfFile::Json;

struct Affine {
  std::array<Vec3<double>, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  Vec3<double> translation{};

  Vec3<double> turn(const Vec3<double>& v) const { return axes[0] * v.x + axes[1] * v.y + axes[2] * v.z; }
  Vec3<double> place(const Vec3<double>& point) const { return turn(point) + translation; }
  Affine operator*(const Affine& inner) const {
    return {{turn(inner.axes[0]), turn(inner.axes[1]), turn(inner.axes[2])}, place(inner.translation)};
  }
};

Affine transform_of(const Json& node) {
  if (node.contains("matrix")) {
    const auto m = node["matrix"].get<std::array<double, 16>>();
    return {{{{m[0], m[1], m[2]}, {m[4], m[5], m[6]}, {m[8], m[9], m[10]}}}, {m[12], m[13], m[14]}};
  }
  const auto shift = node.value("translation", std::array{0.0, 0.0, 0.0});
  const auto scale = node.value("scale", std::array{1.0, 1.0, 1.0});
  const auto quaternion = node.value("rotation", std::array{0.0, 0.0, 0.0, 1.0});
  const Vec3<double> imaginary{quaternion[0], quaternion[1], quaternion[2]};
  // Files round their quaternions, and one that is not of unit length would stretch the mesh.
  const double norm = dot(imaginary, imaginary) + quaternion[3] * quaternion[3];
  Affine transform{.translation = {shift[0], shift[1], shift[2]}};
  for (std::size_t i = 0; i < 3; ++i) {
    Vec3<double>& axis = transform.axes[i];
    if (norm > 0) axis += cross(imaginary, cross(imaginary, axis) + axis * quaternion[3]) * (2 / norm);
    axis = axis * scale[i];
  }
  return transform;
}

/// An array that may be left out.
const Json& list_in(const Json& object, const char* name) {
  static const Json none = Json::array();
  return object.contains(name) ? object[name] : none;
}

Polygons decode_draco(GltfFile& file, const Json& extension) {
  const std::string_view bytes = file.view_of(extension);
  draco::DecoderBuffer buffer;
  buffer.Init(bytes.data(), bytes.size());
  const auto decoded = draco::Decoder().DecodeMeshFromBuffer(&buffer);
  if (!decoded.ok())
    fail_on(file.path(), "its Draco data is damaged: " + decoded.status().error_msg_string());
  const draco::Mesh& mesh = *decoded.value();
  const auto* positions =
      mesh.GetAttributeByUniqueId(extension.at("attributes").at("POSITION").get<std::uint32_t>());

  Polygons polygons;
  for (draco::PointIndex i(0); i < mesh.num_points(); ++i) {
    std::array<double, 3> position{};
    if (positions == nullptr ||
        !positions->ConvertValue<double, 3>(positions->mapped_index(i), position.data()))
      fail_on(file.path(), "its Draco data has no positions");
    polygons.vertices.push_back({position[0], position[1], position[2]});
  }
  for (draco::FaceIndex i(0); i < mesh.num_faces(); ++i) {
    std::array<double, 3> indices{};
    std::ranges::transform(mesh.face(i), indices.begin(),
                           [](draco::PointIndex index) { return index.value(); });
    polygons.add_face(file.path(), indices, mesh.num_points());
  }
  return polygons;
}

Polygons decode_primitive(GltfFile& file, const Json& primitive) {
  constexpr int triangles = 4;
  constexpr int strip = 5;
  constexpr int fan = 6;
  const int mode = primitive.value("mode", triangles);
  if (mode < triangles || !primitive.at("attributes").contains("POSITION")) return {};
  if (mode > fan) fail_on(file.path(), fmt::format("the primitive mode {} is unknown", mode));
  if (const Json& extensions = list_in(primitive, "extensions");
      extensions.contains("KHR_draco_mesh_compression"))
    return decode_draco(file, extensions["KHR_draco_mesh_compression"]);

  Polygons polygons;
  const std::vector<double> positions = file.numbers(primitive["attributes"]["POSITION"], 3);
  const std::size_t count = positions.size() / 3;
  polygons.vertices.reserve(count);
  for (std::size_t i = 0; i < positions.size(); i += 3)
    polygons.vertices.push_back({positions[i], positions[i + 1], positions[i + 2]});

  const bool is_indexed = primitive.contains("indices");
  std::vector<double> indices =
      is_indexed ? file.numbers(primitive["indices"], 1) : std::vector<double>(count);
  if (!is_indexed) std::iota(indices.begin(), indices.end(), 0.0);
  if (mode == strip) {
    polygons.add_strip(file.path(), indices, count);
  } else {
    for (std::size_t i = 0; i + 2 < indices.size(); i += mode == fan ? 1 : 3)
      polygons.add_face(file.path(), std::array{indices[mode == fan ? 0 : i], indices[i + 1], indices[i + 2]},
                        count);
  }
  return polygons;
}

struct PlacedMesh {
  const Json* mesh;
  Affine transform;
};

/// The meshes of the default scene or else the first, with each node's before its children's.
std::vector<PlacedMesh> meshes_in_scene(const GltfFile& file) {
  const Json& document = file.document();
  if (list_in(document, "scenes").empty()) fail_on(file.path(), "it has no triangles: it has no scene");
  const Json& scene =
      document.contains("scene") ? file.entry("scenes", document["scene"]) : document["scenes"].front();

  std::vector<std::pair<const Json*, Affine>> waiting;
  // Some files give a node several parents, but a cycle must end.
  std::size_t visits_left = list_in(document, "nodes").size() + (1 << 16);
  const auto wait_for = [&](const Json& ids, const Affine& transform) {
    if (ids.size() > visits_left) fail_on(file.path(), "its nodes form no tree");
    visits_left -= ids.size();
    for (std::size_t i = ids.size(); i-- > 0;)
      waiting.emplace_back(&file.entry("nodes", ids.at(i)), transform);
  };
  std::vector<PlacedMesh> placed;
  for (wait_for(list_in(scene, "nodes"), {}); !waiting.empty();) {
    const Json& node = *waiting.back().first;
    const Affine transform = waiting.back().second * transform_of(node);
    waiting.pop_back();
    if (node.contains("mesh")) placed.push_back({&file.entry("meshes", node["mesh"]), transform});
    for (const Json& id : list_in(node, "meshes"))
      placed.push_back({&file.entry("meshes", id), transform});  // glTF 1
    wait_for(list_in(node, "children"), transform);
  }
  return placed;
}

Polygons flatten_scene(GltfFile& file) {
  for (const char* list : {"extensionsUsed", "extensionsRequired"}) {
    for (const Json& extension : list_in(file.document(), list)) {
      const auto name = extension.get<std::string>();
      if (name.ends_with("_meshopt_compression") || name == "EXT_mesh_gpu_instancing")
        fail_on(file.path(), fmt::format("it uses {}, which cannot be read: export it without", name));
    }
  }

  const std::vector<PlacedMesh> placed = meshes_in_scene(file);
  std::map<const Json*, Polygons> decoded;
  std::size_t vertex_count = 0;
  std::size_t corner_count = 0;
  for (const PlacedMesh& each : placed) {
    for (const Json& primitive : list_in(*each.mesh, "primitives")) {
      if (!decoded.contains(&primitive)) decoded[&primitive] = decode_primitive(file, primitive);
      vertex_count += decoded[&primitive].vertices.size();
      corner_count += decoded[&primitive].corners.size();
      if (std::max(vertex_count, corner_count) > most_gltf_corners)
        fail_on(file.path(), fmt::format("it has more than {} triangles", most_gltf_corners / 3));
    }
  }

  Polygons all;
  all.vertices.reserve(vertex_count);
  all.corners.reserve(corner_count);
  all.sizes.assign(corner_count / 3, 3);
  for (const auto& [mesh, transform] : placed) {
    for (const Json& primitive : list_in(*mesh, "primitives")) {
      const Polygons& part = decoded[&primitive];
      for (const std::uint32_t corner : part.corners) all.corners.push_back(all.vertices.size() + corner);
      for (const Vec3<double>& vertex : part.vertices) all.vertices.push_back(transform.place(vertex));
    }
  }
  return all;
}

}  // namespace

Polygons read_gltf(const std::filesystem::path& path) {
  try {
    GltfFile file(path);
    return flatten_scene(file);
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();  // It starts with the exception's name in brackets.
    fail_on(path, fmt::format("it is no valid glTF:{}", cause.substr(cause.find(']') + 1)));
  }
}

}  // namespace anywarp::io
