// Float arithmetic. The approximate instructions give the correctly rounded result, so their last bits may
// differ from a card's.

#include <cfenv>

#include "base/vectorised.hpp"
#include "sim/instructions/float_modes.hpp"
#include "sim/instructions/lanewise.hpp"

namespace anywarp::sim {
namespace {

struct Operation {
  u32 operands;
  u32 flops;
  double (*on_doubles)(double, double, double);
  /// For those that must round once, in any direction.
  float (*on_floats)(float, float, float) = nullptr;
};

template <class Function>
constexpr Operation basic(u32 operands, u32 flops, Function function) {
  return {operands, flops, function, function};
}

/// -0 is below +0, and a NaN gives way.
template <class T>
T least(T a, T b) {
  return std::isnan(b) || a < b || (a == b && std::signbit(a)) ? a : b;
}

const std::map<std::string_view, Operation> operations{
    {"add", basic(2, 1, [](auto a, auto b, auto) { return a + b; })},
    {"sub", basic(2, 1, [](auto a, auto b, auto) { return a - b; })},
    {"mul", basic(2, 1, [](auto a, auto b, auto) { return a * b; })},
    {"div", basic(2, 1, [](auto a, auto b, auto) { return a / b; })},
    {"fma", basic(3, 2, [](auto a, auto b, auto c) { return std::fma(a, b, c); })},
    {"mad", basic(3, 2, [](auto a, auto b, auto c) { return std::fma(a, b, c); })},
    {"rcp", basic(1, 1, [](auto a, auto, auto) { return 1 / a; })},
    {"sqrt", basic(1, 1, [](auto a, auto, auto) { return std::sqrt(a); })},
    {"rsqrt", {1, 1, [](double a, double, double) { return 1 / std::sqrt(a); }}},
    {"sin", {1, 1, [](double a, double, double) { return std::sin(a); }}},
    {"cos", {1, 1, [](double a, double, double) { return std::cos(a); }}},
    {"ex2", {1, 1, [](double a, double, double) { return std::exp2(a); }}},
    {"lg2", {1, 1, [](double a, double, double) { return std::log2(a); }}},
    {"tanh", {1, 1, [](double a, double, double) { return std::tanh(a); }}},
    {"abs", {1, 0, [](double a, double, double) { return std::abs(a); }}},
    {"neg", {1, 0, [](double a, double, double) { return -a; }}},
    {"copysign", {2, 0, [](double a, double b, double) { return std::copysign(b, a); }}},
    {"min", {2, 0, [](double a, double b, double) { return least(a, b); }}},
    {"max", {2, 0, [](double a, double b, double) { return -least(-a, -b); }}},
};

/// A card has one NaN for all results in float.
template <class T>
T canonical(T value) {
  if constexpr (std::is_same_v<T, float>) return std::isnan(value) ? std::bit_cast<float>(0x7FFFFFFF) : value;
  return value;
}

template <class T>
[[gnu::always_inline]] inline void fuse_rows(Warp& warp, const Operand& to,
                                             const std::array<Operand, 3>& from) {
  const std::array rows{warp.read<Cell<T>>(from[0]), warp.read<Cell<T>>(from[1]),
                        warp.read<Cell<T>>(from[2])};
  warp.write_each<Cell<T>>(to, [&](u32 lane) {
    return to_cell(canonical(
        std::fma(from_cell<T>(rows[0][lane]), from_cell<T>(rows[1][lane]), from_cell<T>(rows[2][lane]))));
  });
}

ANYWARP_VECTORISED void fuse(Warp& warp, const Operand& to, const std::array<Operand, 3>& from) {
  to.wide ? fuse_rows<double>(warp, to, from) : fuse_rows<float>(warp, to, from);
}

/// The commonest instructions, as vector loops.
template <class T>
Action decode_plain(Decoder& in, bool keeps_nan) {
  const std::string_view name = in.name();
  constexpr Cell<T> sign = Cell<T>{1} << (8 * sizeof(T) - 1);
  if (name == "add") return lanewise(in, [](T a, T b) { return canonical(a + b); });
  if (name == "sub") return lanewise(in, [](T a, T b) { return canonical(a - b); });
  if (name == "mul") return lanewise(in, [](T a, T b) { return canonical(a * b); });
  if (name == "div") return lanewise(in, [](T a, T b) { return canonical(a / b); });
  if (name == "min" && !keeps_nan) return lanewise(in, [](T a, T b) { return canonical(least(a, b)); });
  if (name == "max" && !keeps_nan) return lanewise(in, [](T a, T b) { return canonical(-least(-a, -b)); });
  if (name == "abs") return lanewise(in, [](T a) { return to_cell(a) & ~sign; });
  if (name == "neg") return lanewise(in, [](T a) { return to_cell(a) ^ sign; });
  if (name == "copysign") return lanewise(in, [](T a, T b) { return std::copysign(b, a); });
  if (name != "fma") return nullptr;
  constexpr Type type = type_for<T>();
  const Operand to = in.target(0, type);
  const std::array from{in.source(1, type), in.source(2, type), in.source(3, type)};
  return [=](Warp& warp) { fuse(warp, to, from); };
}

Action with_rounding(FloatModes::Rounding rounding, Action action) {
  using enum FloatModes::Rounding;
  if (rounding == nearest) return action;
  return [action = std::move(action), mode = rounding == to_zero ? FE_TOWARDZERO
                                             : rounding == down  ? FE_DOWNWARD
                                                                 : FE_UPWARD](Warp& warp) {
    std::fesetround(mode);
    action(warp);
    std::fesetround(FE_TONEAREST);
  };
}

}  // namespace

Action decode_float(Decoder& in) {
  const auto found = operations.find(in.name());
  if (found == operations.end()) return nullptr;
  const Operation& operation = found->second;
  const Type type = in.take_type();
  const Type element = element_of(type);
  const u32 count = size_of(type) / size_of(element);
  if (!is_float(type) || size_of(element) == 1 || in.operand_count() != 1 + operation.operands) in.refuse();
  const FloatModes modes(in);
  const bool keeps_nan = in.take("NaN");
  in.take_any({"approx", "full"});
  in.instruction().flops = operation.flops * count;

  if (modes.are_plain() && (type == Type::f32 || type == Type::f64)) {
    if (Action plain =
            type == Type::f32 ? decode_plain<float>(in, keeps_nan) : decode_plain<double>(in, keeps_nan))
      return plain;
  }
  const Operand to = in.target(0, type);
  std::vector<Operand> from;
  for (u32 i = 1; i <= operation.operands; ++i) from.push_back(in.source(i, type));
  return with_rounding(modes.rounding, on_bits(to, from, [=](u64 a_bits, u64 b_bits, u64 c_bits) {
                         u64 results = 0;
                         for (u32 shift = 0; shift < 16 * count; shift += 16) {
                           const double a = modes.input(a_bits >> shift, element);
                           const double b = modes.input(b_bits >> shift, element);
                           const double c = modes.input(c_bits >> shift, element);
                           double result = element == Type::f32 && operation.on_floats != nullptr
                                               ? operation.on_floats(a, b, c)
                                               : operation.on_doubles(a, b, c);
                           if (keeps_nan && std::isunordered(a, b)) result = NAN;
                           results |= modes.output(nearest_float(result, element), element) << shift;
                         }
                         return results;
                       }));
}

}  // namespace anywarp::sim
