#pragma once

#include "tiles/engines/engine.hpp"

namespace anywarp::tiles {

/// Products by warpgroups. Each has 64 rows of every `16 * warps`, and reads its operands from shared memory
/// while its threads go on.
class WgmmaEngine : public PtxEngine {
 public:
  using PtxEngine::PtxEngine;

  void multiply(const TileProduct& product) override;
  void settle() override;

  /// Waits for the products from before the last call, and leaves the later ones under way.
  void settle_earlier();

  // A promoted product goes in parts: a warpgroup's 64 rows, and as many columns as leave room for a second
  // accumulator.

  struct Part {
    u32 down;
    u32 first_column;
  };
  std::vector<Part> parts(const TileProduct& product) const;
  Registers new_part(const TileProduct& product) const;
  /// Starts `sums = left * right` for a part.
  void start_part(const Registers& sums, const TileProduct& product, Part part) const;
  /// Until all but the latest `pending` parts are done, `sums` among them.
  static void await_part(const Registers& sums, u32 pending);
  /// This thread's scales: those of its rows, and those of the columns if they are few.
  Pack read_scales(const TileProduct& product) const;
  /// Whether `add_part` reads the columns' scales from shared memory.
  static bool has_many_scales(const TileProduct& product);
  void add_part(const Registers& sums, const TileProduct& product, Part part, const Pack& scales) const;

 protected:
  void accumulate(const TileProduct& product) override;

 private:
  void issue(std::span<const Node> sums, const TileProduct& product, Part part, bool adds,
             const std::vector<Pack>& left_words) const;

  /// The variables of the products that may be under way, and how many were committed since `settle_earlier`.
  std::vector<Node> busy_;
  u32 commits_ = 0;
};

}  // namespace anywarp::tiles
