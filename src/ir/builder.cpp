#include "ir/builder.hpp"

#include <algorithm>
#include <bit>

#include "base/fail.hpp"
#include "ir/lane_loop.hpp"

namespace anywarp::ir {
namespace {

bool commutes(Op op) {
  return op == Op::add || op == Op::multiply || op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor;
}

u64 all_ones(DType type) { return type == DType::boolean ? 1 : low_bits(8 * size_of(type)); }

}  // namespace

Builder::Builder() {
  constexpr std::size_t typical_operator = 16;
  program_.code.reserve(typical_operator);
  scope_of_.reserve(typical_operator);
  program_.storages.push_back({.element_bytes = 4});
}

Id Builder::emit(Instruction instruction) {
  for (const Id operand : instruction.operands) {
    if (operand != none) require_in_scope(operand);
  }
  if (is_arithmetic(instruction.op)) {
    instruction.source = program_.code[instruction.operands[0]].type;
    if (const auto folded = fold(instruction)) return *folded;
  }
  if (is_access(instruction.op)) absorb_displacement(instruction);
  if (is_control(instruction.op)) track_scope(instruction.op);
  if (program_.code.size() == max_instructions) {
    fail(ErrorCode::invalid_kernel,
         "a kernel has more than {} operations: a C++ loop is unrolled, so write long loops with for_range",
         max_instructions);
  }
  scope_of_.push_back(is_leaf(instruction.op) ? 0 : innermost_scope());
  program_.code.push_back(instruction);
  return static_cast<Id>(program_.code.size() - 1);
}

Id Builder::constant(DType type, u64 bits) {
  return emit({.op = Op::constant, .type = type, .immediate = bits & all_ones(type)});
}

void Builder::reopen_as_else(Id end_if) {
  if (end_if + 1 != program_.code.size() || program_.code.back().op != Op::end_if) {
    fail(ErrorCode::invalid_kernel, "otherwise must follow its when directly");
  }
  program_.code.back().op = Op::begin_else;
  open_.push_back({Op::begin_else, ++scopes_});
}

u32 Builder::add_storage(Storage storage) {
  auto& storages = program_.storages;
  if (storage.space == Space::constant) {
    const auto same = std::ranges::find(storages, storage);
    if (same != storages.end()) return static_cast<u32>(same - storages.begin());
  }
  storages.push_back(std::move(storage));
  return static_cast<u32>(storages.size() - 1);
}

std::optional<u64> Builder::constant_bits(Id id) const {
  if (id == none || program_.code[id].op != Op::constant) return std::nullopt;
  return program_.code[id].immediate;
}

void Builder::require_in_scope(Id id) const {
  if (scope_of_[id] == 0 || std::ranges::find(open_, scope_of_[id], &Scope::number) != open_.end()) return;
  fail(ErrorCode::invalid_kernel,
       "a value is used outside the branch or loop that computed it: "
       "declare a Var before the branch or loop, and assign to that");
}

bool Builder::inside_loop() const {
  return std::ranges::find(open_, Op::begin_loop, &Scope::opener) != open_.end();
}

std::optional<Id> Builder::fold(Instruction& arithmetic) {
  auto& operands = arithmetic.operands;
  if (arithmetic.op == Op::select) {
    if (const auto condition = constant_bits(operands[0])) return *condition != 0 ? operands[1] : operands[2];
    return std::nullopt;
  }
  if (std::ranges::all_of(operands, [&](Id id) { return id == none || constant_bits(id); })) {
    const auto bits = [&](int i) { return constant_bits(operands[i]).value_or(0); };
    return constant(arithmetic.type, evaluate(find_lane_loop(arithmetic), bits(0), bits(1), bits(2)));
  }
  if (is_float(arithmetic.source)) return std::nullopt;
  if (commutes(arithmetic.op) && constant_bits(operands[0])) std::swap(operands[0], operands[1]);
  const auto right = constant_bits(operands[1]);
  return right ? fold_integer_identity(arithmetic, *right) : std::nullopt;
}

std::optional<Id> Builder::fold_integer_identity(Instruction& arithmetic, u64 right) {
  const Id left = arithmetic.operands[0];
  const DType type = arithmetic.type;
  const auto rewrite = [&](Op op, Id a, u64 b) {
    return emit({.op = op, .type = type, .operands = {a, constant(type, b), none, none, none}});
  };
  const bool unsigned_power = !is_signed_integer(type) && std::has_single_bit(right);
  switch (arithmetic.op) {
    case Op::add:
      if (const Instruction inner = program_.code[left]; inner.op == Op::add && right != 0) {
        if (const auto more = constant_bits(inner.operands[1])) {
          return rewrite(Op::add, inner.operands[0], right + *more);
        }
      }
      [[fallthrough]];
    case Op::subtract:
    case Op::bit_or:
    case Op::bit_xor:
    case Op::shift_left:
    case Op::shift_right:
      if (right == 0) return left;
      break;
    case Op::multiply:
    case Op::bit_and:
      if (right == 0) return arithmetic.operands[1];
      if (right == (arithmetic.op == Op::multiply ? 1 : all_ones(type))) return left;
      break;
    case Op::divide:
      if (unsigned_power) return rewrite(Op::shift_right, left, std::countr_zero(right));
      if (right != 0 && right != all_ones(type)) arithmetic.op = Op::unchecked_divide;
      break;
    case Op::remainder:
      if (unsigned_power) return rewrite(Op::bit_and, left, right - 1);
      if (right != 0 && right != all_ones(type)) arithmetic.op = Op::unchecked_remainder;
      break;
    default: break;
  }
  return std::nullopt;
}

// Unrolled accesses then visibly share one address, which every driver turns into immediate offsets.
void Builder::absorb_displacement(Instruction& access) const {
  constexpr u64 largest = 1 << 20;
  const Instruction& index = program_.code[access.operands[0]];
  if (index.op != Op::add || index.type != DType::u64) return;
  if (const auto added = constant_bits(index.operands[1]); added && *added < largest) {
    access.operands[0] = index.operands[0];
    access.immediate += *added;
  }
}

void Builder::track_scope(Op control) {
  if ((control == Op::break_loop || control == Op::continue_loop) && !inside_loop()) {
    fail(ErrorCode::invalid_kernel,
         "break_loop and continue_loop need a for_range, while_loop or loop around them");
  }
  if (control == Op::begin_else || control == Op::end_if || control == Op::end_loop) open_.pop_back();
  if (control == Op::begin_if || control == Op::begin_else || control == Op::begin_loop) {
    if (open_.size() == max_nesting) {
      fail(ErrorCode::invalid_kernel, "branches and loops nest more than {} deep", max_nesting);
    }
    open_.push_back({control, ++scopes_});
  }
}

}  // namespace anywarp::ir
