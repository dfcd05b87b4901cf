#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <vector>

#include "anywarp/dtype.hpp"
#include "anywarp/shape.hpp"

// NumPy's .npy files. Link anywarp::io. Failures throw `ErrorCode::io` with the path and the cause.

namespace anywarp::io {

/// An array on the host, row-major and in the host's byte order.
struct NpyArray {
  /// An element of `DType::boolean` is a byte of 0 or 1.
  DType dtype = DType::u8;
  Shape shape = 0;
  std::vector<std::byte> bytes{};
  /// Each element is then two of `dtype`: its real part and its imaginary one.
  bool is_complex = false;
};

struct NpyOptions {
  /// For reading, whether complex numbers are taken. For writing, whether these are.
  bool complex = false;
};

/// Reads format versions 1 to 3, in either byte order and in C or Fortran order. It takes booleans, integers,
/// halves, floats and doubles, up to `max_rank` axes, and a header of up to 64 KiB. Memory grows only as data
/// arrives.
NpyArray read_npy(const std::filesystem::path& path, const NpyOptions& options = {});

/// Writes a temporary file beside `path` and renames it, so a failure leaves an existing file as it was.
void write_npy(const std::filesystem::path& path, DType dtype, const Shape& shape,
               std::span<const std::byte> bytes, const NpyOptions& options = {});

}  // namespace anywarp::io
