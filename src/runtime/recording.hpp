#pragma once

#include <map>
#include <variant>

#include "anywarp/work.hpp"
#include "runtime/buffer.hpp"

namespace anywarp::runtime {

/// What a stream was given while it recorded a graph.
struct Recording {
  using Command = std::function<void(driver::Queue&)>;
  /// Native code of the cpu device.
  using HostWork = std::function<void(Stream&)>;

  std::vector<std::variant<Command, HostWork>> steps{};
  /// All that the steps touch, and whether they write it.
  std::map<std::shared_ptr<Buffer>, bool> buffers{};
  /// Those that were allocated meanwhile, by size. One that only `buffers` holds is free for a later step.
  std::multimap<std::size_t, std::weak_ptr<Buffer>> allocated{};
  bool uses_log = false;
  Work work{};
};

}  // namespace anywarp::runtime
