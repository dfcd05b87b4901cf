#pragma once

#include "tensor/core/order.hpp"
#include "tensor/graph/tape.hpp"
#include "tensor/support.hpp"

// How operations on tensors become instructions.

namespace anywarp::tensor {

/// An input of an operation, over the operation's whole shape.
struct Source {
  Source() = default;
  /// The tensor must outlive this, and its shape must broadcast to `shape`.
  Source(const Tensor& tensor, const Shape& shape);
  /// It throws if a weak integer does not fit.
  Source(const detail::HostNumber& number, NumberType type);
  Source(const TensorArg& operand, const Shape& shape, NumberType number_type);
  static Source integer(i64 value, DType type);
  /// The row-major position along some axes of a shape.
  static Source position(const Shape& shape, AxisSet axes, DType type);

  Input input{};
  const Tensor* memory = nullptr;
  std::array<u64, 2> bits{};
};

/// One operation, whose shape may have axes of length one.
struct Recipe {
  Operation operation{};
  Shape shape{};
  std::array<Source, 3> sources{};
  AxisSet folded = 0;
  Reach reach{};
  detail::Origin line{};
};

/// Where an operation on this tensor goes now.
runtime::StreamState& stream_for(const Tensor& tensor);

/// A tensor with no memory yet. It may be larger than the device, as long as it is never stored.
Tensor new_tensor(runtime::StreamState& stream, const Shape& shape, NumberType type,
                  const std::optional<AxisOrder>& order = {});

/// Adds an operation to the tape. `target` must not overlap a source, unless it is the same elements.
void record(runtime::StreamState& stream, const Recipe& recipe, const Source& target);

/// The same for a new result. It has the shape without the folded axes, unless the operation is a scan.
Tensor record(runtime::StreamState& stream, const Recipe& recipe);

/// The same for an element-wise operation or a scatter, whatever `target` overlaps.
void record_in_place(runtime::StreamState& stream, Recipe recipe, const Source& target);

/// A formula of a tensor of floats and of up to two numbers. Small floats are computed in float.
Tensor apply_formula(const Formula& formula, const Tensor& x, NumberType result,
                     std::span<const double> numbers = {});

/// The bits of a number's scalars in another type, as kernels take them.
std::array<u64, 2> number_bits(const detail::HostNumber& number, NumberType type);
bool fits(const detail::HostNumber& integer, DType type);

Box box_of(const Shape& shape);
void require_writable(const Tensor& tensor);

}  // namespace anywarp::tensor
