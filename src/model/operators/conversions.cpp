// From one type of elements to another.

#include "model/operators/conversions.hpp"

#include "model/operators/support.hpp"

namespace anywarp::model {

Tensor converted(const Tensor& x, NumberType type, bool saturates) {
  // A conversion to e4m3 saturates by itself, and one to e5m2 does not.
  if (type == DType::f8_e5m2 && saturates) {
    const auto [lowest, highest] = limits_of(type);
    return np::astype(np::clip(as_floats(x), lowest, highest), type);
  }
  if (type == DType::f8_e4m3 && !saturates) {
    constexpr double last_to_round_down = 464;
    const Tensor wide = as_floats(x);
    const double nan = std::numeric_limits<double>::quiet_NaN();
    return np::astype(np::where(np::abs(wide) > last_to_round_down, nan, wide), type);
  }
  return as_type(x, type);
}

void add_conversions(Operators& operators) {
  operators.add("Cast", [](Node& node) {
    return [type = node.attribute<NumberType>("to"), saturates = flag(node, "saturate", true)](Node& run) {
      return converted(run.input(0), type, saturates);
    };
  });
  operators.add("CastLike", [](Node& node) {
    return converted(node.input(0), node.type(1), flag(node, "saturate", true));
  });
  operators.add("BitCast", [](Node& node) {
    return [type = node.attribute<NumberType>("to")](Node& run) {
      if (type.bytes() != run.type(0).bytes())
        reject("{} and {} differ in size", name_of(run.type(0)), name_of(type));
      return np::view_as(run.input(0), type);
    };
  });
}

}  // namespace anywarp::model
