// Reading and writing the elements that indices or conditions choose.

#include <algorithm>

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// An index with `indices` along the axis, and each element's own position along the others.
std::vector<Index> line_by_line(const char* name, const Along& along, const Tensor& indices) {
  const Tensor& x = along.tensor;
  if (!indices.type().is_integer())
    refuse(Refusal::index, "{}: expected integers as the indices, but got {}", name, name_of(indices.type()));
  if (indices.rank() != x.rank())
    reject("{}: expected indices with {} axes, but got shape {}", name, x.rank(), to_string(indices.shape()));
  Stream stream = x.stream();
  std::vector<Index> index;
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    index.emplace_back(axis == along.axis ? indices : index_along(stream, x.shape(), axis));
  return index;
}

/// A view of the elements whose positions are the same along all axes.
Tensor main_diagonal(const Tensor& x) {
  Tensor line = x;
  while (line.rank() > 1) line = diagonal_view(line, 0, 0, 1);
  return line;
}

/// The values in the type of `x`, repeated to fill a shape.
Tensor cycled(const Tensor& x, const TensorArg& values, const Shape& shape) {
  Stream stream = x.stream();
  return np::resize(tensor_of(stream, values, x.type()), shape);
}

bool is_empty(const TensorArg& values) { return values.tensor() && values.tensor()->size() == 0; }

Tensor mask_for(const char* name, const Tensor& x, const Tensor& mask) {
  if (mask.size() != x.size())
    reject("{}: the mask has {} elements, but the array has {}", name, mask.size(), x.size());
  return np::reshape(as_type(mask, DType::boolean), extents_of(x.shape()));
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor take_along_axis(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  const Along along(x, axis);
  return along.tensor.get(line_by_line("take_along_axis", along, indices));
}

void put_along_axis(const Tensor& x, const Tensor& indices, const TensorArg& values,
                    std::optional<int> axis) {
  const Along along(x, axis);
  along.tensor.set(line_by_line("put_along_axis", along, indices), values);
  if (along.tensor.storage() != x.storage()) x.assign(reshape(along.tensor, extents_of(x.shape())));
}

void fill_diagonal(const Tensor& x, const TensorArg& values, bool wrap) {
  const Shape& shape = x.shape();
  if (x.rank() < 2 || (x.rank() > 2 && std::ranges::min(shape) != std::ranges::max(shape)))
    reject("fill_diagonal: expected a matrix, or axes of one length, but got shape {}", to_string(shape));
  if (x.size() == 0 || is_empty(values)) return;
  Stream stream = x.stream();
  if (wrap && shape[0] > shape[1]) {
    const std::size_t count = ceil_div(x.size(), shape[1] + 1);
    const Tensor places = positions_below(arange(stream, count) * (shape[1] + 1), x.size());
    put(x, places, cycled(x, values, count));
  } else {
    const Tensor line = main_diagonal(x);
    line.assign(cycled(x, values, line.shape()));
  }
}

void putmask(const Tensor& x, const Tensor& mask, const TensorArg& values) {
  const Tensor chosen = mask_for("putmask", x, mask);
  if (!is_empty(values)) x.assign(np::where(chosen, cycled(x, values, x.shape()), x));
}

void place(const Tensor& x, const Tensor& mask, const TensorArg& values) {
  const Tensor chosen = mask_for("place", x, mask);
  if (is_empty(values)) {
    if (np::any(chosen).item<bool>()) reject("place: there are no values to place");
    return;
  }
  Stream stream = x.stream();
  const Tensor turns = reshape(cumsum(chosen) - 1, extents_of(x.shape()));
  x.assign(np::where(chosen, take(tensor_of(stream, values, x.type()), turns, {}, IndexMode::wrap), x));
}

Tensor select(const std::vector<Tensor>& conditions, const std::vector<TensorArg>& choices,
              const TensorArg& otherwise) {
  if (conditions.empty() || conditions.size() != choices.size()) {
    reject("select: expected one or more conditions and as many choices, but got {} and {}",
           conditions.size(), choices.size());
  }
  std::vector<OperandType> types{otherwise.type()};
  for (const TensorArg& choice : choices) types.push_back(choice.type());
  const NumberType type = result_type(types);
  Stream stream = conditions.front().stream();
  Tensor chosen = tensor_of(stream, otherwise, type);
  for (std::size_t i = conditions.size(); i-- > 0;) {
    if (!conditions[i].type().is_boolean())
      refuse(Refusal::type, "select: expected booleans as condition {}, but got {}", i,
             name_of(conditions[i].type()));
    chosen = np::where(conditions[i], choices[i], chosen);
  }
  return chosen;
}

Tensor compress(const Tensor& condition, const Tensor& x, std::optional<int> axis) {
  if (condition.rank() != 1)
    reject("compress: expected a condition with one axis, but got shape {}", to_string(condition.shape()));
  const Along along(x, axis);
  if (condition.shape() == along.tensor.shape())
    return along.tensor.get({as_type(condition, DType::boolean)});
  const Tensor chosen = flatnonzero(condition);
  // A longer condition is an error only if it chooses something past the end.
  const bool fits = static_cast<i64>(condition.size()) <= along.length();
  return take(along.tensor, fits ? positions_below(chosen, condition.size()) : chosen, along.signed_axis());
}

Tensor trim_zeros(const Tensor& x, bool front, bool back) {
  if (x.rank() != 1) reject("trim_zeros: expected a vector, but got shape {}", to_string(x.shape()));
  const Tensor is_kept = as_type(x, DType::boolean);
  if (!np::any(is_kept).item<bool>()) return slice_along(x, 0, {0, 0});
  const std::size_t leading = front ? np::argmax(is_kept).item<std::size_t>() : 0;
  const std::size_t trailing = back ? np::argmax(flip(is_kept)).item<std::size_t>() : 0;
  return slice_along(x, 0, {leading, x.size() - trailing});
}

}  // namespace np
}  // namespace anywarp
