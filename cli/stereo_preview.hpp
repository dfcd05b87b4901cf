#pragma once

#include <anywarp/geometry.hpp>
#include <cstdint>
#include <vector>

// Pictures of maps, with three bytes for each pixel. What is unknown is black.

namespace cli {

/// Colours run from blue for low values to red for high ones.
std::vector<std::uint8_t> preview_of_disparities(const std::vector<float>& values);
std::vector<std::uint8_t> preview_of_depths(const std::vector<float>& depths);
std::vector<std::uint8_t> preview_of_normals(const std::vector<anywarp::Vec3<float>>& normals);

}  // namespace cli
