#include "ops/window/axis.hpp"

#include <numeric>

namespace anywarp::ops {
namespace {

using WindowKind = AxisWindows::Kind;

/// `x / divisor` rounded up, or zero for a negative `x`.
Any steps_in(const Any& x, i64 divisor) {
  return (max(x, 0) + cast(divisor - 1, x.dtype())) / cast(divisor, x.dtype());
}

/// The two have no common factor.
i64 modular_inverse(i64 x, i64 modulus) {
  std::array<i64, 2> remainders{x, modulus};
  std::array<i64, 2> factors{1, 0};
  while (remainders[1] != 0) {
    const i64 quotient = remainders[0] / remainders[1];
    remainders = {remainders[1], remainders[0] - quotient * remainders[1]};
    factors = {factors[1], factors[0] - quotient * factors[1]};
  }
  return (factors[0] % modulus + modulus) % modulus;
}

Any start_of_window(const AxisForm& form, const AxisNumbers<Any>& numbers, const Any& window) {
  return window * cast(form.stride, window.dtype()) - numbers.before;
}

/// The elements that a sliding window holds, of an axis of this length.
Taps sliding_taps(const AxisForm& form, const AxisNumbers<Any>& numbers, const Any& window,
                  const Any& length) {
  const Any start = start_of_window(form, numbers, window);
  const Any skipped = steps_in(-start, form.dilation);
  const Any first = start + skipped * cast(form.dilation, window.dtype());
  return {min(first, length - 1), min(numbers.size - skipped, steps_in(length - first, form.dilation)),
          form.dilation};
}

/// The sliding windows that hold an element. Window `w` does if it reaches that far, and `w * stride` is the
/// element's padded position modulo the dilation.
Taps holding_taps(const AxisForm& form, const AxisNumbers<Any>& numbers, const Any& element) {
  const auto constant = [&](i64 value) { return cast(value, element.dtype()); };
  const i64 common = std::gcd(form.stride, form.dilation);
  const i64 step = form.dilation / common;
  const Any padded = element + numbers.before;
  const Any last = min(padded / constant(form.stride), numbers.source_length - 1);
  Any first = steps_in(padded - (numbers.size - 1) * constant(form.dilation), form.stride);
  if (step > 1) {
    const Any period = constant(step);
    const Any phase =
        padded / constant(common) % period * constant(modular_inverse(form.stride / common, step));
    first = first + (phase + period - first % period) % period;
  }
  const Any count = steps_in(last + 1 - first, step);
  return {min(first, numbers.source_length - 1),
          common == 1 ? count : select(padded % constant(common) == 0, count, 0), step};
}

/// With the lengths exchanged, the same formula gives the windows that hold an element.
Taps adaptive_taps(const Any& position, const Any& length, const Any& windows) {
  const Any first = position * length / windows;
  return {first, ((position + 1) * length + windows - 1) / windows - first};
}

}  // namespace

i64 most_taps(const AxisWindows& windows, bool transposed, i64 source_length, i64 result_length) {
  if (windows.kind == WindowKind::adaptive)
    return source_length / result_length + (source_length % result_length == 0   ? 0
                                            : result_length % source_length == 0 ? 1
                                                                                 : 2);
  if (windows.kind != WindowKind::sliding || !transposed) return windows.size;
  return (windows.size - 1) * windows.dilation / std::lcm(windows.stride, windows.dilation) + 1;
}

Taps taps_of(const AxisForm& form, const AxisNumbers<Any>& numbers, const Any& position,
             const std::optional<detail::Region>& table) {
  if (form.kind == WindowKind::single) return {position, cast(1, position.dtype())};
  if (form.kind == WindowKind::adaptive)
    return adaptive_taps(position, numbers.source_length, numbers.result_length);
  if (form.kind == WindowKind::sliding)
    return form.transposed ? holding_taps(form, numbers, position)
                           : sliding_taps(form, numbers, position, numbers.source_length);
  const auto word = [&](int which) {
    return cast(table.value().load(numbers.table_start + 3 * position + which)[0], position.dtype());
  };
  return {word(0), word(1), 1, word(2)};
}

Any count_in_window(const AxisForm& form, const AxisNumbers<Any>& numbers, const Any& window) {
  const Any& length = form.transposed ? numbers.result_length : numbers.source_length;
  if (form.kind == WindowKind::adaptive)
    return adaptive_taps(window, length, form.transposed ? numbers.source_length : numbers.result_length)
        .count;
  if (!form.counts_padding) return max(sliding_taps(form, numbers, window, length).count, 1);
  return min(numbers.size,
             steps_in(length + numbers.after - start_of_window(form, numbers, window), form.dilation));
}

}  // namespace anywarp::ops
