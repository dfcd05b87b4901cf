// Solutions, inverses and determinants, by LU and by triangular solves.

#include "ops/linalg/linalg.hpp"
#include "tensor/linalg/matrices.hpp"

namespace anywarp::tensor {
namespace {

void refuse_if_singular(std::string_view function, const Tensor& triangles) {
  refuse_if_any(np::linalg::diagonal(triangles) == 0, function, "Singular matrix");
}

/// A view of matrices with another batch, as the ops take it.
Tensor stacked_for(const Tensor& x, const Shape& batch) {
  return stacked(np::broadcast_to(x, in_batch(batch, {row_count(x), column_count(x)})));
}

class LuFactors {
 public:
  LuFactors(const Tensor& a, NumberType type)
      : stream_(a.stream()),
        factors_(working_copy(a, type)),
        pivots_(np::empty(stream_, in_batch(batch_shape(a), {1, row_count(a)}), DType::i32)) {
    ops::factor_lu(stream_, stacked(factors_).raw(true), stacked(pivots_).raw(true));
  }

  const Tensor& factors() const { return factors_; }

  /// `x` is row-major, and holds the right-hand sides at first.
  void solve_in_place(const Tensor& x) {
    const StreamScope scope(stream_);
    const Tensor factors = stacked_for(factors_, batch_shape(x));
    const Tensor pivots = stacked_for(pivots_, batch_shape(x));
    ops::solve_lu(stream_, factors.raw(), pivots.raw(), stacked(x).raw(true));
  }

  /// For each matrix, the numbers whose product is its determinant.
  Tensor signed_diagonal() {
    const Tensor swapped = np::squeeze(pivots_, -2) != np::arange(stream_, row_count(factors_));
    const Tensor diagonal = np::linalg::diagonal(factors_);
    return np::where(swapped, -diagonal, diagonal);
  }

 private:
  Stream stream_;
  Tensor factors_;
  Tensor pivots_;
};

/// Checks the shapes of a system. It gives a copy of `b` as matrices, in the batch and the type of the
/// result.
Tensor right_hand_sides(std::string_view function, const Tensor& a, const Tensor& b) {
  require_square(function, a);
  const NumberType type = result_type(factored_type(function, a), factored_type(function, b));
  const Tensor sides = b.rank() == 1 ? np::expand_dims(b, -1) : b;
  if (sides.rank() < 2 || row_count(sides) != row_count(a)) {
    reject("{}: matrices of shape {} do not suit right-hand sides of shape {}", function,
           to_string(a.shape()), to_string(b.shape()));
  }
  const Shape batch = np::broadcast_shapes(batch_shape(a), batch_shape(sides));
  return working_copy(np::broadcast_to(sides, in_batch(batch, {row_count(a), column_count(sides)})), type);
}

Tensor signed_pivots(std::string_view function, const Tensor& a) {
  require_square(function, a);
  return LuFactors(a, factored_type(function, a)).signed_diagonal();
}

np::linalg::SlogdetResult logarithm_of_product(const Tensor& pivots) {
  return {np::prod(np::sign(pivots), -1), np::sum(np::log(np::abs(pivots)), -1)};
}

}  // namespace

Tensor inverse_or_infinite(std::string_view function, const Tensor& a) {
  require_square(function, a);
  const NumberType type = factored_type(function, a);
  Tensor x = identity_like(a, type);
  LuFactors(a, type).solve_in_place(x);
  return x;
}

}  // namespace anywarp::tensor

namespace anywarp::np::linalg {

using namespace tensor;

Tensor solve(const Tensor& a, const Tensor& b) {
  const Tensor x = right_hand_sides("solve", a, b);
  LuFactors lu(a, x.type());
  lu.solve_in_place(x);
  if (x.size() != 0) refuse_if_singular("solve", lu.factors());
  return b.rank() == 1 ? squeeze(x, -1) : x;
}

Tensor inv(const Tensor& a) {
  require_square("inv", a);
  const NumberType type = factored_type("inv", a);
  Tensor x = identity_like(a, type);
  LuFactors lu(a, type);
  lu.solve_in_place(x);
  refuse_if_singular("inv", lu.factors());
  return x;
}

Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangleOptions& options) {
  Stream stream = a.stream();
  const StreamScope scope(stream);
  const Tensor x = right_hand_sides("solve_triangular", a, b);
  // A view of complex numbers may have strides that are no whole elements, which the op cannot take.
  const Tensor matrices = x.type().is_complex ? working_copy(a, x.type()) : as_type(a, x.type());
  const Tensor triangles = stacked_for(matrices, batch_shape(x));
  ops::solve_triangular(stream, triangles.raw(), {.upper = !options.lower, .unit = options.unit_diagonal},
                        stacked(x).raw(true));
  if (!options.unit_diagonal && x.size() != 0) refuse_if_singular("solve_triangular", matrices);
  return b.rank() == 1 ? squeeze(x, -1) : x;
}

Tensor tensorsolve(const Tensor& a, const Tensor& b, const std::vector<int>& axes) {
  std::vector<int> last(axes.size());
  std::iota(last.begin(), last.end(), -static_cast<int>(axes.size()));
  const Tensor matrix = moveaxis(a, axes, last);
  const Shape unknowns(std::span(matrix.shape().begin(), a.rank()).subspan(std::min(a.rank(), b.rank())));
  if (unknowns.size() != b.size() || a.size() != b.size() * b.size()) {
    refuse(Refusal::linear_algebra, "tensorsolve: shapes {} and {} make no square system",
           to_string(a.shape()), to_string(b.shape()));
  }
  const auto side = static_cast<i64>(b.size());
  return reshape(solve(reshape(matrix, {side, side}), reshape(b, {side})), extents_of(unknowns));
}

Tensor tensorinv(const Tensor& a, int leading_axes) {
  if (leading_axes <= 0 || std::cmp_greater(leading_axes, a.rank()))
    reject("tensorinv: expected from 1 to {} leading axes, but got {}", a.rank(), leading_axes);
  Extents extents = extents_of(a.shape());
  const auto middle = extents.begin() + leading_axes;
  const Tensor inverse = inv(reshape(a, {std::accumulate(extents.begin(), middle, i64{1}, std::multiplies()),
                                         std::accumulate(middle, extents.end(), i64{1}, std::multiplies())}));
  std::rotate(extents.begin(), middle, extents.end());
  return reshape(inverse, extents);
}

Tensor det(const Tensor& a) {
  const Tensor pivots = signed_pivots("det", a);
  const Tensor product = prod(pivots, -1);
  // The product is the more accurate, but it may leave the range of its type on its way to a value within it.
  const auto [sign, logarithm] = logarithm_of_product(pivots);
  return where(isfinite(product) & (product != 0), product, sign * exp(logarithm) + 0);
}

SlogdetResult slogdet(const Tensor& a) { return logarithm_of_product(signed_pivots("slogdet", a)); }

}  // namespace anywarp::np::linalg
