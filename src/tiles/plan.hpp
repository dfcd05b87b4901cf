#pragma once

#include "tiles/arrangement.hpp"
#include "tiles/shared_layout.hpp"

namespace anywarp::tiles {

/// How a tile gets from global into shared memory.
enum class Route : u8 {
  registers,  ///< Threads load it, and may convert and transpose it as they store it.
  cp_async,
  tma,
};

struct TilePlan {
  SharedLayout layout;
  Route route;
  /// The elements that one access of a thread moves: 16 bytes of them, or one.
  u32 run;
  /// Whether both blocks of a cluster need it, so that each loads half for both.
  bool is_multicast = false;
};

struct StorePlan {
  /// If set, each warp passes its results through such a box in shared memory, so that they leave in whole
  /// lines.
  std::optional<SharedLayout> box{};
  /// The most elements that one access of a thread may store.
  u32 run = 1;
  bool by_tma = false;
};

/// Every choice that lowering makes for a kernel, apart from the number of stages.
struct Plan {
  Plan(const ir::Program& kernel, const Capabilities& target);

  u32 threads() const { return static_cast<u32>(survey.kernel.block.volume()); }
  /// Of each thread of a block that has producers too.
  u32 registers_at_launch() const { return std::min(65536 / (threads() + 128), 255U) / 8 * 8; }
  bool takes(const LoadGroup& group, Route route) const;
  /// The shared memory of one stage.
  u32 bytes(const LoadGroup& group) const;
  SharedLayout operand_layout(TileShape shape, DType element, bool k_counts_rows) const;
  /// Blocks along x that run side by side, before those of the next y. Zero for all of them.
  u32 band() const;

  const Capabilities& device;
  const Survey survey;
  Arrangement arrangement;
  /// Whether a warpgroup of producers joins the block, and loads all its tiles.
  bool is_specialised = false;
  /// The instructions that the producers then run.
  std::vector<bool> producers_slice;
  u32 cluster = 1;
  /// By storage.
  std::map<u32, TilePlan> tiles;
  /// By instruction.
  std::map<Id, StorePlan> stores;

 private:
  bool find_producers_slice();
  TilePlan plan_tile(u32 storage, const Load& load) const;
  StorePlan plan_store(Id store) const;
  void plan_cluster();
  void unify_routes();
  TileShape largest_accumulator() const;
};

}  // namespace anywarp::tiles
