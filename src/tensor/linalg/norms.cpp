#include "tensor/linalg/matrices.hpp"

namespace anywarp::np::linalg {

using namespace tensor;

namespace {

constexpr double infinite_order = std::numeric_limits<double>::infinity();

/// The type of a tensor's norms.
DType norm_type(const Tensor& x) { return x.type().is_inexact() ? x.type().part : DType::f64; }

/// With a type that can hold powers of its elements, and sums of those.
Tensor widened_for_norm(const Tensor& x) {
  return size_of(norm_type(x)) < 4 ? astype(x, DType::f32) : as_type(x, {norm_type(x), x.type().is_complex});
}

/// The greatest of some magnitudes, or zero if there are none.
Tensor greatest_magnitude(const Tensor& magnitudes, const Axes& axes, bool keepdims) {
  return reduce(magnitudes.size() == 0 ? Ufunc::add : Ufunc::maximum, magnitudes, axes,
                {.keepdims = keepdims});
}

Tensor power_norm(const Tensor& x, double order, const Axes& axes, bool keepdims) {
  const TotalOptions options{.keepdims = keepdims};
  if (order == 2)
    return sqrt(sum(x.type().is_complex ? square(real(x)) + square(imag(x)) : square(x), axes, options));
  if (order == 1) return sum(abs(x), axes, options);
  if (order == 0) return count_nonzero(x, axes, keepdims);
  if (order == infinite_order) return greatest_magnitude(abs(x), axes, keepdims);
  if (order == -infinite_order) return min(abs(x), axes, options);
  return power(sum(power(abs(x), order), axes, options), 1 / order);
}

/// A norm of matrices is one of these vectors: their singular values, or the sums of their rows or columns.
Tensor norm_of_matrices(const Tensor& x, NormOrder order) {
  if (const NamedOrder* name = std::get_if<NamedOrder>(&order))
    return *name == NamedOrder::nuclear ? sum(svdvals(x), -1) : vector_norm(x, 2, {-2, -1});
  const double power = std::get<double>(order);
  const double extreme = std::copysign(infinite_order, power);
  if (std::abs(power) == 2) return vector_norm(svdvals(x), extreme, -1);
  if (std::abs(power) == 1) return vector_norm(vector_norm(x, 1, -2), extreme, -1);
  if (power == extreme) return vector_norm(vector_norm(x, 1, -1), extreme, -1);
  reject("a norm of matrices has the order 1, 2, infinity or the negative of one, or a name, but got {}",
         power);
}

}  // namespace

Tensor vector_norm(const Tensor& x, double order, const Axes& axes, bool keepdims) {
  return as_type(power_norm(widened_for_norm(x), order, axes, keepdims), norm_type(x));
}

Tensor matrix_norm(const Tensor& x, NormOrder order, bool keepdims) {
  return norm(x, order, {-2, -1}, keepdims);
}

Tensor norm(const Tensor& x, std::optional<NormOrder> order, const Axes& axes, bool keepdims) {
  if (!order && !axes.chosen) return vector_norm(x, 2, axes, keepdims);
  const std::vector<std::size_t> along = axes_in(axes, x.rank());
  if (along.size() == 1) {
    if (order && !std::holds_alternative<double>(*order))
      reject("norm: a norm of vectors has a number as its order");
    return vector_norm(x, std::get<double>(order.value_or(2)), axes, keepdims);
  }
  if (along.size() != 2) reject("norm: expected one or two axes, but got {}", along.size());
  const Axes pair{static_cast<int>(along[0]), static_cast<int>(along[1])};
  const Tensor norms = norm_of_matrices(moveaxis(x, pair, {-2, -1}), order.value_or(NamedOrder::frobenius));
  return keepdims ? expand_dims(norms, pair) : norms;
}

Tensor cond(const Tensor& a, NormOrder order) {
  require_matrices("cond", a);
  if (row_count(a) == 0 || column_count(a) == 0)
    refuse(Refusal::linear_algebra, "cond: a matrix with no elements has no condition number");
  const double* power = std::get_if<double>(&order);
  Tensor ratio;
  if (power != nullptr && std::abs(*power) == 2) {
    const Tensor s = svdvals(a);
    ratio = *power > 0 ? s(ellipsis, 0) / s(ellipsis, -1) : s(ellipsis, -1) / s(ellipsis, 0);
  } else {
    const Tensor inverse = inverse_or_infinite("cond", a);
    const Tensor is_regular = all(isfinite(inverse), {-2, -1});
    const Tensor finite = where(expand_dims(is_regular, {-2, -1}), inverse, 0);
    ratio = where(is_regular, matrix_norm(a, order) * matrix_norm(finite, order), std::nan(""));
  }
  return where(isnan(ratio) & !any(isnan(a), {-2, -1}), infinite_order, ratio);
}

}  // namespace anywarp::np::linalg
