#include "runtime/unfolded.hpp"

namespace anywarp::runtime {

RawView Unfolded::as_stack() const {
  std::size_t lines = images.shape[0];
  std::size_t length = windows.tap_pitch;
  for (u32 axis = 0; axis < windows.rank; ++axis) {
    lines *= outputs.at(axis);
    length *= windows.axes.at(axis).size;
  }
  const std::size_t groups = images.shape[windows.rank + 1] / windows.channels;
  const auto width = static_cast<i64>(images.width);
  RawView stack = images;
  stack.shape = {groups, lines, length};
  stack.strides = {groups == 1 ? 0 : windows.channels * width, images.strides[0], width};
  return stack;
}

void Unfolded::bind(const RawView& stack, std::vector<LaunchArgument>& arguments) const {
  const auto elements = [&](i64 bytes) { return static_cast<u64>(bytes) / images.width; };
  RawView vectors = images;
  std::vector<std::size_t> extents(images.shape.begin(), images.shape.end());
  extents.back() = round_up(extents.back(), 16 / images.width);
  vectors.shape = Shape(extents);
  arguments.push_back(LaunchArgument::of(vectors, false));
  arguments.push_back({.value = (images.offset - arguments.back().extent.begin) / images.width});
  for (std::size_t axis = 0; axis < 3; ++axis) arguments.push_back({.value = elements(stack.strides[axis])});
  for (const u64 extent : stack.shape) arguments.push_back({.value = extent});
  for (u32 axis = 0; axis < windows.rank; ++axis) {
    const Reciprocal reciprocal(outputs.at(axis));
    for (const u64 word : {u64{images.shape[axis + 1]}, elements(images.strides[axis + 1]),
                           u64{outputs.at(axis)}, u64{reciprocal.multiplier}, u64{reciprocal.shift}})
      arguments.push_back({.value = word});
  }
}

std::optional<driver::ImagesShape> describe_for_im2col(const ir::Windows& windows, DType type,
                                                       std::span<const LaunchArgument> bound) {
  using Parameters = ir::WindowParameters;
  constexpr u32 longest_step = 8;
  const StackLayout stack(bound, type);
  const u32 rank = windows.rank;
  const u64 groups = stack.extents[0];
  // A box stays within one tap, and only the end of all channels is filled with zeros.
  if (windows.tap_pitch * stack.width % 32 != 0 || (groups > 1 && windows.tap_pitch != windows.channels))
    return std::nullopt;

  // The axes share 16 bits for each corner, and as many for the offsets.
  const i64 span = i64{1} << 16 / rank;
  const std::size_t lines = 3 - inner_axis(stack);
  driver::ImagesShape images{};
  std::tie(images.address, images.type, images.rank) = std::tuple(stack.address, type, rank);
  images.extents[0] = groups * windows.channels;
  images.extents[rank + 1] = stack.extents[lines];
  images.strides[rank] = static_cast<u64>(stack.strides[lines]);
  for (u32 inner = 0; inner < rank; ++inner) {
    const u32 axis = rank - 1 - inner;
    const ir::WindowAxis& window = windows.axes.at(axis);
    const auto words = bound.subspan(ir::MatrixParameters::end + axis * Parameters::of_an_axis);
    const auto extent = static_cast<i64>(words[Parameters::extent].value);
    const auto outputs = static_cast<i64>(words[Parameters::outputs].value);
    const i64 lower = -i64{window.padding};
    const i64 upper = lower + (outputs - 1) * window.stride - (extent - 1);
    if (window.stride > longest_step || std::min(lower, upper) < -span / 2 || upper >= span / 2 ||
        i64{window.size - 1} * window.dilation >= span)
      return std::nullopt;
    images.extents[inner + 1] = extent;
    images.extents[rank + 1] /= outputs;
    images.strides[inner] = words[Parameters::stride].value * stack.width;
    images.lower_corner[inner] = static_cast<i32>(lower);
    images.upper_corner[inner] = static_cast<i32>(upper);
    images.steps[inner] = window.stride;
  }
  return images;
}

}  // namespace anywarp::runtime
