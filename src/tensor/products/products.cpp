#include "anywarp/tensor/products.hpp"

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/products/contraction.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

void require_axes(std::string_view function, const Tensor& x, std::size_t least) {
  if (x.rank() < least)
    reject("{}: expected {} or more axes, but got shape {}", function, least, to_string(x.shape()));
}

void require_equal_lengths(std::string_view function, const Tensor& a, std::size_t axis_of_a, const Tensor& b,
                           std::size_t axis_of_b) {
  if (a.shape()[axis_of_a] == b.shape()[axis_of_b]) return;
  reject("{}: axis {} of shape {} and axis {} of shape {} differ in length", function, axis_of_a,
         to_string(a.shape()), axis_of_b, to_string(b.shape()));
}

Tensor contract_axes(std::string_view function, const Tensor& a, const Tensor& b,
                     const std::vector<std::size_t>& axes_of_a, const std::vector<std::size_t>& axes_of_b) {
  Labelled left{a, std::vector<int>(a.rank())};
  Labelled right{b, std::vector<int>(b.rank())};
  std::iota(left.labels.begin(), left.labels.end(), 0);
  std::iota(right.labels.begin(), right.labels.end(), static_cast<int>(a.rank()));
  std::vector<int> summed;
  for (std::size_t i = 0; i < axes_of_a.size(); ++i) {
    require_equal_lengths(function, a, axes_of_a[i], b, axes_of_b[i]);
    summed.push_back(left.labels[axes_of_a[i]]);
    right.labels[axes_of_b[i]] = summed.back();
  }
  return contract(left, right, summed).tensor;
}

/// The operand of a cross product, with its vectors along the last axis.
Tensor vectors_to_cross(const Tensor& x, int axis) {
  require_axes("cross", x, 1);
  const std::size_t along = axis_in(axis, x.rank());
  if (x.shape()[along] != 2 && x.shape()[along] != 3)
    reject("cross: expected vectors of 2 or 3 elements, but got {}", x.shape()[along]);
  return moveaxis(x, axis, -1);
}

}  // namespace

Tensor dot(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  const std::size_t axis_of_b = b.rank() == 1 ? 0 : b.rank() - 2;
  require_equal_lengths("dot", a, a.rank() - 1, b, axis_of_b);
  if (a.rank() == 1 && b.rank() == 1) return sum_of_products(a, b, {});
  return b.rank() <= 2 ? matmul(a, b) : contract_axes("dot", a, b, {a.rank() - 1}, {axis_of_b});
}

Tensor vdot(const Tensor& a, const Tensor& b) {
  if (a.size() != b.size())
    reject("vdot: expected as many elements in both, but got {} and {}", a.size(), b.size());
  return sum_of_products(conjugated(a), reshape(b, extents_of(a.shape())), {});
}

Tensor inner(const Tensor& a, const Tensor& b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  return contract_axes("inner", a, b, {a.rank() - 1}, {b.rank() - 1});
}

Tensor outer(const Tensor& a, const Tensor& b) {
  return reshape(a, {static_cast<i64>(a.size()), 1}) * reshape(b, {static_cast<i64>(b.size())});
}

Tensor kron(const Tensor& a, const Tensor& b) {
  const std::size_t rank = std::max(a.rank(), b.rank());
  const auto extent = [&](const Tensor& x, std::size_t axis) {
    return axis + x.rank() < rank ? 1 : static_cast<i64>(x.shape()[axis + x.rank() - rank]);
  };
  // The operands' axes take turns. Those of length one are left out, to stay within the greatest rank.
  Extents left;
  Extents right;
  Extents whole;
  for (std::size_t axis = 0; axis < rank; ++axis) {
    if (extent(a, axis) != 1) {
      left.push_back(extent(a, axis));
      right.push_back(1);
    }
    if (extent(b, axis) != 1) {
      left.push_back(1);
      right.push_back(extent(b, axis));
    }
    whole.push_back(extent(a, axis) * extent(b, axis));
  }
  return reshape(reshape(a, left) * reshape(b, right), whole);
}

Tensor vecdot(const Tensor& a, const Tensor& b, int axis, bool keepdims) {
  require_axes("vecdot", a, 1);
  require_axes("vecdot", b, 1);
  require_equal_lengths("vecdot", a, axis_in(axis, a.rank()), b, axis_in(axis, b.rank()));
  const Tensor sums = sum_of_products(conjugated(moveaxis(a, axis, -1)), moveaxis(b, axis, -1), -1);
  return keepdims ? expand_dims(sums, axis) : sums;
}

Tensor matvec(const Tensor& matrices, const Tensor& vectors) {
  require_axes("matvec", matrices, 2);
  require_axes("matvec", vectors, 1);
  require_equal_lengths("matvec", matrices, matrices.rank() - 1, vectors, vectors.rank() - 1);
  if (matrices.rank() == 2) return matmul(vectors, matrix_transpose(matrices));
  return sum_of_products(matrices, expand_dims(vectors, -2), -1);
}

Tensor vecmat(const Tensor& vectors, const Tensor& matrices) {
  require_axes("vecmat", vectors, 1);
  require_axes("vecmat", matrices, 2);
  require_equal_lengths("vecmat", vectors, vectors.rank() - 1, matrices, matrices.rank() - 2);
  if (matrices.rank() == 2) return matmul(conjugated(vectors), matrices);
  return sum_of_products(expand_dims(conjugated(vectors), -1), matrices, -2);
}

Tensor tensordot(const Tensor& a, const Tensor& b, int count) {
  if (count < 0 || std::cmp_greater(count, std::min(a.rank(), b.rank()))) {
    reject("tensordot: cannot sum over {} axes of shapes {} and {}", count, to_string(a.shape()),
           to_string(b.shape()));
  }
  std::vector<int> last(count);
  std::vector<int> first(count);
  std::iota(last.begin(), last.end(), -count);
  std::iota(first.begin(), first.end(), 0);
  return tensordot(a, b, last, first);
}

Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& axes_of_a,
                 const std::vector<int>& axes_of_b) {
  if (axes_of_a.size() != axes_of_b.size())
    reject("tensordot: expected as many axes of each, but got {} and {}", axes_of_a.size(), axes_of_b.size());
  return contract_axes("tensordot", a, b, axes_in(axes_of_a, a.rank()), axes_in(axes_of_b, b.rank()));
}

Tensor cross(const Tensor& a, const Tensor& b, const CrossAxes& axes) {
  const Tensor u = vectors_to_cross(a, axes.a);
  const Tensor v = vectors_to_cross(b, axes.b);
  Stream stream = a.stream();
  const auto is_planar = [](const Tensor& x) { return x.shape()[x.rank() - 1] == 2; };
  const auto part = [&](const Tensor& x, i64 i) {
    return i == 2 && is_planar(x) ? zeros(stream, Shape{1}, x.type()) : x(ellipsis, Slice{i, i + 1});
  };
  const auto component = [&](i64 i, i64 j) { return part(u, i) * part(v, j) - part(u, j) * part(v, i); };
  if (is_planar(u) && is_planar(v)) return squeeze(component(0, 1), -1);
  const Tensor place = arange(stream, 3);
  const Tensor product =
      where(place == 0, component(1, 2), where(place == 1, component(2, 0), component(0, 1)));
  return moveaxis(product, -1, axes.result);
}

Tensor trace(const Tensor& x, std::int64_t offset, int first_axis, int second_axis,
             std::optional<NumberType> type) {
  return sum(diagonal(x, offset, first_axis, second_axis), -1, {.type = type});
}

}  // namespace anywarp::np
