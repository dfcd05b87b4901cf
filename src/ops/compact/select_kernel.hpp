#pragma once

#include "ops/common/elements.hpp"
#include "ops/common/folding.hpp"
#include "ops/compact/select.hpp"

namespace anywarp::ops {

/// Without a look-back, or where the number kept must be known first, one launch sums up each tile and
/// another writes.
enum class Stage : u8 { single_pass, summarise, write };

struct SelectPlan {
  u32 ahead;
  u16 items;
  /// Neighbours among them. It is 1 unless there are values.
  u8 run;
  u8 window;
  Stage stage;
  Selection::Kind kind;
  detail::Rest rest;
  DType counter;
};

/// A tile's summary is the total of its last run if there are `totals`, and then the number that it keeps.
/// `op` combines the former. A single pass has the look-back's `state`; the other stages have `summaries` of
/// each tile and of one more. With `totals` and no `values`, they are the runs' lengths.
void select_kernel(SelectPlan plan, const Elements& input, const Elements& flags, const Map& test,
                   const Elements& values, const Operator& op, const Elements& output, const Elements& totals,
                   const Out<Dynamic>& state, const Elements& summaries, const Out<i64>& kept_count,
                   const Value<u64>& count);

}  // namespace anywarp::ops
