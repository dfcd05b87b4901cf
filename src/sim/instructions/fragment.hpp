#pragma once

#include "sim/code/decoder.hpp"
#include "sim/machine/warp.hpp"

namespace anywarp::sim {

/// A matrix in the registers of a warp. Each register holds one tile of eight lines: rows of A and C, or
/// columns of B. Four lanes share a line, and each has a run of its elements. That is the layout of `mma`.
/// For `wmma`, whose layout is not published, any further registers repeat the first.
struct Fragment {
  enum class Role : u8 { a, b, c };

  /// Reads or writes the registers of that operand.
  Fragment(Decoder& in, std::size_t operand, bool is_result, Role what, Type element, u32 line_count,
           u32 line_length);

  /// Line by line, each element's bits.
  std::vector<u64> read(const Warp& warp) const;
  void write(Warp& warp, const std::vector<u64>& elements) const;

  Type type;
  u32 lines;
  u32 length;
  /// A lane's elements that lie side by side.
  u32 run;

 private:
  /// Calls `visit(register, lane, shift in the register, place in the matrix)` for the first `count`
  /// registers.
  template <class Visit>
  void for_each_element(std::size_t count, Visit visit) const;

  u32 in_a_register_;
  std::vector<Operand> registers_;
};

}  // namespace anywarp::sim
