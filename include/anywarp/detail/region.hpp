#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "anywarp/lang/element.hpp"

namespace anywarp::detail {

/// The index along one axis of an array that has several.
struct AxisIndex {
  Node index;
  Node length;
};

/// An index, with the line that uses it.
struct Subscript {
  template <Operand X>
  Subscript(const X& x, Origin location = std::source_location::current())
      : index(node_of(x)), where(location) {}

  Node index;
  Origin where;
  /// If `index` was computed from these, they are tested in its place.
  std::span<const AxisIndex> axes{};
};

/// One scalar in memory.
struct Place {
  std::uint32_t storage = 0;
  DType type = DType::u32;
  Node index;
  Origin where;
};

Node load(const Place& place);
void store(const Place& place, Node value);

enum class Space : std::uint8_t { global, shared, local, constant };

/// Consecutive elements in any kind of memory, with their type erased.
class Region {
 public:
  /// The next buffer parameter of the kernel.
  static Region parameter(std::span<const Field> fields, std::size_t element_bytes, bool writable);
  /// A new shared or local array. Each field gets an array of its own, which spares bank conflicts.
  static Region array(Space space, std::span<const Field> fields, std::size_t count);
  static Region constant(DType type, std::vector<std::uint64_t> bits);
  /// The words through which kernels print and report faults.
  static Region log();

  Node size() const;
  Region from(const Subscript& first) const;
  /// For the library's own accesses, which cannot leave a whole array. Only checked mode tests them.
  Region trusted() const;
  Space space() const { return space_; }
  DType dtype() const { return columns_.front().type; }
  std::size_t fields() const { return columns_.size(); }
  /// Whether an element is one scalar, with no gap before the next.
  bool is_dense() const { return fields() == 1 && columns_.front().stride == 1; }
  Node is_aligned(const Subscript& at, std::size_t bytes) const;

  Place place(const Subscript& at, std::size_t field = 0) const;
  /// The first of `count` elements that one access takes. Its address must be a multiple of `alignment`
  /// bytes.
  Place place_of_run(const Subscript& at, const Value<std::uint64_t>& count, std::size_t alignment) const;
  Pack load(const Subscript& at) const;
  void store(const Subscript& at, const Pack& element) const;
  void prefetch(const Subscript& at) const;
  /// `count` consecutive scalars, in accesses of up to 16 bytes.
  Pack load_vector(const Subscript& at, std::size_t count) const;
  void store_vector(const Subscript& at, const Pack& scalars) const;
  /// One vector access of 1, 2 or 4 words, left as they lie. Shared memory must hold floats of up to 32 bits.
  Pack load_words(const Subscript& at, std::size_t words) const;
  void store_words(const Subscript& at, const Pack& words) const;

 private:
  /// A field of element `i` is scalar `i * stride + offset` of its storage.
  struct Column {
    std::uint32_t storage;
    DType type;
    std::uint32_t stride;
    std::uint32_t offset;

    std::size_t first_byte() const { return offset * size_of(type); }
  };

  Region(Space space, std::vector<Column> columns, Node size);
  Value<Dynamic> element_index(const Subscript& at) const;
  std::size_t element_bytes() const { return columns_.front().stride * size_of(dtype()); }
  Place unguarded_place(const Subscript& at, std::size_t field) const;
  /// Whether an element is a struct that is best moved as the words that hold it.
  bool moves_as_words() const;
  Pack load_as_words(const Subscript& at) const;
  void store_as_words(const Subscript& at, const Pack& element) const;
  /// Calls `move` with the place and the number of words of each access that takes, and its first byte.
  void for_each_run_of_words(const Subscript& at,
                             const std::function<void(const Place&, std::size_t, std::size_t)>& move) const;
  /// Signed, and wide enough that no bad index wraps round to a good one.
  Value<Dynamic> index_to_test(const Subscript& at) const;

  Space space_;
  std::vector<Column> columns_;
  Node first_;
  Node end_;
  bool is_guarded_;
};

}  // namespace anywarp::detail
