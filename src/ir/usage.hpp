#pragma once

#include <vector>

#include "ir/program.hpp"

namespace anywarp::ir {

/// One value that a compiled kernel receives at launch.
struct Slot {
  /// The leaf that reads it, or `load` for a pointer.
  Op kind = Op::parameter;
  DType type = DType::u64;
  /// A parameter's number, a storage's number or an axis.
  u32 index = 0;

  bool is_pointer() const { return kind == Op::load; }
  /// Its size where arguments are packed into one block.
  std::size_t bytes() const { return is_pointer() ? 8 : size_of(type); }
  friend bool operator==(const Slot&, const Slot&) = default;
};

/// The slot that a leaf reads.
Slot slot_of(const Instruction& leaf);

/// What a program needs from the device and from a launch.
struct Usage {
  struct Accesses {
    bool loaded = false;
    bool used = false;
    bool atomics = false;
    /// Whether any access takes several words.
    bool wide = false;
    /// Whether opaque fragments are loaded from it or stored to it.
    bool fragments = false;
    /// Whether a barrier can run between two of them.
    bool span_a_barrier = false;
    /// Where a shared array starts, if all of them lie in one block of memory.
    u32 shared_offset = 0;
  };

  /// Only what the program reads, with the 8-byte slots first so that they pack without gaps.
  std::vector<Slot> slots;
  std::vector<Accesses> storages;
  /// With each array aligned.
  std::size_t shared_bytes = 0;
  /// Of one thread.
  std::size_t local_bytes = 0;
  bool float64 = false;
  bool atomics64 = false;
  bool narrow_integers = false;
  bool warp_operations = false;
  bool opaque_fragments = false;
  bool barriers = false;
  bool fences = false;
  /// As `Accesses::span_a_barrier`, for the accesses to all buffers together.
  bool buffers_span_a_barrier = false;
};

Usage find_usage(const Program& program);

inline std::size_t padded_bytes(const Storage& storage) {
  return round_up(storage.count * size_of(storage.type), 16);
}

}  // namespace anywarp::ir
