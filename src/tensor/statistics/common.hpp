#pragma once

#include <limits>

#include "tensor/support.hpp"

// Rules of type and shape that the statistics and the numerical functions share.

namespace anywarp::tensor {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinite = std::numeric_limits<double>::infinity();

/// The type of a mean: doubles for integers and booleans, and otherwise the same.
inline NumberType inexact_type(NumberType type) { return type.is_inexact() ? type : DType::f64; }

/// Floats for small floats, which would overflow or lose too much between the steps of a formula.
inline NumberType working_type(NumberType type) {
  return detail::is_small_float(type.part) ? DType::f32 : type;
}

/// Doubles, or floats on a device that has none.
inline DType widest_float(const Tensor& beside) {
  return beside.device().capabilities().float64 ? DType::f64 : DType::f32;
}

/// `x` with another value for each NaN.
inline Tensor without_nans(const Tensor& x, const TensorArg& replacement) {
  return x.type().is_inexact() ? np::where(np::isnan(x), replacement, x) : x;
}

inline void require_real(const char* function, const Tensor& x) {
  if (x.type().is_complex)
    refuse(Refusal::type, "{}: expected real numbers, but got {}", function, name_of(x.type()));
}

inline void require_vector(const char* function, const char* name, const Tensor& x) {
  if (x.rank() != 1)
    reject("{}: expected {} to have one axis, but got shape {}", function, name, to_string(x.shape()));
}

/// The elements in each line along these axes.
inline std::size_t line_length(const Tensor& x, const np::Axes& axes) {
  std::size_t length = 1;
  for (const std::size_t axis : axes_in(axes, x.rank())) length *= x.shape()[axis];
  return length;
}

/// A vector as a view that broadcasts along one axis of a tensor of this rank.
inline Tensor laid_along(const Tensor& vector, std::size_t axis, std::size_t rank) {
  np::Extents extents(rank, 1);
  extents[axis] = static_cast<i64>(vector.size());
  return np::reshape(vector, extents);
}

}  // namespace anywarp::tensor
