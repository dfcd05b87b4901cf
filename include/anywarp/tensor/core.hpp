#pragma once

#include "anywarp/tensor/tensor.hpp"

// The functions of tensors that all others are made of. Each does what NumPy's function of its name does,
// unless its comment says otherwise. A negative axis counts from the end.

namespace anywarp::np {

/// One axis, several, or by default all.
struct Axes {
  Axes() = default;
  Axes(int axis) : chosen(std::vector{axis}) {}
  Axes(std::initializer_list<int> axes) : chosen(axes) {}
  Axes(std::vector<int> axes) : chosen(std::move(axes)) {}

  std::optional<std::vector<int>> chosen{};
};

using Extents = std::vector<std::int64_t>;

// New tensors.

Tensor empty(Stream& stream, const Shape& shape, NumberType type = DType::f64);
/// The value broadcasts. Until something needs it in memory, the result takes none.
Tensor full(Stream& stream, const Shape& shape, const TensorArg& value, NumberType type = DType::f64);
Tensor zeros(Stream& stream, const Shape& shape, NumberType type = DType::f64);
Tensor ones(Stream& stream, const Shape& shape, NumberType type = DType::f64);
/// The 64-bit integers from 0 up to `count`.
Tensor arange(Stream& stream, std::size_t count);

/// Internal. A copy of elements in row-major order.
Tensor upload_raw(Stream& stream, const void* host, const Shape& shape, NumberType type);

/// A copy of host elements, along one axis.
template <std::ranges::contiguous_range Host>
Tensor asarray(Stream& stream, const Host& host) {
  return upload_raw(stream, std::ranges::data(host), std::ranges::size(host),
                    number_type_of<std::ranges::range_value_t<Host>>);
}

template <class T>
Tensor asarray(Stream& stream, std::initializer_list<T> host) {
  return upload_raw(stream, host.begin(), host.size(), number_type_of<T>);
}

// Views.

/// A view wherever the strides allow one, and otherwise a copy. One extent may be -1. With `copy`, it always
/// copies, or never does and throws.
Tensor reshape(const Tensor& x, const Extents& shape, std::optional<bool> copy = {});
/// By default it reverses the axes.
Tensor transpose(const Tensor& x, const Axes& axes = {});
Tensor matrix_transpose(const Tensor& x);
/// It cannot be written to, unless nothing is repeated.
Tensor broadcast_to(const Tensor& x, const Shape& shape);
Shape broadcast_shapes(const Shape& first, const Shape& second);
/// The axes are those of the result.
Tensor expand_dims(const Tensor& x, const Axes& axes);
/// By default it drops every axis of length one.
Tensor squeeze(const Tensor& x, const Axes& axes = {});
Tensor real(const Tensor& x);
Tensor imag(const Tensor& x);
/// NumPy's `x.view(type)`. Types of different sizes need a last axis that is contiguous.
Tensor view_as(const Tensor& x, NumberType type);

// Each element.

/// A row-major one.
Tensor copy(const Tensor& x);
/// The tensor itself if it is row-major, and otherwise a copy.
Tensor contiguous(const Tensor& x);
/// A new tensor. Floats become integers by truncation: they saturate, and NaN gives 0.
Tensor astype(const Tensor& x, NumberType type);
void copyto(const Tensor& destination, const TensorArg& source, Casting casting = Casting::same_kind);

#define ANYWARP_UNARY(name) \
  inline Tensor name(const TensorArg& x) { return Tensor::apply(Ufunc::name, {&x, 1}); }
#define ANYWARP_BINARY(name)                                   \
  inline Tensor name(const TensorArg& x, const TensorArg& y) { \
    return Tensor::apply(Ufunc::name, std::array{x, y});       \
  }
ANYWARP_UNARY_UFUNCS(ANYWARP_UNARY)
ANYWARP_BINARY_UFUNCS(ANYWARP_BINARY)
ANYWARP_BINARY(make_complex)
#undef ANYWARP_UNARY
#undef ANYWARP_BINARY

inline Tensor abs(const TensorArg& x) { return absolute(x); }

inline Tensor where(const TensorArg& condition, const TensorArg& x, const TensorArg& y) {
  return Tensor::apply(Ufunc::where, std::array{condition, x, y});
}

Tensor clip(const Tensor& x, const std::optional<TensorArg>& low, const std::optional<TensorArg>& high);

// Totals. Floats give the same bits on every run of a program on one device. Small floats are accumulated in
// `float`, and integers of sums and products in 64 bits unless a type is given.

struct TotalOptions {
  bool keepdims = false;
  /// To which the elements are converted, and which the result has.
  std::optional<NumberType> type{};
};

/// `ufunc.reduce`, for a ufunc that is associative and commutes.
Tensor reduce(Ufunc ufunc, const Tensor& x, const Axes& axes = {}, const TotalOptions& options = {});
/// `ufunc.accumulate`, for the same ufuncs. With no axis, the result has one.
Tensor accumulate(Ufunc ufunc, const Tensor& x, std::optional<int> axis = {},
                  std::optional<NumberType> type = {});

#define ANYWARP_TOTAL(name, ufunc)                                                               \
  inline Tensor name(const Tensor& x, const Axes& axes = {}, const TotalOptions& options = {}) { \
    return reduce(Ufunc::ufunc, x, axes, options);                                               \
  }
ANYWARP_TOTAL(sum, add)
ANYWARP_TOTAL(prod, multiply)
ANYWARP_TOTAL(min, minimum)
ANYWARP_TOTAL(max, maximum)
ANYWARP_TOTAL(any, logical_or)
ANYWARP_TOTAL(all, logical_and)
#undef ANYWARP_TOTAL

inline Tensor cumsum(const Tensor& x, std::optional<int> axis = {}, std::optional<NumberType> type = {}) {
  return accumulate(Ufunc::add, x, axis, type);
}
inline Tensor cumprod(const Tensor& x, std::optional<int> axis = {}, std::optional<NumberType> type = {}) {
  return accumulate(Ufunc::multiply, x, axis, type);
}

Tensor mean(const Tensor& x, const Axes& axes = {}, const TotalOptions& options = {});
Tensor count_nonzero(const Tensor& x, const Axes& axes = {}, bool keepdims = false);
/// The first of the least, or the first NaN.
Tensor argmin(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);
Tensor argmax(const Tensor& x, std::optional<int> axis = {}, bool keepdims = false);

// Products, of any numbers.

Tensor matmul(const Tensor& a, const Tensor& b);

// By index. An index outside its axis throws at the call. To tell, the call waits for indices whose range it
// does not know yet.

/// What is done about an index outside its axis.
enum class IndexMode : std::uint8_t { raise, wrap, clip };

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis = {},
            IndexMode mode = IndexMode::raise);
void put(const Tensor& x, const Tensor& indices, const TensorArg& values, IndexMode mode = IndexMode::raise);
/// `ufunc.at`, which combines a value with its element each time that the index names that. The order is any.
void apply_at(Ufunc ufunc, const Tensor& x, std::span<const Index> index, const TensorArg& values);

// These wait, since the length of their results depends on the elements.

Tensor flatnonzero(const Tensor& x);
std::vector<Tensor> nonzero(const Tensor& x);

}  // namespace anywarp::np
