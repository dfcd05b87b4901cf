#include "ops/conv/unfolding.hpp"

#include "ops/conv/methods.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/gemm/stack.hpp"
#include "runtime/tile_launch.hpp"

namespace anywarp::ops {
namespace {

/// TMA moves a tap in boxes of 32, 64 or 128 bytes, and each of their lines takes the same time. Wider boxes
/// are worth some zeros.
u32 tap_bytes_for_tma(u32 bytes) {
  for (const u32 box : {128U, 64U}) {
    if (round_up(bytes, box) <= bytes + bytes / 3) return round_up(bytes, box);
  }
  return round_up(bytes, 32);
}

struct PixelForm {
  u32 groups;
  /// Of one group.
  u32 channels;
  u32 padded_channels;
  /// Pixels of zeros before each spatial axis.
  std::array<u32, 3> padding;
};

/// Each thread gathers one vector of the dense copy. The extents are those of the spatial axes.
void pad_pixels_kernel(const PixelForm& form, const Matrices& images, const Pack& strides,
                       const Pack& extents, const Pack& padded_extents, const Out<Dynamic>& copy) {
  const DType type = copy.region().dtype();
  const auto run = static_cast<u32>(16 / size_of(type));
  const std::size_t last = extents.size() - 1;
  const Value<u32> first = cast<u32>(global_id()) * run;
  when(first < copy.size(), [&] {
    const Value<u32> line_length = padded_extents[last] * (form.groups * form.padded_channels);
    Value<u32> line = first / line_length;
    const Value<u32> in_line = first - line * line_length;
    Value<u64> start = images.origin;
    Value<bool> has_line = true;
    for (std::size_t axis = last; axis-- > 0;) {
      const Value<u32> at = line % padded_extents[axis] - form.padding.at(axis);
      has_line = has_line && at < extents[axis];
      start = start + min(at, extents[axis] - 1) * strides[axis + 1];
      line = line / padded_extents[axis];
    }
    start = start + line * strides[0];
    // Every load takes some element of the images, so that all are under way together.
    const bool has_whole_pixels = run % form.padded_channels == 0;
    Pack elements;
    for (u32 i = 0; i < run; ++i) {
      const Value<u32> within = has_whole_pixels ? Value<u32>(i) : in_line % form.padded_channels + i;
      const Value<u32> channel = within % form.padded_channels;
      const Value<u32> group = in_line / form.padded_channels + within / form.padded_channels;
      const Value<u32> pixel = group / form.groups - form.padding.at(last);
      const Value<u64> index =
          start + min(pixel, extents[last] - 1) * strides[last + 1] +
          (group % form.groups * form.channels + min(channel, form.channels - 1)) * strides.back();
      const Value<bool> exists = channel < form.channels && pixel < extents[last] && has_line;
      elements.push_back(select(exists, images.memory.load(index)[0], cast(0, type)));
    }
    copy.region().store_vector(first, elements);
  });
}

/// Copies images into larger ones of longer pixels, whose other elements become zeros.
void pad_pixels(const Call& call, const RawView& x, const RawView& copy, u32 groups,
                const std::array<u32, 3>& padding) {
  const std::size_t last = x.shape.rank() - 1;
  const PixelForm form{groups, static_cast<u32>(x.shape[last] / groups),
                       static_cast<u32>(copy.shape[last] / groups), padding};
  PassedScalars strides{DType::u64, {}};
  for (std::size_t axis = 0; axis <= last; ++axis)
    strides.bits.push_back(x.strides[axis] / static_cast<i64>(x.width));
  launch(call, each_element(call, "conv_pad", copy.size() * copy.width / 16), pad_pixels_kernel,
         Fixed<PixelForm>{form}, Stack{as_bits(x)}, strides, spatial_extents(x), spatial_extents(copy),
         Writes{as_bits(copy)});
}

bool has_vectors_of_channels(const RawView& x) {
  const std::size_t last = x.shape.rank() - 1;
  std::size_t span = 0;
  for (std::size_t axis = 0; axis < last; ++axis) {
    if (x.shape[axis] > 1 && (x.strides[axis] <= 0 || x.strides[axis] % 16 != 0)) return false;
    span += (x.shape[axis] - 1) * x.strides[axis] / x.width;
  }
  return std::cmp_equal(x.strides[last], x.width) && x.shape[last] * x.width % 16 == 0 &&
         runtime::address_of(x) % 16 == 0 && span < most_image_elements;
}

}  // namespace

Unfolding::Unfolding(const Call& call, const ConvForm& form) : form_(form) {
  const auto width = static_cast<u32>(size_of(form.type));
  const ir::WindowAxis& last = form.axes.at(form.rank - 1);
  joins_last_axis_ = form.groups == 1 && form.channels * width < 32 && last.size > 1 && last.dilation == 1;
  // Each window must start at a whole vector, and each pixel at a whole word.
  const u32 unit = joins_last_axis_ ? std::max(16 / std::gcd(last.stride, 16U), std::max(width, 4U)) : 16;
  pixel_ = round_up(form.channels * width, unit) / width;
  windows_ = {form.rank, form.axes, pixel_};
  if (joins_last_axis_) {
    windows_.channels *= last.size;
    windows_.axes.at(form.rank - 1) = {};
    for (ir::WindowAxis& axis : windows_.axes) axis.padding = 0;
  }
  const u32 bytes = windows_.channels * width;
  const MatrixTypes& matrices = call.capabilities().matrices;
  const bool by_tma =
      matrices.encodes_tensor_maps && form.groups == 1 && (joins_last_axis_ || form.taps() > 1);
  windows_.tap_pitch = (by_tma ? tap_bytes_for_tma(bytes) : round_up(bytes, 16)) / width;
}

std::size_t Unfolding::length() const {
  return form_.taps() / (joins_last_axis_ ? form_.axes.at(form_.rank - 1).size : 1) * windows_.tap_pitch;
}

RawView Unfolding::weights_in(const RawView& lines) const {
  std::vector<std::size_t> extents(form_.rank + 2, form_.channels);
  std::vector<i64> strides(form_.rank + 2, 1);
  i64 next = windows_.tap_pitch;
  for (u32 axis = form_.rank; axis > 0; --axis) {
    extents[axis] = form_.axes.at(axis - 1).size;
    strides[axis] = joins_last_axis_ && axis == form_.rank ? pixel_ : next;
    next *= windows_.axes.at(axis - 1).size;
  }
  std::tie(extents[0], strides[0]) = std::pair(lines.shape[0], static_cast<i64>(lines.shape[1]));
  return lines.reshape(lines.size()).strided(Shape(extents), strides, 0);
}

Shape Unfolding::copy_shape(const RawView& x, const RawView& y) const {
  std::vector<std::size_t> extents(x.shape.begin(), x.shape.end());
  extents.back() = form_.groups * pixel_;
  if (joins_last_axis_) {
    for (u32 axis = 0; axis < form_.rank; ++axis) {
      const ir::WindowAxis& window = form_.axes.at(axis);
      extents[axis + 1] =
          (y.shape[axis + 1] - 1) * window.stride + std::size_t{window.size - 1} * window.dilation + 1;
    }
    extents[form_.rank] = round_up(extents[form_.rank], 16 / std::gcd(pixel_ * x.width, 16U));
  }
  return Shape(extents);
}

std::size_t Unfolding::image_elements(const RawView& x, const RawView& y) const {
  return std::max(copy_shape(x, y).size(), y.size()) / x.shape[0];
}

runtime::Unfolded Unfolding::unfold(const Call& call, const RawView& x, const RawView& y) const {
  const u32 rank = form_.rank;
  runtime::Unfolded unfolded{windows_, x, {}};
  std::copy_n(y.shape.begin() + 1, rank, unfolded.outputs.begin());
  RawView& images = unfolded.images;
  if (joins_last_axis_ || pixel_ != form_.channels || !has_vectors_of_channels(x)) {
    images = call.scratch(x.dtype, copy_shape(x, y));
    if (joins_last_axis_ || images.shape != x.shape) {
      std::array<u32, 3> padding{};
      for (u32 axis = 0; axis < rank; ++axis)
        padding.at(axis) = form_.axes.at(axis).padding - windows_.axes.at(axis).padding;
      pad_pixels(call, x, images, static_cast<u32>(form_.groups), padding);
    } else {
      run_copy(call, x, images);
    }
  }
  if (joins_last_axis_) {
    std::vector<std::size_t> extents(images.shape.begin(), images.shape.end());
    std::tie(extents[rank], extents[rank + 1]) = std::pair(y.shape[rank], windows_.channels);
    images.shape = Shape(extents);
    images.strides[rank] *= form_.axes.at(rank - 1).stride;
  }
  // The stride of an axis of one is never used, but TMA still checks it.
  for (std::size_t axis = rank + 1; axis-- > 0;) {
    if (images.shape[axis] == 1 && !joins_last_axis_)
      images.strides[axis] =
          static_cast<i64>(round_up(images.strides[axis + 1] * images.shape[axis + 1], 16));
  }
  return unfolded;
}

}  // namespace anywarp::ops
