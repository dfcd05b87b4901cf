#pragma once

#include "ops/fft/pass.hpp"

// Between real numbers and the first half of their transform. The layout is that of the real ones.

namespace anywarp::ops::fourier {

template <class T>
void real_to_half(const Call& call, const View<const T>& input, const View<Complex<T>>& output,
                  const Layout& layout, double scale);

/// As in NumPy, imaginary parts that a real transform cannot have are passed over.
template <class T>
void half_to_real(const Call& call, const View<const Complex<T>>& input, const View<T>& output,
                  const Layout& layout, double scale);

}  // namespace anywarp::ops::fourier
