#pragma once

#include "tensor/fusion/nest.hpp"

namespace anywarp::tensor {

/// How threads cover some axes of a box. The axes are cut into units, which are numbered in row-major order.
struct Sweep {
  /// The length of a unit along an axis.
  i64 step(std::size_t axis) const { return axis == axes.back() ? run : axis == tile_axis ? tile : 1; }
  i64 units_along(const Box& box, std::size_t axis) const;
  i64 units(const Box& box) const;
  /// The points of which a thread holds values at once.
  unsigned points(bool on_cores) const { return (on_cores ? 1 : static_cast<unsigned>(run)) * items * tile; }

  /// Outermost first.
  std::vector<std::size_t> axes{};
  /// Along the last axis: on a GPU one vector, and on a core the length of a loop.
  i64 run = 1;
  /// Whether the last axis ends in less than a vector, which is then in no unit.
  bool has_tail = false;
  /// The units of a GPU's thread, or the vectors of a core, that are computed side by side.
  unsigned items = 1;
  /// A thread takes so many neighbours along one other axis, and computes once what they have in common. If
  /// that axis is not among `axes`, the tile is all of it.
  std::size_t tile_axis = max_axes;
  unsigned tile = 1;
  /// The units of one block, or of one part of a row.
  i64 share = 1;
};

/// The shape of a group's kernel. A team of threads folds each row, or each part of one.
struct Schedule {
  Sweep rows{};
  Sweep along{};
  bool on_cores = false;
  /// So little work that its speed is that of a launch. It takes the kernel that suits the most shapes.
  bool is_small = false;
  /// Whether neighbouring threads have neighbouring rows, or else neighbouring elements of one row.
  bool lanes_across_rows = true;
  /// Whether a team holds a whole row in registers, so that later passes load and compute nothing again.
  bool is_resident = false;
  unsigned block = 1;
  unsigned team = 1;
  i64 blocks = 1;
  i64 parts = 1;
  DType index = DType::u64;
};

/// For a group with simplified axes. `slots` may leave out the later ones, which are then aligned.
Schedule schedule(const Group& group, std::span<const SlotFacts> slots, const Capabilities& device);

/// Whether each run of so many elements along an axis is one aligned vector.
bool is_vector(const Footprint& access, u32 misalignment, std::size_t axis, i64 run);

inline u32 misalignment_of(std::span<const SlotFacts> slots, u32 slot) {
  return slot < slots.size() ? slots[slot].misalignment : 0;
}

}  // namespace anywarp::tensor
