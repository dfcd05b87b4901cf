#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <shared_mutex>
#include <unordered_map>

#include "base/fork.hpp"
#include "base/integer.hpp"

namespace anywarp::runtime {

/// What a device can make again, such as compiled kernels, by key. Past its limits it drops what was used
/// least recently. Any thread may call it.
class Cache {
 public:
  static constexpr std::size_t most_entries = 1024;
  static constexpr std::size_t most_bytes = 256 << 20;

  /// What `make` gave for `key`, whose size `size_of` tells. Threads that come together may each call `make`,
  /// and all get one result.
  template <class T, class Make, class Size>
  std::shared_ptr<T> find_or_make(u64 key, Make make, Size size_of) {
    if (std::shared_ptr<void> known = find(key)) return std::static_pointer_cast<T>(std::move(known));
    const std::shared_ptr<T> made = make();
    return std::static_pointer_cast<T>(keep(key, made, std::invoke(size_of, *made)));
  }

 private:
  struct Entry {
    std::shared_ptr<void> object;
    std::size_t bytes = 0;
    /// The count of insertions at its last use.
    std::atomic<u64> used = 0;
  };

  std::shared_ptr<void> find(u64 key);
  std::shared_ptr<void> keep(u64 key, const std::shared_ptr<void>& object, std::size_t bytes);

  ShortMutex<std::shared_mutex> mutex_;
  std::unordered_map<u64, Entry> entries_;
  std::size_t bytes_ = 0;
  u64 insertions_ = 0;
};

}  // namespace anywarp::runtime
