#pragma once

#include <iosfwd>
#include <optional>
#include <ranges>
#include <variant>

#include "anywarp/tensor/argument.hpp"
#include "anywarp/tensor/ufunc.hpp"
#include "anywarp/view.hpp"

namespace anywarp {
namespace tensor {
class Storage;
}

/// Python's `start:stop:step`. A negative bound counts from the end, and `Slice{}` takes a whole axis.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

/// In an index, a new axis of length one, and all the axes that nothing else names.
inline constexpr struct NewAxis {
} newaxis;
inline constexpr struct Ellipsis {
} ellipsis;

struct Index;

namespace detail {

/// Where a tensor's elements lie in its storage. The offset and the strides count bytes.
struct TensorLayout {
  Shape shape{};
  std::array<std::int64_t, max_rank> strides{};
  std::int64_t offset = 0;
};

template <class X>
concept BasicIndex =
    Number<X> || std::same_as<X, Slice> || std::same_as<X, NewAxis> || std::same_as<X, Ellipsis>;

}  // namespace detail

/// An array on a device, with a type that is known at run time, and NumPy's rules of promotion, broadcasting
/// and indexing. Copies of a `Tensor` are the same array, as Python's names are.
///
/// An operation checks its arguments and returns. Pending operations are fused into few kernels, which are
/// launched before anything else happens on their stream. A result that nothing holds by then is never
/// stored. An operation goes to the stream of the innermost `StreamScope` on its device, or else to its first
/// tensor's.
class Tensor {
 public:
  /// It stands for no array, and using it throws.
  Tensor() = default;
  /// Shares the memory of a view of numbers or of `Complex` numbers.
  template <class T>
  Tensor(Stream& stream, const View<T>& view)
      : Tensor(stream, view.raw(), number_type_of<T>, View<T>::writable) {}
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) noexcept = default;
  /// These change which array the name stands for. `assign` changes the elements.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & noexcept = default;
  ~Tensor() = default;

  const Shape& shape() const { return layout_.shape; }
  std::size_t rank() const { return layout_.shape.rank(); }
  std::size_t size() const { return layout_.shape.size(); }
  NumberType type() const { return type_; }
  const Device& device() const;
  /// The one on which an operation on this tensor would run now.
  Stream stream() const;
  bool is_contiguous() const;
  /// False for a broadcast, and for memory that was lent to be read.
  bool is_writable() const { return writable_; }

  /// A view by integers, `Slice`s, `newaxis` and `ellipsis`, as in `u(Slice{1, -1}, 0)`.
  template <detail::BasicIndex... Parts>
  Tensor operator()(const Parts&... parts) const;
  /// NumPy's `x[index]`. With tensors of integers or booleans in the index, it gives a copy.
  Tensor get(std::span<const Index> index) const;
  Tensor get(std::initializer_list<Index> index) const;
  /// NumPy's `x[index] = value`. Where an index repeats, any one of its values stays.
  void set(std::span<const Index> index, const TensorArg& value) const;
  void set(std::initializer_list<Index> index, const TensorArg& value) const;
  /// `x[...] = value`, which broadcasts and converts.
  void assign(const TensorArg& value) const;

  /// Its memory, for the other ops and for kernels. `T` is its type, or `std::uint8_t` for booleans.
  template <class T>
  View<T> view() const {
    return View<T>(share(number_type_of<T>, View<T>::writable));
  }
  /// The elements in row-major order, converted to `T`. This and `item` wait for the stream.
  template <class T>
  std::vector<T> to_vector() const {
    static_assert(!std::is_same_v<T, bool>, "take booleans as std::uint8_t");
    std::vector<T> host(size());
    download(number_type_of<T>, host.data());
    return host;
  }
  /// The only element, converted to `T`.
  template <class T = double>
  T item() const {
    T host{};
    only_element().download(number_type_of<T>, &host);
    return host;
  }

#define ANYWARP_OPERATOR(symbol, ufunc)                                   \
  friend Tensor operator symbol(const TensorArg& a, const TensorArg& b) { \
    return apply(Ufunc::ufunc, std::array{a, b});                         \
  }
#define ANYWARP_ARITHMETIC(symbol, ufunc) \
  ANYWARP_OPERATOR(symbol, ufunc)         \
  const Tensor& operator symbol##=(const TensorArg & b) const { return update(Ufunc::ufunc, b); }
  // As in NumPy, `/` gives floats, and `%` has the sign of the divisor.
  ANYWARP_ARITHMETIC(+, add)
  ANYWARP_ARITHMETIC(-, subtract)
  ANYWARP_ARITHMETIC(*, multiply)
  ANYWARP_ARITHMETIC(/, divide)
  ANYWARP_ARITHMETIC(%, remainder)
  ANYWARP_ARITHMETIC(&, bitwise_and)
  ANYWARP_ARITHMETIC(|, bitwise_or)
  ANYWARP_ARITHMETIC(^, bitwise_xor)
  ANYWARP_ARITHMETIC(<<, left_shift)
  ANYWARP_ARITHMETIC(>>, right_shift)
  ANYWARP_OPERATOR(==, equal)
  ANYWARP_OPERATOR(!=, not_equal)
  ANYWARP_OPERATOR(<, less)
  ANYWARP_OPERATOR(<=, less_equal)
  ANYWARP_OPERATOR(>, greater)
  ANYWARP_OPERATOR(>=, greater_equal)
#undef ANYWARP_ARITHMETIC
#undef ANYWARP_OPERATOR
  friend Tensor operator-(const TensorArg& a) { return apply(Ufunc::negative, {&a, 1}); }
  friend Tensor operator~(const TensorArg& a) { return apply(Ufunc::invert, {&a, 1}); }
  friend Tensor operator!(const TensorArg& a) { return apply(Ufunc::logical_not, {&a, 1}); }

