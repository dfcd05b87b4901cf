#include "tiles/plan.hpp"

#include <numeric>

#include "ir/dependence.hpp"

namespace anywarp::tiles {
namespace {

/// Whether another warp of the block would get the same result from it, at any earlier time.
bool any_warp_can_run(const ir::Program& kernel, const ir::Instruction& instruction) {
  const Op op = instruction.op;
  if (ir::is_access(op)) return !ir::is_atomic(op) && !kernel.storages[instruction.storage].writable;
  if (ir::is_tile_operation(op))
    return op == Op::tile || op == Op::load_tile || op == Op::gather_tile || op == Op::pipeline ||
           op == Op::element_position || op == Op::yield;
  return op != Op::thread_index && !ir::is_warp_operation(op);
}

/// Whether a thread can leave the scope of a tile other than at its end, where it frees the tile's stage. A
/// `stop` must also be able to become the end of a round of the loop over blocks.
bool jumps_out_of_stages(const Survey& survey) {
  for (Id id = 0; id < survey.kernel.code.size(); ++id) {
    const Op op = survey.at(id).op;
    if (op != Op::stop && op != Op::break_loop && op != Op::continue_loop) continue;
    const Id loop = survey.nesting.loop_around(id);
    if (op == Op::stop && loop != ir::none) return true;
    for (const auto& [first, group] : survey.groups) {
      const Id scope = survey.nesting.around(first);
      const bool is_held =
          !group.is_pipeline() && first < id && (scope == ir::none || id < survey.nesting.end_of(scope));
      if (is_held && (op == Op::stop || loop < first)) return true;
    }
  }
  return false;
}

/// Whether a tile may be loaded from memory that the same block has written.
bool may_load_own_writes(const Survey& survey) {
  if (!survey.kernel.is_users || survey.kernel.buffers.distinct) return false;
  for (Id id = 0; id < survey.kernel.code.size(); ++id) {
    const ir::Instruction& instruction = survey.at(id);
    const bool writes = instruction.op == Op::store_tile || ir::is_write(instruction.op);
    if (!writes || survey.kernel.storages[instruction.storage].space != ir::Space::global) continue;
    const auto follows = [&](const auto& tile) {
      return survey.nesting.needed_until(0, tile.second.id) > id;
    };
    if (std::ranges::any_of(survey.loads, follows)) return true;
  }
  return false;
}

/// wgmma reads tf32 along K alone. Producers that transposed it would be slower than mma.sync is.
bool has_tf32_across_k(const Survey& survey) {
  return std::ranges::any_of(survey.loads, [&](const auto& tile) {
    const Load& load = tile.second;
    const bool column_major = facts_of(survey.kernel, load.matrix).column_major;
    return survey.kernel.storages[tile.first].tf32 &&
           (column_major ? load.k_counts_columns : load.k_counts_rows);
  });
}

/// Whether nothing in the block can tell when a store is made, so that TMA may take its time.
bool is_last_word(const Survey& survey, Id store) {
  const ir::Program& kernel = survey.kernel;
  const auto can_tell = [&](const ir::Instruction& later) {
    if (ir::is_atomic(later.op) || later.op == Op::device_fence) return true;
    // The library's own kernels never store two tiles to one place.
    const bool is_access = ir::is_access(later.op) || (later.op == Op::store_tile && kernel.is_users);
    if (!is_access || kernel.storages[later.storage].space != ir::Space::global) return false;
    return later.storage == survey.at(store).storage || (kernel.is_users && !kernel.buffers.distinct);
  };
  const Id first_later = survey.nesting.loop_around(store) == ir::none ? survey.end_of_region(store) : 0;
  return std::ranges::none_of(std::span(kernel.code).subspan(first_later), can_tell);
}

/// Whether a block may wait for another one, which must then have started before it.
bool may_wait_for_blocks(const ir::Program& kernel) {
  return std::ranges::any_of(kernel.code, [](const ir::Instruction& instruction) {
    return ir::is_atomic(instruction.op) && instruction.op != Op::atomic_add;
  });
}

}  // namespace

Plan::Plan(const ir::Program& kernel, const Capabilities& target) : device(target), survey(kernel) {
  const bool may_specialise = kernel.buffers.warpgroups && kernel.tiles.fastest == Engine::wgmma &&
                              threads() % 128 == 0 && threads() + 128 <= device.max_block_size &&
                              !survey.loads.empty() && find_producers_slice();
  const bool may_use_wgmma = may_specialise && !has_tf32_across_k(survey);
  arrangement =
      arrange(survey, device, may_use_wgmma ? Engine::wgmma : std::max(kernel.tiles.fastest, Engine::mma));
  is_specialised = may_specialise && arrangement.engine != Engine::threads;
  for (const auto& [storage, load] : survey.loads) tiles.emplace(storage, plan_tile(storage, load));
  for (Id id = 0; id < kernel.code.size(); ++id) {
    if (survey.at(id).op == Op::store_tile) stores.emplace(id, plan_store(id));
  }
  is_specialised ? plan_cluster() : unify_routes();
}

// A pipeline without producers takes one route. cp.async must serve all its operands, and small tiles can
// then wait for their loads.
void Plan::unify_routes() {
  for (const auto& [first, group] : survey.groups) {
    const auto is_slow = [&](u32 tile) {
      return survey.loads.at(tile).is_operand() && tiles.at(tile).route == Route::registers;
    };
    if (group.is_pipeline() && std::ranges::none_of(group.tiles, is_slow)) continue;
    for (const u32 tile : group.tiles) {
      tiles.at(tile).route = Route::registers;
      if (!facts_of(survey.kernel, survey.loads.at(tile).matrix).whole_vectors) tiles.at(tile).run = 1;
    }
  }
}

bool Plan::find_producers_slice() {
  std::vector<Id> roots;
  for (const auto& [storage, load] : survey.loads) {
    roots.push_back(load.id);
    if (load.is_gathered) roots.push_back(survey.end_of_region(load.id) - 1);
  }
  producers_slice = ir::backward_slice(survey.kernel, roots);
  for (Id id = 0; id < producers_slice.size(); ++id) {
    if (producers_slice[id] && !any_warp_can_run(survey.kernel, survey.at(id))) return false;
  }
  return !jumps_out_of_stages(survey) && !may_load_own_writes(survey);
}

SharedLayout Plan::operand_layout(TileShape shape, DType element, bool k_counts_rows) const {
  const DType type = arrangement.staged_type(element);
  // The padding keeps what a warp reads or writes together in different banks.
  switch (arrangement.engine) {
    case Engine::threads: return SharedLayout::padded(shape, type, !k_counts_rows, 16);
    case Engine::cooperative: return SharedLayout::padded(shape, type, k_counts_rows, 16);
    default: return SharedLayout::swizzled(shape, type, k_counts_rows);
  }
}

TilePlan Plan::plan_tile(u32 storage, const Load& load) const {
  const ir::Storage& tile = survey.kernel.storages[storage];
  const ir::MatrixFacts facts = facts_of(survey.kernel, load.matrix);
  const Engine engine = arrangement.engine;
  const bool has_ptx = device.matrices.ptx_architecture != 0;
  SharedLayout layout = [&] {
    if (!load.is_operand()) {
      const DType wide =
          is_float(tile.element) ? detail::at_least_float32(tile.element) : detail::widen(tile.element);
      return has_ptx ? SharedLayout::swizzled(tile.shape, tile.element, facts.column_major)
                     : SharedLayout::padded(tile.shape, wide, facts.column_major, 0);
    }
    SharedLayout natural = operand_layout(tile.shape, tile.element, load.k_counts_rows);
    if (engine == Engine::threads && natural.column_major == facts.column_major)
      natural.pitch = natural.length;
    const bool reads_either_way =
        engine == Engine::mma || (engine != Engine::threads && natural.width() == 2);
    return reads_either_way ? operand_layout(tile.shape, tile.element, facts.column_major) : natural;
  }();

  const auto vector = static_cast<u32>(16 / size_of(tile.element));
  const Id first_along_line = survey.at(load.id).operands[facts.column_major ? 2 : 3];
  const bool has_vectors = facts.aligned && first_along_line != ir::none &&
                           survey.known_factor(first_along_line) % vector == 0 &&
                           (facts.column_major ? tile.shape.rows : tile.shape.columns) % vector == 0;
  const bool is_verbatim = layout.type == tile.element && layout.column_major == facts.column_major;
  const bool is_tf32 = tile.tf32 && load.is_operand();
  const ir::Windows& windows = survey.kernel.storages[load.matrix].windows;
  const bool suits_tma = !load.is_gathered && (windows.rank == 0 || facts.suits_im2col);
  if (is_specialised && is_verbatim && has_vectors && layout.is_swizzled && suits_tma) {
    layout.pitch = std::gcd(layout.pitch, windows.tap_pitch);  // A box lies within one tap.
    layout.is_rounded_to_tf32 = is_tf32;
    return {layout, Route::tma, vector};
  }
  layout.is_rounded_to_tf32 = is_tf32 && engine == Engine::wgmma;
  if (device.matrices.ptx_architecture >= 80 && !layout.is_rounded_to_tf32) {
    if (is_verbatim && has_vectors) return {layout, Route::cp_async, vector};
    if (layout.type == tile.element && layout.width() >= 4 && engine != Engine::threads)
      return {layout, Route::cp_async, 1};
  }
  return {layout, Route::registers, has_vectors && facts.whole_vectors ? vector : 1};
}

StorePlan Plan::plan_store(Id store) const {
  const ir::Instruction& instruction = survey.at(store);
  const TileShape shape = survey.shape_of(instruction.operands[0]);
  const DType type = survey.kernel.storages[instruction.storage].element;
  const ir::MatrixFacts facts = facts_of(survey.kernel, instruction.storage);
  const auto width = static_cast<u32>(size_of(type));
  StorePlan chosen;
  if (facts.whole_vectors && !facts.column_major)
    chosen.run = std::min(16 / width, survey.known_factor(instruction.operands[3]));
  const bool is_cooperative = arrangement.engine == Engine::cooperative;
  if (arrangement.engine == Engine::threads || shape.rows == 1 || shape.columns == 1 ||
      (is_cooperative && width == 1))
    return chosen;

  const u32 widest = std::max((is_specialised ? 128 : 64) / width, arrangement.columns.fragment);
  const TileShape box{arrangement.rows.fragment,
                      std::gcd(shape.columns / arrangement.columns.sharers, widest)};
  chosen.box =
      is_cooperative ? SharedLayout::padded(box, type, false, 16) : SharedLayout::swizzled(box, type, false);
  chosen.run = std::gcd(chosen.run, box.columns);
  chosen.by_tma =
      is_specialised && chosen.box->is_swizzled && chosen.run * width == 16 && is_last_word(survey, store);
  return chosen;
}

void Plan::plan_cluster() {
  const ir::Program& kernel = survey.kernel;
  const TileShape largest = largest_accumulator();
  const bool is_wanted =
      kernel.tiles.cluster == 0 ? std::min(largest.rows, largest.columns) >= 128 : kernel.tiles.cluster > 1;
  if (!is_wanted || !device.matrices.clusters || !kernel.buffers.even_grid || device.compute_units < 2)
    return;

  const auto is_block_x = [](const ir::Instruction& instruction) {
    return instruction.op == Op::block_index && instruction.immediate == 0;
  };
  const ir::Varying in_pair = ir::find_varying(kernel, [&](const ir::Instruction& instruction) {
    if (is_block_x(instruction)) return ir::Variation::always;
    const bool halves = instruction.op == Op::shift_right && is_block_x(survey.at(instruction.operands[0])) &&
                        survey.at(instruction.operands[1]).op == Op::constant;
    return halves ? ir::Variation::never : ir::Variation::inherited;
  });
  for (const auto& [first, group] : survey.groups) {
    if (!group.is_pipeline() || in_pair.reach[group.pipeline]) continue;
    for (const u32 storage : group.tiles) {
      TilePlan& tile = tiles.at(storage);
      tile.is_multicast = tile.route == Route::tma && !in_pair.value[survey.loads.at(storage).id] &&
                          (tile.layout.panels() % 2 == 0 || tile.layout.lines % 16 == 0);
      if (tile.is_multicast) cluster = 2;
    }
  }
}

TileShape Plan::largest_accumulator() const {
  TileShape largest{1, 1};
  for (const Id accumulator : survey.accumulators) {
    const TileShape shape = survey.shape_of(accumulator);
    if (shape.rows * shape.columns > largest.rows * largest.columns) largest = shape;
  }
  return largest;
}

bool Plan::takes(const LoadGroup& group, Route route) const {
  return std::ranges::any_of(group.tiles, [&](u32 tile) { return tiles.at(tile).route == route; });
}

u32 Plan::bytes(const LoadGroup& group) const {
  u32 total = 0;
  for (const u32 tile : group.tiles)
    total += round_up(tiles.at(tile).layout.size() * tiles.at(tile).layout.width(), 16);
  return total;
}

u32 Plan::band() const {
  constexpr u32 rows_of_a_band = 2048;
  if (may_wait_for_blocks(survey.kernel) || survey.products.empty()) return 0;
  if (survey.kernel.tiles.band != 0) return survey.kernel.tiles.band;
  return static_cast<u32>(
      std::clamp<std::size_t>(ceil_div(rows_of_a_band, largest_accumulator().rows), 1, 16));
}

}  // namespace anywarp::tiles
