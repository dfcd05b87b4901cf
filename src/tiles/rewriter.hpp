#pragma once

#include "tiles/copy.hpp"

namespace anywarp::tiles {

/// The block whose work is being done. It need not be the one that the device started.
struct BlockPlace {
  std::array<Value<u32>, 3> index;
  std::array<Value<u32>, 3> count;
};

struct Range {
  Value<i32> begin;
  Value<i32> end;
  Value<i32> step;
};

/// Gives the lowered instructions from `first` on a line of the kernel in place of one of this layer, so that
/// dumps and the inspector's findings name what the user wrote.
void attribute(const Survey& survey, Id first, const Origin& where);

/// As `loop` and `for_range`, for a loop that the compiler must not unroll.
void rolled_loop(const std::function<void()>& body);
void rolled_loop(const Range& range, const std::function<void(const Value<i32>&)>& body);

/// The shared memory of a kernel's tiles.
class Stages {
 public:
  /// Each pipeline gets `most` stages, unless it asks for fewer.
  Stages(const Plan& plan, u32 most);

  u32 count(const LoadGroup& group) const;
  StagedTile tile(u32 storage, const Value<u32>& stage) const;

 private:
  const Plan& plan_;
  u32 most_;
  std::map<u32, Memory> memory_;
};

/// Traces a kernel again, and leaves its tile operations to a subclass.
class Rewriter {
 public:
  /// It copies the instructions that are `wanted`.
  Rewriter(const Plan& chosen, const Stages& memory, const std::vector<bool>& wanted,
           const BlockPlace& block);
  Rewriter(const Rewriter&) = delete;
  Rewriter& operator=(const Rewriter&) = delete;
  virtual ~Rewriter() = default;

  virtual void run() { copy(0, static_cast<Id>(survey.kernel.code.size())); }

 protected:
  /// What a region's body reads for one element.
  struct ElementInputs {
    Point position;
    std::function<Any(const ir::Instruction& element)> read{};
  };

  using LoadVisitor = std::function<void(u32 tile, const TileSource& source)>;

  /// These take the place of a pipeline's whole loop, and of a load that stands alone.
  virtual void run_pipeline(const LoadGroup& group) = 0;
  virtual void load_alone(const LoadGroup& group) = 0;
  /// Rewrites any other instruction, and gives the next.
  virtual Id rewrite(Id id);

  void copy(Id begin, Id end);
  Any value(Id id);
  Range range_of(const LoadGroup& pipeline);
  /// Sets the index of a pipeline, for the instructions that are copied next.
  void set_round(const LoadGroup& pipeline, const Value<i32>& index);
  /// Copies what finds a group's tiles, and calls `visit` in place of each load.
  void for_each_load(const LoadGroup& group, const LoadVisitor& visit);
  /// Copies the body of a region for one element, and gives what it yields.
  std::optional<Any> run_region(Id opener, const ElementInputs& inputs);
  GlobalMatrix matrix_of(const ir::Instruction& access);

  const Plan& plan;
  const Survey& survey;
  const Stages& stages;

 private:
  Id copy_of(Id id);
  Id copy_leaf(const ir::Instruction& leaf) const;
  Id visit_load(Id id, const LoadVisitor& visit);

  const std::vector<bool>& wanted_;
  BlockPlace block_;
  std::vector<Id> copies_;
};

}  // namespace anywarp::tiles
