#include "lang/portable.hpp"

#include <cmath>

#include "base/fail.hpp"
#include "lang/portable_math.hpp"
#include "lang/small_float.hpp"

namespace anywarp::lang {
namespace {

int width_of(DType type) { return static_cast<int>(8 * size_of(type)); }

Any integer_quotient(Op op, const Any& a, const Any& b) {
  const DType type = a.dtype();
  const Value<bool> negates = is_signed_integer(type) ? b == -1 : Value(false);
  const Value<bool> special = b == 0 || negates;
  const Any divisor = select(special, 1, b);
  if (op == Op::remainder) return raw(Op::unchecked_remainder, type, {a.node(), divisor.node()});
  return select(special, a * b, raw(Op::unchecked_divide, type, {a.node(), divisor.node()}));
}

Any saturate(const Any& a, DType type) {
  const int magnitude_bits = width_of(type) - (is_signed_integer(type) ? 1 : 0);
  const double bound = std::ldexp(1.0, magnitude_bits);
  const Any highest = cast(low_bits(magnitude_bits), type);
  const Value<bool> above_lowest = a > (is_signed_integer(type) ? -bound : 0.0);
  const Any inside = raw(Op::convert, type, {select(above_lowest && a < bound, a, 0).node()});
  return select(a >= bound, highest, select(above_lowest || isnan(a), inside, ~highest));
}

Any float_extreme(Op op, const Any& a, const Any& b) {
  const DType bits = detail::bits_type(a.dtype());
  const Any x = bit_cast(a, bits);
  const Any y = bit_cast(b, bits);
  // Equal numbers differ at most in the sign of zero.
  const Any tie = bit_cast(op == Op::minimum ? x | y : x & y, a.dtype());
  const Value<bool> first_wins = op == Op::minimum ? a < b : a > b;
  const Any unequal = select(first_wins || isnan(a), a, b);
  return select(a == b, tie, unequal);
}

Any round_to_even(const Any& a) {
  const Any below = floor(abs(a));
  const Any excess = abs(a) - below;
  const Value<bool> odd = floor(below * 0.5) != below * 0.5;
  return copysign(select(excess > 0.5 || (excess == 0.5 && odd), below + 1, below), a);
}

Any multiply_high(const Any& a, const Any& b) {
  if (a.dtype() == DType::u32) return high_word(cast<u64>(a) * b);
  const Value<u64> a_low = low_word(a);
  const Value<u64> a_high = high_word(a);
  const Value<u64> upper = a_high * low_word(b) + high_word(a_low * low_word(b));
  const Value<u64> lower = a_low * high_word(b) + low_word(upper);
  return a_high * high_word(b) + high_word(upper) + high_word(lower);
}

Any reverse_bits(const Any& a) {
  if (a.dtype() == DType::u64) return join_words(bit_reverse(high_word(a)), bit_reverse(low_word(a)));
  Any reversed = a;
  u32 mask = ~u32{0};
  for (int shift = 16; shift > 0; shift /= 2) {
    mask ^= mask << shift;
    reversed = (reversed >> shift & mask) | (reversed << shift & ~mask);
  }
  return reversed;
}

Any match_bit(const Any& value, const Any& bit) {
  const Value<bool> set = (value & bit) != 0;
  const Any voters = detail::ballot(set);
  return select(set, voters, ~voters);
}

Any float_atomic(const ir::Instruction& atomic, const Any& index, const Any& operand) {
  Trace& trace = Trace::current();
  const DType bits = detail::bits_type(atomic.type);
  ir::Instruction access = atomic;
  access.source = bits;
  access.operands.fill(ir::none);
  access.op = Op::atomic_load;
  Var<Dynamic> seen = Any(trace.emit(access, bits, {index.node()}));
  access.op = Op::atomic_compare_exchange;
  loop([&] {
    const Any expected = seen;
    const Any before = bit_cast(expected, atomic.type);
    Any after = before + operand;
    if (atomic.op != Op::atomic_add)
      after = atomic.op == Op::atomic_min ? min(before, operand) : max(before, operand);
    seen = Any(trace.emit(access, bits, {index.node(), expected.node(), bit_cast(after, bits).node()}));
    when(seen == expected, break_loop);
  });
  return bit_cast(seen, atomic.type);
}

}  // namespace

Any match_by_ballots(const Value<u32>& value, unsigned bits) {
  Any peers = cast(low_bits(warp_size()), warp_size() > 32 ? DType::u64 : DType::u32);
  for (unsigned bit = 0; bit < bits; ++bit) {
    peers &= raw(Op::match_bit, peers.dtype(), {value.node(), detail::node_of(u32{1} << bit)});
  }
  return peers;
}

Any portable_definition(const ir::Instruction& instruction) {
  Trace& trace = Trace::current();
  const Any a = trace.value(instruction.operands[0]);
  const Any b = instruction.operands[1] == ir::none ? a : trace.value(instruction.operands[1]);
  switch (instruction.op) {
    case Op::divide:
    case Op::remainder: return integer_quotient(instruction.op, a, b);
    case Op::unchecked_remainder: return a - raw(Op::unchecked_divide, a.dtype(), {a.node(), b.node()}) * b;
    case Op::saturate: return saturate(a, instruction.type);
    case Op::from_half: return portable::decode_half(a);
    case Op::to_half: return portable::encode(half::format, a);
    case Op::to_bfloat16: return portable::encode(bfloat16::format, a);
    case Op::to_e4m3: return portable::encode(e4m3::format, a);
    case Op::e4m3_to_halves:
      return pack_words(std::span<const Any>(split_words({a}, DType::f8_e4m3)).first(2), DType::f16)[0];
    case Op::minimum:
    case Op::maximum: return float_extreme(instruction.op, a, b);
    case Op::abs: return select(a < 0, -a, a);
    case Op::trunc: return copysign(floor(abs(a)), a);
    case Op::rint: return round_to_even(a);
    case Op::multiply_high: return multiply_high(a, b);
    case Op::popcount: return popcount(low_word(a)) + popcount(high_word(a));
    case Op::leading_zeros:
      return select(high_word(a) == 0, 32 + countl_zero(low_word(a)), countl_zero(high_word(a)));
    case Op::bit_reverse: return reverse_bits(a);
    case Op::match_bit: return match_bit(a, b);
    case Op::match: return match_by_ballots(a, 32);
    case Op::atomic_add:
    case Op::atomic_min:
    case Op::atomic_max: return float_atomic(instruction, a, b);
    case Op::exp: return portable::exp(a);
    case Op::fast_exp2:
    case Op::exp2: return portable::exp2(a);
    case Op::log: return portable::log(a);
    case Op::fast_log2:
    case Op::log2: return portable::log2(a);
    case Op::pow: return portable::pow(a, b);
    case Op::tanh: return portable::tanh(a);
    case Op::fast_sin:
    case Op::sin: return portable::sin(a);
    case Op::fast_cos:
    case Op::cos: return portable::cos(a);
    case Op::tan: return portable::tan(a);
    case Op::asin: return portable::atan2(a, sqrt((1 - a) * (1 + a)));
    case Op::acos: return portable::atan2(sqrt((1 - a) * (1 + a)), a);
    case Op::atan2: return portable::atan2(a, b);
    default:
      fail(ErrorCode::unsupported, "the device lacks operation {} on {}", static_cast<int>(instruction.op),
           name_of(instruction.type));
  }
}

}  // namespace anywarp::lang
