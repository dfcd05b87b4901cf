// Convolutions of vectors, as sums over sliding windows. The windows are views, and are never stored.

#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/numerics.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

/// Up to so many taps are added one by one, which makes an element-wise chain and needs no reduction.
constexpr std::size_t most_unrolled_taps = 12;

/// Element `k` is the sum over `j` of `signal[k + j] * taps[j]`. The signal is no shorter than the taps.
Tensor slide(const Tensor& signal, const Tensor& taps, ConvolveMode mode) {
  const NumberType type = result_type(signal.type(), taps.type());
  const NumberType work = working_type(type);
  const std::size_t count = taps.size();
  const Padding margins =
      mode == ConvolveMode::full ? Padding{count - 1, count - 1} : Padding{count / 2, (count - 1) / 2};
  const auto windows_of = [&](const Tensor& x) {
    return sliding_window_view(mode == ConvolveMode::valid ? x : pad(x, {margins}), count);
  };
  const Tensor windows = windows_of(as_type(signal, work));
  const Tensor factors = as_type(taps, work);

  // A tap that is not finite must add nothing where it lies over a margin, so a zero there is not enough.
  std::optional<Tensor> inside;
  if (mode != ConvolveMode::valid && taps.type().is_inexact())
    inside = windows_of(ones_like(signal, DType::boolean));
  const auto products = [&](const auto& which) {
    const Tensor plain = windows(Slice{}, which) * factors(which);
    return inside ? where((*inside)(Slice{}, which), plain, 0) : plain;
  };

  if (count > most_unrolled_taps)
    return as_type(
        reduce(type.is_boolean() ? Ufunc::logical_or : Ufunc::add, products(Slice{}), 1, {.type = work}),
        type);
  Tensor total = products(0);
  for (std::size_t tap = 1; tap < count; ++tap) total = total + products(tap);
  return as_type(total, type);
}

Tensor as_signal(const char* function, const Tensor& x) {
  if (x.rank() > 1 || x.size() == 0)
    reject("{}: expected vectors with elements, but got shape {}", function, to_string(x.shape()));
  return atleast_1d(x);
}

}  // namespace

Tensor convolve(const Tensor& a, const Tensor& v, ConvolveMode mode) {
  const Tensor first = as_signal("convolve", a);
  const Tensor second = as_signal("convolve", v);
  return first.size() >= second.size() ? slide(first, flip(second), mode) : slide(second, flip(first), mode);
}

Tensor correlate(const Tensor& a, const Tensor& v, ConvolveMode mode) {
  const Tensor first = as_signal("correlate", a);
  const Tensor second = as_signal("correlate", v.type().is_complex ? conjugate(v) : v);
  return first.size() >= second.size() ? slide(first, second, mode) : copy(flip(slide(second, first, mode)));
}

}  // namespace anywarp::np
