#pragma once

#include "anywarp/compact.hpp"
#include "ops/common/launch.hpp"

namespace anywarp::ops {

/// Which elements are kept.
struct Selection {
  enum class Kind : u8 {
    flagged,
    passing,     ///< Those for which `test` holds.
    run_starts,  ///< Those for which `test` of the element before and itself, or else `==`, does not hold.
  };

  Kind kind;
  Columns flags{};
  const detail::Function* test = nullptr;
};

/// Where they go.
struct Selected {
  Columns elements;
  detail::Rest rest = detail::Rest::dropped;
  /// For the starts of runs. Lengths are sums of ones.
  detail::RunTotals totals{};
};

/// For arguments that are checked already. Gives the number kept.
Scalar<i64> run_select(const Call& call, const Columns& input, const Selection& selection,
                       const Selected& selected);

}  // namespace anywarp::ops
