#pragma once

#include <memory>

namespace anywarp::runtime {

/// Work that a higher layer has accepted and not yet queued. A stream that has some launches it before
/// anything else, so the order of the calls holds.
class Deferred {
 public:
  virtual ~Deferred() = default;

  /// Any thread may call it.
  virtual void launch() = 0;
};

/// Makes it known to `launch_all_deferred`, for as long as it lives.
void enrol(const std::shared_ptr<Deferred>& work);

/// Of every device.
void launch_all_deferred();

}  // namespace anywarp::runtime
