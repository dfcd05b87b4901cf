#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "anywarp/small_float.hpp"

namespace anywarp {

/// A scalar type, known at run time. `boolean` exists inside kernels only: arrays hold numbers.
enum class DType : std::uint8_t {
  boolean,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  f32,
  f64,
  f16,
  bf16,
  f8_e4m3,
  f8_e5m2
};

/// An 8- to 64-bit integer or float.
template <class T>
concept Number = (std::is_arithmetic_v<T> && !std::is_same_v<std::remove_cv_t<T>, bool> && sizeof(T) <= 8) ||
                 detail::IsSmallFloat<T>;

/// An 8- to 64-bit float.
template <class T>
concept Float = Number<T> && !std::is_integral_v<T>;

constexpr std::size_t size_of(DType type) {
  if (type == DType::i64 || type == DType::u64 || type == DType::f64) return 8;
  if (type == DType::i32 || type == DType::u32 || type == DType::f32) return 4;
  return type == DType::i16 || type == DType::u16 || type == DType::f16 || type == DType::bf16 ? 2 : 1;
}

/// Of any width.
constexpr bool is_float(DType type) { return type >= DType::f32; }

constexpr bool is_signed_integer(DType type) {
  return type == DType::i8 || type == DType::i16 || type == DType::i32 || type == DType::i64;
}

/// The name that NumPy or ml_dtypes has for the type, such as "float32".
std::string_view name_of(DType type);

namespace detail {

constexpr bool is_small_float(DType type) { return type >= DType::f16; }

constexpr DType integer_type(std::size_t bytes, bool is_signed) {
  using enum DType;
  if (bytes == 1) return is_signed ? i8 : u8;
  if (bytes == 2) return is_signed ? i16 : u16;
  if (bytes == 4) return is_signed ? i32 : u32;
  return is_signed ? i64 : u64;
}

/// The unsigned integer type of the same width.
constexpr DType bits_type(DType type) { return integer_type(size_of(type), false); }

template <class T>
constexpr DType find_dtype() {
  if constexpr (std::is_same_v<T, bool>) return DType::boolean;
  if constexpr (std::is_same_v<T, half>) return DType::f16;
  if constexpr (std::is_same_v<T, bfloat16>) return DType::bf16;
  if constexpr (std::is_same_v<T, e4m3>) return DType::f8_e4m3;
  if constexpr (std::is_same_v<T, e5m2>) return DType::f8_e5m2;
  if constexpr (std::is_floating_point_v<T>) return sizeof(T) == 4 ? DType::f32 : DType::f64;
  return integer_type(sizeof(T), std::is_signed_v<T>);
}

/// A scalar's bit pattern. Narrow numbers are widened to 32 bits, as kernels hold them.
template <class T>
constexpr std::uint64_t to_bits(T value) {
  if constexpr (IsSmallFloat<T>) {
    return value.bits();
  } else if constexpr (sizeof(T) == 8) {
    return std::bit_cast<std::uint64_t>(value);
  } else {
    return std::bit_cast<std::uint32_t>(+value);
  }
}

}  // namespace detail

template <class T>
  requires(std::is_arithmetic_v<T> || Number<T>)
inline constexpr DType dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

/// Calls `function` with a zero of the C++ type that `type` names. `boolean` counts as `u8`.
template <class F>
constexpr decltype(auto) visit_dtype(DType type, F&& function) {
  switch (type) {
    case DType::i8: return function(std::int8_t{});
    case DType::i16: return function(std::int16_t{});
    case DType::u16: return function(std::uint16_t{});
    case DType::i32: return function(std::int32_t{});
    case DType::u32: return function(std::uint32_t{});
    case DType::i64: return function(std::int64_t{});
    case DType::u64: return function(std::uint64_t{});
    case DType::f32: return function(float{});
    case DType::f64: return function(double{});
    case DType::f16: return function(half{});
    case DType::bf16: return function(bfloat16{});
    case DType::f8_e4m3: return function(e4m3{});
    case DType::f8_e5m2: return function(e5m2{});
    default: return function(std::uint8_t{});
  }
}

}  // namespace anywarp
