#pragma once

#include "ops/gemm/tiling.hpp"

namespace anywarp::ops {

/// A tile is as deep as TMA's widest swizzle, which is a line of the cache too.
inline constexpr u32 line_bytes = 128;

/// Most rows of a warpgroup's tile then lie outside A, and TMA reads nothing for them.
inline bool has_few_rows(const Problem& problem) { return problem.m() <= 32 && !problem.offsets; }

/// About the cycles that a product takes on an H100. Only the order of one product's tilings is to be
/// trusted.
double estimate_cycles(const Problem& problem, const Tiling& tiling, std::size_t units, bool by_wgmma);

}  // namespace anywarp::ops
