#pragma once

#include "ops/common/tiling.hpp"

namespace anywarp::ops {

/// For arguments that are checked already. `map` may be null.
void run_reduce(const Call& call, const Columns& elements, const detail::Function* map,
                const detail::Monoid& monoid, const Columns& result);

/// Whether the total does not depend on the order of the elements, not even in its rounding.
bool takes_any_order(const detail::Monoid& monoid);

/// Contiguous scratch for `count` elements of the monoid.
Columns scratch_for(const Call& call, const detail::Monoid& monoid, std::size_t count);

/// `totals[b]` becomes the total of run `b` of the elements, mapped if `map` is not null.
void reduce_runs(const Call& call, const Columns& elements, const detail::Function* map,
                 const detail::Monoid& monoid, const Tiling& tiling, const Runs& runs, const Columns& totals);

}  // namespace anywarp::ops
