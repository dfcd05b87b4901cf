#pragma once

#include <memory>

#include "tiles/plan.hpp"

namespace anywarp::tiles {

/// A thread's share of an accumulator.
class Registers {
 public:
  enum class Form : u8 {
    plain,
    sum,  ///< The one that products add to.
    /// The one in which products take a left operand of 16 bits. Pairs of neighbours share a word.
    packed,
  };

  Registers(const Arrangement& arrangement, TileShape own_shape, const Any& initial,
            Form own_form = Form::plain);

  /// A slot may be of a larger accumulator, along whose rows or columns this one is repeated.
  Any get(Slot slot) const;
  void set(Slot slot, const Any& value) const;
  /// These two take the place of `set` in the packed form. The slot is the first of its pair.
  Any get_pair(Slot slot) const;
  void set_pair(Slot slot, const Any& first, const Any& second) const;
  /// The four variables of one of PTX's fragments of 16 x 8, in its order.
  std::array<Node, 4> fragment(u32 down, u32 across) const;
  /// The storage of one cooperative matrix.
  u32 opaque_fragment(u32 down, u32 across) const;

  const TileShape shape;
  const DType type;
  const Form form;

 private:
  Any access_opaque(Op op, Slot slot, std::optional<Any> value) const;

  const Arrangement& arrangement_;
  std::vector<Node> variables_;
  std::vector<u32> opaque_;
};

/// The positions of a thread's own rows and columns.
struct OwnLines {
  Point at(Slot slot) const { return {rows[slot.row], columns[slot.column]}; }

  std::vector<Value<u32>> rows;
  std::vector<Value<u32>> columns;
};

/// `sum += left * right`. Both operands have K along their columns here, so the right one is transposed.
struct TileProduct {
  u32 depth() const { return right.shape().columns; }

  const Registers& sum;
  /// One of these two is set.
  std::optional<StagedTile> left;
  const Registers* left_registers;
  StagedTile right;
  /// One column each: the scales of the rows, and those of the columns.
  std::optional<StagedTile> row_scales{};
  std::optional<StagedTile> column_scales{};
  /// Whether the sum is known to be all zeros, so that the product may replace it.
  bool is_first = false;
};

/// Multiplies tiles, and knows which elements of an accumulator that gives to each thread.
class ProductEngine {
 public:
  explicit ProductEngine(const Plan& chosen) : plan(chosen), arrangement(chosen.arrangement) {}
  ProductEngine(const ProductEngine&) = delete;
  ProductEngine& operator=(const ProductEngine&) = delete;
  virtual ~ProductEngine() = default;

  virtual OwnLines lines(TileShape shape) const = 0;
  /// So many of a thread's columns are neighbours.
  virtual u32 column_run(TileShape /*shape*/) const { return 1; }
  /// False for a thread that only repeats another's work.
  virtual Value<bool> is_needed() const { return true; }
  /// Whether the left operand may be an accumulator that is rounded to `type`, with no detour through shared
  /// memory.
  virtual bool takes_registers(DType /*type*/) const { return false; }

  /// It may still be under way when this returns.
  virtual void multiply(const TileProduct& product);
  /// Waits for the products that are under way.
  virtual void settle() {}
  /// Likewise, but only up to the last one that uses an accumulator.
  virtual void settle_for(const Registers& /*accumulator*/) {}

  /// Whether a product is summed apart and then added by the threads. That applies its scales, and makes up
  /// for tensor cores, which keep only about 14 bits of a sum of FP8 products.
  bool promotes(const TileProduct& product) const;

  const Plan& plan;
  const Arrangement& arrangement;

 protected:
  /// With no regard to scales.
  virtual void accumulate(const TileProduct& product) = 0;
};

/// An engine whose warps hold fragments. A warp's fragments lie side by side, and those of all warps take
/// turns down the rows.
class WarpEngine : public ProductEngine {
 public:
  explicit WarpEngine(const Plan& chosen);

  OwnLines lines(TileShape shape) const override;
  /// The same within one fragment, by default in the order of mma.sync.
  virtual OwnLines lines_of_fragment() const;
  bool takes_registers(DType type) const override;
  /// Stores one fragment at a column of a box in one step, or else returns false.
  virtual bool store_fragment(const StagedTile& /*box*/, u32 /*column*/,
                              const std::function<Any(Slot)>& /*value*/) const {
    return false;
  }
  /// Where this warp's fragments start.
  Value<u32> first_row(u32 down) const;
  Value<u32> first_column(TileShape shape) const;

  const Value<u32> warp;
};

/// The warps of NVIDIA's cards, with fragments of 16 x 8.
class PtxEngine : public WarpEngine {
 public:
  using WarpEngine::WarpEngine;

 protected:
  /// The words of 16 x 16 elements of an accumulator, as the left operand of a product.
  static Pack operand_words(const Registers& left, u32 down, u32 k, DType type);
};

std::unique_ptr<ProductEngine> make_thread_engine(const Plan& plan);
std::unique_ptr<ProductEngine> make_mma_engine(const Plan& plan);
std::unique_ptr<ProductEngine> make_cooperative_engine(const Plan& plan);

}  // namespace anywarp::tiles
