#include "backends/cpu/evaluator.hpp"

#include "base/parallel.hpp"

#include <cstring>

namespace anywarp::backends::cpu {

using ir::Op;

void Plan::run(Dim3 blocks, std::span<const driver::Argument> arguments) const {
  // Waking a thread takes as long as a short kernel does. One with a loop may take any time.
  constexpr u64 steps_worth_a_thread = 1 << 18;
  const u64 count = blocks.volume();
  const u64 share = has_loops ? 1 : steps_worth_a_thread / (threads * steps.size() + 1) + 1;
  Batches batches(0, count, 64);
  parallel_for(std::min<u64>(worker_count(), ceil_div(count, share)), [&](std::size_t task) {
    Evaluator evaluator(*this, arguments);
    batches.take_each(task, [&](u64 first, u64 end) {
      for (u64 i = first; i < end; ++i) evaluator.run_block(position_of(i, blocks));
    });
  });
}

Evaluator::Evaluator(const Plan& plan, std::span<const driver::Argument> arguments)
    : plan_(plan),
      arguments_(arguments),
      row_bytes_(round_up(std::size_t{8} * plan.threads, 64) +
                 64),  // Padded, so that rows use different cache sets.
      rows_(std::make_unique_for_overwrite<std::byte[]>(plan.rows * row_bytes_)),
      storage_(std::make_unique_for_overwrite<std::byte[]>(plan.storage_bytes)),
      registers_(plan.rows) {
  for (ir::Id id = 0; id < plan.steps.size(); ++id) {
    const Step& step = plan.steps[id];
    if (step.op == Op::block_index) {
      block_indices_.push_back(id);
    } else if (step.op == Op::thread_index) {
      set(step, Form::linear, 0);
    } else if (step.op == Op::constant || ir::is_launch_value(step.op)) {
      set(step, Form::uniform, step.op == Op::constant ? step.immediate : arguments[step.slot].bits);
    }
  }
  for (std::size_t i = 0; i < plan.storages.size(); ++i) {
    const ir::Storage& table = plan.storages[i];
    const std::size_t width = size_of(table.type);
    for (std::size_t k = 0; k < table.contents.size(); ++k) {
      std::memcpy(&storage_[plan.storage_offsets[i] + k * width], &table.contents[k], width);
    }
  }
}

void Evaluator::run_block(const std::array<u32, 3>& block) {
  for (const ir::Id id : block_indices_)
    set(plan_.steps[id], Form::uniform, block.at(plan_.steps[id].immediate));
  mask_.reset(plan_.threads);
  for (ir::Id id = 0; id < plan_.steps.size();) {
    if (ir::is_control(plan_.steps[id].op)) {
      id = control(id);
    } else {
      execute(plan_.steps[id++]);
    }
  }
  count_steps(plan_.steps.size());
}

void Evaluator::count_steps(std::size_t steps) {
  constexpr std::size_t steps_between_checks = 4096;
  steps_since_check_ += steps;
  if (steps_since_check_ < steps_between_checks) return;
  steps_since_check_ = 0;
  interruption_point();
}

ir::Id Evaluator::control(ir::Id id) {
  const Step& step = plan_.steps[id];
  const Mask::Tag midway = Mask::midway(step.depth);
  const Mask::Tag past = Mask::past(step.depth);
  switch (step.op) {
    case Op::begin_if:
      if (const Register& condition = register_of(step.operands[0]); condition.form == Form::uniform) {
        if (condition.base != 0) return id + 1;
        return step.partner + 1;  // Into the else, or past the end: no thread is parked either way.
      }
      mask_.park_unless(static_cast<const u32*>(values(step.operands[0])), midway);
      break;
    case Op::begin_else:
      if (!mask_.has_parked(midway)) return step.partner;
      mask_.park_all(past);
      mask_.resume(midway);
      break;
    case Op::end_loop:
      count_steps(id - step.partner);
      mask_.resume(midway);
      if (!mask_.empty()) return step.partner + 1;
      mask_.resume(past);
      break;
    case Op::end_if:
      mask_.resume(midway);
      mask_.resume(past);
      break;
    case Op::break_loop: mask_.park_all(past); break;
    case Op::continue_loop: mask_.park_all(midway); break;
    case Op::stop: mask_.park_all(Mask::stopped); break;
    default: break;
  }
  return after_control(id);
}

void Evaluator::execute(const Step& step) {
  if (ir::is_arithmetic(step.op)) return compute(step);
  if (step.op == Op::prefetch) return;
  if (step.op == Op::add_product || ir::moves_fragment(step.op))
    return plan_.has_cooperative_matrices ? cooperative_operation(step) : matrix_operation(step);
  if (plan_.has_cooperative_matrices && plan_.storages[step.storage].role != detail::FragmentRole::none &&
      ir::is_access(step.op)) {
    require_component(step);
  }
  if (ir::is_access(step.op) || step.op == Op::word) return access(step);
  switch (step.op) {
    case Op::variable:
    case Op::read: return copy_value(step, step.operands[0]);
    case Op::assign: return assign(step);
    case Op::fragment_length:
      return set(step, Form::uniform, plan_.storages[plan_.steps[step.operands[0]].storage].count);
    case Op::shuffle:
    case Op::ballot:
    case Op::match_bit:
    case Op::match: return exchange(step);
    default:
      return;  // Leaves are set. Lock step needs no barrier, and global atomics order memory themselves.
  }
}

const void* Evaluator::values(ir::Id id) {
  if (id == ir::none) return nullptr;
  const Step& step = plan_.steps[id];
  Register& value = registers_[step.row];
  if (value.form == Form::varying || value.written) return row(step);
  with_lane_type(step.type, [&]<class T>(T) {
    auto* lanes = static_cast<T*>(row(step));
    const auto base = static_cast<T>(value.base);
    if (value.form == Form::uniform) {
      std::fill(lanes + mask_.begin(), lanes + mask_.end(), base);
    } else {
      for (T thread = mask_.begin(), end = mask_.end(); thread < end; ++thread) lanes[thread] = base + thread;
    }
  });
  value.written = mask_.end() - mask_.begin() == plan_.threads;
  return row(step);
}

void* Evaluator::result(const Step& step) {
  set(step, Form::varying, 0);
  return row(step);
}

// Arithmetic cannot trap, so it runs over parked threads too, and stays a plain vector loop.
void Evaluator::compute(const Step& step) {
  if (compute_symbolic(step)) return;
  step.loop(result(step), values(step.operands[0]), values(step.operands[1]), values(step.operands[2]),
            mask_.begin(), mask_.end());
}

bool Evaluator::compute_symbolic(const Step& step) {
  const auto operand = [&](int i) {
    return step.operands[i] == ir::none ? Register{Form::uniform} : register_of(step.operands[i]);
  };
  const Register a = operand(0);
  if (step.op == Op::select && a.form == Form::uniform) {
    copy_value(step, step.operands[a.base != 0 ? 1 : 2]);
    return true;
  }
  const Register b = operand(1);
  const Register c = operand(2);
  if (a.form == Form::varying || b.form == Form::varying || c.form != Form::uniform) return false;
  const u64 first = ir::evaluate(step.loop, a.base, b.base, c.base);
  if (a.form == Form::uniform && b.form == Form::uniform) {
    set(step, Form::uniform, first);
    return true;
  }
  if (a.form == b.form || is_float(step.type)) return false;

  // One operand is linear. Where it does not wrap, these operations are monotonic, so their ends tell.
  const u64 span = plan_.threads - 1;
  const u64 start = (a.form == Form::linear ? a : b).base;
  const u64 sign = u64{1} << (8 * size_of(step.source) - 1);
  if (((start ^ (start + span)) & sign) != 0) return false;
  const u64 last = ir::evaluate(step.loop, a.base + (a.form == Form::linear ? span : 0),
                                b.base + (b.form == Form::linear ? span : 0), 0);
  const bool shifts =
      step.op == Op::add || step.op == Op::convert || (step.op == Op::subtract && a.form == Form::linear);
  const bool settles = (step.op == Op::less || step.op == Op::less_equal) && first == last;
  if (shifts || settles) set(step, shifts ? Form::linear : Form::uniform, first);
  return shifts || settles;
}

void Evaluator::copy_value(const Step& destination, ir::Id source) {
  const Register value = register_of(source);
  set(destination, value.form, value.base);
  if (value.form != Form::varying) return;
  const std::size_t width = std::max<std::size_t>(4, size_of(destination.type));
  const std::size_t first = mask_.begin() * width;
  std::memcpy(static_cast<std::byte*>(row(destination)) + first,
              static_cast<const std::byte*>(row(plan_.steps[source])) + first, mask_.end() * width - first);
}

void Evaluator::assign(const Step& step) {
  const Step& variable = plan_.steps[step.operands[0]];
  if (mask_.full()) return copy_value(variable, step.operands[1]);
  with_lane_type(variable.type, [&]<class T>(T) {
    const Register before = registers_[variable.row];
    auto* lanes = static_cast<T*>(result(variable));
    if (before.form != Form::varying) {  // The parked threads keep their values.
      const T slope = before.form == Form::linear ? 1 : 0;
      for (T thread = 0; thread < plan_.threads; ++thread)
        lanes[thread] = static_cast<T>(before.base) + slope * thread;
    }
    const auto* assigned = static_cast<const T*>(values(step.operands[1]));
    mask_.for_each([&](u32 thread) { lanes[thread] = assigned[thread]; });
  });
}

void Evaluator::exchange(const Step& step) {
  const u32 lanes = plan_.lanes;
  const auto* first = static_cast<const u32*>(values(step.operands[0]));
  const auto* second = static_cast<const u32*>(values(step.operands[1]));
  with_lane_type(step.type, [&]<class T>(T) {
    for (u32 warp = mask_.begin() / lanes * lanes; warp < mask_.end(); warp += lanes) {
      const u32* given = first + warp;
      T* received = static_cast<T*>(result(step)) + warp;
      const auto lanes_with = [&](u32 value, u32 bits) {
        T found = 0;
        for (u32 lane = 0; lane < lanes; ++lane) found |= T{(given[lane] & bits) == value} << lane;
        return found;
      };
      const auto each_lane = [&](auto value) {
        for (u32 lane = 0; lane < lanes; ++lane) received[lane] = value(lane);
      };
      if (step.op == Op::shuffle) {
        each_lane([&](u32 lane) { return given[second[warp + lane] & (lanes - 1)]; });
      } else if (step.op == Op::match) {
        each_lane([&](u32 lane) { return lanes_with(given[lane], ~u32{0}); });
      } else {
        const u32 bit = step.op == Op::ballot ? 1 : second[warp];
        const T voters = lanes_with(bit, bit);
        each_lane(
            [&](u32 lane) { return step.op == Op::ballot || (given[lane] & bit) != 0 ? voters : ~voters; });
      }
    }
  });
}

}  // namespace anywarp::backends::cpu
