#pragma once

#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// Edges on the device that sort samples of `type` as even bins from `low` to `high` do. Bins above every
/// such sample are left out, and there is no view if all are.
std::optional<RawView> even_edges(const Call& call, DType type, double low, double high, std::size_t bins);

/// Reports edges that run backwards as a fault.
void check_edges(const Call& call, const RawView& edges);

/// The type in which a sample is compared with an edge.
DType comparison_type(DType sample, DType edge);

}  // namespace anywarp::ops
