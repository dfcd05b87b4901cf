#pragma once

#include <functional>

#include "anywarp/stream.hpp"

namespace anywarp {
namespace runtime {
class GraphState;
}

/// A stream's work, recorded once to be run many times at less cost than its calls. Copies share it.
///
/// A replay runs the same commands on the same memory, whatever that holds by then. Sizes, numbers and the
/// data of uploads are those of the recording. The graph keeps all of that memory alive, scratch included,
/// and the end of its last copy waits for the stream.
class Graph {
 public:
  /// Calls `work`, and records what that queues on `stream` without running it. There, a call that would wait
  /// for the stream, or that records or awaits an event, throws. Work on a native handle is not recorded.
  Graph(Stream& stream, const std::function<void()>& work);

  /// Queues the work, on the stream that recorded it.
  void replay(Stream& stream) const;

 private:
  std::shared_ptr<const runtime::GraphState> state_;
};

}  // namespace anywarp
