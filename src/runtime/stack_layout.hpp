#pragma once

#include "ir/tiles.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::runtime {

/// How a stack of matrices lies in memory. Axis 0 counts the matrices, 1 the rows and 2 the columns.
struct StackLayout {
  /// Of a view of three axes, or of two.
  StackLayout(const RawView& view);
  /// Of the arguments that `bind_matrix` gave, from the first on.
  StackLayout(std::span<const LaunchArgument> bound, DType type);

  u64 address;
  std::size_t width;
  std::array<u64, 3> extents{1, 1, 1};
  /// In bytes.
  std::array<i64, 3> strides{};
};

/// Of the last two axes, the one along which elements lie closer.
std::size_t inner_axis(const StackLayout& stack);
/// Whether a stack is dense along `axis`, with each line starting at a multiple of 16 bytes.
bool has_aligned_lines(const StackLayout& stack, std::size_t axis);
/// Whether those lines are also a whole number of 16 bytes long.
bool has_whole_vectors(const StackLayout& stack, std::size_t axis);

/// Appends the arguments of a kernel's `InMatrix` or `OutMatrix`.
void bind_matrix(const RawView& view, bool writable, std::vector<LaunchArgument>& arguments);

}  // namespace anywarp::runtime
