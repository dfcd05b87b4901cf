#pragma once

#include "ops/fft/pass.hpp"

// Between real numbers and the first half of their transform. The layout is that of the real ones.

namespace anywarp::ops::fourier {

/// Whether a line is transformed as half as many complex numbers.
inline bool packs(const Layout& layout) { return layout.inner == 1 && layout.length % 2 == 0; }

/// Twice a number of the true transform from two of the packed one, or the reverse. The two mirror each
/// other, and `root` is the real length's, to the power of the first one's place.
template <bool Unpacks, class V, class Part>
Complex<V> untangled(const Complex<V>& own, const Complex<V>& mirrored, const Complex<Part>& root) {
  const Complex<V> other = conj(mirrored);
  const Complex<V> odd = times(own - other, Complex<Part>{root.imag, Unpacks ? -root.real : root.real});
  return own + other + odd;
}

template <class T>
void real_to_half(const Call& call, const View<const T>& input, const View<Complex<T>>& output,
                  const Layout& layout, double scale);

/// As in NumPy, imaginary parts that a real transform cannot have are passed over.
template <class T>
void half_to_real(const Call& call, const View<const Complex<T>>& input, const View<T>& output,
                  const Layout& layout, double scale);

}  // namespace anywarp::ops::fourier
