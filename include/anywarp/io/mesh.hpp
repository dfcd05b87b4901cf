#pragma once

#include <filesystem>
#include <vector>

#include "anywarp/geometry.hpp"

// Link anywarp::io. Failures throw `ErrorCode::io` with the path and the cause.

namespace anywarp::io {

struct Mesh {
  std::vector<Vec3<float>> vertices{};
  std::vector<Triangle> triangles{};
};

/// Reads OBJ, PLY, STL or glTF of up to 2 GiB, by the file's extension. Nodes' transforms are applied,
/// polygons become triangles, and points and lines are passed over. Triangles keep the file's order, which
/// for glTF is that of the scene's nodes. Only PLY and glTF keep their vertices' numbers: from the others,
/// each corner is a vertex. It throws if the file has no triangles, has an index out of range, or can be seen
/// to be cut short.
Mesh read_mesh(const std::filesystem::path& path);

}  // namespace anywarp::io
