#pragma once

// The kernel's argument. The host and NVRTC both compile this, so it includes nothing.

namespace anywarp::ops::hopper {

/// The bytes of one line of a tile in shared memory: the span of the copy engine's widest swizzle.
constexpr int line_bytes = 128;
/// A warp's results leave in boxes of so many lines, and it has room for so many boxes of its own.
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

/// For numbers below 2^31, `n / value` is `(n + (n * multiplier >> 32)) >> shift` (Granlund and Montgomery).
struct Divisor {
  unsigned value;
  unsigned multiplier;
  unsigned shift;
};

struct Job {
  TensorMap a_map;
  TensorMap b_map;
  /// Only if the variant has `c_has_map`.
  TensorMap c_map;
  Strided c;
  Strided a_scales;
  Strided b_scales;
  /// The address of the table from `find_group_tiles`, for a grouped product.
  unsigned long long groups;
  Divisor matrices;
  int m;
  int n;
  int k;
  /// Of one piece of K.
  int length;
  /// A tile here is that of a whole cluster.
  unsigned tiles;
  unsigned row_tiles;
  Divisor tiles_of_a_matrix;
  /// A band is some rows of tiles, which are taken column by column so that they share the cache.
  Divisor tiles_of_a_band;
  Divisor band_height;
  Divisor last_band_height;
  /// Zero if all matrices are the same memory, which their map then holds once. Else one.
  int a_step;
  int b_step;
  int c_step;
  /// Whether all tiles that need a part of the factor run at once, so that the cache need not keep it.
  bool a_passes_once;
  bool b_passes_once;
};

}  // namespace anywarp::ops::hopper
