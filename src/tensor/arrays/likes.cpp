// New tensors with the shape of another.

#include "anywarp/tensor/creation.hpp"

namespace anywarp::np {

Tensor empty_like(const Tensor& x, std::optional<NumberType> type) {
  Stream stream = x.stream();
  return empty(stream, x.shape(), type.value_or(x.type()));
}

Tensor full_like(const Tensor& x, const TensorArg& value, std::optional<NumberType> type) {
  Stream stream = x.stream();
  return full(stream, x.shape(), value, type.value_or(x.type()));
}

Tensor zeros_like(const Tensor& x, std::optional<NumberType> type) { return full_like(x, 0, type); }

Tensor ones_like(const Tensor& x, std::optional<NumberType> type) { return full_like(x, 1, type); }

}  // namespace anywarp::np
