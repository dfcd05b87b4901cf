#pragma once

#include "tensor/fusion/group.hpp"

// Brings a group into the form of a loop nest.

namespace anywarp::tensor {

/// The same work with the kept axes before the folded ones, each kind in the order of memory, and with
/// neighbours merged wherever every address allows it.
Group simplify_axes(Group group);

/// When a group's terms can be computed. A stage is one pass along the rows.
struct Stages {
  explicit Stages(const Group& group);

  bool is_per_element(u32 term) const { return (varies[term] & folded) != 0; }
  bool is_per_element(const Store& store) const { return (store.at.axes() & folded) != 0; }

  AxisSet folded;
  /// For each term, the axes along which it changes, and the passes that must end before it is known.
  std::vector<AxisSet> varies;
  std::vector<unsigned> after;
  /// The last pass also stores all that is stored for each element.
  unsigned passes = 0;
  std::vector<u32> totals;
};

/// A group with folded axes and no total, as its stores for each element and then those for each row. Either
/// is left out if it has none.
std::vector<Group> unfold(const Group& group);

/// A group of one pass, as one that folds parts of each row and one that folds their totals. The first has a
/// further axis that numbers the parts. The totals lie in new slots, whose sizes are appended to
/// `slot_bytes`.
std::array<Group, 2> split_rows(const Group& group, i64 parts, bool parts_outermost,
                                std::vector<u64>& slot_bytes);

/// Every address in memory, of terms and then of stores.
std::vector<Footprint> footprints_of(const Group& group);

}  // namespace anywarp::tensor
