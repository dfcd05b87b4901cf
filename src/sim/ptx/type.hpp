#pragma once

#include <optional>
#include <string_view>

#include "base/integer.hpp"

namespace anywarp::sim {

// clang-format off
enum class Type : u8 {
  pred, b8, b16, b32, b64,
  u8, u16, u32, u64,
  s8, s16, s32, s64,
  f16, bf16, f16x2, bf16x2, e4m3, e5m2, e4m3x2, e5m2x2, tf32, f32, f64,
};
// clang-format on

enum class Space : u8 { generic, global, shared, local, constant, parameter };

/// From a name without its dot.
std::optional<Type> find_type(std::string_view name);
std::optional<Space> find_space(std::string_view name);
/// A predicate counts as 4 bytes.
u32 size_of(Type type);

constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }
constexpr bool is_float(Type type) { return type >= Type::f16; }

/// The type of each half of a pair such as `f16x2`. Any other stays.
constexpr Type element_of(Type type) {
  switch (type) {
    case Type::f16x2: return Type::f16;
    case Type::bf16x2: return Type::bf16;
    case Type::e4m3x2: return Type::e4m3;
    case Type::e5m2x2: return Type::e5m2;
    default: return type;
  }
}

/// The number in the lowest bits, for a type that is no pair. It is exact but for 64-bit integers.
double value_of(u64 bits, Type type);
/// The nearest float of that type, with ties to even.
u64 nearest_float(double value, Type type);
/// The integer in the lowest bits, extended by its sign or by zeros.
u64 extend(u64 bits, Type type);

}  // namespace anywarp::sim
