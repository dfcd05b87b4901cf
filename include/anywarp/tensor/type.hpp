#pragma once

#include <complex>
#include <span>

#include "anywarp/complex.hpp"
#include "anywarp/dtype.hpp"
#include "anywarp/error.hpp"

namespace anywarp {

/// The type of a tensor's elements: any `DType`, `boolean` included, or complex numbers of floats or doubles.
struct NumberType {
  constexpr NumberType(DType type = DType::f64, bool complex = false) : part(type), is_complex(complex) {}

  /// Scalars in an element.
  constexpr std::size_t parts() const { return is_complex ? 2 : 1; }
  constexpr std::size_t bytes() const { return parts() * size_of(part); }
  constexpr bool is_boolean() const { return part == DType::boolean; }
  constexpr bool is_integer() const { return !is_boolean() && !is_float(part); }
  /// Floats and complex numbers.
  constexpr bool is_inexact() const { return is_float(part); }
  /// How a scalar lies in memory, where a boolean is a byte.
  constexpr DType stored() const { return is_boolean() ? DType::u8 : part; }

  friend constexpr bool operator==(const NumberType&, const NumberType&) = default;

  /// The type itself, or that of its real and imaginary parts.
  DType part;
  bool is_complex;
};

inline constexpr NumberType complex64{DType::f32, true};
inline constexpr NumberType complex128{DType::f64, true};

namespace detail {

template <class T>
struct NumberTypeOf {
  static constexpr NumberType value = dtype_of<T>;
};
template <std::floating_point T>
struct NumberTypeOf<Complex<T>> {
  static constexpr NumberType value{dtype_of<T>, true};
};
template <std::floating_point T>
struct NumberTypeOf<std::complex<T>> : NumberTypeOf<Complex<T>> {};

}  // namespace detail

/// For `bool`, a `Number`, `Complex` and `std::complex`.
template <class T>
inline constexpr NumberType number_type_of = detail::NumberTypeOf<std::remove_cv_t<T>>::value;

/// NumPy's, such as "complex64".
std::string_view name_of(NumberType type);

/// An operand as promotion sees it. A weak one is a plain number, which takes the type of what stands beside
/// it unless that is of a lower kind. Its own type is `i64`, `f64` or `complex128`.
struct OperandType {
  NumberType type;
  bool weak = false;
};

/// As `numpy.result_type`.
NumberType result_type(std::span<const OperandType> operands);
NumberType result_type(NumberType first, NumberType second);

enum class Casting : std::uint8_t { no, safe, same_kind, unsafe };

/// As `numpy.can_cast`. A weak number may be cast safely to any type of its own kind or of a higher one.
bool can_cast(OperandType from, NumberType to, Casting casting = Casting::safe);

/// A bad argument, for which NumPy has an exception other than ValueError.
class TensorError : public Error {
 public:
  enum class Kind : std::uint8_t { type, index, axis, overflow, linear_algebra };

  TensorError(Kind kind, const std::string& message)
      : Error(ErrorCode::invalid_argument, message), kind_(kind) {}

  Kind kind() const noexcept { return kind_; }

 private:
  Kind kind_;
};

}  // namespace anywarp
