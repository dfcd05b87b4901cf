#pragma once

#include "anywarp/nn/resize.hpp"
#include "model/node.hpp"

// Interpolating images at coordinates that are tensors.

namespace anywarp::model {

/// What lies outside an image. It is mirrored about its outer edges, or about the centres of its outer
/// pixels.
enum class Outside : std::uint8_t { zeros, border, mirrored_at_edges, mirrored_at_centres };

/// The terms of an interpolation. `x` has the shape (N, C, spatial...). `images` chooses among its N, and
/// there are coordinates in pixels for each spatial axis. These have one rank, and broadcast to a shape S.
/// The result has the shape (S..., taps..., C), with an axis of taps for each spatial axis.
Tensor weighted_taps(const Tensor& x, const Tensor& images, const std::vector<Tensor>& coordinates,
                     nn::Interpolation mode, Outside outside);

/// Their sum, of the shape (S..., C).
Tensor interpolated(const Tensor& x, const Tensor& images, const std::vector<Tensor>& coordinates,
                    nn::Interpolation mode, Outside outside);

}  // namespace anywarp::model
