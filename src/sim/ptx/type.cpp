#include "sim/ptx/type.hpp"

#include <array>
#include <cmath>

namespace anywarp::sim {
namespace {

constexpr std::array<std::pair<std::string_view, u32>, 24> types{{
    {"pred", 4}, {"b8", 1},     {"b16", 2},    {"b32", 4},   {"b64", 8},    {"u8", 1},
    {"u16", 2},  {"u32", 4},    {"u64", 8},    {"s8", 1},    {"s16", 2},    {"s32", 4},
    {"s64", 8},  {"f16", 2},    {"bf16", 2},   {"f16x2", 4}, {"bf16x2", 4}, {"e4m3", 1},
    {"e5m2", 1}, {"e4m3x2", 2}, {"e5m2x2", 2}, {"tf32", 4},  {"f32", 4},    {"f64", 8},
}};

}  // namespace

std::optional<Type> find_type(std::string_view name) {
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (types[i].first == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::optional<Space> find_space(std::string_view name) {
  if (name == "global") return Space::global;
  if (name == "shared" || name == "shared::cta" || name == "shared::cluster") return Space::shared;
  if (name == "local") return Space::local;
  if (name == "const") return Space::constant;
  if (name == "param" || name == "param::entry" || name == "param::func") return Space::parameter;
  return std::nullopt;
}

u32 size_of(Type type) { return types[static_cast<std::size_t>(type)].second; }

u64 extend(u64 bits, Type type) {
  const u32 unused = 64 - 8 * size_of(type);
  return is_signed(type) ? static_cast<u64>(static_cast<i64>(bits << unused) >> unused)
                         : bits << unused >> unused;
}

double value_of(u64 bits, Type type) {
  constexpr u32 bits_of_tf32 = 0xFFFFE000;
  switch (type) {
    case Type::f16: return half::from_bits(bits);
    case Type::bf16: return bfloat16::from_bits(bits);
    case Type::e4m3: return e4m3::from_bits(bits);
    case Type::e5m2: return e5m2::from_bits(bits);
    case Type::tf32: return std::bit_cast<float>(static_cast<u32>(bits & bits_of_tf32));
    case Type::f32: return std::bit_cast<float>(static_cast<u32>(bits));
    case Type::f64: return std::bit_cast<double>(bits);
    default: break;
  }
  return is_signed(type) ? static_cast<double>(static_cast<i64>(extend(bits, type)))
                         : static_cast<double>(extend(bits, type));
}

u64 nearest_float(double value, Type type) {
  switch (type) {
    case Type::f16: return half(value).bits();
    case Type::bf16: return bfloat16(value).bits();
    case Type::e4m3: return e4m3(value).bits();
    case Type::e5m2: return e5m2(value).bits();
    case Type::f64: return std::bit_cast<u64>(value);
    default: return std::isnan(value) ? 0x7FFFFFFF : std::bit_cast<u32>(static_cast<float>(value));
  }
}

}  // namespace anywarp::sim
