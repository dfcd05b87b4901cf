#pragma once

#include "ops/common/launch.hpp"

// Checks that ops make before they queue anything. Each throws with the op's and the argument's names.

namespace anywarp::ops {

/// The views are on the stream's device, and have `shape`, which is that of the argument `model`.
void require_inputs(const Call& call, std::string_view name, const Columns& views, const Shape& shape,
                    std::string_view model);

/// As `require_inputs`, and no two of their elements share memory.
void require_outputs(const Call& call, std::string_view name, const Columns& views, const Shape& shape,
                     std::string_view model);

enum class InPlace : u8 { never, same_field, any_field };

/// No output overlaps an input, apart from being the very same view where `allowed` says so.
void require_apart(const Call& call, std::string_view output_name, const Columns& outputs,
                   std::string_view input_name, const Columns& inputs, InPlace allowed);

/// The views, on the stream's device, broadcast to `shape`.
Columns broadcast_inputs(const Call& call, const Columns& views, const Shape& shape);

/// The shape to which all the views broadcast, if there is one.
Shape common_shape(const Columns& views);

void require_scalars(const Call& call, std::string_view given, std::size_t count, std::string_view wanted,
                     std::size_t expected);

}  // namespace anywarp::ops
