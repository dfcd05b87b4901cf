#include "runtime/cache.hpp"

#include <algorithm>
#include <mutex>
#include <vector>

namespace anywarp::runtime {

std::shared_ptr<void> Cache::find(u64 key) {
  const std::shared_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second.used.store(insertions_, std::memory_order_relaxed);
  return found->second.object;
}

std::shared_ptr<void> Cache::keep(u64 key, const std::shared_ptr<void>& object, std::size_t bytes) {
  std::vector<std::shared_ptr<void>> dropped;  // A driver may be slow to free them, so they outlive the lock.
  const std::unique_lock lock(mutex_);
  if (const auto found = entries_.find(key); found != entries_.end()) return found->second.object;
  while (!entries_.empty() && (entries_.size() >= most_entries || bytes_ + bytes > most_bytes)) {
    const auto oldest =
        std::ranges::min_element(entries_, {}, [](const auto& entry) { return entry.second.used.load(); });
    bytes_ -= oldest->second.bytes;
    dropped.push_back(std::move(oldest->second.object));
    entries_.erase(oldest);
  }
  Entry& entry = entries_[key];
  entry.object = object;
  entry.bytes = bytes;
  entry.used = ++insertions_;
  bytes_ += bytes;
  return object;
}

}  // namespace anywarp::runtime
