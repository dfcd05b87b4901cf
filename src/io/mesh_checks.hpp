#pragma once

#include <filesystem>
#include <string>

// Assimp takes PLY and STL files that are cut short, and makes up the rest. These throw for such a file, and
// mend what it would misread in a whole one.

namespace anywarp::io {

void check_ply(const std::filesystem::path& path, std::string& bytes);
void check_stl(const std::filesystem::path& path, std::string& bytes);

/// Gives text plain line ends, one after the last line too, and takes away indentation and empty lines.
void tidy_lines(std::string& text, std::size_t start = 0);

}  // namespace anywarp::io
