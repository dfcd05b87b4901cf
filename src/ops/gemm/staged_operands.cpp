#include "ops/gemm/staged_operands.hpp"

namespace anywarp::ops {
namespace {

/// More would leave the pipeline fewer than three stages.
constexpr std::size_t most_staged_bytes = 48 << 10;

Staging staging_for(const RawView& operand) {
  if (!is_float(operand.dtype) || operand.width == 1 || operand.strides[2] == 0) return Staging::none;
  if (operand.strides[1] == 0) return Staging::row;
  return has_aligned_lines(operand, 2) ? Staging::whole : Staging::none;
}

std::size_t whole_bytes(const Destination& to, TileShape shape) {
  std::size_t bytes = 0;
  for (const RawView& operand : to.operands())
    bytes += staging_for(operand) == Staging::whole ? operand.width * shape.rows * shape.columns : 0;
  return bytes;
}

}  // namespace

bool leaves_room_for_operands(const Destination& to, TileShape shape) {
  return whole_bytes(to, shape) <= most_staged_bytes;
}

void StagedOperands::store(const OutMatrix<Dynamic>& c, const Place& corner, const Accumulator<Dynamic>& sums,
                           const Output& output) const {
  detail::BlockMatrix::Several sources{sums.raw()};
  for (const Staging how : staging) {
    if (how == Staging::none) continue;
    const detail::RawMatrix matrix = matrices[sources.size() - 1].at(corner.matrix);
    sources.push_back(how == Staging::row ? matrix.tile(0, corner.column, {1, sums.shape().columns})
                                          : matrix.tile(corner.row, corner.column, sums.shape()));
  }
  c.raw().store(corner.row, corner.column, sources, [&](const Pack& of_sources, const Position& position) {
    const Place at{corner.matrix, position.row, position.column};
    Pack elements;
    auto next = of_sources.begin();
    for (const Staging how : staging)
      elements.push_back(how == Staging::none ? output.operands[elements.size()].load(at) : *++next);
    return output.result(of_sources.front(), at, elements);
  });
}

StagedOperandsArgument::StagedOperandsArgument(const Destination& to, const Tiling& tiling) {
  const TileShape shape{tiling.tile.rows, tiling.tile.columns};
  const bool has_room = leaves_room_for_operands(to, shape);
  bytes_ = has_room ? whole_bytes(to, shape) : 0;
  for (const RawView& operand : to.operands()) {
    Staging how = tiling.by_tma ? staging_for(operand) : Staging::none;
    if (how == Staging::whole && !has_room) how = Staging::none;
    staging_.push_back(how);
    if (how != Staging::none) views_.push_back(how == Staging::row ? operand.slice(1, 0, 1) : operand);
  }
}

u32 StagedOperandsArgument::stages() const { return bytes_ <= 32 << 10 ? 2 : 1; }

StagedOperands StagedOperandsArgument::declare() const {
  StagedOperands operands{staging_, {}};
  for (const RawView& view : views_)
    operands.matrices.push_back(detail::RawMatrix::parameter(view.dtype, false));
  return operands;
}

void StagedOperandsArgument::bind(Bindings& bindings) const {
  for (const RawView& view : views_) runtime::bind_matrix(view, false, bindings);
}

}  // namespace anywarp::ops
