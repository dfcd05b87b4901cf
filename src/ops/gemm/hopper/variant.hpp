#pragma once

#include "runtime/compiled_kernel.hpp"

namespace anywarp::ops::hopper {

/// What is compiled into the kernel, apart from the epilogue.
struct Variant {
  /// 64 or 128.
  u16 rows;
  /// One of `tile_widths`.
  u16 columns;
  /// 1 or 2 blocks.
  u16 cluster;
  u16 most_stages;
  /// 1 or 128; or 0 with no scales.
  u16 a_lines_per_scale;
  u16 b_lines_per_scale;
  DType a;
  DType b;
  DType c;
  bool a_along_k;
  bool b_along_k;
  bool promotes;
  bool grouped;
  /// Whether the copy engine can store the results.
  bool c_has_map;

  unsigned threads() const { return 128 + 2 * rows; }
  std::size_t cluster_rows() const { return std::size_t{rows} * cluster; }
  /// The rows of a box of the copy engine, as `produce_slices` takes them.
  u32 a_box_rows() const { return a_along_k ? rows : 64; }
  u32 b_box_rows() const { return b_along_k ? columns / cluster : 64; }
};

inline constexpr std::array<u16, 6> tile_widths{16, 32, 64, 128, 192, 256};

runtime::Shell make_shell(const Variant& variant);

}  // namespace anywarp::ops::hopper
