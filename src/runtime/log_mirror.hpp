#pragma once

#include <optional>
#include <vector>

#include "runtime/timeline.hpp"

namespace anywarp::runtime {

/// A copy in pinned memory of the header of a stream's log, by which others learn of its faults.
struct LogMirror {
  // These need `copied` to have been reached.
  std::vector<u32> words() const;
  std::optional<std::string> fault() const;

  std::shared_ptr<driver::Memory> header{};
  std::shared_ptr<driver::Marker> copied{};
};

/// Makes one stream's mirrors. A header is used again only when nothing holds it, so no copy races with a
/// reader.
class LogMirrors {
 public:
  LogMirror make(driver::Device& device, Timeline& timeline, driver::Memory& log);

 private:
  struct Spares {
    ShortMutex<> mutex;
    std::vector<std::unique_ptr<driver::Memory>> headers;
  };

  std::unique_ptr<driver::Memory> take_header(driver::Device& device);

  std::shared_ptr<Spares> spares_ = std::make_shared<Spares>();
};

}  // namespace anywarp::runtime
