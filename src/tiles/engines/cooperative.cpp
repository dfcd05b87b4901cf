// Products by Vulkan's cooperative matrices. The driver hides which lane holds which element. Unless a probe
// has found the order of mma.sync, a kernel finds out by loading a matrix whose elements are their own
// positions.

#include "lang/log.hpp"
#include "tiles/engines/engine.hpp"

namespace anywarp::tiles {
namespace {

using detail::FragmentRole;

Node handle_of(u32 fragment) {
  return Trace::current().emit({.op = Op::fragment, .storage = fragment}, DType::u32, {});
}

/// Loads or stores a fragment, whose first element is at `row` and `column` of a tile.
void move_fragment(Op op, Node fragment, const StagedTile& tile, const Value<u32>& row,
                   const Value<u32>& column) {
  Trace& trace = Trace::current();
  const u32 storage = tile.memory.storage();
  trace.emit({.op = op, .source = trace.program().storages[storage].type, .storage = storage}, DType::u32,
             {tile.index(row, column).node(), detail::node_of(tile.layout.pitch * tile.layout.width() / 16),
              fragment, detail::node_of(tile.layout.column_major)});
}

Node load_fragment(FragmentRole role, TileShape shape, const StagedTile& tile, const Value<u32>& row,
                   const Value<u32>& column) {
  Trace& trace = Trace::current();
  const DType type = tile.layout.type;
  const Node fragment =
      handle_of(trace.builder().add_storage({.space = ir::Space::local,
                                             .type = is_float(type) ? DType::f32 : DType::i32,
                                             .count = shape.rows * shape.columns,
                                             .role = role,
                                             .shape = shape,
                                             .element = type}));
  move_fragment(Op::load_fragment, fragment, tile, row, column);
  return fragment;
}

class CooperativeEngine : public WarpEngine {
 public:
  explicit CooperativeEngine(const Plan& chosen) : WarpEngine(chosen) {
    if (arrangement.has_mma_order()) return;
    positions_.emplace(make_positions());
    // Every known driver gives each lane an equal share, but none promises it. The test folds away.
    const Any length = lang::raw(Op::fragment_length, DType::u32, {load_positions()});
    when(length != arrangement.period, [&] {
      lang::write_fault(
          lang::register_fault("this driver gives a lane {0} elements of a cooperative matrix, not {1}: "
                               "open the device without tensor cores"),
          length, arrangement.period);
    });
  }

  OwnLines lines_of_fragment() const override {
    if (!positions_) return WarpEngine::lines_of_fragment();
    Trace& trace = Trace::current();
    const DType type = positions_->layout.type;
    const u32 fragment = trace.program().code[load_positions().id].storage;
    OwnLines own;
    for (u32 i = 0; i < arrangement.period; ++i) {
      const Value<u32> position = bit_cast<u32>(
          Any(trace.emit({.op = Op::load, .source = type, .storage = fragment}, type, {detail::node_of(i)})));
      own.rows.push_back((position & 0xFFFFU) / arrangement.columns.fragment);
      own.columns.push_back((position & 0xFFFFU) % arrangement.columns.fragment);
    }
    return own;
  }

  // A left operand rounds and packs pairs with one instruction, where a plain conversion takes several for
  // each.
  bool store_fragment(const StagedTile& box, u32 column,
                      const std::function<Any(Slot)>& value) const override {
    const DType type = box.layout.type;
    if (positions_ || std::ranges::count(arrangement.products, type, &CooperativeShape::operand) == 0)
      return false;
    const TileShape least{arrangement.rows.least_extent(), arrangement.columns.least_extent()};
    const Registers packed(arrangement, least, cast(0, type), Registers::Form::packed);
    for (const Slot slot : arrangement.slots(least)) packed.set(slot, value(slot));
    move_fragment(Op::store_fragment, handle_of(packed.opaque_fragment(0, 0)), box, 0, column);
    return true;
  }

 protected:
  void accumulate(const TileProduct& product) override {
    const CooperativeShape shape = shape_for(product);
    const TileShape whole = product.sum.shape;
    const StagedTile right_side = product.right.transposed();
    std::optional<Registers> converted;
    const Registers* held = product.left_registers;
    if (held != nullptr && (held->form != Registers::Form::packed || held->type != shape.operand)) {
      converted.emplace(arrangement, held->shape, cast(0, shape.operand), Registers::Form::packed);
      for (const Slot slot : arrangement.slots(held->shape)) converted->set(slot, held->get(slot));
      held = &*converted;
    }
    for (u32 k = 0; k < product.depth(); k += shape.k) {
      std::vector<Node> right;
      for (u32 j = 0; j < arrangement.columns.fragments(whole.columns); ++j)
        right.push_back(load_fragment(FragmentRole::b, {shape.k, shape.n}, right_side, k,
                                      first_column(whole) + j * shape.n));
      for (u32 i = 0; i < arrangement.rows.fragments(whole.rows); ++i) {
        const Node left = held != nullptr ? handle_of(held->opaque_fragment(i, k / shape.k))
                                          : load_fragment(FragmentRole::a, {shape.m, shape.k},
                                                          product.left.value(), first_row(i), k);
        for (u32 j = 0; j < right.size(); ++j) {
          Trace::current().emit({.op = Op::add_product, .source = shape.operand}, shape.accumulator,
                                {handle_of(product.sum.opaque_fragment(i, j)), left, right[j]});
        }
      }
    }
  }

 private:
  CooperativeShape shape_for(const TileProduct& product) const {
    return *std::ranges::find_if(arrangement.products, [&](const CooperativeShape& shape) {
      return shape.operand == product.right.layout.type && product.depth() % shape.k == 0;
    });
  }

  StagedTile make_positions() const {
    const SharedLayout layout =
        SharedLayout::padded({arrangement.rows.fragment, arrangement.columns.fragment},
                             arrangement.products.front().accumulator, false, 0);
    // The low bits hold the position. A driver may flush a float that has no others.
    constexpr u32 bits_of_a_normal_float = 1 << 30;
    const Memory memory = Memory::shared(layout.type, layout.size(), {nullptr, 0});
    for_range(thread_rank(), layout.size(), plan.threads(), [&](const Value<u32>& i) {
      memory.store(i, bit_cast(i | bits_of_a_normal_float, layout.type));
    });
    sync_block();
    return {memory, layout, 0};
  }

  Node load_positions() const {
    return load_fragment(FragmentRole::c, positions_.value().shape(), positions_.value(), 0, 0);
  }

  std::optional<StagedTile> positions_;
};

}  // namespace

std::unique_ptr<ProductEngine> make_cooperative_engine(const Plan& plan) {
  return std::make_unique<CooperativeEngine>(plan);
}

}  // namespace anywarp::tiles
