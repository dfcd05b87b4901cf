#pragma once

#include "ops/conv/conv.hpp"

namespace anywarp::ops {

/// For a call that `runs_on_cores`.
const ConvMethod& conv_method_for_cores(const Call& call, const ConvForm& form);

}  // namespace anywarp::ops
