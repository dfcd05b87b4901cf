#include "codegen/llvm/uniformity.hpp"

#include <algorithm>
#include <optional>

namespace anywarp::codegen::llvm_ir {
namespace {

using ir::Op;
using Kind = Spread::Kind;

/// Within these bounds, no warp's span of values overflows 32 bits.
constexpr i64 most_stride = 1 << 16;
constexpr unsigned most_alignment = 30;

constexpr Spread uniform{Kind::linear};
constexpr Spread varying{};

/// What holds for a value that may be either.
Spread join(const Spread& a, const Spread& b) {
  if (a.is_varying() || b.is_varying() || a.stride != b.stride) return varying;
  return {std::max(a.kind, b.kind), a.stride, std::min(a.alignment, b.alignment)};
}

std::optional<i64> constant_of(const ir::Program& program, ir::Id id) {
  if (id == ir::none || program.code[id].op != Op::constant) return std::nullopt;
  const ir::Instruction& constant = program.code[id];
  return size_of(constant.type) == 8 ? static_cast<i64>(constant.immediate)
                                     : static_cast<i32>(constant.immediate);
}

unsigned alignment_of(Op op, const Spread& a, const Spread& b, std::optional<i64> constant) {
  switch (op) {
    case Op::convert:
    case Op::negate: return a.alignment;
    case Op::add:
    case Op::subtract:
    case Op::minimum:
    case Op::maximum: return std::min(a.alignment, b.alignment);
    case Op::multiply: return a.alignment + b.alignment;
    case Op::shift_left: return a.alignment + (constant.value_or(0) & 31);
    case Op::bit_and: return std::max(a.alignment, b.alignment);
    default: return 0;
  }
}

/// The stride of a result that is linear whenever its operands are.
std::optional<i64> linear_stride(const ir::Instruction& instruction, i64 a, i64 b,
                                 std::optional<i64> constant) {
  if (a == 0 && b == 0) return 0;
  switch (instruction.op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::negate:
    case Op::bit_not: return -a;
    case Op::multiply:
      if (constant && *constant >= -most_stride && *constant <= most_stride) return a * *constant;
      break;
    case Op::shift_left:
      if (constant && *constant >= 0 && *constant < 31) return a * (i64{1} << *constant);
      break;
    case Op::convert:
      if (size_of(instruction.type) <= size_of(instruction.source)) return a;
      break;
    default: break;
  }
  return std::nullopt;
}

/// The stride that a monotonic operation gives in most warps.
struct Guess {
  i64 stride;
  /// The operands' alignment shows that it does so in all.
  bool is_certain = false;
};

std::optional<Guess> guess_stride(Op op, const Spread& a, const Spread& b, std::optional<i64> constant,
                                  unsigned lanes) {
  if (a.stride != 0 && b.stride != 0) return std::nullopt;
  const i64 stride = a.stride + b.stride;
  const u64 span = std::abs(stride) * (lanes - 1);
  const auto span_bits = static_cast<unsigned>(std::bit_width(span));
  // Then the lanes differ in their lowest `span_bits` alone.
  const bool aligned = a.stride > 0 && a.alignment >= span_bits;
  const auto number = static_cast<u64>(constant.value_or(-1));
  switch (op) {
    case Op::convert: return Guess{stride, aligned};
    case Op::minimum:
    case Op::maximum: return Guess{stride};
    case Op::less: return Guess{0, aligned && b.alignment >= span_bits};
    case Op::less_equal: return Guess{0};
    case Op::shift_right:
      if (constant && number >= span_bits && number < 31) return Guess{0, aligned};
      if (constant && number == 32) return Guess{0, aligned};
      break;
    case Op::bit_and:
      if (constant && std::has_single_bit(number + 1) && number >= span) return Guess{stride, aligned};
      break;
    case Op::divide:
    case Op::unchecked_divide:
      if (a.stride != 0 && number > span) return Guess{0};
      break;
    case Op::remainder:
    case Op::unchecked_remainder:
      if (a.stride != 0 && number > span) return Guess{stride};
      break;
    default: break;
  }
  return std::nullopt;
}

}  // namespace

Uniformity::Uniformity(const ir::Program& program, const ir::Nesting& nesting, unsigned lanes,
                       bool speculates)
    : program_(program),
      nesting_(nesting),
      lanes_(lanes),
      spreads_(program.code.size(), uniform),
      tests_(program.code.size()),
      loops_(program.code.size()),
      live_until_(program.code.size()) {
  if (lanes == 1) return;
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    if (program.code[id].op != Op::read) continue;
    const ir::Id variable = program.code[id].operands[0];
    live_until_[variable] = std::max(live_until_[variable], nesting.needed_until(variable, id));
  }
  // A variable starts as uniform as its first value, and each pass may find it less so.
  while (refine(speculates)) first_pass_ = false;
}

