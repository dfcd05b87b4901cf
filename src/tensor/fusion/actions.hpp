#pragma once

#include "tensor/fusion/arguments.hpp"
#include "tensor/fusion/schedule.hpp"

// The ways in which a group runs.

namespace anywarp::tensor {

/// A kernel of its own. If the schedule has parts, the group is the first of `split_rows`.
Action fused_kernel(const Group& group, const Schedule& schedule, std::span<const SlotFacts> slots,
                    runtime::DeviceState& device);

/// The library's copy, if that is all that the group does. Else it is null.
Action plain_copy(const Group& group);

/// The library's scan, with the group's terms as its map.
Action mapped_scan(const Group& group);

/// The library's product. `consumer` is null, or a group of which `is_epilogue` holds.
Action product(const Group& group, const Group* consumer);

/// Whether a group can be computed from each element of a product in the product's own kernel.
bool is_epilogue(const Group& consumer, const Group& product);

}  // namespace anywarp::tensor
