#pragma once

#include <memory>
#include <vector>

#include "anywarp/tensor/core.hpp"
#include "base/fail.hpp"
#include "base/integer.hpp"

namespace anywarp::model {

using Integers = std::vector<i64>;
using Floats = std::vector<double>;

/// Arrays of up to this many elements stay on the host, where shapes are computed.
inline constexpr std::size_t most_host_elements = 64;

/// Elements on the host, in row-major order.
struct HostArray {
  /// These convert as `astype` does.
  static HostArray of(NumberType type, const Shape& shape, std::span<const i64> elements);
  static HostArray of(NumberType type, const Shape& shape, std::span<const double> elements);
  /// It waits for the device.
  static HostArray of(const Tensor& tensor);

  Integers integers() const;
  Floats floats() const;

  NumberType type{};
  Shape shape{};
  std::string bytes{};
};

/// What the precision of the options has done to a value's floats.
enum class Width : std::uint8_t {
  /// They have the type that the model gives them.
  own,
  /// They have that precision, where the model asks for another type.
  narrowed,
  /// They follow from narrowed ones, but are float32 up to the next product, since 16 bits may not hold them.
  widened,
};

/// What flows along an edge of a graph: an array on the host, on the device, or on both.
class Value {
 public:
  /// It stands for nothing.
  Value() = default;
  explicit Value(HostArray array) : host_(std::make_shared<const HostArray>(std::move(array))) {}
  explicit Value(Tensor tensor) : tensor_(std::move(tensor)) {}

  explicit operator bool() const { return host_ || tensor_; }
  const Shape& shape() const { return host_ ? host_->shape : tensor_.value().shape(); }
  NumberType type() const { return host_ ? host_->type : tensor_.value().type(); }

  /// Null if it is on the device alone.
  const HostArray* host() const { return host_.get(); }
  /// Null if it is on the host alone.
  const Tensor* tensor() const { return tensor_ ? &*tensor_ : nullptr; }
  /// It waits for the device the first time, unless `host()` is set.
  const HostArray& to_host() const;
  /// A single number on the host becomes an argument of the kernels that use it, and takes no memory.
  Tensor to_tensor(Stream& stream) const;
  /// The same in a narrower type of floats, which is kept for the next call unless it depends on data.
  Tensor to_narrowed(Stream& stream, DType type) const;

  /// Another value, with the flags of this one.
  Value with_elements(Tensor tensor) const;

  /// Whether it may differ between two runs whose inputs have the same shapes.
  bool depends_on_data = false;
  Width width = Width::own;

 private:
  mutable std::shared_ptr<const HostArray> host_;
  mutable std::optional<Tensor> tensor_;
  mutable std::shared_ptr<const Tensor> narrowed_;
};

/// The type for one of ONNX's codes. It throws `ErrorCode::unsupported` where tensors have none.
NumberType type_from_code(i64 code);

/// Converts floats to a narrower type. A finite number that is too large for it, such as the -3.4e38 of a
/// mask, becomes half of the largest, so that a score can be added to it.
Tensor narrowed(const Tensor& x, DType type);

}  // namespace anywarp::model
