// Comparisons, and choices by them.

#include "sim/instructions/float_modes.hpp"
#include "sim/instructions/lanewise.hpp"

namespace anywarp::sim {
namespace {

/// A comparison is the set of outcomes that satisfy it.
enum Outcomes : u8 { less = 1, equal = 2, greater = 4, unordered = 8 };

u32 take_comparison(Decoder& in) {
  static const std::map<std::string_view, u32> comparisons{{"eq", equal},
                                                           {"ne", less | greater},
                                                           {"lt", less},
                                                           {"le", less | equal},
                                                           {"gt", greater},
                                                           {"ge", greater | equal},
                                                           {"lo", less},
                                                           {"ls", less | equal},
                                                           {"hi", greater},
                                                           {"hs", greater | equal},
                                                           {"num", less | equal | greater},
                                                           {"nan", unordered}};
  for (const auto& [name, outcomes] : comparisons) {
    if (in.take(name)) return outcomes;
  }
  const std::string_view name = in.take_any({"equ", "neu", "ltu", "leu", "gtu", "geu"});
  if (name.empty()) in.refuse();
  return comparisons.at(name.substr(0, 2)) | unordered;
}

template <class T>
u32 outcome_of(T a, T b) {
  return a < b ? less : a > b ? greater : a == b ? equal : unordered;
}

/// Of the lower or the upper halves of a pair, or else of the whole.
u32 outcome_of(u64 a, u64 b, Type type, u32 part, const FloatModes& modes) {
  if (is_float(type))
    return outcome_of(modes.input(a >> 16 * part, element_of(type)),
                      modes.input(b >> 16 * part, element_of(type)));
  return is_signed(type) ? outcome_of<i64>(extend(a, type), extend(b, type))
                         : outcome_of(extend(a, type), extend(b, type));
}

/// `set` and `setp` in all their forms.
Action compare(Decoder& in, Type result, Type type, u32 wanted, const FloatModes& modes) {
  const std::string_view logic = in.take_any({"and", "or", "xor"});
  const std::vector<Operand> to = in.targets(0, result);
  const std::vector from{in.source(1, type), in.source(2, type),
                         logic.empty() ? in.constant(0, Type::pred) : in.source(3, Type::pred)};
  const bool is_pair = element_of(type) != type;
  const auto holds = [=](u32 part, u64 a, u64 b, u64 c) {
    const bool compared =
        ((outcome_of(a, b, type, is_pair ? part : 0, modes) & wanted) != 0) != (part == 1 && !is_pair);
    return logic == "and" ? compared && c != 0 : logic == "or" ? compared || c != 0 : compared != (c != 0);
  };
  if (result != Type::pred) {
    const u64 yes = is_float(result) ? nearest_float(1, element_of(result)) : low_bits(is_pair ? 16 : 32);
    return on_bits(to[0], from, [=](u64 a, u64 b, u64 c) {
      return (holds(0, a, b, c) ? yes : 0) | (is_pair && holds(1, a, b, c) ? yes << 16 : 0);
    });
  }
  return [=](Warp& warp) {
    const std::array values{warp.read_any(from[0]), warp.read_any(from[1]), warp.read_any(from[2])};
    for (u32 part = 0; part < to.size(); ++part) {
      Lanes<u32> results{};
      for_each_lane(warp.active, [&](u32 lane) {
        results[lane] = to_cell(holds(part % 2, values[0][lane], values[1][lane], values[2][lane]));
      });
      warp.write(to[part], results);
    }
  };
}

Action set_predicate(Decoder& in) {
  const u32 wanted = take_comparison(in);
  const FloatModes modes(in);
  const Type type = in.take_type();
  const auto plain = [&]<class T>(T) {
    const auto all_if = [&](Outcomes outcome) { return (wanted & outcome) != 0 ? ~0U : 0; };
    return lanewise(in, [below = all_if(less), same = all_if(equal), above = all_if(greater),
                         neither = all_if(unordered)](T a, T b) {
      const std::array is{to_cell(a < b), to_cell(a == b), to_cell(a > b)};
      return (is[0] & below) | (is[1] & same) | (is[2] & above) | (~(is[0] | is[1] | is[2]) & neither);
    });
  };
  if (in.operand_count() == 3 && in.parts(0).size() == 1 && modes.are_plain()) {
    if (!is_float(type)) return for_integer(in, type, plain);
    if (type == Type::f32 || type == Type::f64) return type == Type::f32 ? plain(float{}) : plain(double{});
  }
  return compare(in, Type::pred, type, wanted, modes);
}

Action select(Decoder& in) {
  const Type type = in.take_type();
  const Operand to = in.target(0, type);
  const std::array from{in.source(1, type), in.source(2, type), in.source(3, Type::pred)};
  const auto make = [&]<class C>(C) -> Action {
    return [=](Warp& warp) {
      const C* if_true = warp.read<C>(from[0]);
      const C* if_false = warp.read<C>(from[1]);
      const u32* condition = warp.read<u32>(from[2]);
      warp.write_each<C>(to, [=](u32 lane) {
        const auto mask = static_cast<C>(static_cast<i32>(condition[lane]));
        return (if_true[lane] & mask) | (if_false[lane] & ~mask);
      });
    };
  };
  return to.wide ? make(u64{}) : make(u32{});
}

Action select_by_sign(Decoder& in) {
  const FloatModes modes(in);
  const Type type = in.take_type();
  const Type of_sign = in.take_type();
  return on_bits(in.target(0, type), {in.source(1, type), in.source(2, type), in.source(3, of_sign)},
                 [=](u64 a, u64 b, u64 c) { return modes.input(c, of_sign) >= 0 ? a : b; });
}

Action classify(Decoder& in) {
  const std::string_view kind =
      in.take_any({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = in.take_type();
  return on_bits(in.target(0, Type::pred), {in.source(1, type)}, [=](u64 bits, u64, u64) {
    const double value = value_of(bits, type);
    const bool subnormal = (type == Type::f32 ? std::fpclassify(static_cast<float>(value))
                                              : std::fpclassify(value)) == FP_SUBNORMAL;
    if (kind.ends_with("finite")) return to_cell(kind == "finite" ? std::isfinite(value) : std::isinf(value));
    if (kind.ends_with("number")) return to_cell(std::isnan(value) != (kind == "number"));
    return to_cell(kind == "subnormal" ? subnormal : std::isfinite(value) && !subnormal);
  });
}

}  // namespace

Action decode_comparison(Decoder& in) {
  if (in.name() == "setp") return set_predicate(in);
  if (in.name() == "selp") return select(in);
  if (in.name() == "slct") return select_by_sign(in);
  if (in.name() == "testp") return classify(in);
  if (in.name() != "set") return nullptr;
  const u32 wanted = take_comparison(in);
  const Type result = in.take_type();
  const Type type = in.take_type();
  return compare(in, result, type, wanted, FloatModes(in));
}

}  // namespace anywarp::sim
