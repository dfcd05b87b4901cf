// Fourier transforms and their windows. A signal's last axis holds a real number, or the two parts of a
// complex one.

#include <numbers>

#include "anywarp/tensor/fft.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

Tensor signal_from_parts(const Tensor& parts) {
  require_rank(parts, "a signal", 2);
  const Tensor wide = widened(parts);
  if (extent(parts, -1) == 1) return wide(ellipsis, 0);
  require_count(parts.shape()[parts.rank() - 1], "parts of a complex number", 2);
  return np::make_complex(wide(ellipsis, 0), wide(ellipsis, 1));
}

Tensor parts_of_signal(const Tensor& signal, NumberType type) {
  const bool is_complex = signal.type().is_complex;
  return as_type(is_complex ? np::stack({np::real(signal), np::imag(signal)}, -1) : signal(ellipsis, newaxis),
                 type);
}

Tensor run_dft(const Node& node) {
  const Tensor signal = signal_from_parts(node.input(0));
  const i64 axis = node.has(2) ? node.integer(2) : node.attribute<i64>("axis", node.opset() < 20 ? 1 : -2);
  np::fft::LineOptions options{.axis = checked_axis(axis, signal.rank() + 1)};
  if (node.has(1)) options.length = node.integer(1);
  const bool is_onesided = flag(node, "onesided");
  const auto forward = is_onesided ? np::fft::rfft : np::fft::fft;
  const auto inverse = is_onesided ? np::fft::irfft : np::fft::ifft;
  return parts_of_signal((flag(node, "inverse") ? inverse : forward)(signal, options), node.type(0));
}

Tensor run_stft(const Node& node) {
  const Tensor given = node.input(0);
  require_rank(given, "a signal", 2, 3);  // PyTorch's exporter leaves out the last axis of a real signal.
  const Tensor signal = given.rank() == 2 ? widened(given) : signal_from_parts(given);
  const i64 by_default = node.has(2) ? extent(node.input(2), 0) : extent(signal, 1);
  const i64 length = checked_size(node.has(3) ? node.integer(3) : by_default, "a frame's length");
  const i64 step = checked_size(node.integer(1), "a step");
  Tensor frames = np::sliding_window_view(signal, length, 1)(Slice{}, Slice{{}, {}, step});
  if (node.has(2)) {
    require_shape(node.input(2), "a window", {length});
    frames = frames * widened(node.input(2));
  }
  return parts_of_signal(flag(node, "onesided", true) ? np::fft::rfft(frames) : np::fft::fft(frames),
                         node.type(0));
}

/// `a[0] - a[1] cos t + a[2] cos 2t`, where t goes once round the circle.
Tensor cosine_window(const Node& node, const std::array<double, 3>& a) {
  const auto type = node.attribute<NumberType>("output_datatype", DType::f32);
  const i64 size = checked_size(node.integer(0), "a size", 0);
  const auto period = static_cast<double>(flag(node, "periodic", true) ? size : size - 1);
  const Tensor steps = np::arange(node.stream(), 0, size, 1, type == DType::f64 ? DType::f64 : DType::f32);
  const Tensor angle = steps * (2 * std::numbers::pi / period);
  return as_type(a[0] - a[1] * np::cos(angle) + a[2] * np::cos(2 * angle), type);
}

Tensor run_hamming_window(const Node& node) {
  if (node.opset() < 29) return cosine_window(node, {25.0 / 46, 21.0 / 46, 0});
  return cosine_window(node,
                       {node.attribute<double>("alpha", 0.54F), node.attribute<double>("beta", 0.46F), 0});
}

}  // namespace

void add_signal(Operators& operators) {
  operators.add("DFT", run_dft);
  operators.add("STFT", run_stft);
  operators.add("HannWindow", [](Node& node) { return cosine_window(node, {0.5, 0.5, 0}); });
  operators.add("BlackmanWindow", [](Node& node) { return cosine_window(node, {0.42, 0.5, 0.08}); });
  operators.add("HammingWindow", run_hamming_window);
}

}  // namespace anywarp::model
