#pragma once

#include <functional>
#include <shared_mutex>
#include <unordered_map>

#include "runtime/cache.hpp"
#include "runtime/disk_cache.hpp"
#include "runtime/flusher.hpp"
#include "runtime/pool.hpp"

namespace anywarp::runtime {

class DeviceState {
 public:
  DeviceState(std::unique_ptr<driver::Device> device, std::string id, const DeviceOptions& chosen);

  driver::Device& driver() const { return *driver_; }
  const DeviceInfo& info() const { return driver_->info; }
  const Capabilities& capabilities() const { return driver_->info.capabilities; }

  /// What `make` gave the first time that `key` was asked for. It lives as long as the device, so there must
  /// be few keys. Anything else belongs in `cache`. Threads that come together may each call `make`, and all
  /// get one result.
  template <class T, class Make>
  T& remember(u64 key, Make make) {
    if (void* known = recall(key)) return *static_cast<T*>(known);
    return *static_cast<T*>(keep(key, std::shared_ptr<T>(make())));
  }

  /// Compiles source text, or loads it from the disk cache.
  std::unique_ptr<driver::Kernel> build(const driver::KernelSource& source);

  DeviceStatistics statistics() const;
  void count_launch() { launches_.fetch_add(1, std::memory_order_relaxed); }

 private:
  void* recall(u64 key);
  void* keep(u64 key, const std::shared_ptr<void>& object);
  void dump(const driver::KernelSource& source) const;

  // Declared first, so that it goes last.
  std::unique_ptr<driver::Device> driver_;

 public:
  const DeviceOptions options;
  const bool checked;
  /// The knobs that the options or the tuning file set.
  const Tuning tuning;
  /// Unlike its address, never given to another device.
  const u64 serial;
  Pool pool;
  Flusher flusher;
  Cache cache;

 private:
  DiskCache disk_cache_;
  ShortMutex<std::shared_mutex> mutex_;
  std::unordered_map<u64, std::shared_ptr<void>> remembered_;
  std::atomic<u64> compiled_ = 0;
  std::atomic<u64> from_disk_ = 0;
  std::atomic<u64> launches_ = 0;
};

/// The options, with the environment's defaults filled in.
DeviceOptions resolve(DeviceOptions options);

}  // namespace anywarp::runtime
