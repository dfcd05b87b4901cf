#pragma once

#include <complex>
#include <span>

// Eigenvalues and singular values of one matrix on the host, by LAPACK. `T` is `double` or
// `std::complex<double>`. Matrices are dense, column-major, finite and not empty, and `a` is overwritten.
// Each function gives false if its iteration does not converge.

namespace anywarp::ops {

/// Of a Hermitian matrix that is given by one triangle, in ascending order. With `vectors`, the columns of
/// `a` become its eigenvectors.
template <class T>
bool hermitian_eigenvalues(std::span<T> a, bool upper, std::span<double> values, bool vectors);

/// Of any square matrix. Unless `vectors` is empty, its columns become the right eigenvectors.
template <class T>
bool general_eigenvalues(std::span<T> a, std::span<std::complex<double>> values,
                         std::span<std::complex<double>> vectors);

/// In descending order. `u` and `vh` are both empty, or both have a vector for each value, or both are
/// square.
template <class T>
bool singular_values(std::span<T> a, std::size_t rows, std::span<double> values, std::span<T> u,
                     std::span<T> vh);

}  // namespace anywarp::ops
