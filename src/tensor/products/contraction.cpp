#include "tensor/products/contraction.hpp"

namespace anywarp::tensor {
namespace {

using Labels = std::vector<int>;

Labels joined(std::initializer_list<Labels> parts) {
  Labels all;
  for (const Labels& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

np::Extents extents_along(const Labelled& x, const Labels& labels) {
  np::Extents extents;
  for (const int label : labels)
    extents.push_back(
        static_cast<i64>(x.tensor.shape()[std::ranges::find(x.labels, label) - x.labels.begin()]));
  return extents;
}

i64 count_along(const Labelled& x, const Labels& labels) {
  const np::Extents extents = extents_along(x, labels);
  return std::accumulate(extents.begin(), extents.end(), i64{1}, std::multiplies());
}

/// As a batch of matrices. It is a copy only where the strides of some labels do not continue each other.
Tensor as_matrices(const Labelled& x, const Labels& batch, const Labels& rows, const Labels& columns) {
  return np::reshape(x.arranged(joined({batch, rows, columns})),
                     {count_along(x, batch), count_along(x, rows), count_along(x, columns)});
}

}  // namespace

Tensor sum_in_own_type(const Tensor& x, const np::Axes& axes, bool keepdims) {
  if (x.type().is_boolean()) return np::any(x, axes, {.keepdims = keepdims});
  return np::sum(x, axes, {.keepdims = keepdims, .type = x.type()});
}

Tensor sum_of_products(const Tensor& a, const Tensor& b, const np::Axes& axes, bool keepdims) {
  const NumberType type = result_type(a.type(), b.type());
  const NumberType summed = type.is_inexact() && size_of(type.part) < 4 ? DType::f32 : type;
  return as_type(sum_in_own_type(as_type(a, summed) * as_type(b, summed), axes, keepdims), type);
}

Tensor conjugated(const Tensor& x) { return x.type().is_complex ? np::conjugate(x) : x; }

Tensor Labelled::arranged(const Labels& order) const {
  std::vector<int> axes;
  std::vector<int> lacking;
  for (std::size_t place = 0; place < order.size(); ++place) {
    if (const auto found = std::ranges::find(labels, order[place]); found != labels.end()) {
      axes.push_back(static_cast<int>(found - labels.begin()));
    } else {
      lacking.push_back(static_cast<int>(place));
    }
  }
  return np::expand_dims(np::transpose(tensor, axes), lacking);
}

Labelled contract(const Labelled& a, const Labelled& b, const Labels& summed) {
  Labels batch;
  Labels rows;
  Labels columns;
  for (const int label : a.labels) {
    if (std::ranges::find(summed, label) == summed.end()) (b.has(label) ? batch : rows).push_back(label);
  }
  std::ranges::copy_if(b.labels, std::back_inserter(columns), [&](int label) { return !a.has(label); });
  const Labels kept = joined({batch, rows, columns});
  if (summed.empty()) return {a.arranged(kept) * b.arranged(kept), kept};

  // A batch of vectors reads each element of the larger operand once, so a matrix product would gain nothing
  // there, and might need a copy. A multiplication and a sum take any strides, and fuse with their
  // neighbours.
  const bool both_vectors = rows.empty() && columns.empty();
  const bool batch_of_vectors = !batch.empty() && (rows.empty() || columns.empty());
  if (both_vectors || batch_of_vectors) {
    const Labels order = rows.empty() && !columns.empty() ? b.labels : a.labels;
    std::vector<int> axes;
    Labels remaining;
    for (std::size_t axis = 0; axis < order.size(); ++axis) {
      if (std::ranges::find(summed, order[axis]) != summed.end()) {
        axes.push_back(static_cast<int>(axis));
      } else {
        remaining.push_back(order[axis]);
      }
    }
    return {Labelled{sum_of_products(a.arranged(order), b.arranged(order), axes), remaining}.arranged(kept),
            kept};
  }

  np::Extents extents = extents_along(a, joined({batch, rows}));
  std::ranges::copy(extents_along(b, columns), std::back_inserter(extents));
  const Tensor product =
      np::matmul(as_matrices(a, batch, rows, summed), as_matrices(b, batch, summed, columns));
  return {np::reshape(product, extents), kept};
}

}  // namespace anywarp::tensor
