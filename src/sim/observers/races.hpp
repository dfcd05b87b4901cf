#pragma once

#include "sim/observers/ordering.hpp"

namespace anywarp::sim {

class Access;
class Block;
struct Pattern;

/// Finds the races among a block's threads in its shared memory, and its reads of what nothing wrote. Two
/// accesses race unless a barrier lies between them, or a fence and an atomic do. So the verdict does not
/// depend on the order in which warps ran.
class Races {
 public:
  explicit Races(Block& block);
  void start();

  /// `changed` has the lanes whose store changed memory. Storing what another thread stored is no race.
  void check(const Access& access, Mask changed);
  /// The same for a plain load by the active lanes, of a pattern that is kept.
  void check_load(const Warp& warp, u32 bytes, u32 first, const Pattern& pattern);
  /// For a copy that has been started, and may land at any time.
  void check_early_write(const Access& access);
  /// These two are for the accesses that `AsyncRaces` checks.
  void note_written(u32 address, u32 bytes);
  void check_written(u32 pc, u32 thread, u32 address, u32 bytes);

  void meet_as_block();
  void meet_as_warp(u32 warp, Mask lanes, bool all_live);

 private:
  /// One thread's access. Bit fields would be written in pieces, and stall the load that follows.
  struct Touch {
    static constexpr u32 atomic_bit = 1 << 10;
    static constexpr u32 pc_shift = 11;

    u32 thread() const { return bits % atomic_bit; }
    bool is_atomic() const { return (bits & atomic_bit) != 0; }
    u32 pc() const { return bits >> pc_shift; }

    u32 time = 0;
    u32 bits = 0;
  };

  /// The latest, and of those before it the likeliest to race with what comes.
  using History = std::array<Touch, 2>;

  struct Cell {
    History writes;
    History reads;
  };

  struct Request {
    Request(const Warp& warp, u32 time, Mask active, u32 width, u32 start, const Pattern& shape);
    Request(const Access& access, u32 time);

    Touch first_lane;
    Mask lanes;
    u32 bytes;
    u32 first;
    const Pattern* pattern;
  };

  /// Pieces of 64 bytes of shared memory. A request covers all from its lowest address to its highest.
  class Pieces {
   public:
    void clear(std::size_t bytes) { words_.assign(bytes / 4096 + 2, 0); }
    void add(const Request& request);
    bool meet(const Request& request) const;

   private:
    template <class Visit>
    static void for_each_word(const Request& request, Visit visit);

    std::vector<u64> words_;
  };

  /// For each lane of a warp, the time before which its accesses are known to have happened.
  using LaneClock = Lanes<u32>;

  template <class Visit>
  void for_each_cell(const Request& access, Visit visit);
  void check_read(const Request& read, bool may_race);
  void check_write(const Request& write, Mask changed, bool lands);
  void check_cell(u32 number, Touch write, bool changes);
  void remember(History& history, Touch touch) const;
  void check_cell_written(u32 pc, u32 thread, u32 cell);
  void mark_written(u32 cell);
  void check_deferred_read();
  void remember_deferred();
  bool races_with(const Touch& earlier, const Touch& later) const;
  void report(const Touch& earlier, bool earlier_writes, const Touch& later, bool later_writes, u32 address);

  Block& block_;
  Ordering& ordering_;
  /// A cell has `1 << cell_shift_` bytes: those of the kernel's narrowest access, up to a word.
  u32 cell_shift_ = 2;
  std::vector<Cell> cells_;
  std::vector<u8> written_;
  std::size_t unwritten_cells_ = 0;

  u32 block_met_ = 0;
  /// For each lane of each warp, once some have met without the others.
  std::vector<std::vector<LaneClock>> of_lanes_;

  /// Reads matter only if a write comes near them before the block next meets. So they wait here until one
  /// does.
  std::vector<Request> deferred_;
  /// It covers so many of them, and catches up at a write.
  Pieces deferred_pieces_;
  std::size_t covered_ = 0;
  Pieces written_since_meeting_;
  bool any_written_ = false;
};

}  // namespace anywarp::sim
