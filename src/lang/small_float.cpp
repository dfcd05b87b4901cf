#include "lang/small_float.hpp"

namespace anywarp::lang {
namespace {

constexpr u32 float_infinity = 0x7F800000;

/// As `detail::round_to_odd`.
Value<float> round_to_odd(const Value<double>& value) {
  const Value<float> nearest = value;
  const Value<u32> truncated = bit_cast<u32>(nearest) - cast<u32>(abs(nearest) > abs(value));
  return select(nearest < value || nearest > value, bit_cast<float>(truncated | 1), nearest);
}

Value<float> from_half(const Value<i32>& bits) { return raw(Op::from_half, DType::f32, {bits.node()}); }

}  // namespace

Value<float> widen_small_float(const Any& small) {
  const Value<i32> bits = bit_cast(small, detail::bits_type(small.dtype()));
  switch (small.dtype()) {
    case DType::f16: return from_half(bits);
    case DType::bf16: return bit_cast<float>(bits << 16);
    case DType::f8_e5m2: return from_half(bits << 8);
    default: {
      // In a half's places, its fields give a 256th of its value, subnormal or not.
      const Value<i32> placed = (bits + (bits & 0x80)) << 7;
      return from_half(select((bits & 0x7F) == 0x7F, 0x7FFF, placed)) * 256;
    }
  }
}

Any to_small_float(const Any& number, DType type) {
  const Value<float> value = number.dtype() == DType::f64 ? round_to_odd(number) : Value<float>(number);
  const auto by = [&](Op op) { return raw(op, type, {value.node()}); };
  switch (type) {
    case DType::f16: return by(Op::to_half);
    case DType::bf16: return by(Op::to_bfloat16);
    case DType::f8_e4m3: return by(Op::to_e4m3);
    // The hardware's instruction would saturate.
    default: return bit_cast(cast<u8>(portable::encode(e5m2::format, value)), type);
  }
}

Value<float> portable::decode_half(const Value<u32>& bits) {
  constexpr detail::FloatFormat format = half::format;
  const Value<u32> magnitude = bits & format.nan();
  const Value<u32> normal = (magnitude << format.dropped_bits()) + format.rebias();
  const Value<bool> special = magnitude >= format.highest();
  const Value<u32> subnormal = bit_cast<u32>(cast<float>(magnitude) * format.decode(1));
  const Value<u32> wide = select((magnitude >> format.mantissa_bits) == 0, subnormal,
                                 select(special, normal | float_infinity, normal));
  return bit_cast<float>(wide | bits / format.sign() << 31);
}

Value<i32> portable::encode(const detail::FloatFormat& format, const Value<float>& value) {
  const Value<u32> bits = bit_cast<u32>(value);
  const Value<u32> magnitude = bits & 0x7FFFFFFFU;
  const unsigned dropped = format.dropped_bits();
  const Value<u32> half_or_less = (bits >> dropped & 1) + ((1U << (dropped - 1)) - 1);
  // With a float's own exponent, the sign, subnormals and overflow take care of themselves.
  if (format.rebias() == 0)
    return select(magnitude > float_infinity, format.nan(), (bits + half_or_less) >> dropped);
  const float anchor = format.subnormal_anchor();
  const Value<u32> subnormal =
      bit_cast<u32>(bit_cast<float>(magnitude) + anchor) - std::bit_cast<u32>(anchor);
  const Value<u32> rounded = select(magnitude < format.rebias() + (1U << 23), subnormal,
                                    (magnitude - format.rebias() + half_or_less) >> dropped);
  return select(magnitude > float_infinity, format.nan(),
                min(rounded, format.highest()) | (bits >> 31) * format.sign());
}

}  // namespace anywarp::lang
