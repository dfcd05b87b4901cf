#pragma once

#include "ops/stereo/sweep.hpp"

// The two passes over a reference, for arguments that are checked.

namespace anywarp::ops::stereo {

/// What a `StereoQuality` sets.
struct Effort {
  /// At each level after the first, and in the pass for consistency.
  i32 sweeps;
  i32 consistent_sweeps;
  i32 regions;
  i32 refinements;
};

struct Schedule {
  Method method;
  Effort effort;
  /// Sources that must confirm a pixel.
  i32 confirmations;
  float min_contrast;
  u64 seed;
};

struct Job {
  const Photo& reference;
  std::span<const Photo> sources;
  DepthRange range;
  Schedule schedule;
};

void estimate(const Call& call, const Job& job, const DepthMap& out);
void refine(const Call& call, const Job& job, const DepthMap& out);

}  // namespace anywarp::ops::stereo
