// Ids, barriers and exchanges within a warp.

#include "base/fail.hpp"
#include "lang/portable.hpp"
#include "lang/trace.hpp"

namespace anywarp {

using detail::Op;
using lang::Any;
using lang::Trace;

namespace {

Value<u32> leaf(Op op, Axis axis = Axis::x) {
  return Value<u32>(
      Trace::of_kernel("thread ids").emit({.op = op, .immediate = static_cast<u64>(axis)}, DType::u32, {}));
}

Dim3 block_shape() { return Trace::of_kernel("thread ids or the block's size").program().block; }

DType lane_mask_type() { return warp_size() > 32 ? DType::u64 : DType::u32; }

}  // namespace

const Capabilities& capabilities() { return *Trace::of_kernel("the device's capabilities").device(); }

// Back ends launch one-dimensional blocks, so that warps form in the same way on all of them.
Value<u32> thread_id(Axis axis) {
  const Dim3 block = block_shape();
  if (block[axis] == 1) return 0;
  u64 below = 1;
  if (axis != Axis::x) below = axis == Axis::y ? block.x : block.x * block.y;
  const Value<u32> row = thread_rank() / static_cast<u32>(below);
  return below * block[axis] == block.volume() ? row : row % block_size(axis);
}

Value<u32> block_id(Axis axis) { return leaf(Op::block_index, axis); }

Value<u64> global_id(Axis axis) { return cast<u64>(block_id(axis)) * block_size(axis) + thread_id(axis); }

unsigned block_size(Axis axis) { return static_cast<unsigned>(block_shape()[axis]); }

Value<u32> block_count(Axis axis) { return leaf(Op::block_count, axis); }

Value<u64> grid_size(Axis axis) {
  Trace& trace = Trace::of_kernel("the grid's size");
  if (trace.program().is_users) return Value<u64>(trace.grid_size(axis));
  return cast<u64>(block_count(axis)) * block_size(axis);
}

unsigned block_threads() { return static_cast<unsigned>(block_shape().volume()); }

Value<u32> thread_rank() { return leaf(Op::thread_index); }

unsigned warp_size() {
  const unsigned lanes = capabilities().warp_size;
  return block_threads() % lanes == 0 ? lanes : 1;
}

Value<u32> lane_id() { return thread_rank() % warp_size(); }

Value<u32> warp_id() { return thread_rank() / warp_size(); }

void sync_block() {
  Trace::of_kernel("barriers").emit({.op = Op::block_barrier});
  lang::require_whole_blocks();
}

void sync_warp() {
  lang::require_whole_blocks();
  if (warp_size() > 1) Trace::current().emit({.op = Op::warp_barrier});
}

void fence(Scope scope) {
  Trace::of_kernel("fences").emit({.op = scope == Scope::block ? Op::block_fence : Op::device_fence});
}

namespace detail {

Pack shuffle(const Pack& element, const Value<u32>& lane) {
  lang::require_whole_blocks();
  if (warp_size() == 1) return element;
  const Value<u32> source = lane % warp_size();
  std::vector<Value<u32>> words;
  for (const Any& scalar : element) lang::append_words(scalar, words);
  for (Value<u32>& word : words) word = lang::raw(Op::shuffle, DType::u32, {word.node(), source.node()});
  Pack received;
  auto next = words.cbegin();
  for (const Any& scalar : element) received.push_back(lang::take_words(scalar.dtype(), next));
  return received;
}

Any ballot(const Value<bool>& vote) {
  lang::require_whole_blocks();
  if (warp_size() == 1) return cast<u32>(vote);
  return lang::raw(Op::ballot, lane_mask_type(), {vote.node()});
}

Any match(const Any& value, unsigned bits) {
  if (is_float(value.dtype())) {
    fail(ErrorCode::invalid_kernel, "warp_match takes an integer: bit_cast a float first");
  }
  lang::require_whole_blocks();
  if (warp_size() == 1) return Value<u32>(1);
  bits = std::min(bits, static_cast<unsigned>(8 * size_of(value.dtype())));
  if (bits > 32) {
    const Any low = match(lang::low_word(value), 32);
    return low & match(lang::high_word(value), bits - 32);
  }
  // A match instruction takes a step per distinct value, so ballots win on short keys.
  constexpr unsigned most_ballots = 12;
  if (bits <= most_ballots) return lang::match_by_ballots(value, bits);
  return lang::raw(Op::match, lane_mask_type(),
                   {(cast<u32>(value) & static_cast<u32>(low_bits(bits))).node()});
}

}  // namespace detail
}  // namespace anywarp
