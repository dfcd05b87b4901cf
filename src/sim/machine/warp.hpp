#pragma once

#include <cstring>
#include <memory>
#include <span>

#include "base/vectorised.hpp"
#include "sim/code/kernel.hpp"

namespace anywarp::sim {

class Block;
struct Pattern;

/// One call of a function, for the lanes that made it together.
struct Frame {
  const Function& function;
  std::vector<Row> registers;
  /// For each row, a pattern of addresses that it is known to have, or null.
  std::vector<const Pattern*> patterns;
  u32 stack_begin = 0;
  u32 depth = 0;
  std::shared_ptr<Frame> caller{};
  u32 return_pc = 0;
  /// The caller's variables for the results.
  std::span<const Slot> results{};

  u32 stack_end() const { return stack_begin + function.stack_bytes; }
};

/// Lanes that are at one instruction.
struct Path {
  enum class State : u8 {
    ready,
    /// It seems to wait for a change in memory, so the others go first.
    polling,
    /// These two stay at their instruction.
    at_barrier,
    awaiting_lanes,
  };

  Mask lanes = 0;
  u32 pc = 0;
  u32 rank = 0;
  State state = State::ready;
  std::shared_ptr<Frame> frame{};
  /// The branch that last split it, and the one before.
  std::array<std::optional<u32>, 2> causes{};
};

/// Runs 32 threads. Lanes that branch apart become separate paths, which take turns until they meet again.
class Warp {
 public:
  struct Turn {
    u32 steps = 0;
    /// It changed nothing, and ended in a loop that polls memory or in a stall.
    bool polled = false;
  };

  /// A wait that only another thread of the cluster can end.
  struct Stall {
    u32 pc;
    u32 lane;
    /// Names what it waits for.
    std::function<std::string()> awaited;
  };

  Warp(Block& parent, u32 number, u32 number_in_cluster);
  void start();
  /// Until it has taken `most_steps`, or none of its lanes can go on.
  Turn run(u32 most_steps);

  // What an instruction sees.

  const Instruction& instruction() const { return code_[pc]; }
  const Frame& frame() const { return *path_.frame; }
  u32 thread(u32 lane) const { return index * warp_size + lane; }

  /// `Cell` is `u64` for a wide operand, and `u32` otherwise.
  template <class Cell>
  const Cell* read(const Operand& operand) const {
    return reinterpret_cast<const Cell*>((operand.is_constant ? constants_ : registers_) + operand.row);
  }
  /// Only the active lanes change. `compute(lane)` is called for all, and may read that lane of the same
  /// register.
  template <class Cell, class Compute>
  [[gnu::always_inline]] void write_each(const Operand& operand, Compute compute) {
    Row* const row = registers_ + operand.row;
    patterns_[operand.row] = nullptr;
    const bool whole = (active | ~live) == all_lanes;
    Lanes<Cell> values;
    Cell* const cells = whole ? reinterpret_cast<Cell*>(row) : values.data();
    ANYWARP_INDEPENDENT_ROUNDS
    for (u32 lane = 0; lane < warp_size; ++lane) cells[lane] = compute(lane);
    if (!whole) blend(row, values, active);
  }
  template <class Cell>
  void write(const Operand& operand, const Lanes<Cell>& values) {
    write_each<Cell>(operand, [&](u32 lane) { return values[lane]; });
  }
  /// Whether the active lanes of an address have that pattern.
  bool has_pattern(const Operand& operand, const Pattern& pattern) {
    return operand.is_constant || patterns_[operand.row] == &pattern || find_pattern(operand, pattern);
  }
  /// The address that one lane names.
  u64 address(const MemoryUse& use, u32 lane) const {
    return use.base.wide ? read<u64>(use.base)[lane] + use.offset
                         : static_cast<u32>(read<u32>(use.base)[lane] + use.offset);
  }
  Lanes<u64> read_any(const Operand& operand) const;
  void write_any(const Operand& operand, const Lanes<u64>& values);
  /// The lanes in which a predicate is true.
  Mask test(const Operand& predicate) const;

  // How it moves the active lanes.

  void branch(const Jump& jump);
  void call(const Function& callee, std::span<const Slot> arguments, std::span<const Slot> results);
  void leave_function();
  void exit();
  void wait_at_barrier();
  /// The lanes stall, and run this instruction again once the other warps have had a turn.
  void retry(std::function<std::string()> awaited);
  /// For a warp-wide instruction. It runs when `members` have all come, here or to another of the same
  /// opcode. Till then this gives false, and the instruction does nothing.
  bool meet(const Lanes<u64>& members);
  bool meet_all();
  /// Of the lanes that met: the `number`th operand that each one's instruction reads, or writes.
  Lanes<u64> gather(std::size_t number) const;
  void scatter(std::size_t number, const Lanes<u64>& values);

  /// It read something that another thread may change, or changed something.
  void note_poll() { ++polls_; }
  void note_change();
  /// A lane's test has failed, so the warp's turn ends where its loop goes round.
  void note_stall(u32 lane, std::function<std::string()> awaited);

  /// Lets the waiting paths go on that `is_that` accepts. It first sets the result of their barriers.
  void leave_barrier(const std::function<bool(const Path&)>& is_that, u64 result);
  const std::vector<Path>& paths() const { return waiting_; }

  Block& block;
  const u32 index;
  /// Its number in the cluster, by which `Ordering` knows it.
  const u32 agent;
  /// The last one of its latest turn.
  std::optional<Stall> stall;
  /// The lanes that have not exited, and those that run the instruction at `pc`.
  Mask live = 0;
  Mask active = 0;
  u32 pc = 0;
  /// Along x, y and z.
  std::array<Lanes<u64>, 3> thread_ids{};
  Lanes<std::vector<std::byte>> stacks;

 private:
  static void blend(Row* to, const Lanes<u32>& values, Mask lanes);
  static void blend(Row* to, const Lanes<u64>& values, Mask lanes);

  bool find_pattern(const Operand& operand, const Pattern& pattern);
  void prepare(Frame& frame);
  bool choose_path();
  u32 run_path(u32 most_steps);
  void park(Path path);
  /// Takes `lanes` from the running path.
  void split(Mask lanes, u32 to, u32 rank, Path::State state, std::shared_ptr<Frame> frame);
  bool meet_across_paths();
  void use(const Path& path);

  const Instruction* code_;
  const Row* constants_;
  Row* registers_ = nullptr;
  const Pattern** patterns_ = nullptr;
  std::shared_ptr<Frame> entry_;
  Path path_;
  std::vector<Path> waiting_;
  /// The running path stops at this rank or above.
  u32 rank_limit_ = 0;
  /// Paths at several instructions, while they run one together.
  std::vector<Path> meeting_;
  /// Whether those paths must run it again.
  bool retries_ = false;
  u32 polls_ = 0;
  bool polled_ = false;
  bool changed_ = false;
};

}  // namespace anywarp::sim
