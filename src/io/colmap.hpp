#pragma once

#include "anywarp/io/photos.hpp"

namespace anywarp::io {

/// `list` is a model's images.bin or images.txt.
PhotoSet read_colmap(const std::filesystem::path& list, const std::filesystem::path& images);

/// Puts them in the order of their names.
void sort_photos(std::vector<PhotoFile>& photos);

}  // namespace anywarp::io
