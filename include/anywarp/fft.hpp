#pragma once

#include <concepts>
#include <vector>

#include "anywarp/complex.hpp"
#include "anywarp/view.hpp"

// Fourier transforms with NumPy's conventions, of any length from 1 to 2^26. The axes that are not
// transformed are a batch. An input is left as it was, unless it is the output. Any other overlap is an
// error.

namespace anywarp {

/// Which direction divides by the length. With `ortho`, both divide by its square root.
enum class FftNorm : std::uint8_t { backward, ortho, forward };

struct FftOptions {
  /// A negative one counts from the end. From the first of them on, an array has at most 2^29 elements.
  std::vector<int> axes{-1};
  FftNorm norm = FftNorm::backward;
};

namespace detail {

enum class FftKind : std::uint8_t { forward, inverse, from_real, to_real };

void fft(Stream& stream, FftKind kind, const RawView& input, const RawView& output,
         const FftOptions& options);

template <class T>
concept FftNumber = std::same_as<T, float> || std::same_as<T, double>;
template <class T>
using InputOf = std::type_identity_t<View<const T>>;

}  // namespace detail

/// `output[k]` is the sum of `input[j] * exp(-2 pi i j k / n)`.
template <detail::FftNumber T>
void fft(Stream& stream, const detail::InputOf<Complex<T>>& input, const View<Complex<T>>& output,
         const FftOptions& options = {}) {
  detail::fft(stream, detail::FftKind::forward, input.raw(), output.raw(), options);
}

template <detail::FftNumber T>
void ifft(Stream& stream, const detail::InputOf<Complex<T>>& input, const View<Complex<T>>& output,
          const FftOptions& options = {}) {
  detail::fft(stream, detail::FftKind::inverse, input.raw(), output.raw(), options);
}

/// Along the last of the axes, `n` real numbers give the first `n / 2 + 1` of their transform.
template <detail::FftNumber T>
void rfft(Stream& stream, const detail::InputOf<T>& input, const View<Complex<T>>& output,
          const FftOptions& options = {}) {
  detail::fft(stream, detail::FftKind::from_real, input.raw(), output.raw(), options);
}

/// The output's shape gives `n`.
template <detail::FftNumber T>
void irfft(Stream& stream, const detail::InputOf<Complex<T>>& input, const View<T>& output,
           const FftOptions& options = {}) {
  detail::fft(stream, detail::FftKind::to_real, input.raw(), output.raw(), options);
}

}  // namespace anywarp
