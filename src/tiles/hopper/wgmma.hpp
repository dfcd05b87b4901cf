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
  void settle_for(const Registers& accumulator) override;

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
  /// What the first step of a product does with the sums.
  enum class Start : u8 {
    adds,
    replaces,
    /// It also tells the compiler that their values are not needed.
    defines,
  };

  /// A product that may be under way.
  struct Commit {
    std::vector<Node> variables;
    std::array<const Registers*, 2> accumulators;
  };

  void issue(std::span<const Node> sums, const TileProduct& product, Part part, Start start,
             const std::vector<Pack>& left_words) const;
  void settle_first(std::size_t count);

  /// In their order, and how many of them came since `settle_earlier`.
  std::vector<Commit> busy_;
  u32 commits_ = 0;
};

}  // namespace anywarp::tiles
