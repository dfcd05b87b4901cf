// Distributions of vectors.

#include "anywarp/tensor/linalg.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "tensor/random/draw.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

Shape with_last_axis(const Shape& shape, std::size_t length) {
  Extents extents = extents_of(shape);
  extents.push_back(static_cast<i64>(length));
  return shape_from(extents);
}

/// The options for vectors as long as `parameter`, which must be one.
DrawOptions for_vectors(const char* what, const Tensor& parameter, const DrawOptions& options) {
  if (parameter.rank() != 1 || parameter.size() == 0)
    reject("{} to be a vector with elements, but got shape {}", what, to_string(parameter.shape()));
  return {with_last_axis(options.size.value_or(Shape{}), parameter.size()), options.type};
}

}  // namespace

Tensor Generator::dirichlet(Stream& stream, const Tensor& alpha, const DrawOptions& options) {
  const Draw draw(*this, stream, "dirichlet", {alpha},
                  for_vectors("dirichlet: expected alpha", alpha, options));
  draw.require("alpha", alpha, not_negative);
  const Tensor logarithms = draw.sample(Variate::log_gamma, {alpha}, draw.real);
  const Tensor shares = exp(logarithms - max(logarithms, -1, {.keepdims = true}));
  return shares / sum(shares, -1, {.keepdims = true});
}

// The outcomes are the leaves of a binary tree, and each node deals its count to its children by a binomial.
Tensor Generator::multinomial(Stream& stream, Parameter n, const Tensor& pvals, const DrawOptions& options) {
  Draw draw(*this, stream, "multinomial", {n}, options, Draw::Result::whole);
  const Shape size = draw.shape;
  const Shape shape = *for_vectors("multinomial: expected pvals", pvals, {size}).size;
  if (n.type().type.is_inexact())
    refuse(Refusal::type, "multinomial: expected integers as n, but got floats");
  draw.require("n", n, not_negative);
  draw.require("pvals", pvals, zero_to_one);

  // As in NumPy, the last outcome takes whatever probability the others leave.
  const Tensor others = draw.parameter(pvals)(Slice{.stop = -1});
  const Tensor taken = sum(others, 0, {.keepdims = true});
  if (const double total = taken.item(); total > 1 && !is_about_one(total, pvals.type()))
    reject("multinomial: expected pvals to sum to 1, but those before the last sum to {}", total);
  const std::size_t leaves = std::bit_ceil(pvals.size());
  const Tensor unused = zeros(stream, leaves - pvals.size(), draw.real);
  const Tensor weights = concatenate({others, np::maximum(1 - taken, 0), unused});

  Tensor counts = expand_dims(broadcast_to(draw.parameter(n), size), -1);
  for (std::size_t nodes = 1; nodes < leaves; nodes *= 2) {
    const Tensor children = sum(reshape(weights, {static_cast<i64>(nodes), 2, -1}), -1);
    const Tensor first = children(Slice{}, 0);
    const Tensor chance = where(first > 0, first / (first + children(Slice{}, 1)), 0);
    draw.shape = with_last_axis(size, nodes);
    const Tensor left = draw.sample(Variate::binomial, {counts, chance}, draw.real);
    counts = reshape(stack({left, counts - left}, -1), extents_of(with_last_axis(size, 2 * nodes)));
  }
  return astype(slice_along(counts, size.rank(), {0, static_cast<i64>(shape[size.rank()])}), draw.type);
}

Tensor Generator::multivariate_normal(Stream& stream, const Tensor& mean, const Tensor& cov,
                                      const DrawOptions& options) {
  const Draw draw(*this, stream, "multivariate_normal", {mean},
                  for_vectors("multivariate_normal: expected mean", mean, options));
  if (cov.type().is_complex) refuse(Refusal::type, "multivariate_normal: expected a real cov");
  if (cov.shape() != Shape{mean.size(), mean.size()}) {
    reject("multivariate_normal: expected cov to have shape ({0}, {0}), but got {1}", mean.size(),
           to_string(cov.shape()));
  }
  const Tensor matrix = draw.parameter(cov);
  const auto [variances, directions] = linalg::eigh(matrix);
  const bool is_double = draw.real == DType::f64 && (cov.type() == DType::f64 || !cov.type().is_inexact());
  const Tensor slack = max(abs(variances)) * (is_double ? 1e-8 : 1e-4);
  if (!(all(variances >= -slack) & all(abs(matrix - transpose(matrix)) <= slack)).item<bool>())
    reject("multivariate_normal: expected cov to be symmetric and positive semidefinite");
  const Tensor factor = directions * sqrt(np::maximum(variances, 0));
  return matmul(draw.normal(), transpose(factor)) + draw.parameter(mean);
}

}  // namespace anywarp::np
