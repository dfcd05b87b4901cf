#pragma once

#include "anywarp/view.hpp"

// Counting samples by bin, as `numpy.histogram` does. A bin includes its lower edge, and the last bin its
// upper edge too. Samples outside all bins, and NaNs, are not counted. The counts are replaced; there are 1
// to 2^26 of them.

namespace anywarp {
namespace detail {

void histogram(Stream& stream, const RawView& samples, double low, double high, const RawView& counts);
void histogram(Stream& stream, const RawView& samples, const RawView& edges, const RawView& counts);

template <class T>
concept Count = MutableInteger<T> && sizeof(T) >= 4;

}  // namespace detail

/// Even bins from `low` to `high`. The edges are those of `numpy.linspace`: floats for float samples, and
/// otherwise doubles.
template <Number T, detail::Count Count>
void histogram(Stream& stream, const View<T>& samples, double low, double high, const View<Count>& counts) {
  detail::histogram(stream, samples.raw(), low, high, counts.raw());
}

/// Given bins, with one more edge than counts. Edges are read on the device. If they run backwards or one is
/// NaN, the stream's next wait throws `ErrorCode::kernel_fault`. A sample and an edge are compared in a type
/// that holds both, or else as doubles.
template <Number T, Number Edge, detail::Count Count>
void histogram(Stream& stream, const View<T>& samples, const View<Edge>& edges, const View<Count>& counts) {
  detail::histogram(stream, samples.raw(), edges.raw(), counts.raw());
}

}  // namespace anywarp
