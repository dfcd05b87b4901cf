#pragma once

#include <vector>

#include "ir/program.hpp"

namespace anywarp::ir {

/// How a program's branches and loops lie within each other. A region is a loop's body or one arm of a
/// branch, and is named by the `begin_loop`, `begin_if` or `begin_else` that opens it.
class Nesting {
 public:
  explicit Nesting(const Program& program);

  /// The innermost region that holds the instruction, or `none`. A marker lies outside its own regions.
  Id around(Id id) const { return around_[id]; }
  /// Likewise, the innermost loop.
  Id loop_around(Id id) const;
  /// The marker that closes a region.
  Id end_of(Id region) const { return partner_[region]; }
  /// The region that a `begin_else`, `end_if` or `end_loop` closes.
  Id closed_by(Id marker) const { return closed_[marker]; }
  /// The `end_if` or `end_loop` after all regions of the branch or loop.
  Id end_of_whole(Id opener) const;
  /// The value that the branch of this arm tests.
  Id condition_of(Id arm) const;
  /// Whether this opens an arm that the branch's odds are against.
  bool is_rare(Id id) const;
  /// The last place at which `value` must still exist if `user` reads it. That is the end of the outermost
  /// loop that holds only the user, if there is one.
  Id needed_until(Id value, Id user) const;

 private:
  const Program& program_;
  std::vector<Id> around_;
  std::vector<Id> partner_;
  std::vector<Id> closed_;
};

}  // namespace anywarp::ir
