#pragma once

#include "sim/code/decoder.hpp"

// The arithmetic of tensor cores. A sum of products is taken in double and rounded once, where a card cuts it
// short, so its last bits may differ from a card's.

namespace anywarp::sim {

struct Shape {
  u32 m = 0;
  u32 n = 0;
  u32 k = 0;
};

/// The elements from one row of a matrix to the next, and from one column to the next.
struct Strides {
  u32 row;
  u32 column;
};

/// From a modifier such as `m16n8k16`.
Shape take_shape(Decoder& in);

/// Converts a dense row-major matrix of that type.
void widen(Type type, const void* from, u32 rows, u32 columns, double* to, Strides strides);
/// Adds `a * b` to `sums`. All three are dense and row-major, and M and N are multiples of 8.
void add_product(Shape shape, const double* a, const double* b, double* sums);

}  // namespace anywarp::sim
