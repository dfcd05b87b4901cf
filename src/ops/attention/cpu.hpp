#pragma once

#include "ops/attention/attention.hpp"

namespace anywarp::ops {

/// For a call that `runs_on_cores`.
void attend_on_cores(const Call& call, const Attention& attention);

}  // namespace anywarp::ops
