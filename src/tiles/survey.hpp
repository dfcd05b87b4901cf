#pragma once

#include <map>
#include <set>
#include <vector>

#include "ir/nesting.hpp"
#include "tiles/memory.hpp"

namespace anywarp::tiles {

/// A tile, with how it is loaded and used.
struct Load {
  /// The `load_tile` or `gather_tile`.
  Id id;
  /// The storage of its stack.
  u32 matrix;
  bool is_gathered;
  /// Whether a product sums over its rows, and whether one sums over its columns.
  bool k_counts_rows = false;
  bool k_counts_columns = false;

  bool is_operand() const { return k_counts_rows || k_counts_columns; }
};

/// Tiles that are loaded together: those of a pipeline's round, or one that stands alone.
struct LoadGroup {
  /// The `pipeline` instruction, or `ir::none`.
  Id pipeline;
  /// The instructions that find and load the tiles.
  Id first_load;
  Id end_of_loads;
  /// The instruction after the group, and after its loop if it has one.
  Id end;
  bool is_in_loop;
  /// Their storages.
  std::vector<u32> tiles{};

  bool is_pipeline() const { return pipeline != ir::none; }
  /// A pipeline's body follows the `end_if` of its loads, and ends at the loop's `end_loop`.
  Id first_of_body() const { return end_of_loads + 1; }
  Id end_of_body() const { return end - 1; }
};

/// Where a kernel's tile operations stand.
struct Survey {
  explicit Survey(const ir::Program& traced);

  const ir::Instruction& at(Id id) const { return kernel.code[id]; }
  const ir::Storage& storage_of(Id handle) const { return ir::storage_of(kernel, handle); }
  TileShape shape_of(Id handle) const { return ir::shape_of(kernel, handle); }
  /// The `end_if` of the branch that follows a region's instruction.
  Id end_of_region(Id opener) const { return nesting.end_of(opener + 1); }
  /// Whether nothing can have happened to a product's accumulator since it was made of zeros.
  bool adds_to_zeros(Id product) const;
  /// The largest power of two, up to 16, that is known to divide an integer.
  u32 known_factor(Id value) const { return 1U << std::min<u32>(zeros_[value], 4); }

  const ir::Program& kernel;
  const ir::Nesting nesting;
  const std::vector<bool> live;
  /// By the tile's storage.
  std::map<u32, Load> loads;
  /// By the first instruction: a pipeline's `begin_loop`, or a lone load.
  std::map<Id, LoadGroup> groups;
  std::vector<Id> accumulators;
  std::vector<Id> products;
  bool reduces_rows = false;
  /// The source files that its instructions name.
  std::set<const char*> files;

 private:
  void add_load(Id id);
  void add_product(Id id);
  void require_uniform() const;

  std::vector<u8> zeros_;
};

}  // namespace anywarp::tiles