  /// A ufunc of operands that broadcast, of which at least one is a tensor.
  static Tensor apply(Ufunc ufunc, std::span<const TensorArg> operands);
  /// `x = ufunc(x, other)` in place. The result must not be of a higher kind than `x`.
  const Tensor& update(Ufunc ufunc, const TensorArg& other) const;

  // The rest is internal.

  /// `owner` lives as long as any tensor over this memory.
  Tensor(Stream& stream, const detail::RawView& view, NumberType type, bool writable = true,
         std::shared_ptr<void> owner = nullptr);
  Tensor(std::shared_ptr<tensor::Storage> storage, const detail::TensorLayout& layout, NumberType type,
         bool writable = true)
      : storage_(std::move(storage)), layout_(layout), type_(type), writable_(writable) {}

  const std::shared_ptr<tensor::Storage>& storage() const;
  const detail::TensorLayout& layout() const { return layout_; }
  /// The same storage in another layout, which nothing checks.
  Tensor relaid(const detail::TensorLayout& layout) const { return {storage(), layout, type_, writable_}; }
  Tensor read_only() const { return {storage(), layout_, type_, false}; }
  /// Its memory, for an op that `stream()` is given while this tensor lives. An element is `type().bytes()`
  /// wide.
  detail::RawView raw(bool will_write = false) const;
  /// The same as a view of scalars, or two for complex numbers.
  detail::Columns columns(bool will_write = false) const;
  void download(NumberType type, void* host) const;

 private:
  detail::RawView share(NumberType type, bool will_write) const;
  const Tensor& only_element() const;

  std::shared_ptr<tensor::Storage> storage_;
  detail::TensorLayout layout_;
  NumberType type_;
  bool writable_ = true;
};

/// One part of an index.
struct Index : std::variant<std::int64_t, Slice, NewAxis, Ellipsis, Tensor> {
  Index(const Slice& part) : variant(part) {}
  Index(NewAxis part) : variant(part) {}
  Index(Ellipsis part) : variant(part) {}
  Index(Tensor part) : variant(std::move(part)) {}
  template <std::integral Integer>
    requires Number<Integer>
  Index(Integer position) : variant(static_cast<std::int64_t>(position)) {}
};

inline Tensor Tensor::get(std::initializer_list<Index> index) const { return get(std::span(index)); }

inline void Tensor::set(std::initializer_list<Index> index, const TensorArg& value) const {
  set(std::span(index), value);
}

template <detail::BasicIndex... Parts>
Tensor Tensor::operator()(const Parts&... parts) const {
  return get({Index(parts)...});
}

/// While it lives, this thread's operations on tensors of the stream's device go to this stream. An operation
/// first waits, on the device, for the stream that used its tensors last.
class StreamScope {
 public:
  explicit StreamScope(Stream& stream);
  StreamScope(const StreamScope&) = delete;
  StreamScope& operator=(const StreamScope&) = delete;
  ~StreamScope();

  /// Internal. Null if this thread has no scope on the device.
  static runtime::StreamState* innermost_on(const Device& device);

 private:
  runtime::StreamState& stream_;
  const StreamScope* outer_;
};

/// Such as "[[1, 2], [3, 4]]", with the middle of long axes left out. It waits for the stream.
std::string to_string(const Tensor& tensor);
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

}  // namespace anywarp
