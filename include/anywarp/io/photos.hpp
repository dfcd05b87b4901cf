#pragma once

#include <filesystem>

#include "anywarp/io/image.hpp"
#include "anywarp/stereo.hpp"

// Calibrated photographs in, and point clouds out. Link anywarp::io. Failures throw `ErrorCode::io` with the
// path and the cause.

namespace anywarp::io {

struct PhotoFile {
  /// As the camera file has it.
  std::string name;
  std::filesystem::path path;
  Camera camera;
  /// As in `ImageOptions`. `read_photo_set` gives all its photographs the same.
  std::optional<unsigned> bits{};

  /// It passes over the file's orientation, and throws unless the image has the camera's size.
  Image read() const;
};

struct PhotoSet {
  /// In the order of their names.
  std::vector<PhotoFile> photos{};
  std::vector<SparsePoint> points{};
  /// The file that lists the photographs.
  std::filesystem::path list{};
  bool is_colmap = false;
};

/// Reads an undistorted COLMAP workspace, with `images` and a text or binary model in `sparse` or `sparse/0`,
/// or a folder with one Middlebury `*_par.txt`, or that file. Each file may take up to 2 GiB.
PhotoSet read_photo_set(const std::filesystem::path& folder);

/// Binary PLY with x, y, z, nx, ny, nz, red, green and blue. A failure leaves an existing file as it was.
void write_ply(const std::filesystem::path& path, std::span<const CloudPoint> points);

/// Points, and the `FusionOptions::origin` that they were fused with.
struct CloudPart {
  std::span<const CloudPoint> points;
  Vec3<double> origin;
};

/// Writes the parts as one cloud in the world's frame. Positions are doubles unless every origin is zero.
void write_ply_parts(const std::filesystem::path& path, std::span<const CloudPart> parts);

}  // namespace anywarp::io
