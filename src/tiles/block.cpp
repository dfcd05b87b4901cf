#include "tiles/block.hpp"

#include "tiles/hopper/sm90.hpp"
#include "tiles/store.hpp"

namespace anywarp::tiles {

Id BlockRewriter::rewrite(Id id) {
  const Op op = survey.at(id).op;
  if (ir::is_control(op) || op == Op::store_tile) engine->settle();
  if (op == Op::map_elements || op == Op::visit_elements || op == Op::reduce_rows) settle_for(id);
  switch (op) {
    case Op::accumulator: declare(id); break;
    case Op::multiply_tiles: engine->multiply(product_of(id)); break;
    case Op::map_elements:
    case Op::visit_elements: for_each_element(id); break;
    case Op::reduce_rows: reduce_rows(id); break;
    case Op::store_tile: store(id); break;
    default: return Rewriter::rewrite(id);
  }
  return (ir::opens_tile_region(op) ? survey.end_of_region(id) : id) + 1;
}

// Products that use other accumulators stay under way.
void BlockRewriter::settle_for(Id region) {
  for (Id id = region; id < survey.end_of_region(region); ++id) {
    for (const Id operand : survey.at(id).operands) {
      if (operand != ir::none && survey.at(operand).op == Op::accumulator && registers_.contains(operand))
        engine->settle_for(registers_.at(operand));
    }
  }
}

void BlockRewriter::set_stage(const LoadGroup& group, const Value<u32>& stage) {
  for (const u32 tile : group.tiles) stage_of_[tile] = stage.node().id;
}

Value<u32> BlockRewriter::stage_of(const LoadGroup& group) const {
  return Trace::current().value(stage_of_.at(group.tiles.front()));
}

void BlockRewriter::run_body(const LoadGroup& pipeline, const Value<i32>& index, const Value<u32>& stage) {
  set_round(pipeline, index);
  set_stage(pipeline, stage);
  copy(pipeline.first_of_body(), pipeline.end_of_body());
}

StagedTile BlockRewriter::staged(Id tile) const {
  const u32 storage = survey.at(tile).storage;
  const StagedTile whole = stages.tile(storage, Trace::current().value(stage_of_.at(storage)));
  return ir::is_transposed(survey.kernel, tile) ? whole.transposed() : whole;
}

void BlockRewriter::declare(Id accumulator) {
  const ir::Storage& storage = survey.storage_of(accumulator);
  const Id initial = survey.at(accumulator).operands[0];
  const auto is_operand = [&](std::size_t place) {
    return std::ranges::any_of(survey.products,
                               [&](Id product) { return survey.at(product).operands[place] == accumulator; });
  };
  const bool is_packed =
      is_operand(1) && is_float(storage.element) && engine->takes_registers(storage.element);
  const Registers::Form form = is_operand(0) ? Registers::Form::sum
                               : is_packed   ? Registers::Form::packed
                                             : Registers::Form::plain;
  registers_.erase(accumulator);  // A loop may be copied more than once.
  registers_.emplace(
      accumulator,
      Registers(plan.arrangement, storage.shape,
                initial == ir::none ? cast(0, storage.element)
                                    : Any(Trace::current().node(value(initial).node().id, storage.element)),
                form));
}

TileProduct BlockRewriter::product_of(Id multiply) {
  const auto& operands = survey.at(multiply).operands;
  TileProduct product{registers_.at(operands[0]), std::nullopt, nullptr, staged(operands[2]).transposed()};
  product.is_first = survey.adds_to_zeros(multiply);
  if (operands[3] != ir::none) {
    product.row_scales.emplace(staged(operands[3]));
    product.column_scales.emplace(staged(operands[4]).transposed());
  }
  if (survey.at(operands[1]).op == Op::tile) {
    product.left.emplace(staged(operands[1]));
    return product;
  }
  const Registers& left = registers_.at(operands[1]);
  const ir::Storage& right = survey.storage_of(operands[2]);
  if (engine->takes_registers(right.element)) {
    engine->settle_for(left);
    product.left_registers = &left;
  } else {
    engine->settle();
    product.left.emplace(through_shared(left, right, multiply));
  }
  return product;
}

StagedTile BlockRewriter::through_shared(const Registers& left, const ir::Storage& right, Id multiply) {
  const SharedLayout layout = plan.operand_layout(left.shape, right.element, false);
  if (!operands_.contains(multiply))
    operands_.emplace(multiply, Memory::shared(layout.type, layout.size(), origin_of(survey.at(multiply)),
                                               layout.alignment()));
  const StagedTile tile{operands_.at(multiply), layout, 0};
  const bool is_for_wgmma = plan.arrangement.engine == Engine::wgmma;
  const OwnLines own = engine->lines(left.shape);
  const Ownership ownership(*engine, left.shape);
  sync_block();
  for (const Slot slot : plan.arrangement.slots(left.shape)) {
    const Any rounded = is_for_wgmma && right.tf32 ? Any(bit_cast<float>(ptx::round_to_tf32(left.get(slot))))
                                                   : cast(left.get(slot), right.element);
    only_if(ownership.of(slot),
            [&] { tile.memory.store(tile.index(own.rows[slot.row], own.columns[slot.column]), rounded); });
  }
  if (is_for_wgmma) ptx::fence_async_proxy();
  sync_block();
  return tile;
}

Any BlockRewriter::element(Id source, Slot slot, const Point& at) const {
  if (survey.at(source).op == Op::accumulator) return registers_.at(source).get(slot);
  const TileShape shape = survey.shape_of(source);
  const StagedTile tile = staged(source);
  const DType type = survey.storage_of(source).element;
  const Value<u32> row = shape.rows == 1 ? Value<u32>(0) : at.row;
  if (shape.columns == 1) return cast(tile.load(row, 0), type);
  // The compiler makes one load of the two that are alike for a pair of neighbours.
  const bool has_pairs = plan.arrangement.has_mma_order() && !tile.layout.column_major &&
                         tile.layout.pitch % 2 == 0 && tile.layout.width() > 1;
  if (!has_pairs) return cast(tile.load(row, at.column), type);
  const u32 second = slot.column % 2;
  return cast(tile.memory.load_vector(tile.index(row, at.column - second), 2)[second], type);
}

std::optional<Any> BlockRewriter::run_for(Id region, Slot slot, const Point& in_tile, const Point& told) {
  return run_region(
      region, {told, [&](const ir::Instruction& read) { return element(read.operands[0], slot, in_tile); }});
}

void BlockRewriter::for_each_element(Id region) {
  const Registers& target = registers_.at(survey.at(region).operands[0]);
  const OwnLines own = engine->lines(target.shape);
  const Ownership ownership(*engine, target.shape);
  for (const Slot slot : plan.arrangement.slots(target.shape)) {
    const auto run = [&](Slot at) { return run_for(region, at, own.at(at), own.at(at)); };
    if (survey.at(region).op != Op::map_elements) {
      only_if(ownership.of(slot), [&] { run(slot); });
    } else if (target.form != Registers::Form::packed) {
      target.set(slot, run(slot).value());
    } else if (slot.column % 2 == 0) {
      const Any first = run(slot).value();
      target.set_pair(slot, first, run({slot.row, slot.column + 1}).value());
    }
  }
}

// Each thread combines its own elements, then the lanes that share a row, and last the warps or threads that
// do.
void BlockRewriter::reduce_rows(Id region) {
  const Arrangement& arrangement = plan.arrangement;
  const Registers& result = registers_.at(survey.at(region).operands[0]);
  const Registers& source = registers_.at(survey.at(region).operands[1]);
  const auto combine = [&](const Any& a, const Any& b) {
    return run_region(region,
                      {{0, 0}, [&](const ir::Instruction& read) { return read.immediate == 0 ? a : b; }})
        .value();
  };
  Pack partial;
  for (const Slot slot : arrangement.slots(source.shape)) {
    if (slot.row == partial.size()) {
      partial.push_back(source.get(slot));
    } else {
      partial[slot.row] = combine(partial[slot.row], source.get(slot));
    }
  }
  const bool has_quads = arrangement.has_mma_order();
  for (u32 distance = 1; has_quads && source.shape.columns > 1 && distance < 4; distance *= 2) {
    for (Any& each : partial) each = combine(each, shuffle_xor(each, distance));
  }
  const u32 columns_of_a_partial = has_quads ? arrangement.columns.fragment : 1;
  const u32 count = source.shape.columns == 1 ? 1 : arrangement.columns.least_extent() / columns_of_a_partial;
  if (count > 1) {
    const DType wide =
        is_float(source.type) ? detail::at_least_float32(source.type) : detail::widen(source.type);
    if (!partials_.contains(wide))
      partials_.emplace(wide, Memory::shared(wide, 1, origin_of(survey.at(region))));
    const Memory& memory = partials_.at(wide);
    const u32 pitch = count | 1;
    memory.reserve(source.shape.rows * pitch);
    const TileShape spread{source.shape.rows, arrangement.columns.least_extent()};
    const OwnLines own = engine->lines(spread);
    const Ownership ownership(*engine, spread);
    sync_block();
    for (u32 row = 0; row < partial.size(); ++row) {
      const Slot slot{row, row % arrangement.period};
      const Value<u32>& column = own.columns[slot.column];
      when(ownership.of(slot) && column % columns_of_a_partial == 0,
           [&] { memory.store(own.rows[row] * pitch + column / columns_of_a_partial, partial[row]); });
    }
    sync_block();
    for_range(thread_rank(), source.shape.rows, plan.threads(), [&](const Value<u32>& row) {
      Any total = cast(memory.load(row * pitch), source.type);
      for (u32 i = 1; i < count; ++i) total = combine(total, cast(memory.load(row * pitch + i), source.type));
      memory.store(row * pitch, total);
    });
    sync_block();
    for (u32 row = 0; row < partial.size(); ++row) partial[row] = memory.load(own.rows[row] * pitch);
  }
  for (const Slot slot : arrangement.slots(result.shape)) result.set(slot, partial[slot.row]);
}

void BlockRewriter::store(Id region) {
  const ir::Instruction& instruction = survey.at(region);
  const StorePlan& how = plan.stores.at(region);
  const TileShape shape = survey.shape_of(instruction.operands[0]);
  const OwnLines own = engine->lines(shape);
  const TileStore whole{
      how,
      shape,
      matrix_of(instruction),
      {value(instruction.operands[2]), value(instruction.operands[3])},
      value(instruction.operands[4]),
      [&](Slot slot, const Point& at) { return run_for(region, slot, own.at(slot), at).value(); },
      tensor_map_of(region)};
  when(whole.matrix.contains(0, 0) && whole.rows != 0, [&] {
    if (!how.box) return store_directly(*engine, whole);
    const std::tuple key{how.box->type, how.box->size(), how.by_tma};
    if (!boxes_.contains(key)) {
      boxes_.emplace(key, Memory::shared(how.box->type, box_memory(plan, how), origin_of(instruction),
                                         how.box->alignment()));
    }
    store_through_boxes(static_cast<const WarpEngine&>(*engine), whole, boxes_.at(key));
  });
}

}  // namespace anywarp::tiles
