#pragma once

#include "runtime/timeline.hpp"

namespace anywarp::runtime {

/// A copy in pinned memory of the header of a stream's log, by which others learn of its faults. A stream
/// has one, so an event may tell of a later fault too.
struct LogMirror {
  std::shared_ptr<driver::Memory> header{};
  std::shared_ptr<driver::Marker> copied{};
};

std::optional<std::string> mirrored_fault(const driver::Memory& header);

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
