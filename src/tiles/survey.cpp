#include "tiles/survey.hpp"

#include "ir/dependence.hpp"
#include "tiles/errors.hpp"

namespace anywarp::tiles {

Survey::Survey(const ir::Program& traced)
    : kernel(traced),
      nesting(traced),
      live(ir::live_instructions(traced)),
      zeros_(ir::known_trailing_zeros(traced)) {
  require_uniform();
  for (Id id = 0; id < kernel.code.size(); ++id) {
    if (at(id).file != nullptr) files.insert(at(id).file);
    switch (at(id).op) {
      case Op::pipeline: {
        const Id loop = nesting.around(id);
        groups.emplace(loop, LoadGroup{id, id + 2, end_of_region(id), nesting.end_of(loop) + 1,
                                       nesting.loop_around(loop) != ir::none});
        break;
      }
      case Op::load_tile:
      case Op::gather_tile: add_load(id); break;
      case Op::accumulator: accumulators.push_back(id); break;
      case Op::multiply_tiles: add_product(id); break;
      case Op::reduce_rows: reduces_rows = true; break;
      default: break;
    }
  }
}

bool Survey::adds_to_zeros(Id product) const {
  const Id sum = at(product).operands[0];
  const Id initial = at(sum).operands[0];
  if (initial == ir::none || at(initial).op != Op::constant || at(initial).immediate != 0) return false;
  const auto may_change_it = [&](const ir::Instruction& between) {
    return ir::is_control(between.op) || between.operands[0] == sum;
  };
  return std::ranges::none_of(std::span(kernel.code).subspan(sum, product - sum), may_change_it);
}

void Survey::add_load(Id id) {
  const u32 tile = at(at(id).operands[0]).storage;
  const bool is_gathered = at(id).op == Op::gather_tile;
  loads.emplace(tile, Load{id, at(id).storage, is_gathered});
  const Id region = nesting.around(id);
  if (region != ir::none && at(region).op == Op::begin_if && at(at(region).operands[0]).op == Op::pipeline) {
    groups.at(nesting.around(region)).tiles.push_back(tile);
    return;
  }
  const Id end = (is_gathered ? end_of_region(id) : id) + 1;
  groups.emplace(id, LoadGroup{ir::none, id, end, end, nesting.loop_around(id) != ir::none, {tile}});
}

void Survey::add_product(Id id) {
  products.push_back(id);
  for (const std::size_t place : {1, 2}) {
    const Id operand = at(id).operands[place];
    if (at(operand).op != Op::tile) continue;
    Load& load = loads.at(at(operand).storage);
    const bool counts_columns = (place == 1) != ir::is_transposed(kernel, operand);
    (counts_columns ? load.k_counts_columns : load.k_counts_rows) = true;
  }
}

// Threads can agree on a value through shared memory or their warp, so what comes from there is trusted.
void Survey::require_uniform() const {
  const ir::Varying varying = ir::find_varying(kernel, [&](const ir::Instruction& instruction) {
    if (instruction.op == Op::thread_index) return ir::Variation::always;
    const bool is_shared =
        ir::is_access(instruction.op) && kernel.storages[instruction.storage].space == ir::Space::shared;
    return is_shared || ir::is_warp_operation(instruction.op) ? ir::Variation::never
                                                              : ir::Variation::inherited;
  });
  for (Id id = 0; id < kernel.code.size(); ++id) {
    const Op op = at(id).op;
    const bool is_collective = ir::opens_tile_region(op) || op == Op::load_tile || op == Op::multiply_tiles;
    if (is_collective && (varying.reach[id] || varying.value[id])) {
      refuse(origin_of(at(id)),
             "every thread of a block must make this call, with the same arguments, but {} on the thread",
             varying.reach[id] ? "a branch or loop around it depends" : "these depend");
    }
  }
}

}  // namespace anywarp::tiles
