#pragma once

#include "ops/linalg/batch.hpp"

namespace anywarp::ops {

void swap_entries(const TracedMatrix& a, const Position& row, const Position& other, const Position& column);

/// Repeats the row swaps of some steps of LU in other columns, which start in the row of the first step.
void swap_rows(const Call& call, const RawView& a, const RawView& pivots, std::size_t first_row);

}  // namespace anywarp::ops
