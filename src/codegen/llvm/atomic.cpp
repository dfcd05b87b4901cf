// Atomics, which the lanes of a warp make one after another.

#include "codegen/llvm/access.hpp"
#include "codegen/llvm/arithmetic.hpp"
#include "codegen/llvm/cost.hpp"

namespace anywarp::codegen::llvm_ir {
namespace {

using ir::Op;

/// As `atomicrmw` spells it.
std::string_view update_name(const ir::Instruction& atomic) {
  const bool is_signed = is_signed_integer(atomic.source);
  switch (atomic.op) {
    case Op::atomic_add: return is_float(atomic.source) ? "fadd" : "add";
    case Op::atomic_min: return is_signed ? "min" : "umin";
    case Op::atomic_max: return is_signed ? "max" : "umax";
    case Op::atomic_and: return "and";
    case Op::atomic_or: return "or";
    case Op::atomic_xor: return "xor";
    default: return "xchg";
  }
}

/// What an atomic leaves in memory.
Operand updated(Function& code, ir::Instruction atomic, const Operand& before,
                std::span<const Operand> operands) {
  switch (atomic.op) {
    case Op::atomic_add: atomic.op = Op::add; break;
    case Op::atomic_min: atomic.op = Op::minimum; break;
    case Op::atomic_max: atomic.op = Op::maximum; break;
    case Op::atomic_and: atomic.op = Op::bit_and; break;
    case Op::atomic_or: atomic.op = Op::bit_or; break;
    case Op::atomic_xor: atomic.op = Op::bit_xor; break;
    case Op::atomic_compare_exchange:
      return code.select(code.compare("eq", before, operands[0]), operands[1], before);
    default: return operands[0];
  }
  return print_arithmetic(code, atomic, std::array{before, operands[0]});
}

}  // namespace

std::vector<bool> find_read_atomics(const ir::Program& program) {
  // A bounds check passes the result through a variable, which counts only if something reads it.
  std::vector<bool> is_read(program.code.size());
  for (const ir::Instruction& instruction : program.code) {
    if (instruction.op == Op::read) is_read[instruction.operands[0]] = true;
  }
  std::vector<bool> atomics(program.code.size());
  for (const ir::Instruction& instruction : program.code) {
    if (instruction.op == Op::assign && !is_read[instruction.operands[0]]) continue;
    for (const ir::Id operand : instruction.operands) {
      if (operand != ir::none && ir::is_atomic(program.code[operand].op)) atomics[operand] = true;
    }
  }
  return atomics;
}

std::vector<bool> find_accumulators(const ir::Program& program) {
  const auto is_fence = [](const ir::Instruction& each) { return each.op == Op::device_fence; };
  std::vector<bool> accumulates(program.storages.size());
  if (!program.is_users || !program.buffers.distinct || std::ranges::any_of(program.code, is_fence))
    return accumulates;
  for (u32 i = ir::log_storage + 1; i < program.storages.size(); ++i)
    accumulates[i] = program.storages[i].space == ir::Space::global;
  const std::vector<bool> is_read = find_read_atomics(program);
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    const ir::Instruction& access = program.code[id];
    const bool only_adds =
        access.op == Op::atomic_add && access.source == program.storages[access.storage].type && !is_read[id];
    if (ir::is_access(access.op) && !only_adds) accumulates[access.storage] = false;
  }
  return accumulates;
}

