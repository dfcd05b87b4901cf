#pragma once

#include "anywarp/detail/node.hpp"
#include "anywarp/tensor/type.hpp"

namespace anywarp {

class Tensor;

namespace detail {

/// A number on the host, as an operand beside tensors.
struct HostNumber {
  OperandType type{};
  /// Its value, rounded to doubles.
  std::complex<double> value{};
  /// An integer's exact value, modulo 2^64, and whether it lies from -2^63 to 2^64 - 1.
  std::uint64_t bits = 0;
  bool fits_64_bits = true;
};

}  // namespace detail

/// A tensor, which must outlive this, or a number. A plain number is weak, as Python's are in NumPy: `x *
/// 0.5` keeps the type of a float tensor, and an integer must fit the type of an integer tensor.
class TensorArg {
 public:
  using Line = std::source_location;

  TensorArg(const Tensor& tensor, detail::Origin where = Line::current()) : tensor_(&tensor), where_(where) {}
  template <std::integral T>
  TensorArg(T number, detail::Origin where = Line::current())
      : number_{std::is_same_v<T, bool> ? OperandType{DType::boolean} : OperandType{DType::i64, true},
                static_cast<double>(number), static_cast<std::uint64_t>(number)},
        where_(where) {}
  template <std::floating_point T>
  TensorArg(T number, detail::Origin where = Line::current())
      : number_{{DType::f64, true}, static_cast<double>(number)}, where_(where) {}
  template <std::floating_point T>
  TensorArg(std::complex<T> number, detail::Origin where = Line::current())
      : number_{{complex128, true}, number}, where_(where) {}

  // The rest is internal.

  explicit TensorArg(const detail::HostNumber& number) : number_(number) {}

  /// Null for a number.
  const Tensor* tensor() const { return tensor_; }
  const detail::HostNumber& number() const { return number_; }
  OperandType type() const;
  /// The line that passed it.
  const detail::Origin& where() const { return where_; }

 private:
  const Tensor* tensor_ = nullptr;
  detail::HostNumber number_;
  detail::Origin where_;
};

}  // namespace anywarp
