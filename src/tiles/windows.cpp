#include "tiles/windows.hpp"

namespace anywarp::tiles {
namespace {

/// Far outside any image, even with a tap's offset added.
constexpr u32 nowhere = 1U << 31;

}  // namespace

Value<u32> divide(Value<u32>& number, const Divisor<Value<u32>>& by) {
  const Value<u32> quotient = (number + mul_high(number, by.multiplier)) >> by.shift;
  number = number - quotient * by.value;
  return quotient;
}

detail::RawMatrix declare_windows(DType type, bool tf32, const ir::Windows& windows) {
  const auto matrix = detail::RawMatrix::parameter(type, false, tf32);
  Trace::current().program().storages.back().windows = windows;
  for (u32 i = 0; i < windows.rank * ir::WindowParameters::of_an_axis; ++i)
    detail::declare_parameter(DType::u32);
  return matrix;
}

WindowPlace::WindowPlace(const GlobalMatrix& matrix, const Value<u32>& row, const Value<u32>& column)
    : matrix_(matrix), windows_(matrix.windows()), starts_(windows_.rank), offsets_(windows_.rank) {
  using Parameters = ir::WindowParameters;
  const bool column_major = matrix.facts.column_major;
  const Value<u32>& along = column_major ? row : column;
  image_ = column_major ? column : row;
  has_line_ = image_ < matrix.extent(column_major ? 2 : 1) && matrix.number < matrix.extent(0);
  channel_ = along % windows_.tap_pitch;
  Value<u32> tap = along / windows_.tap_pitch;
  for (u32 axis = windows_.rank; axis-- > 0;) {
    const ir::WindowAxis& window = windows_.axes.at(axis);
    Value<u32> output = image_;
    image_ = divide(output, {of_axis(axis, Parameters::outputs), of_axis(axis, Parameters::outputs + 1),
                             of_axis(axis, Parameters::outputs + 2)});
    starts_[axis] = output * window.stride - window.padding;
    offsets_[axis] = tap % window.size * window.dilation;
    tap = tap / window.size;
  }
  has_channel_ = tap == 0;
  if (windows_.channels != windows_.tap_pitch) has_channel_ = has_channel_ && channel_ < windows_.channels;
}

Value<u32> WindowPlace::of_axis(u32 axis, u32 word) const {
  return matrix_.parameter(ir::MatrixParameters::end + axis * ir::WindowParameters::of_an_axis + word,
                           DType::u32);
}

// The tests of the line and of the channel ride on that of the outermost axis.
Value<bool> WindowPlace::is_in_image() const {
  const Value<u32> extent = select(has_channel_, of_axis(0, ir::WindowParameters::extent), 0U);
  Value<bool> is_inside = select(has_line_, starts_[0], nowhere) + offsets_[0] < extent;
  for (u32 axis = 1; axis < windows_.rank; ++axis)
    is_inside = is_inside && starts_[axis] + offsets_[axis] < of_axis(axis, ir::WindowParameters::extent);
  return is_inside;
}

// The images span fewer than 2^31 elements, so sums of 32 bits are right wherever they are used.
Value<u64> WindowPlace::index() const {
  Value<u32> of_line = image_ * cast<u32>(matrix_.stride(matrix_.facts.column_major ? 2 : 1));
  Value<u32> of_tap = matrix_.number * windows_.channels + channel_;
  for (u32 axis = 0; axis < windows_.rank; ++axis) {
    of_line = of_line + starts_[axis] * of_axis(axis, ir::WindowParameters::stride);
    of_tap = of_tap + offsets_[axis] * of_axis(axis, ir::WindowParameters::stride);
  }
  return cast<u32>(matrix_.origin()) + of_line + of_tap;
}

// A tap past the last takes channels that there are not, and so gets zeros.
Pack WindowPlace::im2col_corner() const {
  const Value<u32> group = select(has_channel_, matrix_.number, matrix_.extent(0));
  Pack corner{group * windows_.tap_pitch + channel_};
  corner.insert(corner.end(), starts_.rbegin(), starts_.rend());
  corner.emplace_back(image_);
  return corner;
}

}  // namespace anywarp::tiles
