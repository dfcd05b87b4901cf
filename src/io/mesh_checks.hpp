#pragma once

#include <filesystem>
#include <string>

// Assimp takes files that are cut short and makes up the rest, and misreads some whole ones without a word.
// These throw for the first kind, and give the geometry of the second in the plainest form of its format.

namespace anywarp::io {

std::string plain_obj(const std::filesystem::path& path, std::string bytes);
std::string plain_ply(const std::filesystem::path& path, const std::string& bytes);
std::string plain_stl(const std::filesystem::path& path, std::string bytes);
std::string checked_gltf(const std::filesystem::path& path, std::string bytes);

template <class T>
void append_bytes(std::string& bytes, const T& value) {
  bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace anywarp::io
