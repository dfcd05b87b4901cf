#include "tensor/nn/windows.hpp"

#include "tensor/core/order.hpp"

namespace anywarp::tensor {

Tensor Windows::fold_into(const Shape& shape, const Tensor& source, const Tensor& model) const {
  Tensor result = empty_ordered_as(model, shape, source.type());
  if (shape.size() == 0 || source.size() == 0) {
    result.assign(0);
    return result;
  }
  ops::WindowProblem problem{fold, source.raw(), result.raw(true), axes, transposed};
  if (indices) problem.indices = indices->raw(!transposed);
  if (table) problem.table = table->raw();
  problem.divisor = divisor;
  Stream stream = source.stream();
  ops::fold_windows(runtime::Call(stream, op), problem);
  return result;
}

}  // namespace anywarp::tensor
