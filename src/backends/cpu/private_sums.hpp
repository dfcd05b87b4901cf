#pragma once

#include <vector>

#include "driver/driver.hpp"

// An atomic addition takes a processor some twenty cycles, and far more where cores contend. So if a kernel
// only adds to an array, as to a histogram, each thread of the host adds to a copy of its own with plain
// instructions.

namespace anywarp::backends::cpu {

/// The arrays of a kernel that may be copied so.
class Accumulators {
 public:
  explicit Accumulators(const driver::KernelSource& source);

  /// Whether a launch makes so many additions that clearing and merging the copies costs less than it saves.
  bool pay_off(u64 blocks, std::span<const driver::Argument> arguments) const;

 private:
  friend class PrivateSums;

  struct Array {
    std::size_t slot;
    DType type;
  };

  std::vector<Array> arrays_;
  /// A guess.
  double additions_in_block_ = 0;
};

/// One thread's copies.
class PrivateSums {
 public:
  /// Puts their addresses in the place of the arrays' own among a kernel's `words`.
  PrivateSums(const Accumulators& accumulators, std::span<const driver::Argument> arguments,
              std::span<u64> words);

  /// Adds them to the arrays.
  void merge() const;

 private:
  struct Copy {
    DType type;
    std::byte* original;
    std::size_t count;
    std::unique_ptr<u64[]> sums;
  };

  std::vector<Copy> copies_;
};

}  // namespace anywarp::backends::cpu
