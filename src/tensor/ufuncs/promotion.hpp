#pragma once

#include "anywarp/tensor/type.hpp"

namespace anywarp::tensor {

/// A number of one kind can stand for a number of any earlier kind.
enum class NumberKind : std::uint8_t { boolean, integer, real, complex };

constexpr NumberKind kind_of(NumberType type) {
  if (type.is_inexact()) return type.is_complex ? NumberKind::complex : NumberKind::real;
  return type.is_boolean() ? NumberKind::boolean : NumberKind::integer;
}

/// The narrowest of NumPy's floats to which it casts a boolean or an integer safely.
constexpr DType smallest_float_for(DType integer) {
  if (size_of(integer) == 1) return DType::f16;
  return size_of(integer) == 2 ? DType::f32 : DType::f64;
}

}  // namespace anywarp::tensor
