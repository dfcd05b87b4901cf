#pragma once

#include "model/node.hpp"

namespace anywarp::model {

/// As `astype`, but for FP8. What is too large for that becomes its largest number if `saturates`, and
/// otherwise an infinity, or NaN where the type has none.
Tensor converted(const Tensor& x, NumberType type, bool saturates);

}  // namespace anywarp::model
