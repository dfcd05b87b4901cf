#pragma once

#include "ops/common/items.hpp"
#include "ops/common/views.hpp"
#include "ops/fft/butterfly.hpp"

// Stockham's transform sorts itself as it goes. A step of radix R, after steps whose radices multiply to
// `done`, has N / R butterflies. Butterfly j, with k = j % done:
//
//   reads     x[j + r * N / R] for each r below R, times exp(-2 pi i k r / (done * R))
//   writes    its transform to y[(j - k) * R + k + r * done]
//
// It is used at two levels. A pass is a step through memory whose butterflies, its lines, are long. A block
// does those by stages, which are steps through shared memory.

namespace anywarp::ops::fourier {

/// Contiguous numbers of the shape (outer, length, inner), which are transformed along the middle.
struct Layout {
  u32 outer, length, inner;

  std::size_t size() const { return std::size_t{outer} * length * inner; }
};

/// The imaginary parts are multiplied by `sign` before and after, which for -1 gives the inverse.
struct Finish {
  double sign = 1;
  double scale = 1;
};

/// Any power of exp(-2 pi i / count), as the product of an entry from each of two short tables.
template <class T>
struct Roots {
  Roots(const Call& call, u32 count);

  u32 low_bits;
  View<const Complex<T>> table;
};

template <class Table, class U>
auto root_at(const Table& table, const U& low_bits, const U& power) {
  return times(table[power & ((1U << low_bits) - 1)], table[(power >> low_bits) + (1U << low_bits)]);
}

/// The radices of a line's stages, and zeros after them.
using Stages = std::array<u32, 12>;

template <class T>
struct Pass {
  View<const Complex<T>> input;
  View<Complex<T>> output;
  Layout layout;
  /// Of a line, and of all earlier passes' together.
  u32 radix;
  u32 done;
  Stages stages;
  /// For each stage after the first, its factors by r from 1 and then by k.
  View<const Complex<T>> twiddles;
  /// Of the whole length.
  Roots<T> roots;
  T sign_before;
  T real_scale;
  T imag_scale;

  u32 lines() const { return layout.size() / radix; }
  /// Between a line's numbers.
  u32 input_stride() const { return layout.length / radix * layout.inner; }
  u32 output_stride() const { return done * layout.inner; }
};

/// Where a line starts in the input and in the output, and the power of the roots by which its factors grow.
template <class U>
struct Line {
  Line(const U& line, u32 radix, const U& input_stride, const U& output_stride, const U& inner) {
    const U rest = line % input_stride;
    const U unsorted = rest % output_stride;
    input = (line - rest) * radix + rest;
    output = (line - unsorted) * radix + unsorted;
    power = unsorted / inner * (input_stride / output_stride);
  }

  U input, output, power;
};

/// The longest line that a pass takes, where its numbers lie side by side and where they do not.
struct Limits {
  u32 alone;
  u32 strided;
};

Limits limits_on_device(const Call& call, std::size_t scalar_bytes);
template <class T>
void pass_on_device(const Call& call, const Pass<T>& pass);

/// Of any length. The two are one view or lie apart, and start at multiples of an element's size.
template <class T>
void transform_axis(const Call& call, const View<const Complex<T>>& input, const View<Complex<T>>& output,
                    const Layout& layout, const Finish& finish);

/// The same memory as one axis of another type.
template <class To, class From>
View<To> retyped(const View<From>& view, DType scalar) {
  return View<To>(dense_view_at(view.raw(), view.size() * sizeof(From) / sizeof(To), sizeof(To), scalar));
}

}  // namespace anywarp::ops::fourier
