#pragma once

#include "tensor/support.hpp"

// What the products have in common.

namespace anywarp::tensor {

/// The sum of `a * b` along some axes of their broadcast, in their common type. It stores no product.
Tensor sum_of_products(const Tensor& a, const Tensor& b, const np::Axes& axes, bool keepdims = false);
/// A sum that keeps its operand's type. That of booleans tells whether any is true.
Tensor sum_in_own_type(const Tensor& x, const np::Axes& axes, bool keepdims = false);

/// The tensor itself, unless it is complex.
Tensor conjugated(const Tensor& x);

/// A tensor with a label for each axis, of which no two are the same. Axes of one label have one length.
struct Labelled {
  bool has(int label) const { return std::ranges::find(labels, label) != labels.end(); }
  /// A view with the axes in this order, and one of length one for each label that it lacks.
  Tensor arranged(const std::vector<int>& order) const;

  Tensor tensor;
  std::vector<int> labels;
};

/// Multiplies two tensors, and sums over the labels in `summed`, which both have. The result has the other
/// labels that they share, then those of `a`, and then those of `b`.
Labelled contract(const Labelled& a, const Labelled& b, const std::vector<int>& summed);

}  // namespace anywarp::tensor
