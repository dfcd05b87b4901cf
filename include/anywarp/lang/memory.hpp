#pragma once

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <utility>

#include "anywarp/detail/region.hpp"

namespace anywarp {

/// `span[i]` of writable memory. It is the value that was there when it was written down, so
/// `auto x = span[i]` copies as in C++, and only the expression itself can be assigned to.
template <class T>
class Ref : public Value<T> {
 public:
  explicit Ref(const detail::Place& place) : Value<T>(detail::load(place)), place_(place) {}
  Ref(const Ref&) = default;
  ~Ref() = default;

  // NOLINTBEGIN(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment): these store
  template <Operand X>
  void operator=(const X& x) && {
    detail::store(place_, detail::node_of(x));
  }
  void operator=(const Ref& other) && { detail::store(place_, other.node()); }
  // NOLINTEND(misc-unconventional-assign-operator, bugprone-unhandled-self-assignment)

  /// Internal.
  const detail::Place& place() const { return place_; }

 private:
  detail::Place place_;
};

/// Consecutive elements of global, shared, local or constant memory, inside a kernel.
/// `Span<const T>` is read-only. An access outside the whole array is not made, and is a fault.
template <class T>
class Span {
  using Plain = std::remove_const_t<T>;
  static constexpr bool writable = !std::is_const_v<T>;
  static constexpr bool scalar = Traced<Element<T>>;

 public:
  explicit Span(detail::Region region) : region_(std::move(region)) {}
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_same_v<U, T>)
  Span(const Span<U>& other) : region_(other.region()) {}

  Value<std::uint64_t> size() const { return Value<std::uint64_t>(region_.size()); }
  /// The elements from `first` on, like `pointer + first`.
  Span from(const detail::Subscript& first) const { return Span(region_.from(first)); }

  /// Writable tuples and structs use `load` and `store` instead.
  auto operator[](const detail::Subscript& index) const
    requires(scalar || !writable)
  {
    if constexpr (writable) {
      return Ref<T>(region_.place(index));
    } else {
      return load(index);
    }
  }

  Element<T> load(const detail::Subscript& index) const {
    return detail::unpack<Element<T>>(region_.load(index));
  }
  void store(const detail::Subscript& index, const Element<T>& element) const
    requires writable
  {
    region_.store(index, detail::pack(element));
  }
  /// The same struct with other members, such as `Var`s.
  template <class E>
    requires(writable && !scalar && std::is_aggregate_v<E> && !std::is_convertible_v<E, Element<T>> &&
             std::is_same_v<Element<E>, Element<T>>)
  void store(const detail::Subscript& index, const E& element) const {
    region_.store(index, detail::pack(element));
  }

  /// A hint that the cache line of an element will be read soon, by any block. A device may ignore it.
  void prefetch(const detail::Subscript& index) const { region_.prefetch(index); }

  /// `N` numbers in as few accesses as the hardware allows. `N` is a power of two, and the address
  /// must be a multiple of their size, or of 16 bytes if that is less.
  template <std::size_t N>
    requires scalar
  std::array<Value<Plain>, N> load_vector(const detail::Subscript& index) const {
    return detail::unpack<std::array<Value<Plain>, N>>(region_.load_vector(index, N));
  }
  template <Operand X, std::size_t N>
    requires(scalar && writable)
  void store_vector(const detail::Subscript& index, const std::array<X, N>& values) const {
    region_.store_vector(index, detail::pack(values));
  }
  /// Whether element `index` lies on a 16-byte boundary. The first of an `Array` or a `Shared` does.
  Value<bool> is_aligned(const detail::Subscript& index) const
    requires scalar
  {
    return Value<bool>(region_.is_aligned(index, 16));
  }

  /// Internal.
  const detail::Region& region() const { return region_; }

 private:
  detail::Region region_;
};

/// A kernel parameter that takes a contiguous view, and only reads it.
template <class T>
using In = Span<const T>;

/// A kernel parameter that takes a contiguous view, and may read and write it.
template <class T>
using Out = Span<T>;

namespace detail {

template <class T, Space Where>
class KernelArray : public Span<T> {
 public:
  explicit KernelArray(std::size_t count)
    requires(!std::is_same_v<T, Dynamic>)
      : Span<T>(Region::array(Where, fields_of<T>(), count)) {}
  KernelArray(DType type, std::size_t count)
    requires std::is_same_v<T, Dynamic>
      : Span<T>(Region::array(Where, std::array{Field{type, 0}}, count)) {}
};

}  // namespace detail

/// An array that a block's threads share: `Shared<float> tile{256}`. It starts with any contents.
template <class T>
using Shared = detail::KernelArray<T, detail::Space::shared>;

/// An array of each thread, for indices that are known only on the device. It starts with any contents.
template <class T>
using Local = detail::KernelArray<T, detail::Space::local>;

/// A table that is compiled into the kernel.
template <Number T>
class Constant : public Span<const T> {
 public:
  explicit Constant(std::span<const T> values) : Span<const T>(make(values)) {}
  Constant(std::initializer_list<T> values) : Span<const T>(make(values)) {}

 private:
  static detail::Region make(std::span<const T> values) {
    std::vector<std::uint64_t> bits(values.size());
    std::transform(values.begin(), values.end(), bits.begin(), detail::to_bits<T>);
    return detail::Region::constant(dtype_of<T>, std::move(bits));
  }
};

}  // namespace anywarp
