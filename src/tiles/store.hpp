#pragma once

#include "tiles/engines/engine.hpp"

namespace anywarp::tiles {

/// Whether this thread answers for an element. Several hold each one of a single row or column.
class Ownership {
 public:
  Ownership(const ProductEngine& engine, TileShape shape);

  Value<bool> of(Slot slot) const;

 private:
  TileShape shape_;
  u32 period_;
  Value<bool> is_needed_;
  OwnLines least_;
};

/// An accumulator on its way to global memory.
struct TileStore {
  const StorePlan& plan;
  TileShape shape;
  GlobalMatrix matrix;
  Point corner;
  /// Later rows of the matrix are left alone.
  Value<u32> rows;
  /// What to store for an element. Its position lies in the matrix.
  std::function<Any(Slot, const Point&)> result;
  /// The descriptor, for a store by TMA.
  std::optional<Value<u64>> tensor_map{};
};

/// Each thread stores its own elements.
void store_directly(const ProductEngine& engine, const TileStore& store);

/// The elements of shared memory that `store_through_boxes` takes for all warps.
u32 box_memory(const Plan& plan, const StorePlan& store);
/// Each warp stores by itself, a box at a time.
void store_through_boxes(const WarpEngine& engine, const TileStore& store, const Memory& boxes);

}  // namespace anywarp::tiles
