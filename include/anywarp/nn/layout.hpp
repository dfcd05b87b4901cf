#pragma once

#include "anywarp/tensor/core.hpp"

// A layout is a matter of strides alone: a channels-last tensor has the shape (N, C, spatial...) too. Layers,
// ufuncs, `astype`, `concatenate` and `pad` with a constant keep their input's order of axes in memory.

namespace anywarp::nn {

/// Whether its elements are contiguous in the order (N, spatial..., C). With one channel or one pixel, a
/// tensor can be row-major as well. One of fewer than three axes is never channels-last.
bool is_channels_last(const Tensor& x);

/// The tensor itself if it is channels-last, and otherwise such a copy. `np::contiguous` is the way back.
Tensor channels_last(const Tensor& x);

}  // namespace anywarp::nn
