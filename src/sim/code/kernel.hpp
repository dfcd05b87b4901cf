#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <tuple>
#include <utility>

#include "anywarp/inspect_report.hpp"
#include "sim/ptx/syntax.hpp"

// A kernel and all that it may call, decoded once for any number of launches.

namespace anywarp::sim {

class Warp;

inline constexpr u32 warp_size = 32;
inline constexpr u32 most_stack_bytes = 512 << 10;

/// A bit for each lane.
using Mask = u32;
inline constexpr Mask all_lanes = ~Mask{0};

template <class T>
using Lanes = std::array<T, warp_size>;

template <class Visit>
void for_each_lane(Mask lanes, Visit visit) {
  for (; lanes != 0; lanes &= lanes - 1) visit(static_cast<u32>(std::countr_zero(lanes)));
}

/// Registers and constants are stored as rows. A value of up to 32 bits takes one, and a wide value two. Bits
/// above a narrow value mean nothing, and a true predicate has all bits set.
struct alignas(64) Row {
  std::array<std::byte, sizeof(Lanes<u32>)> bytes;
};

struct Operand {
  u32 row = 0;
  bool is_constant = false;
  bool wide = false;
  /// Tells registers apart, since several may take turns in one row.
  u32 number = 0;

  friend bool operator==(const Operand&, const Operand&) = default;
};

/// Each function's first two registers hold the addresses of its part of the stack, and of the kernel's
/// parameters.
inline constexpr Operand stack_register{0, false, true};
inline constexpr Operand parameter_register{2, false, true, 1};

/// How shared and local memory, and functions, appear among generic addresses. All others are the host's own.
inline constexpr u64 shared_window = u64{0x7F01} << 48;
inline constexpr u64 local_window = u64{0x7F02} << 48;
inline constexpr u64 function_window = u64{0x7F03} << 48;
inline constexpr u64 window_bytes = u64{1} << 32;
/// Shared addresses below this are the block's own. The cluster's blocks follow by rank, with as many each.
inline constexpr u64 block_window_bytes = u64{1} << 24;
inline constexpr u32 most_cluster_blocks = 8;

/// What an instruction does to memory.
struct MemoryUse {
  enum class Kind : u8 { load, store, exchange, update };
  /// `polled` is volatile: it may be waited on, but orders nothing.
  enum class Strength : u8 { plain, polled, atomic };

  Kind kind = Kind::load;
  Space space = Space::generic;
  Strength strength = Strength::plain;
  bool releases = false;
  /// Its lanes name rows of a matrix, and never pair up.
  bool is_matrix = false;
  /// The hardware makes no such request: it passes a function's argument, or ptxas merges it into another.
  bool is_free = false;
  /// It is the write of a `cp.async`.
  bool is_async = false;
  Type type = Type::b8;
  /// Of each lane.
  u32 bytes = 0;
  /// What it takes in shared memory once ptxas has merged its neighbours into it, or zero.
  u32 merged_bytes = 0;
  Operand base{};
  u64 offset = 0;

  bool writes() const { return kind != Kind::load; }
};

/// A place to go, and its place in the order in which a warp's paths take turns.
struct Jump {
  u32 pc;
  u32 rank = 0;
};

/// Runs an instruction for the warp's active lanes.
using Action = std::function<void(Warp&)>;

/// Its first cache line has all that running it needs.
struct alignas(64) Instruction {
  Action run{};
  std::optional<Operand> guard{};
  /// The guard's value that turns a lane off.
  bool skips_on = false;
  /// A helper that prepares an operand of the next instruction, and is not counted.
  bool is_helper = false;
  /// Whether an unguarded one never reaches the next.
  bool leaves = false;
  /// It is CUB's, Thrust's or that of cooperative groups, which read unwritten shared memory on purpose.
  bool is_librarys = false;
  /// Its first read is the mask of the lanes that must run it together.
  bool has_members = false;
  /// Paths of lower rank run first, so they catch up with the others where control flow joins.
  u32 rank = 0;
  /// For each active lane.
  u32 flops = 0;
  /// In `Kernel::lines`.
  u32 line = 0;
  /// Numbers the instructions that use memory.
  u32 access = 0;
  /// For a wgmma: so many of its first reads are its accumulators, and then any registers of A.
  u32 wgmma_operands = 0;
  std::optional<MemoryUse> memory{};
  std::vector<Jump> jumps{};
  /// In the order in which they were decoded.
  std::vector<Operand> reads{};
  std::vector<Operand> writes{};
  std::string_view opcode{};
};

/// Bytes of a function's stack, or of the kernel's parameters.
struct Slot {
  u32 offset;
  u32 bytes;
  Type type = Type::b8;
  bool is_array = false;
};

struct Function {
  u32 begin = 0;
  u32 end = 0;
  u32 rows = 4;
  u32 registers = 2;
  u32 stack_bytes = 0;
  std::vector<Slot> parameters{};
  std::vector<Slot> results{};
};

/// Memory that may be accessed.
struct Region {
  u64 begin;
  u64 bytes;
  /// A variable's, or empty.
  std::string_view name{};

  bool holds(u64 address, u64 length) const {
    return address - begin <= bytes && length <= bytes - (address - begin);
  }
};

struct Kernel {
  /// As the PTX has it, and as people write it.
  std::string symbol;
  std::string name;
  std::vector<Instruction> code{};
  /// By the address that a pointer to each has. The kernel itself is at 0.
  std::map<u64, Function> functions{};
  std::vector<Row> constants{};
  std::vector<inspect::SourceLine> lines{};
  u32 accesses = 0;
  u32 parameter_bytes = 0;
  u64 most_threads = 0;
  /// The size of its clusters, if it fixes one, and whether a launch must otherwise give one.
  std::optional<Dim3> cluster{};
  bool needs_clusters = false;
  /// Whether it has asynchronous copies, mbarriers or warpgroups' instructions.
  bool is_asynchronous = false;
  /// Those that may hold an operand or a result of a wgmma.
  u32 wgmma_registers = 0;

  /// With gaps between them, so that an overrun reaches no other. The last is dynamic shared memory, and is
  /// empty here.
  std::vector<Region> shared{};
  /// Without the gaps.
  u32 static_shared_bytes = 0;

  const Function& entry() const { return functions.at(0); }
  unsigned line_of(u32 pc) const { return lines[code[pc].line].line; }
};

/// Sets the ranks of a function's instructions and jumps.
void rank_paths(Kernel& kernel, const Function& function);
/// Whether control can pass from one instruction to another within a function.
bool can_reach(const Kernel& kernel, u32 from, u32 to);
/// Marks the shared accesses of a function that ptxas would join into wider ones.
void merge_shared_accesses(Kernel& kernel, const Function& function);
/// Makes the instructions of a function that touch a wgmma's registers check that it has ended.
void watch_wgmma_registers(Kernel& kernel, const Function& function);

}  // namespace anywarp::sim
