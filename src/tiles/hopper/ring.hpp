#pragma once

#include "tiles/hopper/sm90.hpp"
#include "tiles/rewriter.hpp"

namespace anywarp::tiles {

/// The stages of a group of tiles, with two mbarriers each: producers tell that it is full, and consumers
/// that it is empty.
class Ring {
 public:
  /// `copiers` threads bring the tiles that TMA does not.
  Ring(const Plan& plan, const LoadGroup& group, u32 stage_count, u32 copiers);

  /// One thread calls it.
  void initialise() const;
  ptx::Address full(const Value<u32>& stage) const { return mbarriers_.address(stage); }
  ptx::Address empty(const Value<u32>& stage) const { return mbarriers_.address(stage + stages); }
  /// Each consumer warp calls it. With `lanes_have_read`, it was not wgmma alone that read the stage.
  void release(const Value<u32>& stage, bool lanes_have_read) const;

  const u32 stages;
  /// Whether the other block of the cluster writes to its stages too.
  const bool is_shared;
  const bool is_for_wgmma;

 private:
  u32 producers_;
  u32 consumers_;
  Memory mbarriers_;
};

/// A thread's place in a ring.
class Cursor {
 public:
  explicit Cursor(const Ring& own_ring) : ring(own_ring) {}

  /// These wait for the next stage, and give it.
  Value<u32> await_empty();
  Value<u32> await_full();

  const Ring& ring;

 private:
  Value<u32> advance();

  Var<u32> stage_;
  Var<u32> parity_;
};

/// One for each group of tiles.
using Rings = std::map<const LoadGroup*, Ring>;
using Cursors = std::map<const LoadGroup*, Cursor>;

}  // namespace anywarp::tiles
