#pragma once

#include "tensor/graph/record.hpp"

namespace anywarp::tensor {

/// What an index selects of a tensor.
struct Selection {
  Selection(const Tensor& x, std::span<const Index> index);

  /// The tensor as a gather reads it or a scatter writes it, and the distances that those take.
  Source memory() const;
  Source distances() const;

  /// With only integers, slices, new axes and an ellipsis applied. That is all, unless there is a distance.
  Tensor view;
  /// For each element of the index's tensors, how many scalars it lies from the view's first.
  std::optional<Tensor> distance;
  /// Of what is selected, where the axes of the distance have no stride.
  TensorLayout layout;
  Reach reach;
};

}  // namespace anywarp::tensor
