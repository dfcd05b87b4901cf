#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// How many blocks of a kernel share a multiprocessor of an NVIDIA card. It needs no card.

namespace anywarp::inspect {

struct Gpu {
  std::string_view name;
  /// The compute capability, such as 90.
  unsigned architecture;
  unsigned multiprocessors;
  /// What one multiprocessor holds.
  unsigned warps;
  unsigned blocks;
  std::size_t shared_bytes;

  /// What the driver takes of the shared memory for each block.
  std::size_t reserved_shared_bytes() const { return architecture >= 80 ? 1024 : 0; }
  std::size_t most_shared_bytes_of_a_block() const { return shared_bytes - reserved_shared_bytes(); }
};

/// By a name such as "h100", or an architecture such as "sm_90". Throws an error that lists the choices.
const Gpu& find_gpu(std::string_view name);

struct BlockNeeds {
  unsigned threads;
  /// For each thread.
  unsigned registers;
  std::size_t shared_bytes = 0;
};

struct Occupancy {
  /// Where the number of blocks changes, if one need grows or shrinks alone.
  struct Cliff {
    std::size_t at;
    unsigned blocks;
  };

  /// Zero if a block does not fit.
  unsigned blocks = 0;
  /// Of the warps that a multiprocessor holds.
  double percent = 0;
  /// "warps", "blocks", "registers" or "shared memory". Of those that tie, it is the first.
  std::string limiter{};
  /// The least that loses a block, and the most that gains one.
  std::optional<Cliff> more_registers{};
  std::optional<Cliff> fewer_registers{};
  std::optional<Cliff> more_shared_bytes{};
  std::optional<Cliff> fewer_shared_bytes{};
};

/// Throws unless there are 1 to 1024 threads, and at most 255 registers.
Occupancy occupancy(const Gpu& gpu, const BlockNeeds& needs);

}  // namespace anywarp::inspect
