// Distinct elements, and sets of them.

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// With a set of up to this size, `isin` compares with each member and sorts nothing.
constexpr std::size_t largest_scanned_set = 8;

/// Flags along the first axis of sorted elements or rows, where one differs from the one before it.
Tensor run_starts(const Tensor& sorted, bool equal_nan) {
  const Tensor later = slice_along(sorted, 0, {1});
  const Tensor earlier = slice_along(sorted, 0, {0, -1});
  Tensor differs = later != earlier;
  // NaNs sort last, so only NaNs follow one.
  if (equal_nan && sorted.type().is_inexact()) differs = differs & !np::isnan(earlier);
  if (sorted.rank() == 2) differs = np::any(differs, 1);
  Stream stream = sorted.stream();
  const Tensor first = np::ones(stream, std::min<std::size_t>(sorted.shape()[0], 1), DType::boolean);
  return np::concatenate({first, differs});
}

/// The positions that put a matrix's rows in order. A stable sort by each column in turn, from the last,
/// needs the same kernels whatever their number.
Tensor order_of_rows(const Tensor& rows) {
  Stream stream = rows.stream();
  const std::size_t count = rows.shape()[0];
  Tensor order = np::arange(stream, count);
  for (auto column = static_cast<i64>(rows.shape()[1]); column-- > 0;) {
    const Tensor keys = np::take(at_position(rows, 1, column), positions_below(order, count));
    order = np::take(order, np::argsort(keys));
  }
  return positions_below(order, count);
}

/// For the elements of a vector or the rows of a matrix.
np::Unique distinct(const Tensor& items, const np::UniqueOptions& options) {
  const std::size_t count = items.shape()[0];
  std::optional<Tensor> order;
  if (items.rank() == 2) {
    order = order_of_rows(items);
  } else if (options.indices || options.inverse) {
    order = np::argsort(items);
  }
  const Tensor sorted = order ? np::take(items, *order, 0) : np::sort(items);
  const Tensor is_start = run_starts(sorted, options.equal_nan && items.rank() == 1);
  if (!order && !options.counts) return {sorted.get({is_start})};

  const Tensor starts = positions_below(np::flatnonzero(is_start), count);
  np::Unique found{np::take(sorted, starts, 0)};
  if (options.indices) found.indices = positions_below(np::take(*order, starts), count);
  if (options.inverse) {
    const Tensor inverse = np::empty_like(*order);
    inverse.set({*order}, np::cumsum(is_start) - 1);
    found.inverse = positions_below(inverse, starts.size());
  }
  if (options.counts) {
    const Tensor ends = np::full_like(starts, count);
    slice_along(ends, 0, {0, -1}).assign(slice_along(starts, 0, {1}));
    found.counts = ends - starts;
  }
  return found;
}

/// The distinct elements of both, in order. One that is in both comes twice.
Tensor pooled(const Tensor& a, const Tensor& b) {
  return np::sort(np::concatenate({np::unique(a), np::unique(b)}));
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor unique(const Tensor& x) { return distinct(flattened(x), {}).values; }

Unique unique(const Tensor& x, const UniqueOptions& options) {
  if (!options.axis || x.rank() == 1) {
    Unique found = distinct(Along(x, options.axis).tensor, options);
    if (found.inverse) found.inverse = reshape(*found.inverse, extents_of(x.shape()));
    return found;
  }
  const Tensor slices = moveaxis(x, *options.axis, 0);
  const Shape rows{slices.shape()[0], with_extent(slices.shape(), 0, 1).size()};
  Unique found = distinct(reshape(slices, extents_of(rows)), options);
  const Shape kept = with_extent(slices.shape(), 0, found.values.shape()[0]);
  found.values = moveaxis(reshape(found.values, extents_of(kept)), 0, *options.axis);
  return found;
}

Tensor isin(const TensorArg& elements, const TensorArg& set, bool invert) {
  if (invert) return !isin(elements, set);
  if (!set.tensor()) return equal(elements, set);
  if (!elements.tensor()) return np::any(equal(elements, set));
  const Tensor& x = *elements.tensor();
  const Tensor members = flattened(*set.tensor());
  if (members.size() <= largest_scanned_set) {
    Tensor found = zeros_like(x, DType::boolean);
    for (const Tensor& member : unstack(members)) found = found | (x == member);
    return found;
  }
  // Integers are sought in the set's own type, since their common type may be a float that rounds them. One
  // that this conversion changes fails the comparison afterwards.
  const Tensor sorted = np::sort(members);
  const bool are_integers = x.type().is_integer() && sorted.type().is_integer();
  const Tensor places = searchsorted(sorted, are_integers ? as_type(x, sorted.type()) : x);
  return take(sorted, places, 0, IndexMode::clip) == x;
}

Tensor union1d(const Tensor& a, const Tensor& b) { return np::unique(concatenate({a, b}, std::nullopt)); }

Tensor intersect1d(const Tensor& a, const Tensor& b) {
  const Tensor both = pooled(a, b);
  return both.get({!run_starts(both, false)});
}

Tensor setdiff1d(const Tensor& a, const Tensor& b, bool assume_unique) {
  const Tensor candidates = assume_unique ? flattened(a) : np::unique(a);
  return candidates.get({isin(candidates, b, true)});
}

Tensor setxor1d(const Tensor& a, const Tensor& b) {
  const Tensor both = pooled(a, b);
  const Tensor is_start = run_starts(both, false);
  // The first element always starts a run, so rolling brings a true flag to the end.
  return both.get({is_start & roll(is_start, {-1})});
}

}  // namespace np
}  // namespace anywarp
