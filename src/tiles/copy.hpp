#pragma once

#include "tiles/plan.hpp"

namespace anywarp::tiles {

/// Where a tile comes from.
struct TileSource {
  GlobalMatrix matrix;
  Value<u32> row;
  Value<u32> column;
  /// For a gathered tile, in place of `row`: the matrix's row for each of the tile's.
  std::function<Value<u32>(const Value<u32>&)> row_of{};
};

/// The threads that copy together.
struct Team {
  Value<u32> rank;
  u32 size;
};

/// Copies a tile into shared memory by threads. Each takes chunks of `TilePlan::run` elements, which lie
/// along the lines of the matrix. What lies outside the matrix becomes zeros.
class Copier {
 public:
  Copier(const Plan& plan, u32 tile, const Team& team);

  /// Whether a thread's chunks are few enough to wait in its registers.
  bool can_fetch() const { return rounds() * words() <= (plan_.run > 1 ? 64 : 8); }
  /// Whether the whole tile lies in the matrix. For gathered rows and for windows, that is not known.
  Value<bool> lies_inside(const TileSource& source) const;
  /// The two halves of a copy through registers. A tile that `is_inside` needs no test for each chunk.
  Pack fetch(const TileSource& source, bool is_inside) const { return fetch(source, 0, rounds(), is_inside); }
  void stage(const Pack& fetched, const StagedTile& to) const { stage(fetched, to, 0); }

  /// All of the copy, by the tile's route. With cp.async it only starts.
  void copy(const TileSource& source, const StagedTile& to) const;

 private:
  struct Chunk {
    /// In the tile.
    Point first;
    /// False for a thread that has no chunk in the last round.
    Value<bool> exists;
  };

  /// In the matrix.
  struct Element {
    Point at;
    Value<u64> index;
  };

  u32 chunks() const { return lines_ * length_ / plan_.run; }
  u32 rounds() const { return static_cast<u32>(ceil_div(chunks(), team_.size)); }
  /// The registers that a chunk takes.
  u32 words() const { return plan_.run > 1 ? 4 : 1; }
  bool transposes() const { return plan_.layout.column_major != column_major_; }
  Chunk chunk(const Value<u32>& round) const;
  Element locate(const TileSource& source, const Chunk& chunk) const;
  Pack fetch(const TileSource& source, const Value<u32>& first_round, u32 count, bool is_inside) const;
  void stage(const Pack& fetched, const StagedTile& to, const Value<u32>& first_round) const;
  void store_chunk(const Pack& chunk, const StagedTile& to, const Point& at) const;
  void start_async(const TileSource& source, const StagedTile& to, const Value<u32>& round) const;

  const TilePlan& plan_;
  Team team_;
  DType type_;
  /// Whether an address is the tile's corner plus an offset that is the same in all rounds of a pipeline.
  /// That saves instructions in PTX, but Vulkan's compiler spills the offsets.
  bool splits_addresses_;
  /// Of the matrix, whose lines the next two count.
  bool column_major_;
  u32 lines_;
  u32 length_;
};

}  // namespace anywarp::tiles
