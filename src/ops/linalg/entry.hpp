#pragma once

#include "ops/common/launch.hpp"

// The numbers in a matrix, inside a kernel. One definition of each algorithm serves real and complex ones.

namespace anywarp::ops {

struct Entry {
  explicit Entry(Pack scalars) : parts(std::move(scalars)) {}

  bool is_complex() const { return parts.size() == 2; }
  const Any& real() const { return parts[0]; }
  Any imag() const { return is_complex() ? parts[1] : cast(0, real().dtype()); }
  /// A real number, as an entry of this one's type.
  Entry like(const Any& number) const;
  /// The sum of the parts' magnitudes, by which BLAS compares entries.
  Any magnitude() const;

  /// The real part, and then any imaginary one.
  Pack parts;
};

Entry operator+(const Entry& a, const Entry& b);
Entry operator-(const Entry& a, const Entry& b);
Entry operator*(const Entry& a, const Entry& b);
/// Smith's method, in which no square can overflow.
Entry operator/(const Entry& a, const Entry& b);
Entry operator/(const Entry& a, const Any& divisor);
Entry conjugate(const Entry& a);
Entry either(const Value<bool>& condition, const Entry& if_true, const Entry& if_false);

}  // namespace anywarp::ops
