#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "anywarp/dtype.hpp"

namespace anywarp {

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

constexpr std::size_t ceil_div(std::size_t value, std::size_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

/// A mask of the lowest `count` bits, for 0 to 64.
constexpr u64 low_bits(std::size_t count) { return count >= 64 ? ~u64{0} : (u64{1} << count) - 1; }

/// For Granlund and Montgomery's division of 32-bit numbers by an invariant one.
struct Reciprocal {
  explicit Reciprocal(u64 divisor)
      : shift(std::bit_width(divisor - 1)), multiplier((((u64{1} << shift) - divisor) << 32) / divisor + 1) {}

  u32 shift;
  u32 multiplier;
};

}  // namespace anywarp
