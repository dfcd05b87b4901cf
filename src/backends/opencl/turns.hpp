#pragma once

#include <functional>
#include <mutex>

#include "backends/opencl/api.hpp"

namespace anywarp::backends::opencl {

/// Runs the launches of one source one after another, in all queues and contexts. PoCL before 6 miscounts the
/// users of a kernel's code when launches of different widths overlap, and aborts the process.
class Turns {
 public:
  /// Null for a driver that needs none.
  static std::shared_ptr<Turns> of(cl_device_id device, std::string_view source);

  /// Takes the event to follow, which may be null, and the place for its own.
  using Launch = std::function<cl_int(cl_event after, cl_event* own)>;

  /// Queues `launch` behind the last one. `event`, unless null, receives its event.
  cl_int take(cl_command_queue queue, cl_event* event, const Launch& launch);

 private:
  std::mutex mutex_;
  Owned<cl_event> last_;
};

}  // namespace anywarp::backends::opencl