bool Uniformity::refine(bool speculates) {
  bool changed = false;
  const auto widen = [&](ir::Id variable, const Spread& assigned) {
    const Spread joined = join(spreads_[variable], assigned);
    changed |= std::exchange(spreads_[variable], joined) != joined;
  };
  bool can_restart = speculates;
  std::vector<bool> could_restart(program_.code.size());
  for (ir::Id id = 0; id < program_.code.size(); ++id) {
    const ir::Instruction& instruction = program_.code[id];
    const Op op = instruction.op;
    could_restart[id] = can_restart;
    if (op == Op::variable) {
      if (first_pass_) spreads_[id] = spreads_[instruction.operands[0]];
      widen(id, spreads_[instruction.operands[0]]);
    } else if (op == Op::assign) {
      widen(instruction.operands[0], is_masked(id) ? varying : spreads_[instruction.operands[1]]);
    } else if (op == Op::break_loop || op == Op::continue_loop || op == Op::stop) {
      changed |= note_exit(id);
    } else if (op == Op::end_if || op == Op::begin_else) {
      // What an arm did before the whole warp stopped is nothing to the code after it.
      const bool ends_warp = program_.code[id - 1].op == Op::stop && !exit_diverges(id - 1);
      if (ends_warp && nesting_.loop_around(id) == ir::none)
        can_restart = could_restart[nesting_.closed_by(id)];
    } else if (ir::has_result(op)) {
      tests_[id] = Test::none;
      spreads_[id] = derive(id);
      if (can_restart && tests_[id] != Test::none && spreads_[id].kind == Kind::likely)
        spreads_[id].kind = Kind::linear;
    }
    if (ir::is_write(op) || op == Op::begin_loop || op == Op::block_barrier) can_restart = false;
  }
  return changed;
}

Spread Uniformity::derive(ir::Id id) {
  const ir::Instruction& instruction = program_.code[id];
  const auto is_uniform = [&](int operand) { return spreads_[instruction.operands[operand]].is_uniform(); };
  switch (instruction.op) {
    case Op::constant:
      return {Kind::linear, 0, std::min<unsigned>(std::countr_zero(instruction.immediate), most_alignment)};
    case Op::thread_index: return {Kind::linear, 1, static_cast<unsigned>(std::countr_zero(lanes_))};
    case Op::read:
    case Op::word: return spreads_[instruction.operands[0]];
    case Op::load:
    case Op::load_words:
    case Op::atomic_load:
      return is_uniform(0) && program_.storages[instruction.storage].space != ir::Space::local ? uniform
                                                                                               : varying;
    case Op::ballot: return uniform;
    case Op::shuffle: return is_uniform(0) || is_uniform(1) ? uniform : varying;
    default: break;
  }
  if (ir::is_leaf(instruction.op)) return uniform;
  if (!ir::is_arithmetic(instruction.op)) return varying;
  const Spread result = instruction.op == Op::select ? derive_select(id) : derive_arithmetic(id);
  // Only indices gain from being linear.
  const bool is_useless = is_float(instruction.type) && (!result.is_uniform() || tests_[id] != Test::none);
  if (!result.is_varying() && !is_useless && std::abs(result.stride) <= most_stride) return result;
  tests_[id] = Test::none;
  return varying;
}

