#pragma once

#include "anywarp/order.hpp"
#include "anywarp/tensor/core.hpp"

// Sorting, searching and sets. Each function does what NumPy's of its name does, unless its comment says
// otherwise. Sorts are stable in both directions. NaNs count as the largest, and so do complex numbers with a
// NaN in either part. With `std::nullopt` as the axis, the elements are taken in row-major order.

namespace anywarp::np {

Tensor sort(const Tensor& x, std::optional<int> axis = -1, Order order = Order::ascending);
Tensor argsort(const Tensor& x, std::optional<int> axis = -1, Order order = Order::ascending);
/// The last key leads.
Tensor lexsort(const std::vector<Tensor>& keys, int axis = -1, Order order = Order::ascending);
/// These two sort all of each line, which puts every one of `positions` in its place.
Tensor partition(const Tensor& x, const Extents& positions, std::optional<int> axis = -1);
Tensor argpartition(const Tensor& x, const Extents& positions, std::optional<int> axis = -1);

/// Which end of a run of equal elements a search finds.
enum class SearchSide : std::uint8_t { left, right };

/// `sorter` has the positions that sort `sorted`, if it is not in order itself.
Tensor searchsorted(const Tensor& sorted, const TensorArg& needles, SearchSide side = SearchSide::left,
                    const std::optional<Tensor>& sorter = {});

/// It does not wait.
Tensor isin(const TensorArg& elements, const TensorArg& set, bool invert = false);

// The rest wait, since the length of their results depends on the elements.

struct UniqueOptions {
  /// Which parts of `Unique` are wanted besides the values.
  bool indices = false;
  bool inverse = false;
  bool counts = false;
  /// Whether all NaNs are one value. In the Array API's `unique_all` and its kin, they are not.
  bool equal_nan = true;
  /// With an axis, whole slices along it are compared, and a slice with a NaN equals no other.
  std::optional<int> axis{};
};

struct Unique {
  /// In ascending order.
  Tensor values{};
  /// Where each value first occurs.
  std::optional<Tensor> indices{};
  /// For each element, the position of its value.
  std::optional<Tensor> inverse{};
  std::optional<Tensor> counts{};
};

Tensor unique(const Tensor& x);
Unique unique(const Tensor& x, const UniqueOptions& options);

Tensor union1d(const Tensor& a, const Tensor& b);
Tensor intersect1d(const Tensor& a, const Tensor& b);
/// With `assume_unique`, the elements of `a` keep their order.
Tensor setdiff1d(const Tensor& a, const Tensor& b, bool assume_unique = false);
Tensor setxor1d(const Tensor& a, const Tensor& b);

}  // namespace anywarp::np