Operand Access::for_each_lane(const Vectors& operands, const VisitLane& visit) {
  const auto spill = [&](const Operand& vector) {
    const Operand memory = code_.allocate(vector.type.scalar_bytes() * lanes_);
    code_.store(vector, memory);
    return Cell{vector.type.scalar(), memory};
  };
  const Cell spilled_indices = spill(indices());
  std::vector<Cell> spilled;
  for (const Operand& operand : operands) spilled.push_back(spill(operand));
  const Cell results = ir::has_result(instruction_.op) ? spill(constant(element_.times(lanes_), 0)) : Cell{};
  const Cell waiting = code_.cell(int64);
  code_.set(waiting, code_.resize(warp_.bits_of(warp_.mask()), 64, false));

  const Label each_lane = code_.label();
  code_.start(each_lane);
  const Operand bits = code_.get(waiting);
  const Operand lane = code_.call(int64, "cttz.i64", {bits, constant(bit, 1)});
  const auto of_lane = [&](const Cell& all) {
    return Cell{all.type, code_.offset(all.address, all.type, lane)};
  };
  Vectors scalars;
  for (const Cell& all : spilled) scalars.push_back(code_.get(of_lane(all)));
  const Operand result = visit(code_.offset(base_, unit_, code_.get(of_lane(spilled_indices))), scalars);
  if (results) code_.set(of_lane(results), result);
  const Operand rest = code_.binary("and", bits, code_.binary("sub", bits, 1));
  code_.set(waiting, rest);
  code_.leave_unless(code_.compare("eq", rest, constant(int64, 0)), each_lane);
  return results ? code_.load(element_.times(lanes_), results.address) : Operand{};
}

Operand Access::atomic_of_one(const Operand& address, std::span<const Operand> operands) {
  const auto unlocked = [&] {
    const Operand before = code_.load(element_, address);
    if (instruction_.op != Op::atomic_load)
      code_.store(updated(code_, instruction_, before, operands), address);
    return Vectors{before};
  };
  if (space_ == ir::Space::shared) return unlocked().front();  // One thread of the host runs the whole block.
  if (!warp_.kernel_.accumulates[instruction_.storage]) return locked(address, operands);
  return code_
      .choose(Kernel::owns_accumulators(), unlocked, [&] { return Vectors{locked(address, operands)}; })
      .front();
}

Operand Access::locked(const Operand& address, std::span<const Operand> operands) {
  const unsigned bytes = element_.scalar_bytes();
  const auto load = [&] {
    return code_.emit(element_, "load atomic {}, {} monotonic, align {}", element_, address, bytes);
  };
  const auto update = [&] {
    return code_.emit(element_, "atomicrmw {} {}, {} monotonic", update_name(instruction_), address,
                      operands[0]);
  };
  switch (instruction_.op) {
    case Op::atomic_load: return load();
    case Op::atomic_min:
    case Op::atomic_max: {  // Most change nothing, and then need no lock.
      const Operand seen = load();
      const Operand stays = code_.compare("eq", seen, updated(code_, instruction_, seen, operands));
      return code_.choose(stays, [&] { return Vectors{seen}; }, [&] { return Vectors{update()}; }).front();
    }
    case Op::atomic_store:
      code_.statement("store atomic {}, {} monotonic, align {}", operands[0], address, bytes);
      return {};
    case Op::atomic_compare_exchange: {
      const Operand pair =
          code_.emit({}, "cmpxchg {}, {}, {} monotonic monotonic", address, operands[0], operands[1]);
      return code_.emit(element_, "extractvalue {{{}, i1}} {}, 0", element_, pair.text);
    }
    default: return update();
  }
}

Operand Access::add_as_one(const Operand& addends) {
  const Cell total = code_.cell(element_);
  code_.set(total, constant(element_, 0));
  const Operand earlier =
      for_each_lane({addends}, [&](const Operand& /*address*/, std::span<const Operand> addend) {
        Operand before = code_.get(total);
        code_.set(total, code_.binary("add", before, addend[0]));
        return before;
      });
  const Operand before_all = atomic_of_one(first_address(), std::array{code_.get(total)});
  return code_.binary("add", code_.splat(before_all, lanes_), earlier);
}

Lanes Access::atomic() {
  const bool is_scalar = lanes_ == 1 || (instruction_.op == Op::atomic_load && index_spread_.is_uniform());
  Vectors operands;
  for (const ir::Id operand : std::span(instruction_.operands).subspan(1)) {
    if (operand != ir::none) operands.push_back(is_scalar ? warp_.first(operand) : warp_.vector(operand));
  }
  if (is_scalar) return {atomic_of_one(first_address(), operands)};
  if (adds_as_one(instruction_, index_spread_)) return {.all = add_as_one(operands[0])};
  return {.all = for_each_lane(operands, std::bind_front(&Access::atomic_of_one, this))};
}

}  // namespace anywarp::codegen::llvm_ir
