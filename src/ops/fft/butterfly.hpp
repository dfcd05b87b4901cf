#pragma once

#include <cmath>
#include <numbers>

#include "anywarp/complex.hpp"
#include "anywarp/lang/math.hpp"
#include "base/integer.hpp"

// Transforms of a few numbers in registers, traced or in the host's vectors. `T` is the precision of the
// constants.

namespace anywarp::ops::fourier {

inline constexpr u32 largest_radix = 16;
inline constexpr u32 largest_prime = 13;

/// exp(-2 pi i step / steps).
template <class T>
Complex<T> root_of_unity(u64 step, u64 steps) {
  const long double angle =
      -2 * std::numbers::pi_v<long double> * static_cast<long double>(step) / static_cast<long double>(steps);
  return {static_cast<T>(static_cast<double>(std::cos(angle))),
          static_cast<T>(static_cast<double>(std::sin(angle)))};
}

/// Calls `body` with each index as a type, so that it is a constant to the host's compiler too.
template <u32 Count, class Body>
void unrolled(Body body) {
  [&]<u32... I>(std::integer_sequence<u32, I...>) {
    (body(std::integral_constant<u32, I>()), ...);
  }(std::make_integer_sequence<u32, Count>());
}

template <class V, class Part>
Complex<V> times(const Complex<V>& x, const Complex<Part>& factor) {
  if constexpr (Traced<V>) {
    return {fma(x.real, factor.real, -(x.imag * factor.imag)),
            fma(x.real, factor.imag, x.imag * factor.real)};
  } else {
    return {x.real * factor.real - x.imag * factor.imag, x.real * factor.imag + x.imag * factor.real};
  }
}

template <class T, u32 Step, u32 Steps>
Complex<T> constant_root() {
  constexpr double angle = -2 * std::numbers::pi * (Step % Steps) / Steps;
  return {static_cast<T>(std::cos(angle)), static_cast<T>(std::sin(angle))};
}

template <class T, u32 Step, u32 Steps, class V>
Complex<V> turned(const Complex<V>& x) {
  if constexpr (Step == 0)
    return x;
  else if constexpr (4 * Step == Steps)
    return {x.imag, -x.real};
  else
    return times(x, constant_root<T, Step, Steps>());
}

/// An odd prime. Inputs that mirror each other are added and subtracted first, which halves the products.
template <class T, u32 N, class V>
void prime_butterfly(std::array<Complex<V>, N>& x) {
  std::array<Complex<V>, N / 2> sums;
  std::array<Complex<V>, N / 2> differences;
  const Complex<V> first = x[0];
  for (u32 j = 0; j < N / 2; ++j) {
    sums[j] = x[j + 1] + x[N - 1 - j];
    differences[j] = x[j + 1] - x[N - 1 - j];
    x[0] = x[0] + sums[j];
  }
  unrolled<N / 2>([&]<class K>(K) {
    Complex<V> even = first;
    Complex<V> odd;
    unrolled<N / 2>([&]<class J>(J) {
      const Complex<T> root = constant_root<T, (J::value + 1) * (K::value + 1), N>();
      even = even + Complex<V>{sums[J::value].real * root.real, sums[J::value].imag * root.real};
      const Complex<V> term{differences[J::value].imag * -root.imag, differences[J::value].real * root.imag};
      odd = J::value == 0 ? term : odd + term;
    });
    x[K::value + 1] = even + odd;
    x[N - 1 - K::value] = even - odd;
  });
}

template <class T, u32 N, class V>
void butterfly(std::array<Complex<V>, N>& x) {
  constexpr u32 across = N % 4 == 0 && N > 4 ? 4 : N % 2 == 0 ? 2 : N % 3 == 0 ? 3 : N;
  if constexpr (N == 2) {
    const Complex<V> sum = x[0] + x[1];
    x[1] = x[0] - x[1];
    x[0] = sum;
  } else if constexpr (across == N) {
    prime_butterfly<T, N>(x);
  } else {
    constexpr u32 down = N / across;
    std::array<std::array<Complex<V>, across>, down> rows;
    unrolled<across>([&]<class Column>(Column) {
      std::array<Complex<V>, down> column;
      unrolled<down>([&](u32 row) { column[row] = x[row * across + Column::value]; });
      butterfly<T, down>(column);
      unrolled<down>([&]<class Row>(Row) {
        rows[Row::value][Column::value] = turned<T, Row::value * Column::value, N>(column[Row::value]);
      });
    });
    unrolled<down>([&](u32 row) {
      butterfly<T, across>(rows[row]);
      unrolled<across>([&](u32 column) { x[column * down + row] = rows[row][column]; });
    });
  }
}

/// Calls `visit` with a radix from 1 to 16 as a type.
template <class Visit>
void visit_radix(u32 radix, Visit visit) {
  unrolled<largest_radix>([&]<class I>(I) {
    if (radix == I::value + 1) visit(std::integral_constant<u32, I::value + 1>());
  });
}

}  // namespace anywarp::ops::fourier
