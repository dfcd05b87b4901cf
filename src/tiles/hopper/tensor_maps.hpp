#pragma once

#include "tiles/launch_plan.hpp"
#include "tiles/plan.hpp"

namespace anywarp::tiles {

/// The lines of the boxes in which TMA loads a tile. A multicast tile has an even number of boxes.
u32 box_lines(const TilePlan& tile);

/// A kernel's TMA descriptors. They come as its last parameters, or each block builds them.
class TensorMaps {
 public:
  /// Declares the parameters, and notes the maps in `launch`.
  TensorMaps(const Plan& plan, LaunchPlan& launch);

  /// All warps call it first, and then pass a barrier.
  void prepare() const;
  /// A thread calls it after that barrier, before it uses any.
  void acquire() const;
  /// For a load or a store.
  Value<u64> of(Id access) const { return addresses_[numbers_.at(access)]; }

 private:
  void add(Id access, const SharedLayout& layout, u32 lines);
  void build(u32 number, const Memory& draft) const;

  const Plan& plan_;
  LaunchPlan& launch_;
  std::map<Id, u32> numbers_;
  /// By the map's number.
  std::vector<u32> storages_;
  std::vector<Value<u64>> addresses_;
};

}  // namespace anywarp::tiles
