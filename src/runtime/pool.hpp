#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "runtime/timeline.hpp"

namespace anywarp::runtime {

/// Whether a device's work is done when the call returns, so that none is ever queued.
constexpr bool is_synchronous(Api api) { return api == Api::cpu || api == Api::sim; }

/// An allocation from the driver, and the streams whose work may touch it.
class Block {
 public:
  Block(Api owner, std::unique_ptr<driver::Memory> allocation, std::size_t bytes)
      : api(owner), memory(std::move(allocation)), capacity(bytes) {}

  /// Call before queuing work on it. It orders that work behind other streams' work for an earlier owner.
  void use_on(const std::shared_ptr<Timeline>& timeline);
  /// Its owner has gone, so the streams' work so far is all that can touch it.
  void disown();
  /// Whether `timeline` can have it without waiting for an unrelated stream.
  bool suits(const Timeline& timeline) const;
  /// Call after `disown` and before freeing.
  void wait_until_idle() const noexcept;

  const Api api;
  const std::unique_ptr<driver::Memory> memory;
  const std::size_t capacity;

 private:
  struct Use {
    std::shared_ptr<Timeline> timeline;
    u64 until = 0;

    bool finished() const { return timeline->passed(until); }
  };

  std::mutex mutex_;
  std::vector<Use> current_;
  std::vector<Use> earlier_;
};

/// Of pinned memory for transfers: the size of a chunk, and how many a stream or the pool may keep.
inline constexpr std::size_t chunk_bytes = 4 << 20;
inline constexpr std::size_t most_chunks = 16;

/// Stream-ordered memory. A freed block is reused at once by a stream that used it, since that stream's
/// later work runs later, and by any stream once its users have waited.
///
/// Where the device's memory is the host's, other programs want it too, so the pool caches only so much of
/// it. The limit rises for a loop that keeps asking for sizes that were given back, and falls again after it.
class Pool {
 public:
  explicit Pool(driver::Device& device);

  /// At least `bytes + padding`, rounded up to whole words. Errors name `bytes`.
  std::unique_ptr<Block> acquire(std::size_t bytes, std::size_t padding, const Timeline& timeline);
  /// From the driver, which gets the cached blocks back if it needs them. Null if that does not help.
  std::unique_ptr<driver::Memory> allocate_apart(std::size_t bytes);
  void release(std::unique_ptr<Block> block);
  /// Pinning is slow and unpinning may wait for the whole device, so chunks outlive their streams.
  std::unique_ptr<driver::Memory> take_chunk();
  /// No work uses it.
  void keep_chunk(std::unique_ptr<driver::Memory> chunk);
  void trim();
  void add_statistics(DeviceStatistics& statistics) const;

 private:
  std::unique_ptr<Block> reuse(std::size_t bytes, const Timeline& timeline);
  /// For a request that no cached block serves. It gives the bytes that may stay cached meanwhile.
  std::size_t adapt_limit(std::size_t bytes);
  /// Gives back, while the pool lives, what is cached above the usual limit and lies unused.
  void sweep(const std::stop_token& closing);
  void shrink_to(std::size_t cached_bytes);
  void count_in_use(std::size_t bytes);

  driver::Device& device_;
  mutable ShortMutex<> mutex_;
  std::multimap<std::size_t, std::unique_ptr<Block>> free_;
  std::vector<std::unique_ptr<driver::Memory>> chunks_;
  DeviceStatistics counts_;

  /// Of cached bytes after a release: at first, and at present.
  const std::size_t usual_limit_;
  std::size_t limit_;
  /// The sizes of the last few blocks that went back to the driver.
  std::deque<std::size_t> given_back_;
  /// The fewest cached bytes since the sweeper last looked.
  std::size_t low_water_ = 0;
  std::condition_variable_any above_usual_limit_;
  std::jthread sweeper_;
  ForkHandler forget_sweeper_{{.in_child = [this] { start_afresh(above_usual_limit_, sweeper_); }}};
};

}  // namespace anywarp::runtime