Spread Uniformity::derive_arithmetic(ir::Id id) {
  const ir::Instruction& instruction = program_.code[id];
  std::array<Spread, 3> operands{uniform, uniform, uniform};
  for (std::size_t i = 0; i < operands.size() && instruction.operands[i] != ir::none; ++i)
    operands[i] = spreads_[instruction.operands[i]];
  const auto& [a, b, c] = operands;
  const Kind kind = std::max({a.kind, b.kind, c.kind});
  if (kind == Kind::varying) return varying;

  const std::optional<i64> constant = constant_of(program_, instruction.operands[1]);
  const bool of_integers = !is_float(instruction.source) && !is_float(instruction.type);
  const unsigned alignment =
      of_integers ? std::min(alignment_of(instruction.op, a, b, constant), most_alignment) : 0;
  if (const auto stride = linear_stride(instruction, a.stride, b.stride, constant))
    return {kind, *stride, alignment};
  const auto guess = guess_stride(instruction.op, a, b, constant, lanes_);
  if (!guess) return varying;
  if (guess->is_certain) return {kind, guess->stride, alignment};
  tests_[id] = Test::ends;
  return {Kind::likely, guess->stride, alignment};
}

Spread Uniformity::derive_select(ir::Id id) {
  const auto& operands = program_.code[id].operands;
  const Spread& condition = spreads_[operands[0]];
  const Spread& first = spreads_[operands[1]];
  const Spread& second = spreads_[operands[2]];
  if (condition.is_varying()) return varying;
  if (Spread either = join(first, second); !either.is_varying()) {
    either.kind = std::max(either.kind, condition.kind);
    return either;
  }
  // An index that is clamped or wrapped at an edge is mostly the arm that has a stride.
  if (first.is_varying() || second.is_varying() || (first.stride != 0 && second.stride != 0)) return varying;
  tests_[id] = first.stride != 0 ? Test::first_arm : Test::second_arm;
  return {Kind::likely, first.stride + second.stride};
}

bool Uniformity::is_divergent_arm(ir::Id region) const {
  return program_.code[region].op != Op::begin_loop && !spreads_[nesting_.condition_of(region)].is_uniform();
}

bool Uniformity::exit_diverges(ir::Id exit) const {
  const Op op = program_.code[exit].op;
  for (ir::Id region = nesting_.around(exit); region != ir::none; region = nesting_.around(region)) {
    if (is_divergent_arm(region) || (op == Op::stop && loops_[region].any())) return true;
    if (op != Op::stop && program_.code[region].op == Op::begin_loop)
      return op == Op::break_loop && loops_[region].first_continue != ir::none;
  }
  return false;
}

bool Uniformity::note_exit(ir::Id exit) {
  if (!exit_diverges(exit)) return false;
  const Op op = program_.code[exit].op;
  ir::Id loop = nesting_.loop_around(exit);
  if (op == Op::break_loop) return !std::exchange(loops_[loop].breaks, true);
  if (op == Op::continue_loop) {
    ir::Id& first = loops_[loop].first_continue;
    return std::exchange(first, std::min(first, exit)) > exit;
  }
  bool is_new = false;
  for (; loop != ir::none; loop = nesting_.loop_around(loop))
    is_new |= !std::exchange(loops_[loop].stops, true);
  return is_new;
}

bool Uniformity::is_masked(ir::Id assignment) const {
  const ir::Id variable = program_.code[assignment].operands[0];
  for (ir::Id region = nesting_.around(assignment); region != ir::none && region > variable;
       region = nesting_.around(region)) {
    const LoopDivergence& loop = loops_[region];
    // So a loop's counter stays uniform, however the lanes leave, if nothing reads it afterwards.
    const bool is_read_later = live_until_[variable] > nesting_.end_of(region);
    if (is_divergent_arm(region) || loop.first_continue < assignment || (loop.breaks && is_read_later))
      return true;
  }
  return false;
}

}  // namespace anywarp::codegen::llvm_ir
