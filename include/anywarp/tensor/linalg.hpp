#pragma once

#include "anywarp/tensor/products.hpp"

// `numpy.linalg`, and the Array API's extension of that name. Axes before the last two are a batch. Integers
// become doubles, and small floats are refused, except by products and norms that need no factorisation.
// Where NumPy raises LinAlgError, these throw a `TensorError` of the kind `linear_algebra`.

namespace anywarp::np::linalg {

// These run on the device. Those that refuse a singular matrix, or one that is not positive definite, wait to
// find out. While a graph is recorded they cannot, and such a matrix gives infinities or NaN.

/// `b` is a vector if it has one axis, and otherwise matrices whose batch broadcasts with that of `a`.
Tensor solve(const Tensor& a, const Tensor& b);
Tensor inv(const Tensor& a);

struct TriangleOptions {
  bool lower = false;
  /// The diagonal is not read, and is taken to hold ones.
  bool unit_diagonal = false;
};

/// As `solve`, but it reads one triangle of `a`.
Tensor solve_triangular(const Tensor& a, const Tensor& b, const TriangleOptions& options = {});
Tensor tensorsolve(const Tensor& a, const Tensor& b, const std::vector<int>& axes = {});
Tensor tensorinv(const Tensor& a, int leading_axes = 2);
/// It reads the triangle that it gives.
Tensor cholesky(const Tensor& a, bool upper = false);

struct SlogdetResult {
  Tensor sign;
  Tensor logabsdet;
};

Tensor det(const Tensor& a);
SlogdetResult slogdet(const Tensor& a);

/// With `r`, there is no Q. With `raw`, `q` holds LAPACK's reflectors, transposed, and `r` their factors.
enum class QrMode : std::uint8_t { reduced, complete, r, raw };

struct QrResult {
  Tensor q;
  Tensor r;
};

QrResult qr(const Tensor& a, QrMode mode = QrMode::reduced);

// These wait, copy their matrices to the host, call LAPACK there in double precision, and copy its results
// back.

struct EigResult {
  Tensor eigenvalues;
  /// One in each column.
  Tensor eigenvectors;
};

/// The results are complex, even where all eigenvalues are real.
EigResult eig(const Tensor& a);
Tensor eigvals(const Tensor& a);
/// They read the lower triangle, unless `upper` is set.
EigResult eigh(const Tensor& a, bool upper = false);
Tensor eigvalsh(const Tensor& a, bool upper = false);

struct SvdResult {
  Tensor u;
  Tensor s;
  Tensor vh;
};

SvdResult svd(const Tensor& a, bool full_matrices = true);
Tensor svdvals(const Tensor& a);

// These are made of `svd`. A singular value counts as zero unless it exceeds `rtol` times the largest. The
// default is the type's epsilon times the matrix's longer side. A tolerance broadcasts with the batch.

Tensor pinv(const Tensor& a, const std::optional<TensorArg>& rtol = {});
/// `tol` is an absolute tolerance, in place of `rtol`.
Tensor matrix_rank(const Tensor& a, const std::optional<TensorArg>& rtol = {},
                   const std::optional<TensorArg>& tol = {});

struct LstsqResult {
  Tensor x;
  /// The squared distance for each column of `b`. It is empty unless `a` is tall and has full rank.
  Tensor residuals;
  Tensor rank;
  Tensor singular_values;
};

/// For one matrix. A negative `rtol` stands for the epsilon of doubles.
LstsqResult lstsq(const Tensor& a, const Tensor& b, std::optional<double> rtol = {});

// Norms. For matrices, the orders 2, -2 and `nuclear` take singular values.

enum class NamedOrder : std::uint8_t { frobenius, nuclear };

/// A number, which may be infinite, or a name.
struct NormOrder : std::variant<double, NamedOrder> {
  NormOrder(double power) : variant(power) {}
  NormOrder(NamedOrder name) : variant(name) {}
};

Tensor vector_norm(const Tensor& x, double order = 2, const Axes& axes = {}, bool keepdims = false);
Tensor matrix_norm(const Tensor& x, NormOrder order = NamedOrder::frobenius, bool keepdims = false);
Tensor norm(const Tensor& x, std::optional<NormOrder> order = {}, const Axes& axes = {},
            bool keepdims = false);
Tensor cond(const Tensor& a, NormOrder order = 2);

// Products.

using np::matmul;
using np::matrix_transpose;
using np::tensordot;
using np::vecdot;

Tensor matrix_power(const Tensor& a, std::int64_t exponent);
/// It multiplies in the order that takes the fewest operations.
Tensor multi_dot(const std::vector<Tensor>& factors);
/// Of vectors of three elements.
Tensor cross(const Tensor& a, const Tensor& b, int axis = -1);
/// Of two vectors.
Tensor outer(const Tensor& a, const Tensor& b);
/// These two work on the last two axes.
Tensor diagonal(const Tensor& x, std::int64_t offset = 0);
Tensor trace(const Tensor& x, std::int64_t offset = 0, std::optional<NumberType> type = {});

}  // namespace anywarp::np::linalg
