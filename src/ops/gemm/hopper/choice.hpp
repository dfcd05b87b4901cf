#pragma once

#include "ops/gemm/hopper/variant.hpp"
#include "ops/gemm/problem.hpp"

namespace anywarp::ops::hopper {

struct Knobs {
  /// 0 leaves Hopper cards to the kernel on fragments.
  int use = 1;
  /// For these four, 0 leaves the choice to a model of the time.
  int rows = 0;
  int columns = 0;
  int cluster = 0;
  int pieces = 0;
  /// The most, where they fit.
  int stages = 12;
  /// Rows of the tiles that are taken side by side.
  int band = 2048;
  /// 0 leaves sums of FP8 without scales to the tensor cores alone, which is less accurate.
  int promote = 1;
};

const Knobs& knobs_for(const Call& call);

/// The variant's `c` and `c_has_map` are left to the launch.
struct Choice {
  Variant variant;
  Split split;
};

Choice choose(const Call& call, const Problem& problem);

}  // namespace anywarp::ops::hopper
