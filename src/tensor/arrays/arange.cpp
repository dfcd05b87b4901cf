// Ranges with a start and a step.

#include <cmath>
#include <limits>

#include "anywarp/tensor/creation.hpp"
#include "tensor/arrays/axes.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// It holds the ends of any range of 64-bit integers, and their difference.
__extension__ using Wide = __int128;

constexpr double largest_exact_end = 0x1p100;
constexpr double longest_range = 0x1p60;

/// A start, a stop or a step.
struct RangeNumber {
  explicit RangeNumber(const TensorArg& given) : value(given.number().value.real()) {
    const NumberType type = given.type().type;
    if (given.tensor() || type.is_complex) refuse(Refusal::type, "arange: expected real numbers on the host");
    if (type.is_inexact() || std::abs(value) > largest_exact_end) return;
    const u64 low = given.number().bits;
    const auto high = static_cast<Wide>(std::round((value - static_cast<double>(low)) * 0x1p-64));
    exact = high * (Wide{1} << 64) + low;
  }

  double value;
  /// Set for an integer.
  std::optional<Wide> exact;
};

bool holds(DType type, Wide integer) {
  const Wide count = Wide{1} << 8 * size_of(type);
  const Wide lowest = is_signed_integer(type) ? -count / 2 : 0;
  return integer >= lowest && integer < lowest + count;
}

struct Range {
  bool is_exact() const { return start.exact && stop.exact && step.exact; }

  /// NumPy's choice, with `u64` where it would hold Python's integers as objects.
  NumberType default_type() const {
    if (!is_exact()) return DType::f64;
    const auto [low, high] = std::minmax({*start.exact, *stop.exact, *step.exact});
    if (holds(DType::i64, low) && holds(DType::i64, high)) return DType::i64;
    return holds(DType::u64, high) ? DType::f64 : DType::u64;
  }

  std::size_t length() const {
    if (step.value == 0) reject("arange: the step is zero");
    const double distance = start.exact && stop.exact ? static_cast<double>(*stop.exact - *start.exact)
                                                      : stop.value - start.value;
    const double steps = distance / step.value;
    if (!std::isfinite(steps) || steps > longest_range)
      reject("arange: there is no length from {} to {} in steps of {}", start.value, stop.value, step.value);
    if (distance == 0 || (distance > 0) != (step.value > 0)) return 0;
    if (is_exact())
      return static_cast<std::size_t>((*stop.exact - *start.exact - (distance > 0 ? 1 : -1)) / *step.exact +
                                      1);
    return static_cast<std::size_t>(std::max(std::ceil(steps), 1.0));  // The quotient may have underflowed.
  }

  /// The element at position 0 or 1, truncated. It refuses one that the type cannot hold.
  Wide integer_at(int position, DType type) const {
    const double value = position == 0 ? start.value : start.value + step.value;
    if (std::abs(value) < largest_exact_end) {
      Wide integer = start.exact.value_or(static_cast<Wide>(start.value));
      if (position == 1)
        integer = start.exact && step.exact ? integer + *step.exact : static_cast<Wide>(value);
      if (holds(type, integer)) return integer;
    }
    refuse(Refusal::overflow, "arange: {} is out of bounds for {}", value, name_of(type));
  }

  RangeNumber start;
  RangeNumber stop;
  RangeNumber step;
};

// NumPy converts the first two elements to the type, and steps by their difference.

Tensor integer_range(Stream& stream, const Range& range, std::size_t count, DType type, bool may_wrap) {
  const Wide first = range.integer_at(0, type);
  const Wide step = count > 1 ? range.integer_at(1, type) - first : 1;
  const Wide last = first + step * (count - 1);
  if (!may_wrap && !holds(type, last))
    refuse(Refusal::overflow, "arange: {} is out of bounds for {}", static_cast<double>(last), name_of(type));
  Tensor terms = np::arange(stream, count);
  if (step != 1) terms = terms * static_cast<i64>(step);
  if (first != 0) terms = terms + static_cast<i64>(first);
  terms = as_type(terms, type);
  const auto [low, high] = std::minmax(first, last);
  if (holds(type, last) && holds(DType::i64, low) && holds(DType::i64, high))
    with_range(terms, static_cast<i64>(low), static_cast<i64>(high));
  return terms;
}

Tensor float_range(Stream& stream, const Range& range, std::size_t count, NumberType type) {
  const auto rounded = [&](double value) {
    if (type.is_boolean()) return value != 0 ? 1.0 : 0.0;
    return visit_dtype(type.part, [&]<class T>(T) { return static_cast<double>(static_cast<T>(value)); });
  };
  const double first = rounded(range.start.value);
  const double second = count > 1 ? rounded(range.start.value + range.step.value) : first;
  const Tensor positions = np::arange(stream, count);
  const Tensor later =
      np::astype(positions, type.part == DType::f64 ? DType::f64 : DType::f32) * (second - first) + first;
  return as_type(np::where(positions == 0, first, np::where(positions == 1, second, later)), type);
}

}  // namespace
}  // namespace tensor

Tensor np::arange(Stream& stream, const TensorArg& start, const TensorArg& stop, const TensorArg& step,
                  std::optional<NumberType> type) {
  using namespace tensor;
  const Range range{RangeNumber(start), RangeNumber(stop), RangeNumber(step)};
  const std::size_t count = range.length();
  const NumberType wanted = type.value_or(range.default_type());
  if (wanted.is_boolean() && count > 2)
    refuse(Refusal::type, "arange: there are only two booleans, but the range has {} elements", count);
  if (count == 0) return empty(stream, 0, wanted);
  if (wanted.is_integer()) return integer_range(stream, range, count, wanted.part, type.has_value());
  return float_range(stream, range, count, wanted);
}

}  // namespace anywarp
