#pragma once

#include "ops/conv/conv.hpp"
#include "ops/gemm/problem.hpp"

// The ways to convolve on a GPU.

namespace anywarp::ops {

/// As a product of the input's windows and the weights, on tiles.
extern const ConvMethod conv_by_tiles;
/// Each thread sums its own outputs. It serves depthwise convolutions, and other groups that are too small
/// for tiles.
extern const ConvMethod conv_by_threads;

/// Takes a product whose windows are those of a padded copy, and have all taps of its last axis as channels.
/// False if it does not suit the device's tensor cores.
bool convolve_few_channels(const Call& call, const Problem& problem);

/// Kernels count the elements of a launch's images in 31 bits, with room for their padding.
inline constexpr std::size_t most_image_elements = std::size_t{1} << 30;

/// Calls `visit` with the first and the end of each run of images that one launch may take, if each image has
/// `elements` in its largest form.
void for_each_run_of_images(const Call& call, std::size_t images, std::size_t elements,
                            const std::function<void(std::size_t, std::size_t)>& visit);

inline PassedScalars spatial_extents(const RawView& images) {
  return {DType::u32, {images.shape.begin() + 1, images.shape.end() - 1}};
}

/// The same views of some of the images.
ConvViews some_images(ConvViews views, std::size_t first, std::size_t end);

}  // namespace anywarp::ops
