#pragma once

#include "ops/common/launch.hpp"

// The innermost loop of a product on a processor's core, where a warp is one vector. A tile of sums stays in
// registers, and each step adds an outer product to it: a scalar for each row, which is broadcast, times a
// few vectors of columns.
//
// Bound the loop over the steps by `min(steps, constant)`. The compiler then leaves out its poll for
// interruptions, which is a call that would drive sums out of the registers.

namespace anywarp::ops {

/// The type in which products of `type` are summed.
constexpr DType sum_type_for(DType type) { return type == DType::f64 ? type : DType::f32; }

struct RegisterShape {
  /// The largest that the registers hold, or a narrower one if that wastes fewer lanes on so many columns.
  static RegisterShape for_columns(const Capabilities& device, DType sum, std::size_t columns);

  u32 columns() const { return vectors * lanes; }

  u32 rows;
  u32 vectors;
  u32 lanes;
};

class RegisterTile {
 public:
  /// Gives the operand of a row, which all lanes share, or that of a vector of columns.
  using Operand = std::function<Any(u32)>;

  /// It starts at zero.
  RegisterTile(u32 rows, u32 vectors, DType sum);

  void add_outer_product(const Operand& of_row, const Operand& of_vector);
  Var<Dynamic>& at(u32 row, u32 vector) { return sums_[row * vectors_ + vector]; }

 private:
  u32 rows_;
  u32 vectors_;
  DType sum_;
  std::vector<Var<Dynamic>> sums_;
};

/// Covers `count` rows with tiles, by calling `body(first, rows)`. Lower tiles take what is left after the
/// whole ones, and the last may reach one row past the end. `before` and `after` get each tile's first row
/// and the end of its real ones, and are traced once for all heights.
struct TileWork {
  using OnRows = std::function<void(const Value<u32>&, const Value<u32>&)>;

  OnRows before = [](const auto& /*first*/, const auto& /*end*/) {};
  std::function<void(const Value<u32>&, u32)> body;
  OnRows after = [](const auto& /*first*/, const auto& /*end*/) {};
};
void for_each_register_tile(const Value<u32>& count, u32 most_rows, const TileWork& work);

/// Runs `body` in the lanes whose `column` is below `end`. Unless `is_ragged`, all are, and none is masked.
void for_lanes_below(bool is_ragged, const Any& column, const Any& end, const std::function<void()>& body);

}  // namespace anywarp::ops
