#pragma once

#include <ranges>

#include "tensor/fusion/footprint.hpp"

namespace anywarp::tensor {

/// The accesses to memory of the instructions that have a group so far. Those are the later ones of the
/// program. Groups are numbered backward, so a higher number runs earlier.
class Hazards {
 public:
  struct Access {
    u32 group;
    bool writes;
    /// Over the instruction's own box.
    Footprint footprint;
    /// Over the group's box.
    Affine at_in_group;
  };

  explicit Hazards(const Program& program) : program_(program), by_slot_(program.slots.size()) {}

  void add(u32 slot, const Access& access) {
    by_slot_[slot].push_back(access);
    if (access.writes) slots_written_ |= u64{1} << slot % 64;
  }

  /// A bit for each slot that has a write, modulo 64.
  u64 slots_written() const { return slots_written_; }

  /// Whether anything could read what is written here, before it is overwritten.
  bool is_read_later(u32 slot, const Footprint& written) const {
    for (const Access& access : std::views::reverse(by_slot_[slot])) {
      if (!access.writes && access.footprint.may_overlap(written)) return true;
      if (access.writes && access.footprint.covers(written)) return false;
    }
    return program_.slots[slot].held != 0;
  }

  /// The last group to run that may make this write.
  u32 last_group_for_write(u32 slot, const Footprint& written) const {
    u32 last = 0;
    for (const Access& access : std::views::reverse(by_slot_[slot])) {
      if (access.group >= last && access.footprint.may_overlap(written)) last = access.group + 1;
    }
    return last;
  }

  /// Whether a group that makes this read would find it overwritten. A write of the group itself is harmless
  /// if `same_thread` says so, since a thread loads before it stores.
  template <class SameThread>
  bool is_overwritten(u32 slot, const Footprint& read, u32 group, SameThread same_thread) const {
    return std::ranges::any_of(by_slot_[slot], [&](const Access& access) {
      return access.writes && access.group >= group && !(access.group == group && same_thread(access)) &&
             access.footprint.may_overlap(read);
    });
  }

 private:
  const Program& program_;
  std::vector<std::vector<Access>> by_slot_;
  u64 slots_written_ = 0;
};

}  // namespace anywarp::tensor
