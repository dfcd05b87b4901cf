#pragma once

#include <memory>
#include <vector>

#include "anywarp/detail/fields.hpp"
#include "anywarp/shape.hpp"
#include "anywarp/stream.hpp"

namespace anywarp::runtime {
class Buffer;
}

namespace anywarp::detail {

/// A view with its element type erased. Offset and strides are in bytes.
struct RawView {
  /// Null for a view that was never given memory, and for `counting`.
  std::shared_ptr<runtime::Buffer> buffer{};
  std::size_t offset = 0;
  Shape shape = 0;
  std::array<std::int64_t, max_rank> strides{};
  std::size_t width = 1;
  /// Of a scalar element, or of a struct's first field.
  DType dtype = DType::u8;
  /// It has no memory: each element is its own position.
  bool counting = false;

  std::size_t size() const { return shape.size(); }
  bool is_contiguous() const;

  // These throw if the result would be invalid.
  RawView slice(std::size_t axis, std::size_t begin, std::size_t end, std::size_t step = 1) const;
  RawView at(std::size_t index) const;
  RawView reverse(std::size_t axis) const;
  RawView permute(std::span<const std::size_t> axes) const;
  RawView transpose() const;
  RawView matrix_transpose() const;
  RawView reshape(const Shape& to) const;
  RawView broadcast(const Shape& to) const;
  RawView strided(const Shape& to, std::span<const std::int64_t> element_strides, std::size_t first) const;
  RawView field(Field which) const;
  RawView rows_as(std::span<const Field> fields, std::size_t row_bytes) const;
};

/// Views of scalars, one for each field of an element.
using Columns = std::vector<RawView>;

/// A row-major view of a buffer from its start.
RawView dense_view(std::shared_ptr<runtime::Buffer> buffer, const Shape& shape, std::size_t width,
                   DType dtype);
RawView allocate(Stream& stream, const Shape& shape, std::size_t width, DType dtype);
RawView allocate_pinned(const Device& device, std::size_t count, std::size_t width);
RawView allocate_mapped(const Device& device, const Shape& shape, std::size_t width, DType dtype);
void require_same_shape(const char* op, const char* first_name, const RawView& first, const char* second_name,
                        const RawView& second);
Device device_of(const RawView& view);
/// For pinned and mapped memory, and for the cpu device.
std::byte* host_address(const RawView& view);

}  // namespace anywarp::detail
