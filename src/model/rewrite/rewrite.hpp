#pragma once

#include "model/graph.hpp"

namespace anywarp::model {

/// Replaces groups of nodes by the layers of `anywarp::nn` that compute the same.
void rewrite(Program& program, Stream& stream);

}  // namespace anywarp::model
