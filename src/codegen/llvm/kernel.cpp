#include "codegen/llvm/kernel.hpp"

#include <fmt/format.h>

#include "codegen/dialect.hpp"
#include "codegen/llvm/cost.hpp"
#include "codegen/llvm/warp.hpp"

namespace anywarp::codegen::llvm_ir {
namespace {

using ir::Op;

constexpr std::size_t cache_line = 64;
/// Instructions between polls, which makes some tens of microseconds.
constexpr i64 poll_budget = 1 << 18;

unsigned choose_lanes(const ir::Program& program, const ir::Usage& usage, const ir::Nesting& nesting,
                      unsigned warp_size) {
  if (usage.warp_operations) return warp_size;
  const unsigned lanes = std::min(warp_size, std::bit_ceil(static_cast<unsigned>(program.block.volume())));
  return !usage.barriers && scalar_is_faster(program, nesting, lanes) ? 1 : lanes;
}

/// A second copy of the kernel, for warps whose lanes all take one path and touch adjacent memory, doubles
/// the time to compile. It gains nothing within loops that diverge.
bool is_worth_a_copy(const ir::Program& program, const ir::Nesting& nesting, const Uniformity& speculative) {
  constexpr std::size_t most_instructions = 1500;
  bool speculates = false;
  std::size_t divergent = 0;
  for (ir::Id id = 0; id < program.code.size(); ++id) {
    speculates |= speculative.is_speculated(id);
    if (!speculative.loop(id).any()) continue;
    divergent += nesting.end_of(id) - id;
    id = nesting.end_of(id);
  }
  return speculates && program.code.size() <= most_instructions && 3 * divergent < program.code.size();
}

}  // namespace

Kernel::Kernel(const ir::Program& kernel, const Target& chosen)
    : program(kernel),
      target(chosen),
      usage(ir::find_usage(kernel)),
      nesting(kernel),
      accumulates(find_accumulators(kernel)),
      threads(static_cast<unsigned>(kernel.block.volume())),
      lanes(choose_lanes(kernel, usage, nesting, chosen.warp_size)),
      warps(static_cast<unsigned>(ceil_div(threads, lanes))),
      pauses(warps > 1 && std::ranges::count(kernel.code, Op::block_barrier, &ir::Instruction::op) != 0),
      arrays_(kernel.storages.size()),
      pauses_before_{0},
      next_warp_(code.label()),
      end_of_warp_(code.label()),
      return_(code.label()) {
  for (const ir::Instruction& instruction : program.code)
    pauses_before_.push_back(pauses_before_.back() + (pauses && instruction.op == Op::block_barrier ? 1 : 0));
}

Operand Kernel::leaf(const ir::Instruction& instruction) const {
  const Type type = Type::of(instruction.type);
  switch (instruction.op) {
    case Op::constant: return constant(type, instruction.immediate);
    case Op::thread_index: return first_thread_;
    case Op::block_index:
      if (instruction.immediate == 0) return block_x_;
      return {int32, instruction.immediate == 1 ? "%y" : "%z"};
    default: return {type, '%' + slot_name(program, ir::slot_of(instruction))};
  }
}

Cell Kernel::cell(Type type, bool lasting) {
  if (!lasting) return code.cell(type);
  const std::size_t bytes = ceil_div(std::size_t{type.bits} * std::max(type.lanes, 1U), 8);
  const std::size_t place = round_up(frame_bytes_, std::min(bytes, cache_line));
  frame_bytes_ = place + bytes;
  // A constant expression cannot name the frame, so each cell's address is worked out as the warp starts.
  const Operand address{pointer, fmt::format("%frame{}", place)};
  frame_addresses_ += fmt::format("{} = getelementptr i8, {}, i64 {}\n  ", address.text, frame_, place);
  return {type, address};
}

void Kernel::pause() {
  code.set(resume_at_, constant(int32, resume_points_.size()));
  code.set(any_paused_, constant(bit, 1));
  code.jump(next_warp_);
  code.start(resume_points_.emplace_back(code.label()));
}

void Kernel::spend(u64 instructions) {
  const Operand before = code.get(budget_);
  const Operand cost = constant(int32, std::min<u64>(instructions, poll_budget));
  code.set(budget_, code.binary("sub", before, cost));
  const auto poll = [&] {
    code.set(budget_, constant(int32, poll_budget));
    const Operand answer =
        code.emit(int32, "call i32 %poll(ptr %context) cold memory(inaccessiblemem: readwrite)");
    code.leave_unless(code.compare("ne", answer, constant(int32, 0)), return_);
    return std::vector<Operand>{};
  };
  code.choose(code.compare("uge", before, cost), [] { return std::vector<Operand>{}; }, poll);
}

void Kernel::add_parameter(const Operand& parameter, const Operand& value, std::string_view attributes) {
  parameters_.push_back(fmt::format("{} {}{}", parameter.type, attributes, parameter.text));
  arguments_.push_back(value);
}

void Kernel::declare_slots() {
  i64 words = 0;
  const auto next_word = [&](Type type) {
    const Operand word = entry_.offset({pointer, "%arguments"}, int64, words++);
    return type == bit ? entry_.resize(entry_.load(int64, word), 1, false) : entry_.load(type, word);
  };
  for (const ir::Slot& slot : usage.slots) {
    const Operand parameter{slot.is_pointer() ? pointer : Type::of(slot.type),
                            '%' + slot_name(program, slot)};
    bool is_unaliased = false;
    if (slot.is_pointer()) {
      arrays_[slot.index] = parameter;
      // On an output, `noalias` would let accesses move across a fence.
      const bool is_private = program.is_users && !usage.fences && !usage.storages[slot.index].atomics;
      is_unaliased = program.buffers.distinct && (!program.storages[slot.index].writable || is_private);
    }
    add_parameter(parameter, next_word(parameter.type), is_unaliased ? "noalias " : "");
  }
  add_parameter(owns_accumulators(), next_word(bit));
}

Operand Kernel::declare_scratch(std::string_view name, std::size_t bytes) {
  Operand parameter{pointer, fmt::format("%{}", name)};
  const Operand start =
      entry_.offset({pointer, "%scratch"}, Type::integer(8), static_cast<i64>(scratch_bytes_));
  add_parameter(parameter, start, "noalias align 64 ");
  scratch_bytes_ += round_up(bytes, cache_line);
  return parameter;
}

void Kernel::declare_arrays() {
  // On the stack, a local array with constant indices becomes registers.
  constexpr std::size_t most_on_stack = 32 << 10;
  const bool locals_on_stack = !pauses && usage.local_bytes * lanes <= most_on_stack;
  for (u32 i = 0; i < program.storages.size(); ++i) {
    const ir::Storage& storage = program.storages[i];
    if (!usage.storages[i].used || storage.space == ir::Space::global) continue;
    const std::string name = storage_name(program, i);
    const std::size_t bytes = ir::padded_bytes(storage);
    if (storage.space == ir::Space::constant) {
      const Type type = Type::of(storage.type);
      std::vector<Operand> elements;
      for (const u64 bits : storage.contents) elements.push_back(constant(type, bits));
      tables_ += fmt::format("@{} = private constant [{} x {}] [{}]\n", name, elements.size(), type,
                             fmt::join(elements, ", "));
      arrays_[i] = {pointer, '@' + name};
    } else if (storage.space == ir::Space::shared) {
      arrays_[i] = declare_scratch(name, bytes);
    } else if (locals_on_stack) {
      arrays_[i] = code.allocate(bytes * lanes);
    } else {
      arrays_[i] = declare_scratch(name, bytes * lanes * (pauses ? warps : 1));
    }
  }
}

void Kernel::print_warp() {
  if (!pauses && lanes > 1 && threads % lanes == 0) {
    const Uniformity speculative(program, nesting, lanes, true);
    if (is_worth_a_copy(program, nesting, speculative)) {
      const Label restart = code.label();
      Warp(*this, speculative, restart).print();
      code.start(restart);
    }
  }
  const Uniformity general(program, nesting, lanes, false);
  Warp(*this, general, {}).print();
}

void Kernel::print_block() {
  const Label round = code.label();
  const Label each_warp = code.label();
  const Label dispatch = code.label();
  const Cell counter = code.cell(int32);
  const Cell has_begun = code.cell(bit);
  any_paused_ = code.cell(bit);
  code.set(has_begun, constant(bit, 0));
  code.start(round);
  code.set(any_paused_, constant(bit, 0));
  code.set(counter, constant(int32, 0));

  code.start(each_warp);
  const Operand warp = warps > 1 ? code.get(counter) : constant(int32, 0);
  first_thread_ = code.binary("mul nuw nsw", warp, lanes);
  if (pauses) {
    frame_ = {pointer, "%frame"};
    resume_at_ = cell(int32, true);
    for (u32 i = 0; i < program.storages.size(); ++i) {
      if (program.storages[i].space != ir::Space::local || !arrays_[i]) continue;
      const auto bytes = static_cast<i64>(ir::padded_bytes(program.storages[i]));
      arrays_[i] = code.offset(arrays_[i], Type::integer(8), code.binary("mul", first_thread_, bytes));
    }
    code.jump(dispatch);
    code.start(resume_points_.emplace_back(code.label()));
  }
  print_warp();

  code.start(end_of_warp_);
  if (pauses) {
    code.set(resume_at_, constant(int32, resume_points_.size()));
    code.jump(next_warp_);
    // It stands last, since only now are the frame's size and the resume points known.
    code.start(dispatch);
    frame_bytes_ = round_up(frame_bytes_, cache_line);
    const Operand frames = declare_scratch("frames", frame_bytes_ * warps);
    const Operand place = code.binary("mul", warp, static_cast<i64>(frame_bytes_));
    code.statement("{} = getelementptr i8, {}, {}\n  {}", frame_.text, frames, place, frame_addresses_);
    code.leave_unless(code.get(has_begun), resume_points_.front());
    std::string cases;
    for (std::size_t i = 1; i < resume_points_.size(); ++i)
      cases += fmt::format(" i32 {}, label %{}", i, resume_points_[i]);
    code.terminate(fmt::format("switch {}, label %{} [{}]", code.get(resume_at_), next_warp_, cases));
  }

  code.start(next_warp_);
  const Operand next = code.binary("add nuw nsw", warp, 1);
  code.set(counter, next);
  code.leave_unless(code.compare("eq", next, constant(int32, warps)), each_warp);
  code.set(has_begun, constant(bit, 1));
  if (pauses) code.leave_unless(code.invert(code.get(any_paused_)), round);
}

std::string Kernel::print() {
  declare_slots();
  declare_arrays();
  budget_ = code.cell(int32);
  code.set(budget_, constant(int32, poll_budget));
  const Cell x = code.cell(int32);
  code.set(x, {int32, "%first_x"});
  const Label each_block = code.label();
  code.start(each_block);
  block_x_ = code.get(x);
  print_block();
  const Operand next = code.binary("add nuw nsw", block_x_, 1);
  code.set(x, next);
  code.branch(code.compare("eq", next, {int32, "%end_x"}), return_, each_block);
  code.start(return_);
  code.terminate("ret void");

  constexpr std::string_view blocks = "i32 %first_x, i32 %end_x, i32 %y, i32 %z, ptr %poll, ptr %context";
  parameters_.emplace_back(blocks);
  const std::string name = "kernel." + ir::entry_name(program);
  entry_.statement("call void @{}({}, {})", name, fmt::join(arguments_, ", "), blocks);
  entry_.terminate("ret void");
  return fmt::format(
      "@{scratch} = constant i64 {scratch_bytes}\n{tables}\n"
      "define internal void @{name}({parameters}) #0 {{\n{body}}}\n\n"
      "define void @{entry}(ptr %arguments, ptr %scratch, {blocks}) #0 {{\n{entry_body}}}\n\n{declarations}\n"
      R"(attributes #0 = {{ nounwind "target-cpu"="{processor}" "target-features"="{features}" )"
      R"("prefer-vector-width"="{bits}" "min-legal-vector-width"="{bits}" "probe-stack"="inline-asm" }})"
      "\n",
      fmt::arg("scratch", scratch_symbol), fmt::arg("scratch_bytes", scratch_bytes_),
      fmt::arg("tables", tables_), fmt::arg("name", name),
      fmt::arg("parameters", fmt::join(parameters_, ", ")), fmt::arg("body", code.body()),
      fmt::arg("entry", entry_symbol), fmt::arg("blocks", blocks), fmt::arg("entry_body", entry_.body()),
      fmt::arg("declarations", code.declarations()), fmt::arg("processor", target.processor),
      fmt::arg("features", target.features), fmt::arg("bits", 8 * target.instructions.vector_bytes));
}

std::string print(const ir::Program& program, const Target& target) {
  return Kernel(program, target).print();
}

}  // namespace anywarp::codegen::llvm_ir
