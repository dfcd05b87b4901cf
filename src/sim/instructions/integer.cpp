// Integer arithmetic.

#include <limits>

#include "sim/instructions/lanewise.hpp"

namespace anywarp::sim {
namespace {

__extension__ using i128 = __int128;
__extension__ using u128 = unsigned __int128;

template <class T>
using Doubled = std::conditional_t<sizeof(T) == 2, std::conditional_t<std::is_signed_v<T>, i32, u32>,
                                   std::conditional_t<std::is_signed_v<T>, i64, u64>>;

template <class T>
T high_product(T a, T b) {
  using Wide =
      std::conditional_t<sizeof(T) == 8, std::conditional_t<std::is_signed_v<T>, i128, u128>, Doubled<T>>;
  return static_cast<T>(Wide{a} * b >> 8 * sizeof(T));
}

/// add, sub and mad, with a carry in or out.
Action with_carry(Decoder& in, Type type, bool takes_carry, bool gives_carry) {
  const bool subtracts = in.name().starts_with("sub");
  const bool multiplies = in.name().starts_with("mad");
  const bool high = multiplies && in.take_any({"hi", "lo"}) == "hi";
  const Operand to = in.target(0, type);
  const std::array from{in.source(1, type), in.source(2, type), in.source(multiplies ? 3 : 2, type)};
  const Operand carry = in.carry();
  const u32 width = 8 * size_of(type);
  return [=](Warp& warp) {
    const std::array values{warp.read_any(from[0]), warp.read_any(from[1]), warp.read_any(from[2])};
    Lanes<u64> carries = warp.read_any(carry);
    Lanes<u64> results{};
    for_each_lane(warp.active, [&](u32 lane) {
      const auto widened = [&](u64 bits) {
        return is_signed(type) ? u128(static_cast<i64>(extend(bits, type))) : u128(bits);
      };
      u64 first = values[0][lane];
      if (multiplies)
        first = static_cast<u64>(widened(first) * widened(values[1][lane]) >> (high ? width : 0)) &
                low_bits(width);
      const u128 second = u128(values[2][lane]) + (takes_carry ? carries[lane] : 0);
      const u128 sum = subtracts ? first - second : first + second;
      results[lane] = static_cast<u64>(sum);
      carries[lane] = static_cast<u64>(sum >> width) & 1;
    });
    warp.write_any(to, results);
    if (gives_carry) warp.write_any(carry, carries);
  };
}

Action add_or_subtract(Decoder& in, Type type) {
  const bool adds = in.name() == "add";
  if (type == Type::s32 && in.take("sat")) {
    return lanewise(in, [adds](i32 a, i32 b) -> i32 {
      return std::clamp<i64>(adds ? i64{a} + b : i64{a} - b, std::numeric_limits<i32>::min(),
                             std::numeric_limits<i32>::max());
    });
  }
  return for_size(in, type, [&]<class T>(T) {
    using C = Cell<T>;
    return adds ? lanewise(in, [](C a, C b) { return a + b; }) : lanewise(in, [](C a, C b) { return a - b; });
  });
}

Action multiply(Decoder& in, Type type) {
  const bool adds = in.name() == "mad";
  const std::string_view part = in.take_any({"lo", "hi", "wide"});
  if (part.empty() || (part == "wide" && size_of(type) == 8)) in.refuse();
  if (part == "lo") {
    return for_size(in, type, [&]<class T>(T) {
      using C = Cell<T>;
      return adds ? lanewise(in, [](C a, C b, C c) { return a * b + c; })
                  : lanewise(in, [](C a, C b) { return a * b; });
    });
  }
  return for_integer(in, type, [&]<class T>(T) {
    using Wide = Doubled<T>;
    if (part == "hi") {
      return adds ? lanewise(in, [](T a, T b, Cell<T> c) -> Cell<T> { return high_product(a, b) + c; })
                  : lanewise(in, [](T a, T b) { return high_product(a, b); });
    }
    return adds ? lanewise(in, [](T a, T b, Cell<Wide> c) -> Cell<Wide> { return Wide{a} * b + c; })
                : lanewise(in, [](T a, T b) { return Wide{a} * b; });
  });
}

Action multiply_24_bits(Decoder& in, Type type) {
  const u32 shift = in.take_any({"lo", "hi"}) == "hi" ? 16 : 0;
  const auto product = [=](u32 a, u32 b) {
    const auto factor = [=](u32 bits) -> i64 {
      return is_signed(type) ? static_cast<i32>(bits << 8) >> 8 : static_cast<i32>(bits & 0xFFFFFF);
    };
    return static_cast<u32>(factor(a) * factor(b) >> shift);
  };
  return in.name() == "mul24" ? lanewise(in, product)
                              : lanewise(in, [=](u32 a, u32 b, u32 c) { return product(a, b) + c; });
}

// PTX leaves division by zero open. This gives all ones, and never traps.
Action divide(Decoder& in, Type type) {
  return for_integer(in, type, [&]<class T>(T) {
    return lanewise(in, [remainder = in.name() == "rem"](T a, T b) -> T {
      if (b == 0) return static_cast<T>(-1);
      if (std::is_signed_v<T> && b == static_cast<T>(-1)) return remainder ? 0 : static_cast<T>(-to_cell(a));
      return remainder ? a % b : a / b;
    });
  });
}

Action extreme(Decoder& in, Type type) {
  if (type == Type::s32 && in.take("relu"))
    return lanewise(in, [least = in.name() == "min"](i32 a, i32 b) {
      return std::max(least ? std::min(a, b) : std::max(a, b), 0);
    });
  return for_integer(in, type, [&]<class T>(T) {
    return in.name() == "min" ? lanewise(in, [](T a, T b) { return a < b ? a : b; })
                              : lanewise(in, [](T a, T b) { return a > b ? a : b; });
  });
}

Action negate(Decoder& in, Type type) {
  return for_size(in, type, [&]<class T>(T) {
    return lanewise(in, [always = in.name() == "neg"](std::make_signed_t<T> a) {
      return always || a < 0 ? -to_cell(a) : to_cell(a);
    });
  });
}

Action add_distance(Decoder& in, Type type) {
  return on_bits(
      in.target(0, type), {in.source(1, type), in.source(2, type), in.source(3, type)},
      [=](u64 a, u64 b, u64 c) {
        std::tie(a, b) = std::pair(extend(a, type), extend(b, type));
        return c + ((is_signed(type) ? static_cast<i64>(a) < static_cast<i64>(b) : a < b) ? b - a : a - b);
      });
}

Action dot_product(Decoder& in, Type type) {
  const u32 count = in.name() == "dp4a" ? 4 : 2;
  const Type of_a =
      count == 4 ? (is_signed(type) ? Type::s8 : Type::u8) : (is_signed(type) ? Type::s16 : Type::u16);
  const Type of_b = is_signed(in.take_type()) ? Type::s8 : Type::u8;
  const u32 skipped = count == 2 && in.take_any({"lo", "hi"}) == "hi" ? 16 : 0;
  return lanewise(in, [=](u32 a, u32 b, u32 sum) {
    for (u32 i = 0; i < count; ++i)
      sum += extend(a >> 32 / count * i, of_a) * extend(b >> (skipped + 8 * i), of_b);
    return sum;
  });
}

/// add, min and max on two halves of a word.
Action on_pairs(Decoder& in, Type half) {
  return lanewise(in, [half, kind = in.name()[1],
                       floor = in.take("relu") ? 0 : std::numeric_limits<i32>::min()](u32 a, u32 b) {
    const auto part = [&](u32 shift) {
      const auto [x, y] = std::pair<i32, i32>(extend(a >> shift, half), extend(b >> shift, half));
      return (static_cast<u32>(kind == 'd' ? x + y
                                           : std::max(kind == 'i' ? std::min(x, y) : std::max(x, y), floor)) &
              0xFFFF)
             << shift;
    };
    return part(0) | part(16);
  });
}

Action byte_distances(Decoder& in, Type /*type*/) {
  const auto take_byte_type = [&] { return is_signed(in.take_type()) ? Type::s8 : Type::u8; };
  return lanewise(in, [of_a = take_byte_type(), of_b = take_byte_type(), sums = in.take("add")](u32 a, u32 b,
                                                                                                u32 c) {
    u32 result = sums ? c : 0;
    for (u32 shift = 0; shift < 32; shift += 8)
      result +=
          static_cast<u32>(std::abs(static_cast<i32>(extend(a >> shift, of_a) - extend(b >> shift, of_b))))
          << (sums ? 0 : shift);
    return result;
  });
}

}  // namespace

Action decode_integer(Decoder& in) {
  static const std::map<std::string_view, Action (*)(Decoder&, Type)> routines{{"add", add_or_subtract},
                                                                               {"sub", add_or_subtract},
                                                                               {"mul", multiply},
                                                                               {"mad", multiply},
                                                                               {"mul24", multiply_24_bits},
                                                                               {"mad24", multiply_24_bits},
                                                                               {"div", divide},
                                                                               {"rem", divide},
                                                                               {"min", extreme},
                                                                               {"max", extreme},
                                                                               {"abs", negate},
                                                                               {"neg", negate},
                                                                               {"sad", add_distance},
                                                                               {"vabsdiff4", byte_distances},
                                                                               {"dp4a", dot_product},
                                                                               {"dp2a", dot_product}};
  const std::string_view name = in.name();
  const bool takes_carry = name == "addc" || name == "subc" || name == "madc";
  if ((!takes_carry && !routines.contains(name)) || in.has_float_type()) return nullptr;
  const std::string_view pair =
      name == "add" || name == "min" || name == "max" ? in.take_any({"s16x2", "u16x2"}) : "";
  if (!pair.empty()) return on_pairs(in, pair[0] == 's' ? Type::s16 : Type::u16);
  const Type type = in.take_type();
  const bool gives_carry = (takes_carry || name == "add" || name == "sub" || name == "mad") && in.take("cc");
  return takes_carry || gives_carry ? with_carry(in, type, takes_carry, gives_carry)
                                    : routines.at(name)(in, type);
}

}  // namespace anywarp::sim
