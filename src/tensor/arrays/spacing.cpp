// A given number of elements between two ends.

#include <cmath>

#include "anywarp/tensor/creation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

std::size_t intervals_of(std::size_t count, bool endpoint) {
  return endpoint && count > 0 ? count - 1 : count;
}

NumberType inexact_type_of(const TensorArg& start, const TensorArg& stop) {
  return result_type(std::array{start.type(), stop.type(), OperandType{DType::f64, true}});
}

Shape shape_of_end(const TensorArg& end) { return end.tensor() ? end.tensor()->shape() : Shape{}; }

/// Elements along a new axis among those of the two ends.
class Spacing {
 public:
  Spacing(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count,
          const np::SpacingOptions& options, NumberType type)
      : stream_(stream),
        type_(type),
        ends_(np::broadcast_shapes(shape_of_end(start), shape_of_end(stop))),
        axis_(axis_in(options.axis, ends_.rank() + 1)),
        intervals_(intervals_of(count, options.endpoint)),
        has_endpoint_(options.endpoint && count > 1) {
    np::Extents extents = extents_of(ends_);
    extents.insert(extents.begin() + static_cast<i64>(axis_), static_cast<i64>(count));
    positions_ = positions_along(stream, shape_from(extents), axis_);
  }

  /// An end in the working type, with a length of one along the new axis.
  Tensor end(const TensorArg& value) const {
    return np::expand_dims(np::broadcast_to(tensor_of(stream_, value, type_), ends_),
                           static_cast<int>(axis_));
  }

  double divisor() const { return static_cast<double>(std::max<std::size_t>(intervals_, 1)); }

  Tensor stepping(const TensorArg& first, const TensorArg& step) const {
    return np::astype(positions_, type_.part) * step + first;
  }

  Tensor between(const Tensor& first, const Tensor& last) const {
    return stepping(first, (last - first) / divisor());
  }

  // These replace an end that was computed by the one that was given.

  Tensor starting_at(const TensorArg& first, const Tensor& terms) const {
    return np::where(positions_ == 0, first, terms);
  }

  Tensor ending_at(const TensorArg& last, const Tensor& terms) const {
    return has_endpoint_ ? np::where(positions_ == intervals_, last, terms) : terms;
  }

 private:
  Stream& stream_;
  NumberType type_;
  Shape ends_;
  std::size_t axis_;
  std::size_t intervals_;
  bool has_endpoint_;
  Tensor positions_;
};

Tensor evenly_spaced(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count,
                     const np::SpacingOptions& options) {
  const NumberType type = inexact_type_of(start, stop);
  const Spacing spacing(stream, start, stop, count, options, type);
  if (!start.tensor() && !stop.tensor() && type == DType::f64) {
    // The host divides once, where a kernel would for each element.
    const double first = start.number().value.real();
    const double last = stop.number().value.real();
    return spacing.ending_at(last, spacing.stepping(first, (last - first) / spacing.divisor()));
  }
  const Tensor last = spacing.end(stop);
  return spacing.ending_at(last, spacing.between(spacing.end(start), last));
}

}  // namespace
}  // namespace tensor

namespace np {

using namespace tensor;

Tensor linspace(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count,
                const SpacingOptions& options) {
  const Tensor terms = evenly_spaced(stream, start, stop, count, options);
  const NumberType type = options.type.value_or(terms.type());
  return as_type(type.is_integer() ? np::floor(terms) : terms, type);
}

Tensor linspace_step(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count,
                     bool endpoint) {
  const NumberType type = inexact_type_of(start, stop);
  const std::size_t intervals = intervals_of(count, endpoint);
  if (intervals == 0) return full(stream, Shape{}, std::nan(""), type);
  return (tensor_of(stream, stop, type) - tensor_of(stream, start, type)) / intervals;
}

Tensor logspace(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count, double base,
                const SpacingOptions& options) {
  const Tensor terms = np::power(base, evenly_spaced(stream, start, stop, count, options));
  return as_type(terms, options.type.value_or(terms.type()));
}

Tensor geomspace(Stream& stream, const TensorArg& start, const TensorArg& stop, std::size_t count,
                 const SpacingOptions& options) {
  for (const TensorArg* end : {&start, &stop}) {
    if (!end->tensor() && end->number().value == 0.0)
      reject("geomspace: a geometric sequence cannot include zero");
  }
  const NumberType type = result_type(inexact_type_of(start, stop), options.type.value_or(DType::f64));
  const Spacing spacing(stream, start, stop, count, options, type);
  const Tensor first = spacing.end(start);
  const Tensor last = spacing.end(stop);
  // The sequence is turned so that it starts on the positive real axis, where its logarithm is real.
  const Tensor turn = np::sign(first);
  const Tensor exponents = spacing.between(np::log10(first / turn), np::log10(last / turn));
  const Tensor terms = spacing.ending_at(last, spacing.starting_at(first, np::power(10.0, exponents) * turn));
  return as_type(terms, options.type.value_or(type));
}

}  // namespace np
}  // namespace anywarp
