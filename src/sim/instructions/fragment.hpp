#pragma once

#include "sim/instructions/product.hpp"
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
  /// The same as numbers, with the lines as rows. Only integers that `saturates` are kept from wrapping.
  void read_values(const Warp& warp, double* to, Strides strides) const;
  void write_values(Warp& warp, const double* from, bool saturates) const;

  Type type;
  u32 lines;
  u32 length;
  /// A lane's elements that lie side by side.
  u32 run;

 private:
  /// Calls `visit(index in the register's row, place in the matrix)` for each element of one register.
  template <class Visit>
  void for_each_element(u32 held, Strides strides, Visit visit) const;
  /// Sets each register from `bits_at(place in the matrix)`.
  template <class Bits, class BitsAt>
  void fill(Warp& warp, BitsAt bits_at) const;
  /// Those that do not repeat others.
  u32 distinct_registers() const { return lines * length / warp_size / in_a_register_; }

  u32 in_a_register_;
  std::vector<Operand> registers_;
};

}  // namespace anywarp::sim
