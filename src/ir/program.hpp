#pragma once

#include <array>
#include <string>
#include <vector>

#include "anywarp/detail/region.hpp"
#include "anywarp/dim3.hpp"
#include "anywarp/lang/fragment.hpp"
#include "base/integer.hpp"

// The IR: a flat list of instructions in which markers open and close branches and loops.
// Values have one of seven types: boolean and the 32- and 64-bit numbers. Narrower numbers exist in
// memory only.

namespace anywarp::ir {

using detail::Op;
using detail::Space;

/// An instruction's place in its program, which also names its result.
using Id = u32;
inline constexpr Id none = ~Id{0};

struct Instruction {
  Op op = Op::constant;
  /// The result's type; for a store, the value's.
  DType type = DType::boolean;
  /// For arithmetic the first operand's type; for a memory access the type in memory.
  DType source = DType::boolean;
  /// 32-bit words that `load_words` or `store_words` moves: 1, 2 or 4.
  u8 words = 0;
  u32 storage = 0;
  /// A memory access has its index first, in units of `source`: 64 bits wide for global memory, else 32.
  std::array<Id, 5> operands{none, none, none, none, none};
  u32 line = 0;
  const char* file = nullptr;
  /// A constant's bits, a parameter's number, an axis, a word's place, a message, an unroll hint, a branch's
  /// odds, a guard's or a fence's kind, which of a select's values are temporaries, or what a memory access
  /// adds to its index.
  u64 immediate = 0;
};

/// The immediate of a fence that only gives an atomic its acquire or release order.
inline constexpr u64 acquire_release_fence = 1;

/// That a branch's condition holds.
enum class Odds : u8 { unknown, likely, unlikely };
constexpr Odds odds_of(const Instruction& begin_if) { return static_cast<Odds>(begin_if.immediate); }

/// An array that instructions index.
struct Storage {
  Space space = Space::global;
  DType type = DType::u32;
  bool writable = true;
  /// Global memory: the kernel parameter that gives it, and the unit in which its size is given.
  u32 parameter = none;
  u32 element_bytes = 0;
  /// Other memory: the length, and a constant's contents.
  u32 count = 0;
  std::vector<u64> contents{};
  /// Set for a local array that is an opaque fragment.
  detail::FragmentRole role = detail::FragmentRole::none;

  friend bool operator==(const Storage&, const Storage&) = default;
};

/// Every program has the stream's log as its first storage. No parameter gives it.
inline constexpr u32 log_storage = 0;

/// What a launch tells of its buffers. A kernel has a form for each case that occurs.
struct BufferFacts {
  /// No buffer that it writes overlaps one that it only reads, or in a user's kernel any other.
  bool distinct = false;
  /// An index may need more than 31 bits.
  bool large = true;

  friend auto operator<=>(const BufferFacts&, const BufferFacts&) = default;
};

struct Program {
  std::string name;
  Dim3 block = 1;
  /// Blocks that should fit on a compute unit together, or zero.
  unsigned min_blocks = 0;
  bool fuse_multiply_add = false;
  /// Its barriers must order every access to a buffer. The library's kernels ask less of theirs: only that a
  /// buffer which they both load and store shows a block's writes.
  bool is_users = false;
  BufferFacts buffers;
  /// The scalar type of each parameter, or a buffer's element type.
  std::vector<DType> parameters;
  std::vector<Storage> storages;
  std::vector<Instruction> code;
  /// What an operator or a hook returns. Empty for a kernel.
  std::vector<Id> results;
  /// A hook is a function for a native kernel to call. That gives it these first parameters, and the launch
  /// the rest.
  u32 hook_inputs = 0;
};

constexpr bool is_leaf(Op op) { return op < Op::convert; }
constexpr bool is_launch_value(Op op) {
  return is_leaf(op) && op != Op::constant && op != Op::thread_index && op != Op::block_index &&
         op != Op::fragment;
}
constexpr bool is_arithmetic(Op op) { return op >= Op::convert && op < Op::read; }
constexpr bool has_effect(Op op) { return op >= Op::variable; }
constexpr bool is_control(Op op) { return op >= Op::begin_if; }
constexpr bool is_atomic(Op op) { return op >= Op::atomic_load && op <= Op::atomic_compare_exchange; }
constexpr bool moves_fragment(Op op) { return op >= Op::store_fragment && op <= Op::load_rows_transposed; }
constexpr bool is_warp_operation(Op op) {
  return (op >= Op::shuffle && op <= Op::match) || op == Op::warp_barrier || op == Op::add_product ||
         moves_fragment(op);
}
constexpr bool is_access(Op op) {
  return op == Op::load || op == Op::load_words || (op >= Op::store && op <= Op::prefetch) || is_atomic(op);
}
constexpr bool is_write(Op op) {
  return (op >= Op::store && op <= Op::store_fragment) || (is_atomic(op) && op != Op::atomic_load);
}
constexpr bool has_result(Op op) {
  return !has_effect(op) || op == Op::variable || (is_atomic(op) && op != Op::atomic_store);
}

/// Bytes that a memory access touches.
constexpr std::size_t access_bytes(const Instruction& access) {
  return access.words != 0 ? std::size_t{4} * access.words : size_of(access.source);
}

/// The kernel's function name: its own name, made a safe identifier.
std::string entry_name(const Program& program);

/// Equal for equal programs within one process.
u64 hash(const Program& program);

/// Which instructions have an effect or feed one, or feed a result.
std::vector<bool> live_instructions(const Program& program);

}  // namespace anywarp::ir
