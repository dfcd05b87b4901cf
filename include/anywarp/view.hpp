#pragma once

#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "anywarp/detail/raw_view.hpp"

namespace anywarp {

/// Elements in device memory: a buffer, an offset, a shape and strides. Making one copies nothing, and
/// throws if it would reach outside the view that it comes from. A view keeps its buffer alive.
/// As with `std::span`, it is `View<const T>` that is read-only, not `const View<T>`.
/// Here as in the ops, a negative axis counts from the end.
template <class T>
class View {
 public:
  using element_type = std::remove_const_t<T>;
  static constexpr bool writable = !std::is_const_v<T>;

  View() = default;
  template <class U>
    requires(std::is_same_v<const U, T> && !std::is_same_v<U, T>)
  View(const View<U>& other) : raw_(other.raw()) {}

  const Shape& shape() const { return raw_.shape; }
  std::size_t rank() const { return raw_.shape.rank(); }
  std::size_t size() const { return raw_.size(); }
  bool empty() const { return size() == 0; }
  std::int64_t byte_stride(int axis) const { return raw_.strides[shape().checked(from_start(axis))]; }
  /// Whether the elements follow each other in row-major order.
  bool is_contiguous() const { return raw_.is_contiguous(); }
  Device device() const { return detail::device_of(raw_); }

  /// Every `step`th element from `begin` up to `end`, along the first axis.
  View slice(std::size_t begin, std::size_t end, std::size_t step = 1) const {
    return slice_axis(0, begin, end, step);
  }
  View slice_axis(int axis, std::size_t begin, std::size_t end, std::size_t step = 1) const {
    return View(raw_.slice(from_start(axis), begin, end, step));
  }
  /// One position of the first axis, which the result lacks.
  View at(std::size_t index) const { return View(raw_.at(index)); }
  View reverse(int axis = 0) const { return View(raw_.reverse(from_start(axis))); }
  /// With the order of the axes reversed.
  View transpose() const { return View(raw_.transpose()); }
  /// With the last two axes swapped, so that each matrix of a batch is transposed.
  View matrix_transpose() const { return View(raw_.matrix_transpose()); }
  /// Axis `i` of the result is axis `axes[i]` of this view.
  View permute(const std::vector<int>& axes) const {
    std::vector<std::size_t> counted(axes.size());
    for (std::size_t i = 0; i < axes.size(); ++i) counted[i] = from_start(axes[i]);
    return View(raw_.permute(counted));
  }
  /// The view must be contiguous.
  View reshape(const Shape& shape) const { return View(raw_.reshape(shape)); }
  /// Repeats elements by NumPy's rules.
  View<const T> broadcast(const Shape& shape) const { return View<const T>(raw_.broadcast(shape)); }
  /// Any layout within a contiguous view. `strides` and `first` count elements.
  View strided(const Shape& shape, const std::vector<std::int64_t>& strides, std::size_t first = 0) const {
    return View(raw_.strided(shape, strides, first));
  }

  /// One member of each struct, as in `boxes.field(&Box::low)`.
  template <Number Member, std::same_as<element_type> Struct>
  auto field(Member Struct::* member) const {
    const Struct probe{};
    const auto offset =
        reinterpret_cast<const char*>(&(probe.*member)) - reinterpret_cast<const char*>(&probe);
    return View<std::conditional_t<writable, Member, const Member>>(
        raw_.field({dtype_of<Member>, static_cast<std::uint32_t>(offset)}));
  }

  /// Each row of numbers as one struct or array of them, as in `floats.rows_as<Vec3<float>>()`. The last axis
  /// must be contiguous and of that length, and the result lacks it.
  template <class Row>
    requires Number<element_type>
  auto rows_as() const {
    return View<std::conditional_t<writable, Row, const Row>>(
        raw_.rows_as(detail::fields_of<Row>(), sizeof(Row)));
  }

  explicit View(detail::RawView raw) : raw_(std::move(raw)) {}
  /// Internal, like the constructor above and `append_columns`.
  const detail::RawView& raw() const { return raw_; }
  void append_columns(detail::Columns& columns) const {
    for (const detail::Field& field : detail::fields_of<element_type>()) columns.push_back(raw_.field(field));
  }

 private:
  std::size_t from_start(int axis) const {
    return axis + (axis < 0 && axis + static_cast<int>(rank()) >= 0 ? rank() : 0);
  }

  detail::RawView raw_;
};

/// What an op can read: a view, a `zip` or `indices`.
template <class X>
concept Readable = requires(const X& x, detail::Columns& columns) {
  typename X::element_type;
  x.append_columns(columns);
};

/// What an op can write: a view of mutable elements, or a `zip` of such.
template <class X>
concept Writable = Readable<X> && X::writable;

/// Several views seen as one of tuples. See `zip`.
template <class Tuple, bool IsWritable>
class Zip {
 public:
  using element_type = Tuple;
  static constexpr bool writable = IsWritable;

  /// Internal, like `append_columns`.
  explicit Zip(detail::Columns columns) : columns_(std::move(columns)) {}
  void append_columns(detail::Columns& columns) const {
    columns.insert(columns.end(), columns_.begin(), columns_.end());
  }

 private:
  detail::Columns columns_;
};

namespace detail {

template <class X, class Model>
concept ReadableLike = Readable<X> && std::is_same_v<typename X::element_type, typename Model::element_type>;

template <class Output, class Input>
concept OutputFor = Writable<Output> && ReadableLike<Output, Input>;

template <class T>
concept MutableInteger = std::integral<T> && !std::is_const_v<T>;

template <class T>
concept MutableFloat = std::floating_point<T> && !std::is_const_v<T>;

template <class X>
concept Integers = Readable<X> && std::integral<typename X::element_type>;

template <Readable... X>
Columns columns_of(const X&... parts) {
  Columns columns;
  columns.reserve(sizeof...(X));
  (parts.append_columns(columns), ...);
  return columns;
}

}  // namespace detail

/// Element `i` is the tuple of the parts' elements `i`. It copies nothing.
template <Readable... X>
  requires(sizeof...(X) >= 1)
auto zip(const X&... parts) {
  return Zip<std::tuple<typename X::element_type...>, (X::writable && ...)>(detail::columns_of(parts...));
}

/// The numbers 0, 1, 2, ... in row-major order, as an input that takes no memory.
inline Zip<std::int64_t, false> indices(const Shape& shape) {
  detail::RawView numbers = detail::dense_view(nullptr, shape, sizeof(std::int64_t), DType::i64);
  numbers.counting = true;
  return Zip<std::int64_t, false>({numbers});
}

}  // namespace anywarp
