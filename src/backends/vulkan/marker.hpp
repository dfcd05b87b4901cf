#pragma once

#include <atomic>
#include <limits>

#include "backends/vulkan/context.hpp"
#include "base/fail.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::vulkan {

struct Timestamp {
  Owned<VkQueryPool> pool{};
  u32 index = 0;
};

inline u64 timeline_value(const Context& context, VkSemaphore timeline) {
  u64 value = 0;
  check(context.api.vkGetSemaphoreCounterValue(context.handle(), timeline, &value), "run queued work");
  return value;
}

inline VkResult try_wait_until(const Context& context, VkSemaphore timeline, u64 value) {
  const VkSemaphoreWaitInfo info{VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO, nullptr, 0, 1, &timeline, &value};
  return context.api.vkWaitSemaphores(context.handle(), &info, std::numeric_limits<u64>::max());
}

inline void wait_until(const Context& context, VkSemaphore timeline, u64 value) {
  check(try_wait_until(context, timeline, value), "run queued work");
}

/// A submission that failed. It took earlier calls' commands with it, so its queue runs no later ones.
class Loss {
 public:
  void begin(u64 value, VkResult cause) {
    cause_ = cause;
    first_value_ = value;
  }

  /// Throws if the queue's timeline will never reach `value`.
  void require_reachable(u64 value) const {
    if (value < first_value_) return;
    if (cause_ == VK_ERROR_DEVICE_LOST) check(cause_, "submit work");
    fail(ErrorCode::driver, "Vulkan could not submit a stream's work (error {}): repeat it on a new stream",
         static_cast<int>(cause_));
  }

 private:
  VkResult cause_ = VK_SUCCESS;
  std::atomic<u64> first_value_ = std::numeric_limits<u64>::max();
};

/// A value of a queue's timeline semaphore.
struct Marker : driver::Marker {
  Marker(const Context& owner, Owned<VkSemaphore> semaphore, u64 reached_at, Timestamp query,
         std::shared_ptr<const Loss> of_queue)
      : context(owner),
        timeline(std::move(semaphore)),
        value(reached_at),
        timestamp(std::move(query)),
        loss(std::move(of_queue)) {}

  bool reached() const override {
    loss->require_reachable(value);
    return timeline_value(context, timeline.get()) >= value;
  }

  void wait() const override {
    loss->require_reachable(value);
    wait_until(context, timeline.get(), value);
  }

  double seconds_since(const driver::Marker& start) const override {
    const u32 bits = context.physical.families[context.queue_family].timestampValidBits;
    if (bits == 0) fail(ErrorCode::unsupported, "the Vulkan queue has no timestamps");
    const u64 difference = ticks() - static_cast<const Marker&>(start).ticks();
    const i64 signed_difference = static_cast<i64>(difference << (64 - bits)) >> (64 - bits);
    return static_cast<double>(signed_difference) * context.physical.properties.limits.timestampPeriod * 1e-9;
  }

  u64 ticks() const {
    u64 count = 0;
    check(context.api.vkGetQueryPoolResults(context.handle(), timestamp.pool.get(), timestamp.index, 1,
                                            sizeof count, &count, sizeof count,
                                            VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "time events");
    return count;
  }

  const Context& context;
  Owned<VkSemaphore> timeline;
  u64 value;
  Timestamp timestamp;
  std::shared_ptr<const Loss> loss;
};

}  // namespace anywarp::backends::vulkan
