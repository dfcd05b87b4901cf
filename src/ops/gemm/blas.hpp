#pragma once

#include <cstddef>
#include <functional>

#include "base/system.hpp"

namespace anywarp::ops {

/// A matrix of a product, whose elements are dense along its rows or along its columns.
template <class T>
struct BlasMatrix {
  T* first;
  std::size_t leading_dimension;
  bool is_row_major;
  /// In elements, from one matrix of a stack to the next.
  std::ptrdiff_t matrix_stride;
};

struct BlasShape {
  std::size_t matrices;
  std::size_t m;
  std::size_t n;
  std::size_t k;
};

/// `c = alpha a b + beta c` for each matrix of the stacks, through a CBLAS. `a` is m x k, `b` is k x n, and
/// `c` is row-major. The work goes in tiles, between which it can be interrupted and the process can fork.
template <class T>
void multiply_by_blas(BlasShape shape, BlasMatrix<const T> a, BlasMatrix<const T> b, BlasMatrix<T> c, T alpha,
                      T beta);

/// The library that holds the CBLAS, which this loads if need be.
const SharedLibrary& blas_library();
/// Runs other calls into that library, and holds off a fork meanwhile.
void using_blas(const std::function<void()>& calls);

}  // namespace anywarp::ops
