#pragma once

#include <deque>
#include <vector>

#include "runtime/pool.hpp"

namespace anywarp::runtime {

/// Moves pageable host memory through a ring of pinned chunks, so that an upload need not wait for the
/// stream, and copying on the host overlaps the transfer.
class Staging {
 public:
  Staging(Pool& pool, Timeline& timeline) : pool_(pool), timeline_(timeline) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  ~Staging();

  /// Waits only when the whole ring is in flight.
  void write(const std::byte* host, driver::Location destination, std::size_t bytes);
  /// Waits for all work on the stream.
  void read(driver::Location source, std::byte* host, std::size_t bytes);

 private:
  struct Chunk {
    std::unique_ptr<driver::Memory> memory;
    std::size_t used = 0;
    std::shared_ptr<driver::Marker> drained{};
  };

  /// So short transfers keep to the same memory, and pin no more.
  void rewind_if_idle();
  /// Pinned space that no queued work uses, for a part of a transfer.
  driver::Location reserve(std::size_t bytes, std::size_t whole_transfer);

  Pool& pool_;
  Timeline& timeline_;
  /// The last is being filled.
  std::deque<Chunk> chunks_;
  std::vector<std::unique_ptr<driver::Memory>> spares_;
  u64 last_use_ = 0;
};

}  // namespace anywarp::runtime
