// Branches and loops, for the lanes of a vector.

#include "codegen/dialect.hpp"
#include "codegen/llvm/cost.hpp"
#include "codegen/llvm/warp.hpp"

namespace anywarp::codegen::llvm_ir {
using ir::Op;

Operand Warp::mask() { return is_full_ ? constant(mask_.type, 1) : code_.get(mask_); }

Operand Warp::any(const Operand& mask) {
  return code_.compare("ne", bits_of(mask), constant(Type::integer(lanes_), 0));
}

Operand Warp::all(const Operand& mask) {
  return code_.compare("eq", bits_of(mask), constant(Type::integer(lanes_), ~u64{0}));
}

void Warp::leave_if_empty(Expect expect) {
  if (!regions_.empty() && regions_.back().is_flat) return;
  code_.leave_unless(any(mask()), regions_.empty() ? kernel_.end_of_warp() : regions_.back().when_empty,
                     expect);
}

Expect Warp::expect_to_enter(ir::Id arm) const {
  if (nesting_.is_rare(arm)) return Expect::not_taken;
  return nesting_.is_rare(nesting_.end_of(arm)) ? Expect::taken : Expect::either;
}

void Warp::print_range(ir::Id begin, ir::Id end) {
  for (ir::Id id = begin; id < end; ++id) {
    const ir::Instruction& instruction = program_.code[id];
    if (instruction.file != nullptr) code_.statement("; {}", location_of(instruction));
    if (instruction.op == Op::begin_loop) {
      print_loop(id);
    } else if (instruction.op == Op::begin_if) {
      spreads_[instruction.operands[0]].is_uniform() ? print_uniform_branch(id) : print_divergent_branch(id);
    } else {
      ir::is_control(instruction.op) ? print_exit(id) : print_instruction(id);
      continue;
    }
    id = nesting_.end_of_whole(id);
  }
}

void Warp::print_arms(ir::Id branch, const std::function<void()>& between) {
  const ir::Id middle = nesting_.end_of(branch);
  print_range(branch + 1, middle);
  between();
  print_range(middle + 1, nesting_.end_of_whole(branch));
}

void Warp::print_uniform_branch(ir::Id branch) {
  const Label second = code_.label();
  const Label end = code_.label();
  code_.leave_unless(first(program_.code[branch].operands[0]), second, expect_to_enter(branch));
  bool other_is_full = is_full_;
  print_arms(branch, [&] {
    code_.jump(end);
    code_.start(second);
    std::swap(is_full_, other_is_full);
  });
  code_.start(end);
  is_full_ &= other_is_full;
}

bool Warp::can_flatten(ir::Id branch) const {
  constexpr unsigned most_operations = 8;
  unsigned operations = 0;
  for (ir::Id id = branch + 1; id < nesting_.end_of_whole(branch); ++id) {
    const Op op = program_.code[id].op;
    if (ir::is_access(op) || op == Op::begin_loop || op == Op::block_barrier) return false;
    if (ir::is_arithmetic(op) && ++operations > most_operations) return false;
  }
  return true;
}

void Warp::print_divergent_branch(ir::Id branch) {
  const bool was_full = is_full_;
  const bool lasting = kernel_.pauses_between(branch, nesting_.end_of_whole(branch));
  const Cell before = kernel_.cell(mask_.type, lasting);
  const Cell parked = kernel_.cell(mask_.type, lasting);
  const Operand condition = vector(program_.code[branch].operands[0]);
  code_.set(before, mask());
  code_.set(parked, code_.binary("and", mask(), code_.invert(condition)));
  set_mask(code_.binary("and", mask(), condition));
  is_full_ = false;

  regions_.push_back({.opener = branch, .when_empty = code_.label(), .is_flat = can_flatten(branch)});
  leave_if_empty(expect_to_enter(branch));
  print_arms(branch, [&] {
    code_.start(std::exchange(regions_.back().when_empty, code_.label()));
    const Operand finished = code_.get(mask_);
    set_mask(code_.get(parked));
    code_.set(parked, finished);
    is_full_ = false;
    if (nesting_.end_of(branch) != nesting_.end_of_whole(branch))
      leave_if_empty(expect_to_enter(nesting_.end_of(branch)));
  });
  code_.start(regions_.back().when_empty);
  const bool loses_lanes = regions_.back().loses_lanes;
  regions_.pop_back();

  set_mask(loses_lanes ? code_.binary("or", code_.get(mask_), code_.get(parked)) : code_.get(before));
  is_full_ = was_full && !loses_lanes;
  if (loses_lanes) leave_if_empty();
}

void Warp::print_loop(ir::Id loop) {
  const LoopDivergence& divergence = spreads_.loop(loop);
  const bool was_full = is_full_;
  const bool lasting = kernel_.pauses_between(loop, nesting_.end_of(loop));
  const Cell before = kernel_.cell(mask_.type, lasting);
  code_.set(before, mask());
  is_full_ &= !divergence.any();

  Region region{.opener = loop, .next_round = code_.label(), .exit = code_.label()};
  if (divergence.first_continue != ir::none) region.continued = kernel_.cell(mask_.type, lasting);
  const Label round = code_.label();
  code_.start(round);
  if (region.continued) code_.set(region.continued, constant(mask_.type, 0));
  region.when_empty = region.continued ? region.next_round : region.exit;
  regions_.push_back(region);
  // The poll comes before the body. LLVM would move arithmetic past one at the end, away from its loads.
  const ir::Id test = opening_test(program_, loop);
  const ir::Id body = (test != ir::none ? nesting_.end_of_whole(test) : loop) + 1;
  print_range(loop + 1, body);
  if (!unpolled_cost(program_, nesting_, loop)) kernel_.spend(round_cost(program_, nesting_, loop));
  print_range(body, nesting_.end_of(loop));
  regions_.pop_back();

  code_.start(region.next_round);
  if (region.continued) {
    set_mask(code_.binary("or", code_.get(mask_), code_.get(region.continued)));
    code_.leave_unless(any(code_.get(mask_)), region.exit);
  }
  code_.jump(round);

  code_.start(region.exit);
  set_mask(divergence.stops ? code_.binary("and", code_.get(before), code_.get(alive_)) : code_.get(before));
  is_full_ = was_full && !divergence.stops;
  if (divergence.stops) leave_if_empty();
}

void Warp::print_exit(ir::Id exit) {
  const Op op = program_.code[exit].op;
  const ir::Id loop = op == Op::stop ? ir::none : nesting_.loop_around(exit);
  const auto target = std::ranges::find(regions_, loop, &Region::opener);
  if (!spreads_.exit_diverges(exit)) {
    if (op == Op::stop) return code_.jump(kernel_.end_of_warp());
    return code_.jump(op == Op::break_loop ? target->exit : target->next_round);
  }
  if (op == Op::stop) code_.set(alive_, code_.binary("and", code_.get(alive_), code_.invert(mask())));
  if (op == Op::continue_loop)
    code_.set(target->continued, code_.binary("or", code_.get(target->continued), mask()));
  for (auto left = op == Op::stop ? regions_.begin() : target; left != regions_.end(); ++left)
    left->loses_lanes = true;
  set_mask(constant(mask_.type, 0));
  is_full_ = false;
  if (!regions_.back().is_flat) code_.jump(regions_.back().when_empty);
}

void Warp::print_barrier() {
  if (!kernel_.pauses) return;
  const Cell saved = is_full_ ? Cell{} : kernel_.cell(mask_.type, true);
  if (saved) code_.set(saved, mask());
  kernel_.pause();
  set_mask(saved ? code_.get(saved) : mask());
}

}  // namespace anywarp::codegen::llvm_ir
