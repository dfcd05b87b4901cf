#pragma once

#include "ops/linalg/batch.hpp"

// The products by which the blocked algorithms update their matrices.

namespace anywarp::ops {

/// The left operand of a product, with any strides.
struct LeftOperand {
  RawView values;
  bool conjugated = false;
};

inline LeftOperand adjoint_of(const RawView& batch) { return {batch.matrix_transpose(), true}; }

/// C = C - A B, where the rows of B and of C are dense.
void subtract_product(const Call& call, const LeftOperand& a, const RawView& b, const RawView& c);
/// A B in scratch, where the rows of B are dense.
RawView product_of(const Call& call, const LeftOperand& a, const RawView& b);

}  // namespace anywarp::ops
