#pragma once

#include "anywarp/capabilities.hpp"
#include "tiles/survey.hpp"

namespace anywarp::tiles {

using ir::Engine;

/// An element that a thread holds: one of its own rows, and one of its own columns.
struct Slot {
  u32 row;
  u32 column;
};

/// How threads share the rows of an accumulator, or its columns.
struct AxisSharing {
  /// The warps, or the threads, that lie along the axis.
  u32 sharers = 1;
  /// The lines of one fragment, and how many of those each lane has.
  u32 fragment = 1;
  u32 own_of_fragment = 1;

  /// Every extent but 1 is a multiple of it.
  u32 least_extent() const { return sharers * fragment; }
  u32 fragments(u32 extent) const { return extent / least_extent(); }
};

/// How a block's threads hold accumulators, and what multiplies them. One arrangement serves a whole kernel,
/// so that the same thread has the same element of every accumulator.
///
/// A thread has some rows and some columns, and holds the elements where those cross. An accumulator of one
/// column is held by all threads that have the row, and likewise one of one row.
struct Arrangement {
  Engine engine = Engine::threads;
  AxisSharing rows;
  AxisSharing columns;
  /// Only those rows and columns cross whose numbers are equal modulo this. Where the order of a cooperative
  /// matrix is unknown, each of its elements counts as a row and a column of its own.
  u32 period = 1;
  /// Whether products of floats, and their sums, are made in doubles.
  bool widens = false;
  /// For cooperative matrices, the products that the kernel uses.
  std::vector<CooperativeShape> products{};

  u32 own_lines(const AxisSharing& axis, u32 extent) const {
    return extent == 1 ? period : axis.fragments(extent) * axis.own_of_fragment;
  }
  /// Whether lanes hold elements as those of mma.sync do: four lanes share a row, and each has pairs of
  /// neighbours in it.
  bool has_mma_order() const { return engine != Engine::threads && period == 1; }
  /// The elements of one fragment that a lane holds.
  u32 fragment_share() const { return rows.own_of_fragment * columns.own_of_fragment / period; }
  /// Row by row.
  std::vector<Slot> slots(TileShape shape) const;
  /// The place in `slots(shape)` of the element that serves a slot of this shape, or of a larger one.
  u32 place(TileShape shape, Slot slot) const;
  /// The type in which shared memory holds an operand.
  DType staged_type(DType operand) const;
};

/// The fastest that can run all of a kernel's products, and is no faster than `fastest`.
Arrangement arrange(const Survey& survey, const Capabilities& device, Engine fastest);

}  // namespace anywarp::tiles
