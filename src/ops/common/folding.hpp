#pragma once

#include "ops/common/launch.hpp"

// Operators that fold, as arguments of kernels.

namespace anywarp::ops {

struct Operator {
  Combine combine;
  Pack identity;
  bool commutes;
  /// No grouping of the operands changes a bit of the result.
  bool exact;

  /// The same on elements with a count of restarts at the end, as `Monoid::restarts` says.
  Operator restarting(DType counter) const;
};

/// The monoid of `Operator::restarting`.
detail::Monoid restarting(detail::Monoid monoid, DType counter);

/// A monoid, seen as an `Operator`.
struct Folding {
  const detail::Monoid& monoid;

  void key(Hash& hash) const;
  Operator declare() const;
  void bind(Bindings& bindings) const { Mapping{&monoid.function}.bind(bindings); }
};

/// The FLOPs of so many applications, for the profiler. A maths function counts as one, and a loop's body
/// once.
Work arithmetic_of(const detail::Function& function, std::size_t applications);
Work arithmetic_of(const detail::Monoid& monoid, std::size_t applications);

}  // namespace anywarp::ops
