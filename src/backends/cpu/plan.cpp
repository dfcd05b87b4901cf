#include "backends/cpu/plan.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace anywarp::backends::cpu {

using ir::Op;

Plan::Plan(const driver::KernelSource& source, const Capabilities& device)
    : storages(source.program->storages),
      threads(static_cast<u32>(source.block.volume())),
      lanes(device.warp_size) {
  for (const ir::Instruction& instruction : source.program->code) {
    Step& step = steps.emplace_back(Step{instruction});
    if (ir::is_arithmetic(step.op)) step.loop = ir::find_lane_loop(step);
    has_loops |= step.op == Op::begin_loop;
    const ir::Slot slot = ir::is_access(step.op)
                              ? ir::Slot{Op::load, storages[step.storage].type, step.storage}
                              : ir::slot_of(step);
    step.slot = static_cast<u32>(std::ranges::find(source.slots, slot) - source.slots.begin());
  }
  for (ir::Storage& storage : storages) {
    if (storage.role != detail::FragmentRole::none) {
      has_cooperative_matrices = true;
      storage.type = DType::u32;
      storage.count = ceil_div(storage.shape.rows * storage.shape.columns, lanes);
    }
    storage_offsets.push_back(storage_bytes);
    storage_bytes += ir::padded_bytes(storage) * (storage.space == ir::Space::local ? threads : 1);
  }
  for (const Step& step : steps) {
    if (has_cooperative_matrices && step.op == Op::add_product) require_listed(step, device.matrices);
  }
  const ir::Nesting nesting(*source.program);
  link_control(nesting);
  assign_rows(nesting);
}

void Plan::require_listed(const Step& product, const MatrixTypes& matrices) const {
  using enum detail::FragmentRole;
  const auto is = [&](std::size_t operand, detail::FragmentRole role, TileShape shape, DType element) {
    const ir::Storage& matrix = storages[steps[product.operands.at(operand)].storage];
    return matrix.role == role && matrix.shape == shape && matrix.element == element;
  };
  for (const auto& [m, n, k, operand, accumulator] : matrices.cooperative_shapes()) {
    if (product.source == operand && is(0, c, {m, n}, accumulator) && is(1, a, {m, k}, operand) &&
        is(2, b, {k, n}, operand)) {
      return;
    }
  }
  fail(ErrorCode::invalid_kernel,
       "the device lists no product of cooperative matrices with these shapes and {}",
       name_of(product.source));
}

void Plan::link_control(const ir::Nesting& nesting) {
  for (ir::Id id = 0; id < steps.size(); ++id) {
    Step& step = steps[id];
    const bool opens = step.op == Op::begin_if || step.op == Op::begin_else || step.op == Op::begin_loop;
    const ir::Id region = opens ? id : nesting.around(id);
    step.exit = region == ir::none ? static_cast<ir::Id>(steps.size()) : nesting.end_of(region);
    if (opens) {
      step.partner = step.exit;
      step.depth = nesting.around(id) == ir::none ? 1 : steps[nesting.around(id)].depth + 1;
    } else if (step.op == Op::end_if || step.op == Op::end_loop) {
      step.partner = nesting.closed_by(id);
      step.depth = steps[step.partner].depth;
    } else if (step.op == Op::break_loop || step.op == Op::continue_loop) {
      step.depth = steps[nesting.loop_around(id)].depth;
    }
  }
}

// A linear scan. It keeps a frame in cache, however long the unrolled kernel is.
void Plan::assign_rows(const ir::Nesting& nesting) {
  std::vector<ir::Id> last_use(steps.size());
  for (ir::Id id = 0; id < steps.size(); ++id) {
    last_use[id] = id;
    if (steps[id].op == Op::word) {  // Its `load_words` only notes the index: the word does the reading.
      const Step& vector = steps[steps[id].operands[0]];
      steps[id].operands[1] = vector.operands[0];
    }
    for (const ir::Id operand : steps[id].operands) {
      if (operand != ir::none)
        last_use[operand] = std::max(last_use[operand], nesting.needed_until(operand, id));
    }
  }

  std::vector<u32> free_rows;
  std::vector<std::vector<u32>> freed_after(steps.size());
  for (ir::Id id = 0; id < steps.size(); ++id) {
    Step& step = steps[id];
    if (ir::is_leaf(step.op)) {
      step.row = rows++;  // Set before the block starts, so never shared.
    } else if (ir::has_result(step.op)) {
      if (free_rows.empty()) free_rows.push_back(rows++);
      step.row = free_rows.back();
      free_rows.pop_back();
      freed_after[last_use[id]].push_back(step.row);
    }
    free_rows.insert(free_rows.end(), freed_after[id].begin(), freed_after[id].end());
  }
}

}  // namespace anywarp::backends::cpu
