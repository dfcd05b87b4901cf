#pragma once

#include "model/graph.hpp"

// The operators, and the forms of operators, that need more of the engine than a node shows.

namespace anywarp::model {

/// If, Loop, Scan, Identity, Shape and Size.
void add_control_operators(Operators& operators);

/// Null if the operator has none.
HostForm host_form_of(std::string_view type);

/// Computes an element-wise node on one copy of whatever its inputs repeat, and broadcasts the result. False
/// if none repeats. So a mask that was expanded from one row stays one row.
bool run_without_repeats(Node& node);

/// That to which all of its inputs broadcast.
Shape common_shape(const Node& node);
/// The results of the node's own operator.
std::vector<Value> run_on_other_inputs(const Node& node, std::span<const Value* const> inputs);

}  // namespace anywarp::model
