#pragma once

#include "ops/window/window.hpp"
#include "tensor/support.hpp"

namespace anywarp::tensor {

/// `ops::WindowProblem`, over tensors.
struct Windows {
  /// A new tensor whose axes lie in the order of the model's. With no source elements, it holds zeros.
  Tensor fold_into(const Shape& shape, const Tensor& source, const Tensor& model) const;
  Tensor fold_into(const Shape& shape, const Tensor& source) const {
    return fold_into(shape, source, source);
  }

  /// The layer's name, for the profiler.
  std::string_view op;
  ops::WindowFold fold;
  std::vector<ops::AxisWindows> axes;
  bool transposed = false;
  std::optional<Tensor> indices{};
  std::optional<Tensor> table{};
  double divisor = 1;
};

}  // namespace anywarp::tensor
