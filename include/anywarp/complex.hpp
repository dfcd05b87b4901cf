#pragma once

#include "anywarp/lang/element.hpp"

namespace anywarp {

/// Laid out as `std::complex` is. It is an element, so one expression serves the host and a kernel.
template <class T>
struct Complex {
  T real, imag;

  friend Complex operator+(const Complex& a, const Complex& b) { return {a.real + b.real, a.imag + b.imag}; }
  friend Complex operator-(const Complex& a, const Complex& b) { return {a.real - b.real, a.imag - b.imag}; }
  friend Complex operator*(const Complex& a, const Complex& b) {
    return {a.real * b.real - a.imag * b.imag, a.real * b.imag + a.imag * b.real};
  }
  friend Complex operator*(const Complex& a, const T& scale) { return {a.real * scale, a.imag * scale}; }
  friend Complex operator*(const T& scale, const Complex& a) { return a * scale; }
  friend Complex conj(const Complex& a) { return {a.real, -a.imag}; }
  /// The square of its magnitude.
  friend T norm(const Complex& a) { return a.real * a.real + a.imag * a.imag; }
};

template <class T>
Complex(T, T) -> Complex<T>;

}  // namespace anywarp
