#pragma once

#include <cmath>

#include "sim/code/decoder.hpp"

namespace anywarp::sim {

/// A subnormal float becomes a zero of its sign. Doubles and bfloat16 stay.
inline double flushed(double value, Type type) {
  const double least_normal = type == Type::f32 ? 0x1p-126 : type == Type::f16 ? 0x1p-14 : 0;
  return std::abs(value) < least_normal ? std::copysign(0.0, value) : value;
}

/// The modifiers that float instructions share.
struct FloatModes {
  enum class Rounding : u8 { nearest, to_zero, down, up, nearest_away };

  explicit FloatModes(Decoder& in)
      : flushes(in.take("ftz")), saturates(in.take("sat")), drops_negative(in.take("relu")) {
    const std::string_view mode = in.take_any({"rn", "rz", "rm", "rp", "rna", "rni", "rzi", "rmi", "rpi"});
    to_integer = mode.ends_with('i');
    if (mode == "rna") rounding = Rounding::nearest_away;
    if (mode.starts_with("rz")) rounding = Rounding::to_zero;
    if (mode.starts_with("rm")) rounding = Rounding::down;
    if (mode.starts_with("rp")) rounding = Rounding::up;
  }

  bool are_plain() const {
    return !flushes && !saturates && !drops_negative && rounding == Rounding::nearest;
  }

  double input(u64 bits, Type type) const {
    return flushes ? flushed(value_of(bits, type), type) : value_of(bits, type);
  }

  /// For a result that has been rounded.
  u64 output(u64 bits, Type type) const {
    if (!flushes && !saturates && !drops_negative) return bits;
    double value = input(bits, type);
    if (saturates) value = value > 0 ? std::min(value, 1.0) : 0;
    return nearest_float(drops_negative && value < 0 ? 0 : value, type);
  }

  bool flushes;
  bool saturates;
  bool drops_negative;
  bool to_integer = false;
  Rounding rounding = Rounding::nearest;
};

inline u64 round_to_tf32(u32 bits, FloatModes::Rounding rounding) {
  using Rounding = FloatModes::Rounding;
  constexpr u32 last_place = 0x2000;
  if (std::isnan(std::bit_cast<float>(bits))) return 0x7FFFFFFF;
  if (rounding == Rounding::nearest_away) bits += last_place / 2;
  if (rounding == Rounding::nearest) bits += last_place / 2 - 1 + bits / last_place % 2;
  return bits & -last_place;
}

}  // namespace anywarp::sim
