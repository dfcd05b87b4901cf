// Sorting and searching, on the ops of those names.

#include <cmath>

#include "anywarp/merge.hpp"
#include "anywarp/sort.hpp"
#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// The keys that order as `x` does. A flag leads a complex number, so that a NaN in either part puts it last.
std::vector<Tensor> sort_keys(const Tensor& x) {
  if (x.type().is_complex) return {np::isnan(x), x};
  return {x};
}

detail::Columns key_columns(const std::vector<Tensor>& keys, bool will_write = false) {
  detail::Columns columns;
  for (const Tensor& key : keys) {
    for (RawView& column : key.columns(will_write)) columns.push_back(std::move(column));
  }
  return columns;
}

/// The first key leads.
Tensor order_by(const std::vector<Tensor>& keys, const Along& along, Order order) {
  Stream stream = along.tensor.stream();
  const StreamScope scope(stream);
  const Tensor positions = np::empty_like(along.tensor, DType::i64);
  detail::argsort(stream, key_columns(keys), positions.raw(true), {order, along.signed_axis()});
  return positions_below(positions, along.tensor.shape()[along.axis]);
}

void require_partition_points(const Tensor& x, const np::Extents& positions, std::optional<int> axis) {
  const auto length = static_cast<i64>(axis ? x.shape()[axis_in(*axis, x.rank())] : x.size());
  for (const i64 position : positions) {
    if (x.size() > 0 && (position < -length || position >= length))
      reject("partition: position {} is outside an axis of {}", position, length);
  }
}

/// NumPy compares in the common type, where a plain number is not weak. An integer that the sorted integers'
/// type holds gives the same answer in that type, which spares their conversion.
NumberType search_type(NumberType sorted, const TensorArg& needles) {
  const NumberType given = needles.type().type;
  if (!needles.tensor() && given.is_integer() && sorted.is_integer()) {
    const double value = needles.number().value.real();
    const bool has_sign = is_signed_integer(sorted.part);
    const double limit = std::ldexp(1.0, static_cast<int>(8 * sorted.bytes()) - (has_sign ? 1 : 0));
    if (needles.number().fits_64_bits && sorted == DType::u64 && value >= 0) return sorted;
    if (value < limit && (has_sign ? value > -limit : value >= 0)) return sorted;
    if (value >= 0x1p63) return DType::f64;
  }
  return result_type(sorted, given);
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor sort(const Tensor& x, std::optional<int> axis, Order order) {
  const Along along(x, axis);
  Stream stream = x.stream();
  const StreamScope scope(stream);
  const std::vector<Tensor> keys = sort_keys(along.tensor);
  std::vector<Tensor> sorted;
  for (const Tensor& key : keys) sorted.push_back(empty_like(key));
  detail::sort(stream, {key_columns(keys)}, {key_columns(sorted, true)}, {order, along.signed_axis()});
  return sorted.back();
}

Tensor argsort(const Tensor& x, std::optional<int> axis, Order order) {
  const Along along(with_leading_axes(x, 1), axis);
  return order_by(sort_keys(along.tensor), along, order);
}

Tensor lexsort(const std::vector<Tensor>& keys, int axis, Order order) {
  if (keys.empty() || keys.front().rank() == 0) reject("lexsort: expected one or more arrays of keys");
  std::vector<Tensor> leading_first;
  for (const Tensor& key : keys) {
    const std::vector<Tensor> parts = sort_keys(key);
    leading_first.insert(leading_first.begin(), parts.begin(), parts.end());
  }
  return order_by(leading_first, Along(keys.front(), axis), order);
}

Tensor partition(const Tensor& x, const Extents& positions, std::optional<int> axis) {
  require_partition_points(x, positions, axis);
  return np::sort(x, axis);
}

Tensor argpartition(const Tensor& x, const Extents& positions, std::optional<int> axis) {
  require_partition_points(x, positions, axis);
  return np::argsort(x, axis);
}

Tensor searchsorted(const Tensor& sorted, const TensorArg& needles, SearchSide side,
                    const std::optional<Tensor>& sorter) {
  if (sorted.rank() != 1)
    reject("searchsorted: expected a sorted array with one axis, but got shape {}",
           to_string(sorted.shape()));
  if (sorter) {
    if (sorter->shape() != sorted.shape())
      reject("searchsorted: a sorter of shape {} does not fit {} elements", to_string(sorter->shape()),
             sorted.size());
    return searchsorted(take(sorted, *sorter), needles, side);
  }
  Stream stream = sorted.stream();
  const StreamScope scope(stream);
  const NumberType type = search_type(sorted.type(), needles);
  const std::vector<Tensor> haystack = sort_keys(as_type(sorted, type));
  const std::vector<Tensor> sought = sort_keys(tensor_of(stream, needles, type));
  const Tensor positions = empty_like(sought.front(), DType::i64);
  const auto bound = side == SearchSide::left ? detail::Bound::lower : detail::Bound::upper;
  detail::search(stream, bound, key_columns(haystack), key_columns(sought), positions.raw(true), {});
  return positions;
}

}  // namespace np
}  // namespace anywarp
