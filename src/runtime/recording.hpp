#pragma once

#include <map>
#include <variant>

#include "anywarp/work.hpp"
#include "runtime/buffer.hpp"

namespace anywarp::runtime {

/// Commands, and the bytes that they move from and to the host.
struct Traffic {
  u64 commands = 1;
  u64 uploaded = 0;
  u64 downloaded = 0;

  void operator+=(const Traffic& more) {
    commands += more.commands;
    uploaded += more.uploaded;
    downloaded += more.downloaded;
  }
};

/// What a stream was given while it recorded a graph.
struct Recording {
  using Command = std::function<void(driver::Queue&)>;
  /// Native code of the cpu device.
  using HostWork = std::function<void(Stream&)>;

  struct Allocation {
    std::weak_ptr<Buffer> buffer;
    long held_by_steps = 0;
  };

  std::vector<std::variant<Command, HostWork>> steps{};
  /// All that the steps touch, and whether they write it.
  std::map<std::shared_ptr<Buffer>, bool> buffers{};
  /// Those that were allocated meanwhile, by size. One that only the recording holds is free for a later
  /// step.
  std::multimap<std::size_t, Allocation> allocated{};
  bool uses_log = false;
  Work work{};
  Traffic traffic{.commands = 0};
};

}  // namespace anywarp::runtime
