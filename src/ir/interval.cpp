#include "ir/interval.hpp"

#include <algorithm>
#include <bit>
#include <optional>

namespace anywarp::ir {
namespace {

constexpr int all_zeros = 64;

/// Brings exact results into the type, as wrapping does.
Interval wrapped(Interval exact, DType type) {
  const Interval whole = Interval::whole(type);
  const i128 period = whole.high - whole.low + 1;
  const i128 width = exact.high - exact.low;
  const i128 low = whole.low + ((exact.low - whole.low) & (period - 1));
  if (width > whole.high - low) return {whole.low, whole.high, exact.zeros};
  return {low, low + width, exact.zeros};
}

Interval product(const Interval& a, const Interval& b, DType type) {
  const int zeros = std::min(a.zeros + b.zeros, all_zeros);
  const auto bits = [](const Interval& x) {
    return std::bit_width(static_cast<u64>(std::max(-x.low, x.high)));
  };
  if (bits(a) + bits(b) > 120) return {Interval::whole(type).low, Interval::whole(type).high, zeros};
  const auto [low, high] = std::minmax({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
  return wrapped({low, high, zeros}, type);
}

Interval truth(bool can_be_false, bool can_be_true) { return {can_be_false ? 0 : 1, can_be_true ? 1 : 0}; }

Interval equality(const Interval& a, const Interval& b) {
  return truth(!a.is(b.low) || !b.is(a.low), !intersection(a, b).is_empty());
}

Interval logical(Op op, const Interval& a, const Interval& b) {
  switch (op) {
    case Op::bit_not: return {1 - a.high, 1 - a.low};
    case Op::bit_and: return {a.low & b.low, a.high & b.high};
    case Op::bit_or: return {a.low | b.low, a.high | b.high};
    default: return {0, 1};
  }
}

/// For operations whose results are simple to bound only if their second operand is not negative.
std::optional<Interval> by_natural_number(Op op, const Interval& a, const Interval& b, DType type) {
  const bool naturals = a.low >= 0;
  const bool is_count = b.low == b.high && b.low < 8 * static_cast<i128>(size_of(type));
  const int count = is_count ? static_cast<int>(b.low) : 0;
  const i128 below_divisor = std::max<i128>(b.high - 1, 0);
  switch (op) {
    case Op::divide:
    case Op::unchecked_divide:
      if (naturals && b.low > 0) return Interval{a.low / b.high, a.high / b.low};
      return Interval{std::min<i128>(a.low, 0), std::max<i128>(a.high, 0)};
    case Op::remainder:
    case Op::unchecked_remainder:
      return Interval{std::clamp<i128>(a.low, -below_divisor, 0), std::clamp<i128>(a.high, 0, below_divisor)};
    case Op::bit_and:
      if (b.high >> a.zeros == 0) return Interval{0, 0, all_zeros};
      return Interval{0, naturals ? std::min(a.high, b.high) : b.high, std::max(a.zeros, b.zeros)};
    case Op::bit_or:
    case Op::bit_xor:
      if (!naturals) return std::nullopt;
      return Interval{0, low_bits(std::bit_width(static_cast<u64>(a.high | b.high))),
                      std::min(a.zeros, b.zeros)};
    case Op::shift_left:
      if (!is_count) return std::nullopt;
      return product(a, {i128{1} << count, i128{1} << count, count}, type);
    case Op::shift_right:
      if (is_count) return Interval{a.low >> count, a.high >> count};
      return Interval{std::min<i128>(a.low, 0), std::max<i128>(a.high, 0)};
    default: return std::nullopt;
  }
}

}  // namespace

Interval Interval::whole(DType type) {
  if (type == DType::boolean) return {0, 1};
  const i128 period = i128{1} << (8 * size_of(type));
  return is_signed_integer(type) ? Interval{-period / 2, period / 2 - 1} : Interval{0, period - 1};
}

Interval Interval::of_bits(DType type, u64 bits) {
  if (type == DType::boolean && bits > 1) return whole(type);
  return wrapped({bits, bits, std::countr_zero(bits)}, type);
}

Interval hull(const Interval& a, const Interval& b) {
  return {std::min(a.low, b.low), std::max(a.high, b.high), std::min(a.zeros, b.zeros)};
}

Interval intersection(const Interval& a, const Interval& b) {
  return {std::max(a.low, b.low), std::min(a.high, b.high), std::max(a.zeros, b.zeros)};
}

Interval evaluate(const Instruction& arithmetic, const Interval& a, const Interval& b) {
  const DType type = arithmetic.type;
  const int zeros = std::min(a.zeros, b.zeros);
  if (arithmetic.source == DType::boolean)
    return type == DType::boolean ? logical(arithmetic.op, a, b) : Interval::whole(type);
  switch (arithmetic.op) {
    case Op::convert: return wrapped(a, type);
    case Op::add: return wrapped({a.low + b.low, a.high + b.high, zeros}, type);
    case Op::subtract: return wrapped({a.low - b.high, a.high - b.low, zeros}, type);
    case Op::multiply: return product(a, b, type);
    case Op::negate: return wrapped({-a.high, -a.low, a.zeros}, type);
    case Op::bit_not: return wrapped({-1 - a.high, -1 - a.low}, type);
    case Op::abs:
      return wrapped({std::max({a.low, -a.high, i128{0}}), std::max(-a.low, a.high), a.zeros}, type);
    case Op::minimum: return {std::min(a.low, b.low), std::min(a.high, b.high), zeros};
    case Op::maximum: return {std::max(a.low, b.low), std::max(a.high, b.high), zeros};
    case Op::less: return truth(a.high >= b.low, a.low < b.high);
    case Op::less_equal: return truth(a.high > b.low, a.low <= b.high);
    case Op::equal: return equality(a, b);
    case Op::not_equal: return logical(Op::bit_not, equality(a, b), {});
    default: break;
  }
  if (b.low < 0) return Interval::whole(type);
  return by_natural_number(arithmetic.op, a, b, type).value_or(Interval::whole(type));
}

}  // namespace anywarp::ir
