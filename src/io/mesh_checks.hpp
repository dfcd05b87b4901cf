#pragma once

#include <filesystem>
#include <string>

// Assimp takes PLY and STL files that are cut short, and makes up the rest. These throw for such a file, and
// mend what it would misread in a whole one.

namespace anywarp::io {

void check_obj(const std::filesystem::path& path, std::string& bytes);
void check_ply(const std::filesystem::path& path, std::string& bytes);
void check_stl(const std::filesystem::path& path, std::string& bytes);

}  // namespace anywarp::io
