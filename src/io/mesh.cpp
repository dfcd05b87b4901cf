#include "anywarp/io/mesh.hpp"

#include <fmt/core.h>

#include "io/file.hpp"
#include "io/mesh_formats.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

Polygons read_polygons(const fs::path& path) {
  const std::string ending = path.extension();
  if (is_keyword(ending, ".obj")) return read_obj(path);
  if (is_keyword(ending, ".ply")) return read_ply(path);
  if (is_keyword(ending, ".stl")) return read_stl(path);
  if (is_keyword(ending, ".gltf") || is_keyword(ending, ".glb")) return read_gltf(path);
  fail_on(path, "expected a name that ends in .obj, .ply, .stl, .gltf or .glb");
}

}  // namespace

void Polygons::add_face(const fs::path& path, std::span<const double> indices, std::size_t vertex_count) {
  if (indices.size() < 3) return;
  for (const double index : indices) {
    const bool is_in_range = index >= 0 && index < std::min(static_cast<double>(vertex_count), 0x1p32);
    if (!is_in_range || index != static_cast<std::uint32_t>(index))
      fail_on(path, fmt::format("a face has the index {}, which is out of range for {} vertices", index,
                                vertex_count));
    corners.push_back(static_cast<std::uint32_t>(index));
  }
  sizes.push_back(indices.size());
}

void Polygons::add_strip(const fs::path& path, std::span<const double> indices, std::size_t vertex_count) {
  for (std::size_t i = 0; i + 2 < indices.size(); ++i)
    add_face(path, std::array{indices[i + i % 2], indices[i + 1 - i % 2], indices[i + 2]}, vertex_count);
}

Mesh read_mesh(const fs::path& path) {
  Polygons polygons = read_polygons(path);
  if (polygons.sizes.empty()) fail_on(path, "it has no triangles");
  Mesh mesh{.vertices = LocalFrame().to_local(polygons.vertices),
            .precise_vertices = std::move(polygons.vertices)};
  mesh.triangles.reserve(polygons.corners.size() - 2 * polygons.sizes.size());
  std::span<const std::uint32_t> rest = polygons.corners;
  for (const std::uint32_t size : polygons.sizes) {
    triangulate(mesh.precise_vertices, rest.first(size), mesh.triangles);
    rest = rest.subspan(size);
  }
  return mesh;
}

}  // namespace anywarp::io
