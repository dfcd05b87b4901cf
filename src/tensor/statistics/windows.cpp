// Windows that taper a signal.

#include <numbers>

#include "anywarp/tensor/numerics.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

Tensor window(Stream& stream, Window kind, std::size_t length) {
  if (length <= 1) return ones(stream, length);
  const auto span = static_cast<double>(length - 1);
  // It runs from -1 to 1, and is exactly symmetric.
  const Tensor x = (2 * arange(stream, length) - span) / span;
  const auto harmonic = [&](int number) { return cos(number * std::numbers::pi * x); };
  switch (kind) {
    case Window::bartlett: return 1 - abs(x);
    case Window::blackman: return 0.42 + 0.5 * harmonic(1) + 0.08 * harmonic(2);
    case Window::hamming: return 0.54 + 0.46 * harmonic(1);
    default: return 0.5 + 0.5 * harmonic(1);
  }
}

}  // namespace anywarp::np
