#pragma once

#include <string>

#include "anywarp/io/npy.hpp"
#include "io/file.hpp"

namespace anywarp::io {

struct NpyHeader {
  DType dtype = DType::u8;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape{};
  bool is_complex = false;

  std::size_t element_bytes() const { return size_of(dtype) * (is_complex ? 2 : 1); }
};

/// Leaves the file at the start of the data.
NpyHeader read_npy_header(InputFile& file);

/// Version 1, little-endian and row-major.
std::string format_npy_header(const NpyHeader& header);

}  // namespace anywarp::io
