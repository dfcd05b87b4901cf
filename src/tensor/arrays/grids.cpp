// Coordinates of the points of a grid.

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// All of the elements along one axis, among others of length one.
Tensor laid_along(const Tensor& x, std::size_t axis, std::size_t rank) {
  np::Extents extents(rank, 1);
  extents[axis] = static_cast<i64>(x.size());
  return np::reshape(x, extents);
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

std::vector<Tensor> meshgrid(const std::vector<Tensor>& coordinates, const GridOptions& options) {
  const std::size_t rank = coordinates.size();
  std::vector<Tensor> grids;
  for (std::size_t i = 0; i < rank; ++i) {
    const bool is_swapped = options.cartesian && rank > 1 && i < 2;
    grids.push_back(laid_along(coordinates[i], is_swapped ? 1 - i : i, rank));
  }
  if (!options.sparse) grids = broadcast_arrays(grids);
  if (options.copy) {
    for (Tensor& grid : grids) grid = np::copy(grid);
  }
  return grids;
}

Tensor indices(Stream& stream, const Shape& shape, NumberType type) {
  Extents extents = extents_of(shape);
  extents.insert(extents.begin(), static_cast<i64>(shape.rank()));
  Tensor grids = empty(stream, shape_from(extents), type);
  for (std::size_t axis = 0; axis < shape.rank(); ++axis)
    at_position(grids, 0, static_cast<i64>(axis)).assign(positions_along(stream, shape, axis));
  return grids;
}

std::vector<Tensor> sparse_indices(Stream& stream, const Shape& shape, NumberType type) {
  std::vector<Tensor> grids;
  for (std::size_t axis = 0; axis < shape.rank(); ++axis)
    grids.push_back(as_type(index_along(stream, shape, axis), type));
  return grids;
}

std::vector<Tensor> outer_index(const std::vector<Tensor>& choices) {
  std::vector<Tensor> index;
  for (Tensor choice : choices) {
    if (choice.rank() != 1) reject("ix_: expected vectors, but got shape {}", to_string(choice.shape()));
    if (choice.type().is_boolean()) choice = flatnonzero(choice);
    if (choice.size() == 0) choice = as_type(choice, DType::i64);
    index.push_back(laid_along(choice, index.size(), choices.size()));
  }
  return index;
}

}  // namespace np
}  // namespace anywarp
