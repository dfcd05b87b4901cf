#pragma once

#include "anywarp/nn/activation.hpp"
#include "model/node.hpp"

namespace anywarp::model {

/// The activation that ONNX names so, with its default `alpha` and `beta`.
std::optional<nn::Activation> activation_named(std::string_view name);

/// What a node of this operator computes, if an epilogue can do that. It reads attributes alone.
std::optional<nn::Activation> activation_of(std::string_view op_type, const Node& node);

}  // namespace anywarp::model
