// `cvt`.

#include "sim/instructions/float_modes.hpp"
#include "sim/instructions/lanewise.hpp"

namespace anywarp::sim {
namespace {

using Rounding = FloatModes::Rounding;
using Fit = Decoder::Fit;

/// It holds every 64-bit integer and every double.
using Exact = long double;

Exact exact_value(u64 bits, Type type, const FloatModes& modes) {
  if (is_float(type)) return type == Type::f32 ? modes.input(bits, type) : value_of(bits, type);
  return is_signed(type) ? Exact(static_cast<i64>(extend(bits, type))) : Exact(extend(bits, type));
}

double round_to_integer(double value, Rounding rounding) {
  if (rounding == Rounding::nearest) return std::nearbyint(value);
  return rounding == Rounding::to_zero ? std::trunc(value)
         : rounding == Rounding::down  ? std::floor(value)
                                       : std::ceil(value);
}

u64 saturate(Exact value, Type type, Type from) {
  const u32 width = 8 * size_of(type);
  if (std::isnan(value)) return from == Type::f64 || width == 64 ? extend(u64{1} << (width - 1), type) : 0;
  const u64 most = low_bits(is_signed(type) ? width - 1 : width);
  if (value >= Exact(most)) return most;
  if (!is_signed(type)) return value <= 0 ? 0 : static_cast<u64>(value);
  return value <= Exact(static_cast<i64>(~most)) ? ~most : static_cast<u64>(static_cast<i64>(value));
}

/// The nearest float, or its neighbour if that lies on the wrong side.
u64 round_to_float(Exact value, Type type, Rounding rounding, bool stays_finite) {
  const u64 nearest =
      nearest_float(type == Type::f32 ? static_cast<float>(value) : static_cast<double>(value), type);
  if (rounding == Rounding::nearest && !stays_finite) return nearest;
  const Exact rounded = value_of(nearest, type);
  if (stays_finite && std::isinf(rounded)) return nearest - 1;
  if (rounding == Rounding::nearest) return nearest;
  const bool outwards = rounding == (std::signbit(value) ? Rounding::down : Rounding::up);
  if (outwards) return std::abs(rounded) < std::abs(value) ? nearest + 1 : nearest;
  return std::abs(rounded) > std::abs(value) ? nearest - 1 : nearest;
}

Action between_integers(Operand to, Type to_type, Operand from, Type from_type) {
  // Flipping the sign bit and subtracting it extends a sign, with no arithmetic shift of 64 bits.
  const auto mask_and_sign = [](Type type) {
    const u64 mask = low_bits(std::size_t{8} * size_of(type));
    return std::pair(mask, is_signed(type) ? mask / 2 + 1 : 0);
  };
  return [=, steps = std::array{mask_and_sign(from_type), mask_and_sign(to_type)}](Warp& warp) {
    Lanes<u64> values = warp.read_any(from);
    for (u64& value : values) {
      for (const auto& [mask, sign] : steps) value = ((value & mask) ^ sign) - sign;
    }
    warp.write_any(to, values);
  };
}

}  // namespace

Action decode_conversion(Decoder& in) {
  if (in.name() != "cvt") return nullptr;
  const FloatModes modes(in);
  const bool stays_finite = in.take("satfinite");
  const Type to_type = in.take_type();
  const Type from_type = in.take_type();
  const Type element = element_of(to_type);
  const Type from_element = element_of(from_type);
  const Operand to = in.target(0, to_type, Fit::or_wider);
  std::vector from{in.source(1, from_type, Fit::or_wider)};
  if (!is_float(to_type) && !is_float(from_type) && !modes.saturates)
    return between_integers(to, to_type, from[0], from_type);

  if (to_type == Type::f32 && modes.are_plain() && !to.wide && !from[0].wide &&
      (from_type == Type::s32 || from_type == Type::u32))
    return from_type == Type::s32 ? lanewise(in, [](i32 a) { return static_cast<float>(a); })
                                  : lanewise(in, [](u32 a) { return static_cast<float>(a); });

  const auto convert = [=](u64 bits) {
    Exact value = exact_value(bits, from_element, modes);
    if (modes.to_integer) value = round_to_integer(static_cast<double>(value), modes.rounding);
    if (!is_float(element)) return saturate(value, element, from_element);
    if (element == Type::tf32) return round_to_tf32(modes.output(bits, Type::f32), modes.rounding);
    FloatModes on_result = modes;
    on_result.flushes &= element == Type::f32;
    return on_result.output(round_to_float(value, element, modes.rounding, stays_finite), element);
  };
  if (element == to_type) return on_bits(to, from, [=](u64 bits, u64, u64) { return convert(bits); });
  const bool from_pair = from_element != from_type;
  if (!from_pair) from.push_back(in.source(2, from_type));
  return on_bits(to, from, [=](u64 first, u64 second, u64) {
    const u64 high = from_pair ? first >> 8 * size_of(from_element) : first;
    return convert(high) << 8 * size_of(element) | convert(from_pair ? first : second);
  });
}

}  // namespace anywarp::sim
