#pragma once

#include "runtime/log_mirror.hpp"

namespace anywarp::runtime {

class EventState {
 public:
  EventState(Device owner, std::shared_ptr<Timeline> timeline, std::shared_ptr<driver::Marker> marker,
             LogMirror mirror)
      : device(std::move(owner)),
        log(std::move(mirror)),
        timeline_(std::move(timeline)),
        marker_(std::move(marker)) {}

  /// The marker, once the work before it has gone to the device.
  const std::shared_ptr<driver::Marker>& flushed() const {
    std::call_once(flushed_, [&] { timeline_->flush(); });
    return marker_;
  }

  const Device device;
  const LogMirror log;

 private:
  std::shared_ptr<Timeline> timeline_;
  std::shared_ptr<driver::Marker> marker_;
  mutable std::once_flag flushed_;
};

}  // namespace anywarp::runtime
