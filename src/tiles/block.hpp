#pragma once

#include "tiles/engines/engine.hpp"
#include "tiles/rewriter.hpp"

namespace anywarp::tiles {

/// Lowers what the threads of a kernel's block do with accumulators. A subclass brings them their tiles.
class BlockRewriter : public Rewriter {
 public:
  BlockRewriter(const Stages& memory, const BlockPlace& block, std::unique_ptr<ProductEngine> chosen)
      : Rewriter(chosen->plan, memory, chosen->plan.survey.live, block), engine(std::move(chosen)) {}

 protected:
  Id rewrite(Id id) override;
  /// The descriptor for a store that goes by TMA.
  virtual std::optional<Value<u64>> tensor_map_of(Id /*store*/) const { return std::nullopt; }

  /// Tells in which stage a group's tiles lie, for the instructions that are copied next.
  void set_stage(const LoadGroup& group, const Value<u32>& stage);
  Value<u32> stage_of(const LoadGroup& group) const;
  /// Copies a pipeline's body for one round.
  void run_body(const LoadGroup& pipeline, const Value<i32>& index, const Value<u32>& stage);
  TileProduct product_of(Id multiply);

  const std::unique_ptr<ProductEngine> engine;

 private:
  StagedTile staged(Id tile) const;
  Any element(Id source, Slot slot, const Point& at) const;
  std::optional<Any> run_for(Id region, Slot slot, const Point& in_tile, const Point& told);
  void settle_for(Id region);
  void declare(Id accumulator);
  StagedTile through_shared(const Registers& left, const ir::Storage& right, Id multiply);
  void for_each_element(Id region);
  void reduce_rows(Id region);
  void store(Id region);

  std::map<Id, Registers> registers_;
  std::map<u32, Id> stage_of_;
  /// Shared memory for the accumulators that products take as operands.
  std::map<Id, Memory> operands_;
  /// Shared memory that reductions take turns with, and that stores with equal boxes do.
  std::map<DType, Memory> partials_;
  std::map<std::tuple<DType, u32, bool>, Memory> boxes_;
};

}  // namespace anywarp::tiles
