// NumPy's conventions for Fourier transforms, on the op of that name.

#include "anywarp/tensor/fft.hpp"

#include <numeric>

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

using detail::FftKind;

constexpr i64 longest_transform = i64{1} << 26;

void require_transform_length(i64 length) {
  if (length < 1 || length > longest_transform)
    reject("fft: expected a length from 1 to 2^26, but got {}", length);
}

/// In the type, and cut to the shape or padded to it with zeros.
Tensor fitted(const Tensor& x, const Shape& shape, NumberType type) {
  Tensor kept = x;
  std::vector<np::Padding> widths(x.rank());
  for (std::size_t axis = 0; axis < x.rank(); ++axis) {
    kept = slice_along(kept, axis, {0, shape[axis]});
    widths[axis].after = shape[axis] - kept.shape()[axis];
  }
  return as_type(kept.shape() == shape ? kept : np::pad(kept, widths), type);
}

std::vector<std::size_t> transformed_axes(const Tensor& x, const np::fft::GridOptions& options) {
  if (options.axes.chosen || !options.lengths) return axes_in(options.axes, x.rank());
  std::vector<int> last(options.lengths->size());
  std::iota(last.begin(), last.end(), -static_cast<int>(last.size()));
  return axes_in(last, x.rank());
}

Tensor transformed(FftKind kind, const Tensor& x, const np::fft::GridOptions& options) {
  if (kind == FftKind::from_real && x.type().is_complex)
    refuse(Refusal::type, "fft: expected real numbers, but got {}", name_of(x.type()));
  const std::vector<std::size_t> axes = transformed_axes(x, options);
  if (axes.empty()) reject("fft: expected one or more axes");
  if (options.lengths && options.lengths->size() != axes.size())
    reject("fft: expected a length for each of {} axes, but got {}", axes.size(), options.lengths->size());

  np::Extents signal = extents_of(x.shape());
  if (kind == FftKind::to_real && !options.lengths) signal[axes.back()] = 2 * (signal[axes.back()] - 1);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (options.lengths && (*options.lengths)[i] != -1) signal[axes[i]] = (*options.lengths)[i];
    require_transform_length(signal[axes[i]]);
  }
  np::Extents spectrum = signal;
  if (kind == FftKind::from_real || kind == FftKind::to_real)
    spectrum[axes.back()] = signal[axes.back()] / 2 + 1;

  const DType real = x.type().is_inexact() && x.type().part != DType::f64 ? DType::f32 : DType::f64;
  const bool from_real = kind == FftKind::from_real;
  const bool to_real = kind == FftKind::to_real;
  Stream stream = x.stream();
  const StreamScope scope(stream);
  const Tensor input = fitted(x, shape_from(from_real ? signal : spectrum), {real, !from_real});
  Tensor output = np::empty(stream, shape_from(to_real ? signal : spectrum), {real, !to_real});
  detail::fft(stream, kind, input.raw(), output.raw(true),
              {std::vector<int>(axes.begin(), axes.end()), options.norm});
  return output;
}

Tensor transformed_lines(FftKind kind, const Tensor& x, const np::fft::LineOptions& options) {
  np::fft::GridOptions grid{.axes = options.axis, .norm = options.norm};
  if (options.length) {
    require_transform_length(*options.length);
    grid.lengths = np::Extents{*options.length};
  }
  return transformed(kind, x, grid);
}

/// A Hermitian transform is a real one in the other direction, which must not change who divides.
np::fft::LineOptions with_opposite_norm(np::fft::LineOptions options) {
  if (options.norm != FftNorm::ortho)
    options.norm = options.norm == FftNorm::forward ? FftNorm::backward : FftNorm::forward;
  return options;
}

Tensor frequencies(const Tensor& cycles, std::size_t length, double spacing, NumberType type) {
  if (length == 0) reject("fftfreq: expected a length of one or more");
  if (!type.is_inexact() || type.is_complex)
    reject("fftfreq: expected a real float type, but got {}", name_of(type));
  return as_type(cycles * (1 / (static_cast<double>(length) * spacing)), type);
}

Tensor rolled_by_halves(const Tensor& x, const np::Axes& axes, i64 direction) {
  np::Extents shifts;
  std::vector<int> chosen;
  for (const std::size_t axis : axes_in(axes, x.rank())) {
    shifts.push_back(direction * static_cast<i64>(x.shape()[axis] / 2));
    chosen.push_back(static_cast<int>(axis));
  }
  return np::roll(x, shifts, chosen);
}

}  // namespace
}  // namespace tensor

namespace np::fft {

using namespace tensor;

Tensor fft(const Tensor& x, const LineOptions& options) {
  return transformed_lines(FftKind::forward, x, options);
}

Tensor ifft(const Tensor& x, const LineOptions& options) {
  return transformed_lines(FftKind::inverse, x, options);
}

Tensor rfft(const Tensor& x, const LineOptions& options) {
  return transformed_lines(FftKind::from_real, x, options);
}

Tensor irfft(const Tensor& x, const LineOptions& options) {
  return transformed_lines(FftKind::to_real, x, options);
}

Tensor hfft(const Tensor& x, const LineOptions& options) {
  return irfft(x.type().is_complex ? conjugate(x) : x, with_opposite_norm(options));
}

Tensor ihfft(const Tensor& x, const LineOptions& options) {
  return conjugate(rfft(x, with_opposite_norm(options)));
}

Tensor fftn(const Tensor& x, const GridOptions& options) { return transformed(FftKind::forward, x, options); }

Tensor ifftn(const Tensor& x, const GridOptions& options) {
  return transformed(FftKind::inverse, x, options);
}

Tensor rfftn(const Tensor& x, const GridOptions& options) {
  return transformed(FftKind::from_real, x, options);
}

Tensor irfftn(const Tensor& x, const GridOptions& options) {
  return transformed(FftKind::to_real, x, options);
}

Tensor fftfreq(Stream& stream, std::size_t length, double spacing, NumberType type) {
  const Tensor positions = arange(stream, length);
  return frequencies(np::where(positions < (length + 1) / 2, positions, positions - length), length, spacing,
                     type);
}

Tensor rfftfreq(Stream& stream, std::size_t length, double spacing, NumberType type) {
  return frequencies(arange(stream, length / 2 + 1), length, spacing, type);
}

Tensor fftshift(const Tensor& x, const Axes& axes) { return rolled_by_halves(x, axes, 1); }

Tensor ifftshift(const Tensor& x, const Axes& axes) { return rolled_by_halves(x, axes, -1); }

}  // namespace np::fft
}  // namespace anywarp
