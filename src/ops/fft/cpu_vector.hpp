#pragma once

#include <array>
#include <cstring>

#include "anywarp/complex.hpp"
#include "base/integer.hpp"

// The host transforms several lines at once, each in a lane of a vector.

#pragma GCC diagnostic ignored "-Wpsabi"  // No vector crosses a call.

namespace anywarp::ops::fourier {

template <class T>
struct Vector {
  using Lanes [[gnu::vector_size(32), gnu::aligned(32)]] = T;
  static constexpr u32 width = sizeof(Lanes) / sizeof(T);

  Vector() = default;
  Vector(const Lanes& lanes) : v(lanes) {}
  // GCC would copy a plain struct in halves, and a whole load would then wait for both stores.
  Vector(const Vector& other) : v(other.v) {}
  Vector& operator=(const Vector& other) {
    v = other.v;
    return *this;
  }
  ~Vector() = default;

  friend Vector operator+(const Vector& a, const Vector& b) { return {a.v + b.v}; }
  friend Vector operator-(const Vector& a, const Vector& b) { return {a.v - b.v}; }
  friend Vector operator*(const Vector& a, const Vector& b) { return {a.v * b.v}; }
  friend Vector operator*(const Vector& a, T b) { return {a.v * b}; }
  Vector operator-() const { return {-v}; }

  Lanes v;
};

/// One number of each line.
template <class T>
using Numbers = Complex<Vector<T>>;

using TwoWords [[gnu::vector_size(16)]] = double;
using FourWords [[gnu::vector_size(32)]] = double;

/// Lane `i` becomes `*address(i)`. Whole numbers are loaded, and shuffles part their halves.
template <class T, class Address>
Numbers<T> gather(Address address) {
  const auto quarter = [&](u32 i) {
    if constexpr (sizeof(T) == 8) {
      return std::bit_cast<TwoWords>(*address(i));
    } else {
      return TwoWords{std::bit_cast<double>(*address(2 * i)), std::bit_cast<double>(*address(2 * i + 1))};
    }
  };
  using Lanes = typename Vector<T>::Lanes;
  const auto a = Lanes(__builtin_shufflevector(quarter(0), quarter(2), 0, 1, 2, 3));
  const auto b = Lanes(__builtin_shufflevector(quarter(1), quarter(3), 0, 1, 2, 3));
  if constexpr (sizeof(T) == 8) {
    return {{__builtin_shufflevector(a, b, 0, 4, 2, 6)}, {__builtin_shufflevector(a, b, 1, 5, 3, 7)}};
  } else {
    return {{__builtin_shufflevector(a, b, 0, 2, 8, 10, 4, 6, 12, 14)},
            {__builtin_shufflevector(a, b, 1, 3, 9, 11, 5, 7, 13, 15)}};
  }
}

/// The reverse of `gather`.
template <class T, class Address>
void scatter(const Numbers<T>& numbers, Address address) {
  const auto store = [&](u32 i, TwoWords quarter) {
    if constexpr (sizeof(T) == 8) {
      std::memcpy(address(i), &quarter, sizeof quarter);
    } else {
      const double first = quarter[0];
      const double second = quarter[1];
      std::memcpy(address(2 * i), &first, sizeof first);
      std::memcpy(address(2 * i + 1), &second, sizeof second);
    }
  };
  const auto store_two = [&](u32 i, const FourWords& half) {
    store(i, __builtin_shufflevector(half, half, 0, 1));
    store(i + 2, __builtin_shufflevector(half, half, 2, 3));
  };
  const auto& [real, imag] = numbers;
  if constexpr (sizeof(T) == 8) {
    store_two(0, __builtin_shufflevector(real.v, imag.v, 0, 4, 2, 6));
    store_two(1, __builtin_shufflevector(real.v, imag.v, 1, 5, 3, 7));
  } else {
    store_two(0, FourWords(__builtin_shufflevector(real.v, imag.v, 0, 8, 1, 9, 4, 12, 5, 13)));
    store_two(1, FourWords(__builtin_shufflevector(real.v, imag.v, 2, 10, 3, 11, 6, 14, 7, 15)));
  }
}

}  // namespace anywarp::ops::fourier
