#include "runtime/log_mirror.hpp"

#include <cstring>

#include "base/fail.hpp"
#include "lang/log.hpp"

namespace anywarp::runtime {
namespace {

constexpr std::size_t log_header_bytes = sizeof(u32) * lang::log_header_words;

}  // namespace

std::vector<u32> LogMirror::words() const {
  std::vector<u32> copy(lang::log_header_words);
  std::memcpy(copy.data(), header->host, log_header_bytes);
  return copy;
}

std::optional<std::string> LogMirror::fault() const { return lang::read_fault(words()); }

std::unique_ptr<driver::Memory> LogMirrors::take_header(driver::Device& device) {
  if (const std::lock_guard lock(spares_->mutex); !spares_->headers.empty()) {
    auto header = std::move(spares_->headers.back());
    spares_->headers.pop_back();
    return header;
  }
  auto header = device.allocate(log_header_bytes, driver::MemoryKind::pinned_host);
  if (!header) fail(ErrorCode::out_of_memory, "cannot pin {} bytes for the kernels' log", log_header_bytes);
  return header;
}

LogMirror LogMirrors::make(driver::Device& device, Timeline& timeline, driver::Memory& log) {
  const auto give_back = [spares = spares_](driver::Memory* done) {
    const std::lock_guard lock(spares->mutex);
    spares->headers.emplace_back(done);
  };
  const std::shared_ptr<driver::Memory> header(take_header(device).release(), give_back);
  return timeline.submit([&](driver::Queue& queue) {
    queue.copy({&log, 0}, {header.get(), 0}, log_header_bytes);
    return LogMirror{header, queue.record(false)};
  });
}

}  // namespace anywarp::runtime
