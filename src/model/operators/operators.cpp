#include "model/node.hpp"

namespace anywarp::model {

void add_standard_operators(Operators& operators) {
  operators.add("Add", [](Node& node) { return node.input(0) + node.input(1); });
  operators.add("Reshape", [](Node& node) {
    const bool allows_zero = node.attribute<i64>("allowzero", 0) != 0;
    return [=](Node& run) {
      Integers extents = run.integers(1);
      for (std::size_t axis = 0; axis < extents.size() && !allows_zero; ++axis) {
        if (extents[axis] == 0) extents[axis] = static_cast<i64>(run.shape(0)[axis]);
      }
      return np::reshape(run.input(0), extents);
    };
  });
}

}  // namespace anywarp::model
