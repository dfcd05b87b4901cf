#include "ir/usage.hpp"

#include <algorithm>

namespace anywarp::ir {
namespace {

void add_slot(Usage& usage, const Slot& slot) {
  if (std::ranges::find(usage.slots, slot) == usage.slots.end()) usage.slots.push_back(slot);
}

void note_storage(Usage& usage, const Program& program, u32 index) {
  if (std::exchange(usage.storages[index].used, true)) return;
  const Storage& storage = program.storages[index];
  if (storage.space == Space::local && storage.role == detail::FragmentRole::none)
    usage.local_bytes += padded_bytes(storage);
  if (storage.space == Space::global) add_slot(usage, {Op::load, storage.type, index});
  usage.opaque_fragments |= storage.role != detail::FragmentRole::none;
}

void note_access(Usage& usage, const Program& program, const Instruction& access) {
  note_storage(usage, program, access.storage);
  Usage::Accesses& accesses = usage.storages[access.storage];
  accesses.wide |= access_bytes(access) > 4;
  accesses.fragments |= moves_fragment(access.op);
  if (is_atomic(access.op)) {
    accesses.atomics = true;
    usage.atomics64 |= size_of(access.source) == 8;
  } else {
    accesses.loaded |= !is_write(access.op);
  }
  usage.narrow_integers |=
      access_bytes(access) < 4 && program.storages[access.storage].space == Space::global;
}

/// The most strictly aligned arrays come first, so that few gaps arise.
void lay_out_shared_memory(Usage& usage, const Program& program) {
  std::vector<u32> arrays;
  for (u32 i = 0; i < program.storages.size(); ++i) {
    if (program.storages[i].space == Space::shared && usage.storages[i].used) arrays.push_back(i);
  }
  std::ranges::stable_sort(arrays, std::greater(), [&](u32 i) { return program.storages[i].alignment; });
  for (const u32 i : arrays) {
    const std::size_t offset = round_up(usage.shared_bytes, program.storages[i].alignment);
    usage.storages[i].shared_offset = static_cast<u32>(offset);
    usage.shared_bytes = offset + padded_bytes(program.storages[i]);
  }
}

bool is_barrier(Op op) { return op == Op::block_barrier || op == Op::warp_barrier; }

/// A loop's later rounds follow its earlier ones, so all of an outermost loop counts as one place.
void find_spanned_barriers(Usage& usage, const Program& program) {
  constexpr u32 never = ~0U;
  std::vector<u32> first_seen(program.storages.size(), never);
  u32 first_of_buffers = never;
  u32 barriers = 0;
  for (auto place = program.code.begin(); place != program.code.end();) {
    auto end = place;
    for (int depth = 0; end == place || depth > 0; ++end)
      depth += end->op == Op::begin_loop ? 1 : end->op == Op::end_loop ? -1 : 0;
    const u32 before = barriers;
    barriers += std::ranges::count_if(place, end, is_barrier, &Instruction::op);
    for (; place != end; ++place) {
      if (!is_access(place->op) || program.storages[place->storage].space != Space::global) continue;
      for (u32* first : {&first_seen[place->storage], &first_of_buffers}) *first = std::min(*first, before);
      usage.storages[place->storage].span_a_barrier |= first_seen[place->storage] < barriers;
      usage.buffers_span_a_barrier |= first_of_buffers < barriers;
    }
  }
}

}  // namespace

Slot slot_of(const Instruction& leaf) {
  const bool of_storage = leaf.op == Op::buffer_size || leaf.op == Op::buffer_misalignment;
  return {leaf.op, leaf.type, of_storage ? leaf.storage : static_cast<u32>(leaf.immediate)};
}

Usage find_usage(const Program& program) {
  Usage usage;
  usage.storages.resize(program.storages.size());
  for (const Instruction& instruction : program.code) {
    const Op op = instruction.op;
    if (is_access(op)) note_access(usage, program, instruction);
    if (op == Op::fragment || op == Op::array_address) note_storage(usage, program, instruction.storage);
    if (is_launch_value(op)) add_slot(usage, slot_of(instruction));
    usage.float64 |= instruction.type == DType::f64;
    usage.warp_operations |= is_warp_operation(op);
    usage.barriers |= is_barrier(op);
    usage.fences |= op == Op::block_fence || op == Op::device_fence;
  }
  find_spanned_barriers(usage, program);
  lay_out_shared_memory(usage, program);
  std::ranges::sort(usage.slots, {}, [](const Slot& slot) {
    return std::tuple(slot.bytes() != 8, !slot.is_pointer(), slot.kind, slot.index);
  });
  return usage;
}

}  // namespace anywarp::ir
