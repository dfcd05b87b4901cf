#pragma once

#include "ops/linalg/team.hpp"

// Householder's reflectors I - tau v v^H, inside a kernel.

namespace anywarp::ops {

/// The Euclidean norm of a range of entries, which a team finds together. No square overflows or vanishes.
Any euclidean_norm(const Team& team, const Position& first, const Position& end, DType type,
                   const Team::ByPosition& entry);

/// The one whose adjoint takes a column to a real multiple of its first axis, with LAPACK's signs.
struct Reflector {
  /// Of the column's first entry, and the norm of its others.
  static Reflector of(const Entry& head, const Any& tail_norm);

  Entry tau;
  /// What becomes of the first entry.
  Entry image;
  /// The other entries, divided by this, are those of v.
  Entry divisor;
};

/// Applies the reflector in column `j` of `reflectors`, with this `tau`, to the columns of `a` from `first`.
void reflect_columns(const Team& team, const TracedMatrix& reflectors, const Position& j, const Entry& tau,
                     const TracedMatrix& a, const Position& first);

}  // namespace anywarp::ops
