#pragma once

#include "anywarp/detail/raw_view.hpp"

// Factorisations and triangular solves, in place on the device.
//
// Each argument has the shape (matrices, rows, columns), and strides that are whole elements. An element is a
// float or a double, or a complex number of two of them if the view's width is twice that of its `dtype`.
// What is written has dense rows, and so have the reflectors of QR. A vector for each matrix, such as its
// pivots, is a matrix of one row. The caller sees to it that the shapes agree.

namespace anywarp::ops {

using detail::RawView;

/// Replaces square matrices A by L and U with P A = L U, where the ones on the diagonal of L are not stored.
/// Step `j` swapped row `j` with row `pivots[j]`, an `i32`. A singular matrix leaves a zero on the diagonal.
void factor_lu(Stream& stream, const RawView& a, const RawView& pivots);

/// Replaces B by the solution of A X = B, given what `factor_lu` made of A.
void solve_lu(Stream& stream, const RawView& factors, const RawView& pivots, const RawView& b);

/// The part of a square matrix that a solve reads.
struct Triangle {
  bool upper = false;
  /// Its diagonal is taken to hold ones.
  bool unit = false;
  bool conjugated = false;
};

/// Replaces B by the solution of T X = B.
void solve_triangular(Stream& stream, const RawView& t, Triangle triangle, const RawView& b);

/// Replaces the upper triangles of Hermitian matrices A by U with A = U^H U. What lies below the diagonal has
/// no effect, and is left with any values. A matrix that is not positive definite leaves NaN on the diagonal.
void factor_cholesky(Stream& stream, const RawView& a);

/// Replaces A by R, with A = Q R. As in LAPACK, Q is the product of the reflectors I - tau v v^H, where each
/// v is a one followed by what is stored below an element of the diagonal.
void factor_qr(Stream& stream, const RawView& a, const RawView& taus);

/// Writes the first columns of Q, given what `factor_qr` made. They are at least as many as the reflectors.
void form_q(Stream& stream, const RawView& factors, const RawView& taus, const RawView& q);

}  // namespace anywarp::ops
