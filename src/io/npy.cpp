#include "anywarp/io/npy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "anywarp/error.hpp"
#include "io/npy_header.hpp"

namespace anywarp::io {
namespace {

std::vector<std::byte> read_data(InputFile& file, const NpyHeader& header) {
  const std::size_t claimed = header.shape.size() * header.element_bytes();
  const auto truncated = [&](std::size_t present) {
    fail_on(file.path(),
            fmt::format(
                "the file is truncated: its header claims {} bytes of data ({} of shape {}), but it holds {}",
                claimed, name_of(header.dtype), to_string(header.shape), present));
  };
  // A header's claim is not trusted with memory: a file is measured first, and a pipe is read in pieces.
  std::vector<std::byte> bytes;
  if (const auto present = file.remaining()) {
    if (*present < claimed) truncated(*present);
    bytes.reserve(claimed);
  }
  constexpr std::size_t piece = 16 << 20;
  while (bytes.size() < claimed) {
    const std::size_t done = bytes.size();
    bytes.resize(done + std::min(piece, claimed - done));
    const std::size_t present = done + file.read(std::span(bytes).subspan(done));
    if (present < bytes.size()) truncated(present);
  }
  if (std::byte more{}; file.read({&more, 1}) != 0) {
    fail_on(file.path(),
            "more data follows the array: the file holds several arrays, or its header is wrong");
  }
  return bytes;
}

std::vector<std::byte> to_row_major(const std::vector<std::byte>& fortran, const Shape& shape,
                                    std::size_t width) {
  std::array<std::size_t, max_rank> strides{width};
  for (std::size_t axis = 1; axis < shape.rank(); ++axis) strides[axis] = strides[axis - 1] * shape[axis - 1];
  std::vector<std::byte> rows(fortran.size());
  std::array<std::size_t, max_rank> index{};
  std::size_t from = 0;
  for (std::size_t to = 0; to < rows.size(); to += width) {
    std::memcpy(&rows[to], &fortran[from], width);
    for (std::size_t axis = shape.rank(); axis-- > 0;) {
      from += strides[axis];
      if (++index[axis] < shape[axis]) break;
      from -= std::exchange(index[axis], 0) * strides[axis];
    }
  }
  return rows;
}

}  // namespace

NpyArray read_npy(const std::filesystem::path& path, const NpyOptions& options) {
  InputFile file(path);
  const NpyHeader header = read_npy_header(file);
  if (header.is_complex && !options.complex)
    fail_on(path, "it holds complex numbers, but real ones are needed");
  NpyArray array{header.dtype, header.shape, read_data(file, header), header.is_complex};
  const std::size_t width = size_of(header.dtype);
  if (header.big_endian) {
    for (std::size_t i = 0; i < array.bytes.size(); i += width)
      std::ranges::reverse(std::span(array.bytes).subspan(i, width));
  }
  if (header.dtype == DType::boolean) {
    for (std::byte& truth : array.bytes) truth = std::byte{truth != std::byte{0}};
  }
  if (header.fortran_order && header.shape.rank() > 1)
    array.bytes = to_row_major(array.bytes, header.shape, header.element_bytes());
  return array;
}

void write_npy(const std::filesystem::path& path, DType dtype, const Shape& shape,
               std::span<const std::byte> bytes, const NpyOptions& options) {
  const NpyHeader described{.dtype = dtype, .shape = shape, .is_complex = options.complex};
  if (bytes.size() != shape.size() * described.element_bytes()) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("write_npy: {} of shape {} takes {} bytes, but got {}", name_of(dtype),
                            to_string(shape), shape.size() * described.element_bytes(), bytes.size()));
  }
  if (dtype > DType::f16 || (options.complex && dtype != DType::f32 && dtype != DType::f64)) {
    throw Error(ErrorCode::invalid_argument,
                fmt::format("write_npy: an .npy file cannot hold {}: convert it to float32", name_of(dtype)));
  }
  const std::string header = format_npy_header(described);
  replace_file(path, {std::as_bytes(std::span(header)), bytes});
}

}  // namespace anywarp::io
