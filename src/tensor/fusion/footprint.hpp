#pragma once

#include "anywarp/detail/raw_view.hpp"
#include "tensor/graph/instruction.hpp"

namespace anywarp::tensor {

/// The bytes of a slot that an access touches.
struct Footprint {
  static Footprint of_input(const Instruction& instruction, std::size_t input);
  static Footprint of_output(const Instruction& instruction);

  i64 begin() const { return at.lowest(box) - reach.below; }
  i64 end() const { return at.highest(box) + reach.above + static_cast<i64>(type.bytes()); }
  /// With the elements that a broadcast repeats counted once.
  i64 bytes() const;
  /// Whether the two are the same bytes at each point.
  bool coincides(const Footprint& other) const;
  /// It says yes where it cannot tell.
  bool may_overlap(const Footprint& other) const;
  /// Whether it certainly has every byte of the other.
  bool covers(const Footprint& other) const;
  /// Whether its elements lie side by side in row-major order, apart from axes that it is constant along.
  bool is_dense() const;
  /// With no buffer.
  detail::RawView view() const;

  Box box;
  Affine at;
  NumberType type;
  /// Set where the address also depends on data.
  bool is_indexed = false;
  Reach reach{};
};

}  // namespace anywarp::tensor
