#pragma once

#include "anywarp/tensor/core.hpp"

// Products and contractions of any numbers. Each does what NumPy's function of its name does, unless its
// comment says otherwise. Sums have the operands' common type, and those of small floats are made in `float`.

namespace anywarp::np {

Tensor dot(const Tensor& a, const Tensor& b);
Tensor vdot(const Tensor& a, const Tensor& b);
Tensor inner(const Tensor& a, const Tensor& b);
Tensor outer(const Tensor& a, const Tensor& b);
Tensor kron(const Tensor& a, const Tensor& b);

/// `a` is conjugated. The axis is counted in each operand by itself.
Tensor vecdot(const Tensor& a, const Tensor& b, int axis = -1, bool keepdims = false);
Tensor matvec(const Tensor& matrices, const Tensor& vectors);
/// The vectors are conjugated.
Tensor vecmat(const Tensor& vectors, const Tensor& matrices);

/// Sums over the last `count` axes of `a` and the first of `b`.
Tensor tensordot(const Tensor& a, const Tensor& b, int count = 2);
Tensor tensordot(const Tensor& a, const Tensor& b, const std::vector<int>& axes_of_a,
                 const std::vector<int>& axes_of_b);

/// Along which the vectors lie in each operand, and in the result.
struct CrossAxes {
  int a = -1;
  int b = -1;
  int result = -1;
};

/// A vector of two elements lies in a plane. For two such, the result is the third element alone.
Tensor cross(const Tensor& a, const Tensor& b, const CrossAxes& axes = {});

Tensor trace(const Tensor& x, std::int64_t offset = 0, int first_axis = 0, int second_axis = 1,
             std::optional<NumberType> type = {});

/// As in `einsum("...ij,...jk->...ik", {a, b})`. It contracts two operands at a time, and takes next the pair
/// whose result saves most memory. With one operand and nothing to sum, it gives a view.
Tensor einsum(std::string_view subscripts, const std::vector<Tensor>& operands);

}  // namespace anywarp::np
