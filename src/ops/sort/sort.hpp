#pragma once

#include "anywarp/sort.hpp"
#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// Sorts along the last axis by whichever way suits, for arguments that are checked already.
void sort_lines(const Call& call, const detail::Pairs& input, const detail::Pairs& sorted, Order order);

/// Where along the last axis each sorted element comes from, in 32 or 64 bits. If `spare` has
/// memory, that is room for one field of the keys.
RawView find_order(const Call& call, const Columns& keys, Order order, const RawView& spare = {});

}  // namespace anywarp::ops
