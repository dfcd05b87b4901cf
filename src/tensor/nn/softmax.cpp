#include "anywarp/nn/softmax.hpp"

#include "anywarp/lang/math.hpp"
#include "tensor/graph/record.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp::nn {
namespace {

using namespace tensor;

/// The hardware's approximation is close enough for a result that is rounded to a small float.
Tensor exponential(const Tensor& x, NumberType stored) {
  static const auto* const approximate =
      new Formula{"exp", 4, [](const detail::Pack& operands) { return fast::exp(operands[0]); }};
  return detail::is_small_float(stored.part) ? apply_formula(*approximate, x, x.type()) : np::exp(x);
}

Tensor line_sums(const Tensor& x, int axis) { return np::sum(x, axis, {.keepdims = true}); }

/// `x` less the maximum of each line, so that no exponential overflows.
Tensor below_maximum(std::string_view op, const Tensor& x, int axis) {
  require_floats(op, "the input", x);
  axis_in(axis, std::max<std::size_t>(x.rank(), 1));
  Tensor wide = widened(x);
  return x.size() == 0 ? wide : wide - np::max(wide, axis, {.keepdims = true});
}

/// `grad` in the type in which `y` is computed with.
Tensor checked_gradient(std::string_view op, const Tensor& grad, const Tensor& y) {
  require_floats(op, "the result", y);
  require_gradient(op, grad, y.shape());
  return as_type(grad, computed_type(y));
}

}  // namespace

Tensor softmax(const Tensor& x, int axis) {
  const Tensor weights = exponential(below_maximum("softmax", x, axis), x.type());
  return as_type(weights * np::reciprocal(line_sums(weights, axis)), x.type());
}

Tensor log_softmax(const Tensor& x, int axis) {
  const Tensor shifted = below_maximum("log_softmax", x, axis);
  // The sum is taken less the 1 of a maximum, so that a probability near one keeps the digits of its
  // logarithm.
  const Tensor is_top = shifted == 0;
  const Tensor others = line_sums(np::where(is_top, 0, exponential(shifted, x.type())), axis);
  const Tensor ties = line_sums(as_type(is_top, shifted.type()), axis) - 1;
  return as_type(shifted - np::log1p(others + ties), x.type());
}

Tensor softmax_gradient(const Tensor& grad, const Tensor& y, int axis) {
  const Tensor g = checked_gradient("softmax_gradient", grad, y);
  const Tensor weights = widened(y);
  return as_type(weights * (g - line_sums(g * weights, axis)), y.type());
}

Tensor log_softmax_gradient(const Tensor& grad, const Tensor& y, int axis) {
  const Tensor g = checked_gradient("log_softmax_gradient", grad, y);
  return as_type(g - exponential(widened(y), y.type()) * line_sums(g, axis), y.type());
}

}  // namespace anywarp::nn
