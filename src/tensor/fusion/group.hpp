#pragma once

#include "anywarp/capabilities.hpp"
#include "tensor/fusion/footprint.hpp"

namespace anywarp::tensor {

/// An axis this short can be unrolled whole, as the coordinates of points are.
inline constexpr i64 short_axis = 4;

/// A value for each point of a group's box.
struct Term {
  Operation operation{};
  /// Other terms. A gather's first is `none`, since the term itself names the memory.
  std::array<u32, 3> operands{none, none, none};
  /// The slot of a load or a gather, or the place of a number.
  u32 index = 0;
  /// Their address, or the value of a position.
  Affine at{};
  Reach reach{};

  Opcode op() const { return operation.op; }
  bool reads_memory() const { return op() == Opcode::load || op() == Opcode::gather; }
  Footprint footprint(const Box& box) const {
    return {box, at, operation.type, op() == Opcode::gather, reach};
  }
};

/// What a group writes. If its address is constant along the folded axes, it is written once for each row.
struct Store {
  /// `convert` for a plain store, or a scatter, a scan or a product. The type is that in memory.
  Operation operation{};
  /// The value, and then a scatter's distance or a product's second factor.
  std::array<u32, 2> operands{none, none};
  u32 slot = 0;
  Affine at{};
  Reach reach{};

  Footprint footprint(const Box& box) const {
    return {box, at, operation.type, is_scatter(operation.op), reach};
  }
};

/// Instructions that run as one op. The points of its box that differ only along the folded axes are a row,
/// and a total is a term that combines a whole row.
struct Group {
  /// A scan and a product are existing ops, and have one store.
  Opcode op() const { return stores.front().operation.op; }
  bool is_loop() const { return stores.empty() || (op() != Opcode::scan && op() != Opcode::product); }

  Box box{};
  AxisSet folded = 0;
  std::vector<Term> terms{};
  std::vector<Store> stores{};
  /// The instructions that it computes, from the last to the first.
  std::vector<u32> parts{};
};

/// Shares a program out among few groups, which are in the order in which they must run. What nothing needs
/// is in none, and what is cheaper to compute again than to store is in several.
std::vector<Group> partition(const Program& program, const Capabilities& device);

/// Leaves out the terms that no store needs, and puts each of the others after its operands.
void sort_terms(Group& group);

}  // namespace anywarp::tensor
