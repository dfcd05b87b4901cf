#pragma once

#include <filesystem>
#include <vector>

#include "anywarp/geometry.hpp"
#include "anywarp/local_frame.hpp"

// Link anywarp::io. Failures throw `ErrorCode::io` with the path and the cause.

namespace anywarp::io {

struct Mesh {
  /// In the file's coordinates, rounded to floats.
  std::vector<Vec3<float>> vertices{};
  std::vector<Triangle> triangles{};
  /// The same vertices before rounding. A `LocalFrame` makes floats of them that keep their precision,
  /// wherever the mesh lies.
  std::vector<Vec3<double>> precise_vertices{};
};

/// Reads OBJ, PLY, STL or glTF of up to 2 GiB, by the file's extension. Nodes' transforms are applied, a
/// polygon of N corners becomes N - 2 triangles, and points and lines are passed over. Triangles keep the
/// file's order, which for glTF is that of the scene's nodes. Only PLY and glTF keep their vertices' numbers:
/// from the others, each corner is a vertex. It throws if the file has no triangles, has an index out of
/// range, or can be seen to be cut short.
Mesh read_mesh(const std::filesystem::path& path);

}  // namespace anywarp::io
