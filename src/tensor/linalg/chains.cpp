// Products of several matrices, and the standard's forms of some other products.

#include "tensor/linalg/matrices.hpp"

namespace anywarp::np::linalg {

using namespace tensor;

namespace {

/// The classic dynamic programme over the runs of a chain of matrices.
class CheapestOrder {
 public:
  explicit CheapestOrder(std::vector<Tensor> matrices)
      : matrices_(std::move(matrices)), runs_(matrices_.size(), std::vector<Run>(matrices_.size())) {
    for (std::size_t length = 1; length < matrices_.size(); ++length) {
      for (std::size_t first = 0; first + length < matrices_.size(); ++first) plan(first, first + length);
    }
  }

  Tensor product(std::size_t first, std::size_t last) const {
    if (first == last) return matrices_[first];
    const std::size_t split = runs_[first][last].split;
    const Tensor left = product(first, split);
    return matmul(left, product(split + 1, last));
  }

 private:
  struct Run {
    double cost = 0;
    /// The last matrix of its left part.
    std::size_t split = 0;
  };

  void plan(std::size_t first, std::size_t last) {
    const auto elements = static_cast<double>(row_count(matrices_[first]) * column_count(matrices_[last]));
    for (std::size_t split = first; split < last; ++split) {
      const double cost = runs_[first][split].cost + runs_[split + 1][last].cost +
                          elements * static_cast<double>(column_count(matrices_[split]));
      if (split == first || cost < runs_[first][last].cost) runs_[first][last] = {cost, split};
    }
  }

  std::vector<Tensor> matrices_;
  std::vector<std::vector<Run>> runs_;
};

}  // namespace

Tensor matrix_power(const Tensor& a, std::int64_t exponent) {
  require_square("matrix_power", a);
  if (exponent == 0) return identity_like(a, a.type());
  if (exponent == 1) return copy(a);
  Tensor squared = exponent < 0 ? inv(a) : a;
  std::optional<Tensor> result;
  for (u64 rest = exponent < 0 ? -static_cast<u64>(exponent) : exponent; rest != 0; rest /= 2) {
    if (rest % 2 != 0) result = result ? matmul(*result, squared) : squared;
    if (rest > 1) squared = matmul(squared, squared);
  }
  return *result;
}

Tensor multi_dot(const std::vector<Tensor>& factors) {
  if (factors.size() < 2) reject("multi_dot: expected two arrays or more, but got {}", factors.size());
  if (factors.size() == 2) return dot(factors[0], factors[1]);
  std::vector<Tensor> matrices = factors;
  std::vector<int> added;
  if (factors.front().rank() == 1) {
    matrices.front() = expand_dims(factors.front(), 0);
    added.push_back(0);
  }
  if (factors.back().rank() == 1) {
    matrices.back() = expand_dims(factors.back(), 1);
    added.push_back(1);
  }
  for (const Tensor& matrix : matrices) {
    if (matrix.rank() != 2)
      refuse(Refusal::linear_algebra, "multi_dot: expected a matrix, but got shape {}",
             to_string(matrix.shape()));
  }
  return squeeze(CheapestOrder(matrices).product(0, matrices.size() - 1), added);
}

Tensor cross(const Tensor& a, const Tensor& b, int axis) {
  if (a.shape()[axis_in(axis, a.rank())] != 3 || b.shape()[axis_in(axis, b.rank())] != 3) {
    reject("cross: expected 3 elements along axis {}, but got shapes {} and {}", axis, to_string(a.shape()),
           to_string(b.shape()));
  }
  return np::cross(a, b, {axis, axis, axis});
}

Tensor outer(const Tensor& a, const Tensor& b) {
  if (a.rank() != 1 || b.rank() != 1)
    reject("outer: expected two vectors, but got shapes {} and {}", to_string(a.shape()),
           to_string(b.shape()));
  return np::outer(a, b);
}

Tensor diagonal(const Tensor& x, std::int64_t offset) { return np::diagonal(x, offset, -2, -1); }

Tensor trace(const Tensor& x, std::int64_t offset, std::optional<NumberType> type) {
  return np::trace(x, offset, -2, -1, type);
}

}  // namespace anywarp::np::linalg
