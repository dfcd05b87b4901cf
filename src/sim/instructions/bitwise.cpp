// Logic, shifts and fields of bits.

#include "sim/instructions/lanewise.hpp"

namespace anywarp::sim {
namespace {

Action logic(Decoder& in, Type type) {
  const std::string_view name = in.name();
  const auto make = [&]<class T>(T) {
    if (name == "and") return lanewise(in, [](T a, T b) -> T { return a & b; });
    if (name == "or") return lanewise(in, [](T a, T b) -> T { return a | b; });
    if (name == "xor") return lanewise(in, [](T a, T b) -> T { return a ^ b; });
    return lanewise(in, [](T a) -> T { return std::is_same_v<T, bool> ? !a : ~static_cast<Cell<T>>(a); });
  };
  return type == Type::pred ? make(bool{}) : size_of(type) == 8 ? make(u64{}) : make(u32{});
}

Action logical_not(Decoder& in, Type type) {
  return on_bits(in.target(0, type), {in.source(1, type)},
                 [=](u64 a, u64, u64) { return extend(a, type) == 0 ? 1 : 0; });
}

Action look_up(Decoder& in, Type /*type*/) {
  return lanewise(in, [](u32 a, u32 b, u32 c, u32 table) {
    u32 result = 0;
    for (u32 row = 0; row < 8; ++row)
      result |= ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c) &
                -(table >> row & 1);
    return result;
  });
}

Action shift(Decoder& in, Type type) {
  const bool left = in.name() == "shl";
  const bool by_constant =
      in.operand(2).kind == ptx::Operand::Kind::integer && in.integer(2) < 8 * size_of(type);
  return for_integer(in, type, [&]<class T>(T) {
    constexpr u32 width = 8 * sizeof(T);
    if (by_constant) {  // The host shifts a whole vector by one count.
      const auto count = static_cast<u32>(in.integer(2));
      return left ? lanewise(in, [count](Cell<T> a, u32) { return a << count; })
                  : lanewise(in, [count](T a, u32) -> T { return a >> count; });
    }
    if (left) return lanewise(in, [](Cell<T> a, u32 count) { return count < width ? a << count : 0; });
    return lanewise(in,
                    [](T a, u32 count) -> T { return count < width ? a >> count : a >> (width - 1) >> 1; });
  });
}

Action funnel_shift(Decoder& in, Type /*type*/) {
  const bool left = in.take_any({"l", "r"}) == "l";
  const bool clamps = in.take_any({"clamp", "wrap"}) == "clamp";
  return lanewise(in, [=](u32 low, u32 high, u32 count) -> u32 {
    count = clamps ? std::min(count, 32U) : count % 32;
    const u64 both = u64{high} << 32 | low;
    return left ? both << count >> 32 : both >> count;
  });
}

Action permute_bytes(Decoder& in, Type /*type*/) {
  return lanewise(in, [](u32 low, u32 high, u32 selectors) {
    u32 result = 0;
    for (u32 i = 0; i < 4; ++i, selectors >>= 4) {
      const auto byte = static_cast<u8>((u64{high} << 32 | low) >> selectors % 8 * 8);
      result |= ((selectors & 8) != 0 ? byte / 128 * 0xFFU : byte) << 8 * i;
    }
    return result;
  });
}

Action count_bits(Decoder& in, Type type) {
  const auto make = [&]<class T>(T) {
    if (in.name() == "popc") return lanewise(in, [](T a) { return std::popcount(a); });
    if (in.name() == "clz") return lanewise(in, [](T a) { return std::countl_zero(a); });
    return lanewise(in, [sign = is_signed(type), as_shift = in.take("shiftamt")](T a) -> u32 {
      if (sign && std::countl_one(a) != 0) a = ~a;
      return as_shift && a != 0 ? std::countl_zero(a) : static_cast<u32>(std::bit_width(a)) - 1;
    });
  };
  return size_of(type) == 8 ? make(u64{}) : make(u32{});
}

Action reverse(Decoder& in, Type type) {
  return on_bits(in.target(0, type), {in.source(1, type)}, [width = 8 * size_of(type)](u64 a, u64, u64) {
    u64 reversed = 0;
    for (u32 bit = 0; bit < width; ++bit) reversed = reversed << 1 | (a >> bit & 1);
    return reversed;
  });
}

Action field(Decoder& in, Type type) {
  const auto make = [&]<class T>(T) {
    constexpr u32 width = 8 * sizeof(T);
    if (in.name() == "bfi") {
      return lanewise(in, [](T part, T whole, u8 start, u8 length) -> T {
        if (start >= width) return whole;
        const u64 mask = low_bits(length) << start;
        return (whole & ~mask) | (u64{part} << start & mask);
      });
    }
    return lanewise(in, [sign = is_signed(type)](T whole, u8 start, u8 length) -> T {
      const u64 mask = low_bits(start < width ? std::min<u32>(length, width - start) : 0);
      const bool negative =
          sign && length != 0 && (whole >> std::min<u32>(start + length - 1, width - 1) & 1) != 0;
      return (whole >> start % width & mask) | (negative ? ~mask : 0);
    });
  };
  return size_of(type) == 8 ? make(u64{}) : make(u32{});
}

Action mask_or_extend(Decoder& in, Type type) {
  const bool clamps = in.take_any({"clamp", "wrap"}) == "clamp";
  const auto limited = [=](u32 count) { return clamps ? std::min(count, 32U) : count % 32; };
  if (in.name() == "bmsk")
    return lanewise(
        in, [=](u32 start, u32 length) -> u32 { return low_bits(limited(length)) << limited(start); });
  return lanewise(in, [=](u32 a, u32 length) -> u32 {
    const u64 mask = low_bits(limited(length));
    return is_signed(type) && (a & (mask + 1) / 2) != 0 ? a | ~mask : a & mask;
  });
}

Action find_nth_set(Decoder& in, Type /*type*/) {
  return lanewise(in, [](u32 mask, u32 base, i32 offset) {
    if (offset == 0) return base < 32 && (mask >> base & 1) != 0 ? base : ~0U;
    const int step = offset > 0 ? 1 : -1;
    for (u32 bit = base; bit < 32; bit += step) {
      if ((mask >> bit & 1) != 0) offset -= step;
      if (offset == 0) return bit;
    }
    return ~0U;
  });
}

}  // namespace

Action decode_bitwise(Decoder& in) {
  static const std::map<std::string_view, Action (*)(Decoder&, Type)> routines{
      {"and", logic},           {"or", logic},
      {"xor", logic},           {"not", logic},
      {"cnot", logical_not},    {"lop3", look_up},
      {"shl", shift},           {"shr", shift},
      {"shf", funnel_shift},    {"prmt", permute_bytes},
      {"popc", count_bits},     {"clz", count_bits},
      {"bfind", count_bits},    {"brev", reverse},
      {"bfe", field},           {"bfi", field},
      {"bmsk", mask_or_extend}, {"szext", mask_or_extend},
      {"fns", find_nth_set}};
  const auto routine = routines.find(in.name());
  return routine != routines.end() ? routine->second(in, in.take_type()) : nullptr;
}

}  // namespace anywarp::sim
