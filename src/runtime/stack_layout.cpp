#include "runtime/stack_layout.hpp"

namespace anywarp::runtime {

StackLayout::StackLayout(const RawView& view) : address(address_of(view)), width(view.width) {
  const std::size_t missing = 3 - view.shape.rank();
  for (std::size_t axis = missing; axis < 3; ++axis)
    std::tie(extents[axis], strides[axis]) =
        std::pair(view.shape[axis - missing], view.strides[axis - missing]);
  if (extents[0] == 1) strides[0] = 0;
}

StackLayout::StackLayout(std::span<const LaunchArgument> bound, DType type) : width(size_of(type)) {
  using Parameters = ir::MatrixParameters;
  address = bound[0].buffer->address() + bound[0].extent.begin + bound[Parameters::origin].value * width;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    extents[axis] = bound[Parameters::extents + axis].value;
    strides[axis] = static_cast<i64>(bound[Parameters::strides + axis].value * width);
  }
}

std::size_t inner_axis(const StackLayout& stack) {
  const auto distance = [&](std::size_t axis) { return static_cast<u64>(std::abs(stack.strides[axis])) - 1; };
  return distance(1) < distance(2) ? 1 : 2;  // A stride of 0 wraps round to the farthest.
}

bool has_aligned_lines(const StackLayout& stack, std::size_t axis) {
  const bool has_one_line = stack.extents[3 - axis] == 1;
  const i64 pitch = has_one_line ? 0 : stack.strides[3 - axis];
  const bool apart = has_one_line || std::cmp_greater_equal(pitch, stack.extents[axis] * stack.width);
  return std::cmp_equal(stack.strides[axis], stack.width) && apart && stack.strides[0] >= 0 &&
         (stack.address | pitch | stack.strides[0]) % 16 == 0 && std::ranges::min(stack.extents) != 0;
}

bool has_whole_vectors(const StackLayout& stack, std::size_t axis) {
  return has_aligned_lines(stack, axis) && stack.extents[axis] * stack.width % 16 == 0;
}

void bind_matrix(const RawView& view, bool writable, std::vector<LaunchArgument>& arguments) {
  StackLayout stack(view);
  // The pitch of a single line is never used, but TMA still checks it.
  if (const std::size_t inner = inner_axis(stack);
      stack.extents[3 - inner] == 1 && has_aligned_lines(stack, inner))
    stack.strides[3 - inner] = static_cast<i64>(round_up(stack.extents[inner] * stack.width, 16));
  arguments.push_back(LaunchArgument::of(view, writable));
  arguments.push_back({.value = (view.offset - arguments.back().extent.begin) / view.width});
  for (const i64 stride : stack.strides)
    arguments.push_back({.value = static_cast<u64>(stride / static_cast<i64>(view.width))});
  for (const u64 extent : stack.extents) arguments.push_back({.value = extent});
}

}  // namespace anywarp::runtime
