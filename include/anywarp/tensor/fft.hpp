#pragma once

#include "anywarp/fft.hpp"
#include "anywarp/tensor/core.hpp"

// Fourier transforms of tensors, as in `numpy.fft`. Floats of up to 32 bits are transformed in `float`, and
// all else in `double`. A length is from 1 to 2^26. The input is cut to it, or padded with zeros.

namespace anywarp::np::fft {

/// For a transform along one axis.
struct LineOptions {
  /// Of the signal. By default it is the axis's own, or for a real result 2 (m - 1), from m frequencies.
  std::optional<std::int64_t> length{};
  int axis = -1;
  FftNorm norm = FftNorm::backward;
};

Tensor fft(const Tensor& x, const LineOptions& options = {});
Tensor ifft(const Tensor& x, const LineOptions& options = {});
Tensor rfft(const Tensor& x, const LineOptions& options = {});
Tensor irfft(const Tensor& x, const LineOptions& options = {});
Tensor hfft(const Tensor& x, const LineOptions& options = {});
Tensor ihfft(const Tensor& x, const LineOptions& options = {});

/// For a transform along several axes.
struct GridOptions {
  /// One for each of the axes, where -1 means the input's own.
  std::optional<Extents> lengths{};
  /// By default all, or as many of the last as there are lengths.
  Axes axes{};
  FftNorm norm = FftNorm::backward;
};

Tensor fftn(const Tensor& x, const GridOptions& options = {});
Tensor ifftn(const Tensor& x, const GridOptions& options = {});
Tensor rfftn(const Tensor& x, const GridOptions& options = {});
Tensor irfftn(const Tensor& x, const GridOptions& options = {});

/// `spacing` is the time between samples. The type is a real float.
Tensor fftfreq(Stream& stream, std::size_t length, double spacing = 1, NumberType type = DType::f64);
Tensor rfftfreq(Stream& stream, std::size_t length, double spacing = 1, NumberType type = DType::f64);
Tensor fftshift(const Tensor& x, const Axes& axes = {});
Tensor ifftshift(const Tensor& x, const Axes& axes = {});

}  // namespace anywarp::np::fft
