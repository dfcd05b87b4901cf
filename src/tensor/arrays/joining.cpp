// One tensor from several. Each is assigned to its part of the result, so a pending one is computed there.

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/arrays/axes.hpp"
#include "tensor/core/order.hpp"

namespace anywarp {
namespace tensor {
namespace {

template <class Change>
std::vector<Tensor> each_changed(const std::vector<Tensor>& tensors, Change change) {
  std::vector<Tensor> changed;
  for (const Tensor& x : tensors) changed.push_back(change(x));
  return changed;
}

NumberType joined_type(const std::vector<Tensor>& tensors, const np::JoinOptions& options) {
  std::vector<OperandType> types;
  for (const Tensor& x : tensors) types.push_back({x.type()});
  const NumberType type = options.type ? *options.type : result_type(types);
  for (const OperandType& given : types) {
    if (!can_cast(given, type, options.casting))
      refuse(Refusal::type, "concatenate: the rule of casting forbids {} to {}", name_of(given.type),
             name_of(type));
  }
  return type;
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor concatenate(const std::vector<Tensor>& tensors, std::optional<int> axis, const JoinOptions& options) {
  if (tensors.empty()) reject("concatenate: expected one or more arrays");
  if (!axis) return concatenate(each_changed(tensors, flattened), 0, options);
  const Shape& first = tensors.front().shape();
  if (first.rank() == 0) reject("concatenate: expected arrays with an axis");
  const std::size_t along = axis_in(*axis, first.rank());
  std::size_t length = 0;
  for (const Tensor& x : tensors) {
    if (x.rank() != first.rank() || with_extent(x.shape(), along, 0) != with_extent(first, along, 0)) {
      reject("concatenate: the shapes {} and {} differ in more than axis {}", to_string(first),
             to_string(x.shape()), along);
    }
    length += x.shape()[along];
  }

  std::vector<const Tensor*> parts;
  for (const Tensor& x : tensors) parts.push_back(&x);
  Tensor joined = empty_ordered_as(parts, with_extent(first, along, length), joined_type(tensors, options));
  i64 start = 0;
  for (const Tensor& x : tensors) {
    const i64 stop = start + static_cast<i64>(x.shape()[along]);
    slice_along(joined, along, {start, stop}).assign(x);
    start = stop;
  }
  return joined;
}

Tensor stack(const std::vector<Tensor>& tensors, int axis, const JoinOptions& options) {
  if (tensors.empty()) reject("stack: expected one or more arrays");
  const auto widened = [&](const Tensor& x) {
    const Shape& first = tensors.front().shape();
    if (x.shape() != first)
      reject("stack: the shapes {} and {} differ", to_string(first), to_string(x.shape()));
    return expand_dims(x, axis);
  };
  return concatenate(each_changed(tensors, widened), axis, options);
}

Tensor hstack(const std::vector<Tensor>& tensors, const JoinOptions& options) {
  const bool has_rows = !tensors.empty() && tensors.front().rank() > 1;
  return concatenate(each_changed(tensors, atleast_1d), has_rows ? 1 : 0, options);
}

Tensor vstack(const std::vector<Tensor>& tensors, const JoinOptions& options) {
  return concatenate(each_changed(tensors, atleast_2d), 0, options);
}

Tensor dstack(const std::vector<Tensor>& tensors) {
  return concatenate(each_changed(tensors, atleast_3d), 2);
}

Tensor column_stack(const std::vector<Tensor>& tensors) {
  const auto as_columns = [](const Tensor& x) { return x.rank() < 2 ? np::transpose(atleast_2d(x)) : x; };
  return concatenate(each_changed(tensors, as_columns), 1);
}

Tensor append(const Tensor& x, const Tensor& values, std::optional<int> axis) {
  return concatenate({x, values}, axis);
}

Tensor cumulative(Ufunc ufunc, const Tensor& x, std::optional<int> axis, std::optional<NumberType> type,
                  bool include_initial) {
  if (ufunc != Ufunc::add && ufunc != Ufunc::multiply)
    reject("cumulative: expected add or multiply, but got {}", name_of(ufunc));
  if (!axis && x.rank() > 1) reject("cumulative: an array of shape {} needs an axis", to_string(x.shape()));
  const Along along(atleast_1d(x), axis);
  Tensor totals = np::accumulate(ufunc, along.tensor, along.signed_axis(), type);
  if (!include_initial) return totals;
  Stream stream = x.stream();
  const Shape edge = with_extent(totals.shape(), along.axis, 1);
  return concatenate({full(stream, edge, ufunc == Ufunc::add ? 0 : 1, totals.type()), totals},
                     along.signed_axis());
}

}  // namespace np
}  // namespace anywarp
