#include "codegen/llvm/warp.hpp"

#include "codegen/llvm/access.hpp"
#include "codegen/llvm/arithmetic.hpp"

namespace anywarp::codegen::llvm_ir {

using ir::Op;

Warp::Warp(Kernel& kernel, const Uniformity& spreads, Label restart)
    : kernel_(kernel),
      code_(kernel.code),
      program_(kernel.program),
      nesting_(kernel.nesting),
      spreads_(spreads),
      lanes_(kernel.lanes),
      restart_(std::move(restart)),
      values_(program_.code.size()),
      outlasts_barrier_(program_.code.size()),
      mask_(code_.cell(bit.times(lanes_))),
      is_full_(kernel.threads % lanes_ == 0),
      alive_(kernel.cell(mask_.type, kernel.pauses)) {
  for (ir::Id id = 0; id < program_.code.size() && kernel.pauses; ++id) {
    for (const ir::Id operand : program_.code[id].operands) {
      if (operand != ir::none && kernel.pauses_between(operand, nesting_.needed_until(operand, id)))
        outlasts_barrier_[operand] = true;
    }
  }
}

void Warp::print() {
  Operand running = constant(mask_.type, 1);
  if (!is_full_) {
    const Operand first = kernel_.leaf({.op = Op::thread_index, .type = DType::u32});
    const Operand threads = vector({first}, {Spread::Kind::linear, 1});
    running = code_.compare("ult", threads, constant(threads.type, kernel_.threads));
  }
  set_mask(running);
  code_.set(alive_, running);
  print_range(0, static_cast<ir::Id>(program_.code.size()));
  code_.jump(kernel_.end_of_warp());
}

Lanes Warp::value(ir::Id id) {
  if (ir::is_leaf(program_.code[id].op)) return {kernel_.leaf(program_.code[id])};
  const auto found = cells_.find(id);
  if (found == cells_.end()) return values_[id];
  const auto get = [&](const Cell& cell) { return cell ? code_.get(cell) : Operand{}; };
  return {get(found->second.first), get(found->second.is_linear), get(found->second.all)};
}

Operand Warp::vector(const Lanes& value, const Spread& spread) {
  if (value.all) return value.all;
  Operand firsts = code_.splat(value.first, lanes_);
  if (spread.stride == 0) return firsts;
  return code_.binary("add", firsts,
                      constants(firsts.type, [&](unsigned lane) { return lane * spread.stride; }));
}

void Warp::declare(ir::Id id) {
  const Type type = Type::of(program_.code[id].type);
  const Spread::Kind kind = spreads_[id].kind;
  Parts<Cell>& cells = cells_[id];
  if (kind != Spread::Kind::varying) cells.first = kernel_.cell(type, outlasts_barrier_[id]);
  if (kind == Spread::Kind::likely) cells.is_linear = kernel_.cell(bit, outlasts_barrier_[id]);
  if (kind != Spread::Kind::linear) cells.all = kernel_.cell(type.times(lanes_), outlasts_barrier_[id]);
}

void Warp::assign(ir::Id variable, const Lanes& value, const Spread& spread, bool masked) {
  const Parts<Cell>& cells = cells_.at(variable);
  if (cells.first) code_.set(cells.first, value.first);
  if (cells.is_linear) code_.set(cells.is_linear, value.is_linear ? value.is_linear : constant(bit, 1));
  if (!cells.all) return;
  const Operand all = vector(value, spread);
  code_.set(cells.all, masked && !is_full_ ? code_.select(mask(), all, code_.get(cells.all)) : all);
}

void Warp::define(ir::Id id, const Lanes& value) {
  values_[id] = value;
  if (!outlasts_barrier_[id]) return;
  declare(id);
  assign(id, value, spreads_[id], false);
}

Operand Warp::passes_test(ir::Id id, const Operand& result) {
  const ir::Instruction& instruction = program_.code[id];
  switch (spreads_.test(id)) {
    case Test::none: return {};
    case Test::first_arm: return first(instruction.operands[0]);
    case Test::second_arm: return code_.invert(first(instruction.operands[0]));
    case Test::ends: break;
  }
  const auto at_last_lane = [&](const Operand& start, i64 stride) {
    return stride == 0 ? start : code_.binary("add", start, stride * (lanes_ - 1));
  };
  Operand does_not_wrap;
  std::vector<Operand> lasts;
  for (const ir::Id operand : instruction.operands) {
    if (operand == ir::none) break;
    const i64 stride = spreads_[operand].stride;
    const Operand start = first(operand);
    lasts.push_back(at_last_lane(start, stride));
    if (stride == 0) continue;
    const std::string order =
        fmt::format("{}{}t", is_signed_integer(instruction.source) ? 's' : 'u', stride > 0 ? 'l' : 'g');
    does_not_wrap = code_.compare(order, start, lasts.back());
  }
  if (instruction.op == Op::convert) return does_not_wrap;
  const bool divides = has_trait(instruction.op, ir::trait::division);
  if (const i64 stride = spreads_[instruction.operands[0]].stride;
      divides && stride > 0 && !is_signed_integer(instruction.source)) {
    // The remainder tells, which spares a second division.
    ir::Instruction remainder = instruction;
    const bool is_checked = instruction.op == Op::divide || instruction.op == Op::remainder;
    remainder.op = is_checked ? Op::remainder : Op::unchecked_remainder;
    const Operand rest =
        print_arithmetic(code_, remainder, std::array{first(instruction.operands[0]), lasts[1]});
    return code_.both(does_not_wrap, code_.compare("ult", at_last_lane(rest, stride), lasts[1]));
  }
  const Operand last = print_arithmetic(code_, instruction, lasts);
  return code_.both(does_not_wrap, code_.compare("eq", last, at_last_lane(result, spreads_[id].stride)));
}

Lanes Warp::compute(ir::Id id) {
  const ir::Instruction& instruction = program_.code[id];
  const Spread::Kind kind = spreads_[id].kind;
  const ArithmeticOptions options{program_.fuse_multiply_add,
                                  kernel_.target.instructions.converts_wide_integers};
  std::vector<Operand> firsts;
  std::vector<Operand> vectors;
  Lanes result;
  for (const ir::Id operand : instruction.operands) {
    if (operand == ir::none) break;
    const Lanes given = value(operand);
    firsts.push_back(given.first);
    if (kind != Spread::Kind::linear) vectors.push_back(vector(given, spreads_[operand]));
    if (kind != Spread::Kind::varying) result.is_linear = code_.both(result.is_linear, given.is_linear);
  }
  if (kind != Spread::Kind::linear) result.all = print_arithmetic(code_, instruction, vectors, options);
  if (kind == Spread::Kind::varying) return result;
  result.first = print_arithmetic(code_, instruction, firsts, options);
  result.is_linear = code_.both(result.is_linear, passes_test(id, result.first));
  if (spreads_.is_speculated(id))
    code_.leave_unless(std::exchange(result.is_linear, {}), restart_, Expect::taken);
  return result;
}

Lanes Warp::shuffle(const ir::Instruction& instruction) {
  const ir::Id given = instruction.operands[0];
  const ir::Id source = instruction.operands[1];
  if (spreads_[given].is_uniform()) return value(given);
  const Operand values = vector(given);
  if (spreads_[source].is_uniform()) return {code_.extract(values, first(source))};
  const InstructionSet& instructions = kernel_.target.instructions;
  const Operand sources = vector(source);
  if (!instructions.permute.empty() && 4 * lanes_ == instructions.vector_bytes)
    return {.all = code_.call(values.type, instructions.permute, {values, sources})};
  const Operand memory = code_.allocate(4 * lanes_);
  code_.store(values, memory);
  return {.all = gather(code_, int32, code_.offset(memory, int32, sources), constant(mask_.type, 1))};
}

void Warp::print_instruction(ir::Id id) {
  const ir::Instruction& instruction = program_.code[id];
  const auto& operands = instruction.operands;
  if (ir::is_arithmetic(instruction.op)) return define(id, compute(id));
  if (ir::is_access(instruction.op)) {
    const std::vector<Lanes> results = Access(*this, id).print();
    if (instruction.op == Op::load_words) {
      words_[id] = results;
    } else if (!results.empty()) {
      define(id, results.front());
    }
    return;
  }
  switch (instruction.op) {
    case Op::variable: declare(id); return assign(id, value(operands[0]), spreads_[operands[0]], false);
    case Op::assign:
      return assign(operands[0], value(operands[1]), spreads_[operands[1]], spreads_.is_masked(id));
    case Op::read: return define(id, value(operands[0]));
    case Op::word: return define(id, words_.at(operands[0]).at(instruction.immediate));
    case Op::shuffle: return define(id, shuffle(instruction));
    case Op::ballot: {
      const Operand votes = bits_of(code_.binary("and", vector(operands[0]), mask()));
      return define(id, {code_.resize(votes, Type::of(instruction.type).bits, false)});
    }
    case Op::block_barrier: return print_barrier();
    case Op::device_fence:
      return code_.statement("fence {}",
                             instruction.immediate == ir::acquire_release_fence ? "acq_rel" : "seq_cst");
    default: return;  // Leaves need no code, and one thread of the host runs a whole block in order.
  }
}

}  // namespace anywarp::codegen::llvm_ir
