#pragma once

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/linalg.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "tensor/products/contraction.hpp"

// What the functions of `np::linalg` have in common.

namespace anywarp::tensor {

inline std::size_t row_count(const Tensor& x) { return x.shape()[x.rank() - 2]; }
inline std::size_t column_count(const Tensor& x) { return x.shape()[x.rank() - 1]; }
/// The axes before the last two.
Shape batch_shape(const Tensor& x);
/// A batch's shape, followed by more axes.
Shape in_batch(const Shape& batch, std::initializer_list<std::size_t> extents);

void require_matrices(std::string_view function, const Tensor& x);
void require_square(std::string_view function, const Tensor& x);
/// The type in which a tensor is factored. It refuses small floats.
NumberType factored_type(std::string_view function, const Tensor& x);
double epsilon_of(NumberType type);

/// Identity matrices of the shape of `model`.
Tensor identity_like(const Tensor& model, NumberType type);
/// The conjugate transposes.
Tensor adjoint(const Tensor& x);

/// A row-major copy, which an op may overwrite.
Tensor working_copy(const Tensor& x, NumberType type);
/// With one axis of matrices, as the ops take them. For a row-major tensor it is a view.
Tensor stacked(const Tensor& x);

/// Waits, and refuses with this message if any of `faults` is true. In a graph it does nothing.
void refuse_if_any(const Tensor& faults, std::string_view function, std::string_view message);

/// Inverses, of which those of singular matrices hold infinities or NaN.
Tensor inverse_or_infinite(std::string_view function, const Tensor& a);

}  // namespace anywarp::tensor
