#pragma once

#include "ir/program.hpp"

namespace anywarp::ir {

using i128 = __int128_t;

/// What is known of an integer or a truth value: it lies from `low` to `high`, and ends in `zeros` zero bits.
struct Interval {
  i128 low = 0;
  i128 high = 0;
  int zeros = 0;

  /// Any value of the type.
  static Interval whole(DType type);
  /// The value that a register of the type holds with these bits.
  static Interval of_bits(DType type, u64 bits);

  bool is_empty() const { return low > high; }
  bool is(i128 value) const { return low == value && high == value; }
  bool contains(const Interval& other) const { return low <= other.low && other.high <= high; }
  friend bool operator==(const Interval&, const Interval&) = default;
};

Interval hull(const Interval& a, const Interval& b);
Interval intersection(const Interval& a, const Interval& b);

/// Encloses the results of an operation on integers or truth values, given its first two operands.
Interval evaluate(const Instruction& arithmetic, const Interval& a, const Interval& b);

}  // namespace anywarp::ir
