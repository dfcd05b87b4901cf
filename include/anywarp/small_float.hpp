#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

// Floats of 16 and 8 bits. They are types for storage: arithmetic promotes them to `float`, as C++ promotes
// a `short` to an `int`.

namespace anywarp {
namespace detail {

/// A sign, an exponent and a mantissa, laid out as in IEEE 754.
struct FloatFormat {
  unsigned exponent_bits;
  unsigned mantissa_bits;
  /// Without it, the highest exponent holds numbers too, and only a magnitude of all ones is NaN.
  bool has_infinity = true;

  constexpr std::uint32_t bias() const { return (1U << (exponent_bits - 1)) - 1; }
  constexpr std::uint32_t sign() const { return 1U << (exponent_bits + mantissa_bits); }
  constexpr std::uint32_t nan() const { return sign() - 1; }
  /// The highest magnitude that is not NaN.
  constexpr std::uint32_t highest() const {
    return has_infinity ? sign() - (1U << mantissa_bits) : nan() - 1;
  }
  /// The bits of a `float`'s mantissa that it lacks.
  constexpr unsigned dropped_bits() const { return 23 - mantissa_bits; }
  /// What turns its exponent, in a `float`'s place, into a `float`'s.
  constexpr std::uint32_t rebias() const { return (127 - bias()) << 23; }
  /// The float whose last bit is worth the least subnormal number. Adding it rounds to a multiple of that.
  constexpr float subnormal_anchor() const {
    return std::bit_cast<float>(rebias() + ((dropped_bits() + 1) << 23));
  }

  constexpr std::uint32_t encode(float value) const {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    const std::uint32_t magnitude = bits & 0x7FFFFFFF;
    if (magnitude > 0x7F800000) return nan();
    const std::uint32_t half_or_less = (1U << (dropped_bits() - 1)) - 1 + (magnitude >> dropped_bits() & 1);
    std::uint32_t rounded = (magnitude - rebias() + half_or_less) >> dropped_bits();
    if (rebias() != 0 && magnitude < rebias() + (1U << 23)) {
      rounded = std::bit_cast<std::uint32_t>(std::bit_cast<float>(magnitude) + subnormal_anchor()) -
                std::bit_cast<std::uint32_t>(subnormal_anchor());
    }
    return std::min(rounded, highest()) | (bits >> 31) * sign();
  }

  constexpr float decode(std::uint32_t bits) const {
    const std::uint32_t magnitude = bits & nan();
    std::uint32_t wide = (magnitude << dropped_bits()) + rebias();
    if (magnitude >= (has_infinity ? highest() : nan())) wide |= 0x7F800000;
    if (rebias() != 0 && magnitude >> mantissa_bits == 0) {
      const auto anchored =
          std::bit_cast<float>(std::bit_cast<std::uint32_t>(subnormal_anchor()) + magnitude);
      wide = std::bit_cast<std::uint32_t>(anchored - subnormal_anchor());
    }
    return std::bit_cast<float>(wide | bits / sign() << 31);
  }
};

/// The neighbouring float with an odd mantissa, unless the value is a float. Rounding that to fewer bits
/// gives what rounding the double would.
constexpr float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (!(nearest < value || nearest > value)) return nearest;
  const bool overshot = value > 0 ? nearest > value : nearest < value;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (overshot ? 1 : 0)) | 1);
}

template <FloatFormat Format>
class SmallFloat {
 public:
  static constexpr FloatFormat format = Format;
  using Bits = std::conditional_t<(Format.sign() > 0xFF), std::uint16_t, std::uint8_t>;

  SmallFloat() = default;
  /// The nearest value, with ties to even. An integer becomes a `float` first.
  template <class T>
    requires std::is_convertible_v<T, float>
  constexpr SmallFloat(const T& value)
      : bits_(Format.encode(std::is_same_v<T, double> ? round_to_odd(static_cast<double>(value))
                                                      : static_cast<float>(value))) {}

  static constexpr SmallFloat from_bits(std::uint32_t bits) {
    return std::bit_cast<SmallFloat>(static_cast<Bits>(bits));
  }
  constexpr Bits bits() const { return bits_; }

  /// Exact.
  constexpr operator float() const { return Format.decode(bits_); }

 private:
  Bits bits_;
};

template <class T>
inline constexpr bool small_float = false;
template <FloatFormat Format>
inline constexpr bool small_float<SmallFloat<Format>> = true;

template <class T>
concept IsSmallFloat = small_float<std::remove_cv_t<T>>;

}  // namespace detail

/// IEEE 754's binary16: 11 significant bits, up to 65504.
using half = detail::SmallFloat<detail::FloatFormat{5, 10}>;
/// The upper half of a `float`: 8 significant bits, and its whole range.
using bfloat16 = detail::SmallFloat<detail::FloatFormat{8, 7}>;
/// FP8 with 4 significant bits, up to 448. It has no infinity, so anything larger becomes 448.
using e4m3 = detail::SmallFloat<detail::FloatFormat{4, 3, false}>;
/// FP8 with 3 significant bits, up to 57344.
using e5m2 = detail::SmallFloat<detail::FloatFormat{5, 2}>;

}  // namespace anywarp

template <anywarp::detail::FloatFormat Format>
struct std::numeric_limits<anywarp::detail::SmallFloat<Format>> {
  using Type = anywarp::detail::SmallFloat<Format>;

  static constexpr bool is_specialized = true;
  static constexpr bool is_signed = true;
  static constexpr bool is_integer = false;
  static constexpr bool is_exact = false;
  static constexpr bool has_infinity = Format.has_infinity;
  static constexpr bool has_quiet_NaN = true;  // NOLINT(readability-identifier-naming): the standard's name
  static constexpr int radix = 2;
  static constexpr int digits = Format.mantissa_bits + 1;

  static constexpr Type min() { return Type::from_bits(1U << Format.mantissa_bits); }
  static constexpr Type max() { return Type::from_bits(Format.highest() - (has_infinity ? 1 : 0)); }
  static constexpr Type lowest() { return -max(); }
  static constexpr Type denorm_min() { return Type::from_bits(1); }
  static constexpr Type epsilon() { return 1.0F / (1U << Format.mantissa_bits); }
  static constexpr Type infinity() { return Type::from_bits(has_infinity ? Format.highest() : 0); }
  static constexpr Type quiet_NaN() {
    return Type::from_bits(Format.nan());
  }  // NOLINT(readability-identifier-naming)
};
