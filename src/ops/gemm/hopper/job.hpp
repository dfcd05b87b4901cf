#pragma once

// The kernel's argument. The host and NVRTC both compile this, so it includes nothing.

namespace anywarp::ops::hopper {

/// The bytes of one line of a tile in shared memory: the span of the copy engine's widest swizzle.
constexpr int line_bytes = 128;
/// A warp's results leave in boxes of so many lines, through a ring of so many boxes.
constexpr int warp_rows = 16;
constexpr int boxes_of_a_warp = 2;

struct alignas(128) TensorMap {
  unsigned long long opaque[16];
};

/// A stack, with strides in elements.
struct Strided {
  unsigned long long address;
  long long matrix_stride;
  long long row_stride;
  long long column_stride;
};

struct Job {
  TensorMap a_map;
  TensorMap b_map;
  /// Only if `c_has_map`.
  TensorMap c_map;
  Strided c;
  Strided a_scales;
  Strided b_scales;
  /// The address of the table from `find_group_tiles`, or zero.
  unsigned long long groups;
  int matrices;
  int m;
  int n;
  int k;
  /// Of one piece of K.
  int length;
  /// A tile here is that of a whole cluster.
  unsigned row_tiles;
  unsigned column_tiles;
  unsigned tiles;
  /// Row tiles that are taken side by side, so that they share the cache.
  unsigned band;
  /// Zero if all matrices are the same memory, which their map then holds once. Else one.
  int a_step;
  int b_step;
  int c_step;
  int c_has_map;
};

}  // namespace anywarp::ops::hopper
