// Functions that the language defines in its own terms on every device.

#include <limits>
#include <numbers>

#include "anywarp/detail/numerics.hpp"
#include "lang/log.hpp"
#include "lang/portable_math.hpp"

namespace anywarp::detail {

using lang::Any;

// The power of two is taken out first. What the device's logarithm then gets wrong is less than half the
// result's last bit at every power of ten.
Node common_logarithm(Node x) {
  const Any number(convert(x, operand_type(Op::log, x, x)));
  const lang::portable::Format format(number);
  constexpr double log10_2 = 0.3010299956639812;
  const double high = lang::portable::leading_bits(log10_2, format.fraction_bits - 11);
  const double low = (log10_2 - high) - 2.8037281277851704e-18;
  const lang::portable::NearOne parts(number);
  const Value<bool> finite = isfinite(number);
  const Any fraction = log(select(finite & (number > 0), parts.factor, number)) * std::numbers::log10e;
  const Any tail = parts.exponent * low + fraction;
  return (parts.exponent * high + tail).node();
}

// Scaling by a power of two keeps the squares in range, and rounds nothing.
Node hypotenuse(Node x, Node y) {
  const DType type = operand_type(Op::pow, x, y);
  const Any a = abs(Any(convert(x, type)));
  const Any b = abs(Any(convert(y, type)));
  const lang::portable::Format format(a);
  const double bound = std::ldexp(1.0, format.bias / 3);
  const double step = std::ldexp(1.0, 3 * format.bias / 4);
  const Any size = a + b;
  const Any unless_huge = select(size < 1 / bound, step, format.number(1));
  const Any gain = select(size > bound, 1 / step, unless_huge);
  const Any length = sqrt(norm(TracedComplex{a, b} * gain)) / gain;
  const Value<bool> first_infinite = isinf(a);
  return select(first_infinite | isinf(b), std::numeric_limits<double>::infinity(), length).node();
}

Any integer_power(const Any& base, const Any& exponent) {
  lang::Trace& trace = lang::Trace::current();
  const bool has_sign = is_signed_integer(exponent.dtype());
  const Value<bool> negative = exponent < 0;
  if (has_sign && trace.builder().constant_bits(negative.node().id) != 0) {
    when(negative, [&] {
      lang::write_fault(
          lang::register_fault("integers to negative integer powers are not allowed, but an exponent is {0}"),
          exponent, 0);
    });
  }
  Any square = cast(base, widen(base.dtype()));
  Any product = cast(1, square.dtype());
  for (std::size_t bit = 0; bit < 8 * size_of(exponent.dtype()) - (has_sign ? 1 : 0); ++bit) {
    const Any longer = product * square;
    product = select((exponent >> bit & 1) != 0, longer, product);
    square = square * square;
  }
  return product;
}

u64 convert_bits(u64 bits, DType from, DType to) {
  lang::Trace trace(nullptr);  // Its builder folds the conversion of a constant.
  const Node converted = convert(literal(from, bits), to);
  return trace.program().code[converted.id].immediate;
}

}  // namespace anywarp::detail
