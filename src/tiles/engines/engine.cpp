#include "tiles/engines/engine.hpp"

#include "tiles/ptx.hpp"

namespace anywarp::tiles {

Registers::Registers(const Arrangement& arrangement, TileShape own_shape, const Any& initial, Form own_form)
    : shape(own_shape), type(initial.dtype()), form(own_form), arrangement_(arrangement) {
  const std::vector<Slot> slots = arrangement.slots(shape);
  const bool is_opaque = form != Form::plain && arrangement.engine == Engine::cooperative;
  if (!is_opaque) {
    const Any held = form == Form::packed ? lang::pack_words(Pack{initial, initial}, type)[0]
                     : form == Form::sum && arrangement.widens ? cast(initial, DType::f64)
                                                               : initial;
    while (variables_.size() < slots.size() / (form == Form::packed ? 2 : 1))
      variables_.push_back(detail::declare_variable(held.node()));
    return;
  }
  const TileShape fragment{arrangement.rows.fragment, arrangement.columns.fragment};
  const auto role = form == Form::sum ? detail::FragmentRole::c : detail::FragmentRole::a;
  while (opaque_.size() < slots.size() / arrangement.fragment_share()) {
    opaque_.push_back(Trace::current().builder().add_storage({.space = ir::Space::local,
                                                              .type = is_float(type) ? DType::f32 : type,
                                                              .count = fragment.rows * fragment.columns,
                                                              .role = role,
                                                              .shape = fragment,
                                                              .element = type}));
  }
  for (const Slot slot : slots) set(slot, initial);
}

Any Registers::access_opaque(Op op, Slot slot, std::optional<Any> value) const {
  const u32 row = slot.row % arrangement_.rows.own_of_fragment;
  const u32 column = slot.column % arrangement_.columns.own_of_fragment;
  const Node component = detail::node_of(arrangement_.has_mma_order() ? row * 4 + column : row);
  // A component of 16 bits is read and written as a float.
  const DType wide = is_float(type) ? DType::f32 : type;
  const ir::Instruction access{
      .op = op,
      .source = wide,
      .storage = opaque_fragment(slot.row / arrangement_.rows.own_of_fragment,
                                 slot.column / arrangement_.columns.own_of_fragment)};
  Trace& trace = Trace::current();
  if (!value) return Any(trace.node(trace.emit(access, wide, {component}).id, type));
  // NVIDIA's driver would cut a float short to make it a bfloat16.
  const Any rounded = cast(type == DType::bf16 ? cast(*value, type) : *value, wide);
  return Any(trace.emit(access, wide, {component, rounded.node()}));
}

Any Registers::get_pair(Slot slot) const {
  return Any(detail::read_variable(variables_[arrangement_.place(shape, slot) / 2]));
}

void Registers::set_pair(Slot slot, const Any& first, const Any& second) const {
  if (!opaque_.empty()) {
    set(slot, first);
    return set({slot.row, slot.column + 1}, second);
  }
  detail::assign_variable(variables_[arrangement_.place(shape, slot) / 2],
                          ptx::pack_pair(first, second, type).node());
}

Any Registers::get(Slot slot) const {
  if (!opaque_.empty()) return access_opaque(Op::load, slot, std::nullopt);
  if (form == Form::packed) return lang::split_words(Pack{get_pair(slot)}, type)[slot.column % 2];
  return cast(Any(detail::read_variable(variables_[arrangement_.place(shape, slot)])), type);
}

void Registers::set(Slot slot, const Any& value) const {
  if (!opaque_.empty()) return void(access_opaque(Op::store, slot, value));
  detail::assign_variable(variables_[arrangement_.place(shape, slot)], cast(value, type).node());
}

std::array<Node, 4> Registers::fragment(u32 down, u32 across) const {
  const auto at = [&](u32 row, u32 column) {
    return variables_[arrangement_.place(shape, {2 * down + row, 2 * across + column})];
  };
  return {at(0, 0), at(0, 1), at(1, 0), at(1, 1)};
}

u32 Registers::opaque_fragment(u32 down, u32 across) const {
  return opaque_[down * arrangement_.columns.fragments(shape.columns) + across];
}

bool ProductEngine::promotes(const TileProduct& product) const {
  const DType type = product.right.layout.type;
  return product.row_scales ||
         (is_float(type) && size_of(type) == 1 && !plan.survey.kernel.tiles.skips_promotion);
}

void ProductEngine::multiply(const TileProduct& product) {
  if (!promotes(product)) return accumulate(product);
  const Registers& total = product.sum;
  const Registers part(arrangement, total.shape, cast(0, total.type), Registers::Form::sum);
  accumulate({part, product.left, product.left_registers, product.right});
  const auto scales_of = [&](const std::optional<StagedTile>& scales, const auto& positions, u32 extent) {
    Pack loaded;
    for (const Value<u32>& line : positions)
      loaded.push_back(scales ? scales->load(line / (extent / scales->shape().rows), 0)
                              : cast(1, total.type));
    return loaded;
  };
  const OwnLines own = lines(total.shape);
  const Pack down = scales_of(product.row_scales, own.rows, total.shape.rows);
  const Pack across = scales_of(product.column_scales, own.columns, total.shape.columns);
  for (const Slot slot : arrangement.slots(total.shape))
    total.set(slot, fma(part.get(slot), down[slot.row] * across[slot.column], total.get(slot)));
}

// The result of a shuffle is known to be the same in all lanes, so NVIDIA's compiler keeps it in a uniform
// register, and does not work it out again in inner loops.
WarpEngine::WarpEngine(const Plan& chosen)
    : ProductEngine(chosen), warp(chosen.is_specialised ? shuffle(warp_id(), 0) : warp_id()) {}

Value<u32> WarpEngine::first_row(u32 down) const {
  return warp / arrangement.columns.sharers * arrangement.rows.fragment +
         down * arrangement.rows.least_extent();
}

Value<u32> WarpEngine::first_column(TileShape shape) const {
  return warp % arrangement.columns.sharers * (shape.columns / arrangement.columns.sharers);
}

OwnLines WarpEngine::lines(TileShape shape) const {
  const OwnLines inner = lines_of_fragment();
  const auto spread = [&](const AxisSharing& axis, u32 extent, const auto& within, const Value<u32>& first,
                          u32 step) {
    std::vector<Value<u32>> all;
    for (u32 i = 0; i < arrangement.own_lines(axis, extent); ++i) {
      all.push_back(extent == 1 ? Value<u32>(0)
                                : first + within[i % axis.own_of_fragment] + i / axis.own_of_fragment * step);
    }
    return all;
  };
  return {spread(arrangement.rows, shape.rows, inner.rows, first_row(0), arrangement.rows.least_extent()),
          spread(arrangement.columns, shape.columns, inner.columns, first_column(shape),
                 arrangement.columns.fragment)};
}

OwnLines WarpEngine::lines_of_fragment() const {
  const Value<u32> row = lane_id() / 4;
  OwnLines own{{row, row + 8}, {}};
  for (u32 i = 0; i < arrangement.columns.own_of_fragment; ++i)
    own.columns.push_back(lane_id() % 4 * 2 + (i / 2 * 8 + i % 2));
  return own;
}

bool WarpEngine::takes_registers(DType type) const {
  return arrangement.has_mma_order() && size_of(type) == 2 && arrangement.columns.sharers == 1;
}

Pack PtxEngine::operand_words(const Registers& left, u32 down, u32 k, DType type) {
  Pack words;
  for (u32 i = 0; i < 4; ++i) {
    const Slot slot{2 * down + i % 2, k / 4 + i / 2 * 2};
    const bool is_ready = left.form == Registers::Form::packed && left.type == type;
    words.push_back(is_ready
                        ? left.get_pair(slot)
                        : Any(ptx::pack_pair(left.get(slot), left.get({slot.row, slot.column + 1}), type)));
  }
  return words;
}

}  // namespace anywarp::tiles
