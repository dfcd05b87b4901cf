#pragma once

#include <algorithm>
#include <cctype>
#include <cstring>
#include <filesystem>
#include <span>
#include <vector>

#include "anywarp/dtype.hpp"
#include "anywarp/geometry.hpp"

// The readers of the mesh formats, and what they share.

namespace anywarp::io {

/// A mesh as its file has it.
struct Polygons {
  std::vector<Vec3<double>> vertices;
  /// The vertex numbers of one face after another. They are all in range.
  std::vector<std::uint32_t> corners;
  /// How many corners each face has, which is three or more.
  std::vector<std::uint32_t> sizes;

  /// Throws unless each index is a whole number below `vertex_count`. It passes over a point or a line.
  void add_face(const std::filesystem::path& path, std::span<const double> indices, std::size_t vertex_count);
  /// Likewise for a triangle strip.
  void add_strip(const std::filesystem::path& path, std::span<const double> indices,
                 std::size_t vertex_count);
};

Polygons read_obj(const std::filesystem::path& path);
Polygons read_ply(const std::filesystem::path& path);
Polygons read_stl(const std::filesystem::path& path);
Polygons read_gltf(const std::filesystem::path& path);

/// Appends two triangles fewer than the face has corners, which cover it and turn the same way. The face may
/// be concave, and may touch itself, as it does along a cut to a hole.
void triangulate(std::span<const Vec3<double>> vertices, std::span<const std::uint32_t> face,
                 std::vector<Triangle>& triangles);

/// The bytes are in the host's order, and need no alignment.
inline double load_number(DType type, const char* bytes) {
  return visit_dtype(type, [&]<class T>(T value) {
    if constexpr (std::is_arithmetic_v<T>) std::memcpy(&value, bytes, sizeof value);
    return static_cast<double>(value);
  });
}

/// Whether the word is the keyword, in either case.
inline bool is_keyword(std::string_view word, std::string_view lower_case) {
  return std::ranges::equal(word, lower_case, {}, [](unsigned char c) { return std::tolower(c); });
}

}  // namespace anywarp::io
