#pragma once

#include "anywarp/tensor/core.hpp"

// Everyday numerical functions of tensors. Each does what NumPy's of its name does, unless its comment says
// otherwise. None waits, except those that give a `bool`.

namespace anywarp::np {

// Differences and integrals.

Tensor diff(const Tensor& x, int n = 1, int axis = -1, const std::optional<Tensor>& prepend = {},
            const std::optional<Tensor>& append = {});
/// One result for each of the axes. A spacing is a distance or a vector of coordinates. There is none for
/// distances of 1, one distance for all axes, or a spacing for each.
std::vector<Tensor> gradient(const Tensor& f, const std::vector<TensorArg>& spacings = {},
                             const Axes& axes = {}, int edge_order = 1);
Tensor trapezoid(const Tensor& y, const std::optional<Tensor>& x = {}, const TensorArg& dx = 1.0,
                 int axis = -1);
/// By default `discont` is half the period. Integers stay integers only with an integer as the period.
Tensor unwrap(const Tensor& p, std::optional<double> discont = {}, int axis = -1,
              const TensorArg& period = 6.283185307179586);

// Interpolation and convolution.

struct InterpOptions {
  /// The results before the first point and after the last. By default they are those points' values.
  std::optional<TensorArg> left{};
  std::optional<TensorArg> right{};
  std::optional<double> period{};
};

Tensor interp(const Tensor& x, const Tensor& xp, const Tensor& fp, const InterpOptions& options = {});

enum class ConvolveMode : std::uint8_t { full, same, valid };

/// These are direct sums, whose work is the product of the lengths.
Tensor convolve(const Tensor& a, const Tensor& v, ConvolveMode mode = ConvolveMode::full);
Tensor correlate(const Tensor& a, const Tensor& v, ConvolveMode mode = ConvolveMode::valid);

enum class Window : std::uint8_t { bartlett, blackman, hamming, hanning };

/// NumPy's function of that name.
Tensor window(Stream& stream, Window kind, std::size_t length);

// Each element.

Tensor round(const Tensor& x, int decimals = 0);
Tensor sinc(const Tensor& x);
Tensor angle(const Tensor& z, bool degrees = false);
Tensor isposinf(const Tensor& x);
Tensor isneginf(const Tensor& x);
Tensor iscomplex(const Tensor& x);
Tensor isreal(const Tensor& x);
/// By default the infinities become the type's largest numbers.
Tensor nan_to_num(const Tensor& x, const TensorArg& nan = 0.0, const std::optional<TensorArg>& posinf = {},
                  const std::optional<TensorArg>& neginf = {});

// Comparisons.

struct Tolerance {
  TensorArg rtol = 1e-5;
  TensorArg atol = 1e-8;
  bool equal_nan = false;
};

Tensor isclose(const Tensor& a, const TensorArg& b, const Tolerance& tolerance = {});
bool allclose(const Tensor& a, const TensorArg& b, const Tolerance& tolerance = {});
bool array_equal(const Tensor& a, const Tensor& b, bool equal_nan = false);

}  // namespace anywarp::np
