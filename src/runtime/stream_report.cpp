// What a stream finds out when it waits: printed text, faults and broken guards.

#include <cstdio>
#include <cstring>

#include "base/fail.hpp"
#include "lang/log.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::runtime {

driver::Argument StreamState::log_argument() {
  if (!log_) {
    log_ = state_.pool.allocate_apart(4 * lang::log_words);
    if (!log_)
      fail(ErrorCode::out_of_memory, "cannot allocate {} bytes for the kernels' log", 4 * lang::log_words);
    fill({log_.get(), 0}, 4 * lang::log_header_words, 0);
  }
  if (recording_) recording_->uses_log = true;
  log_in_use_ = true;
  log_mirror_.copied.reset();
  return {log_.get(), 0};
}

LogMirror StreamState::mirror_log() {
  constexpr std::size_t bytes = 4 * lang::log_header_words;
  if (!log_in_use_) return {};
  if (log_mirror_.copied) return log_mirror_;
  if (!log_mirror_.header)
    log_mirror_.header = state_.driver().allocate(bytes, driver::MemoryKind::pinned_host);
  if (!log_mirror_.header) fail(ErrorCode::out_of_memory, "cannot pin {} bytes for the kernels' log", bytes);
  log_mirror_.copied = timeline_->submit([&](driver::Queue& queue) {
    queue.copy({log_.get(), 0}, {log_mirror_.header.get(), 0}, bytes);
    return queue.record(false);
  });
  return log_mirror_;
}

std::optional<std::string> mirrored_fault(const driver::Memory& header) {
  std::array<u32, lang::log_header_words> words{};
  std::memcpy(words.data(), header.host, sizeof words);
  return lang::read_fault(words);
}

void StreamState::await_log(const LogMirror& log) {
  if (!log.header) return;
  // What nobody else holds is of a stream that has ended, and so changes no more.
  std::erase_if(awaited_logs_,
                [](const auto& header) { return header.use_count() == 1 && !mirrored_fault(*header); });
  awaited_logs_.insert(log.header);
}

void StreamState::report() {
  const std::optional<std::string> fault = drain_log();
  const std::optional<std::string> breach = check_guards();
  const auto awaited = std::exchange(awaited_logs_, {});
  timeline_->submit([](const driver::Queue& queue) { queue.report_fault(); });
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  if (fault) throw Error(ErrorCode::kernel_fault, *fault);
  if (breach) throw Error(ErrorCode::kernel_fault, *breach);
  for (const auto& header : awaited) {
    if (const auto theirs = mirrored_fault(*header)) throw Error(ErrorCode::kernel_fault, *theirs);
  }
}

std::optional<std::string> StreamState::drain_log() {
  if (!std::exchange(log_in_use_, false)) return std::nullopt;
  std::vector<u32> words;
  const auto fetch = [&](std::size_t count) {
    words.resize(count);
    staging_.read({log_.get(), 0}, reinterpret_cast<std::byte*>(words.data()), 4 * count);
  };
  fetch(lang::log_header_words);
  if (std::ranges::all_of(words, [](u32 word) { return word == 0; })) return std::nullopt;
  fetch(lang::used_log_words(words));
  fill({log_.get(), 0}, 4 * lang::log_header_words, 0);
  timeline_->wait();
  const lang::LogContents contents = lang::read_log(words);
  std::fwrite(contents.printed.data(), 1, contents.printed.size(), stdout);
  return contents.fault;
}

std::optional<std::string> StreamState::check_guards() {
  std::optional<std::string> breach;
  for (const auto& buffer : std::exchange(written_, {})) {
    driver::Memory* memory = buffer->block().memory.get();
    for (const std::size_t start : {std::size_t{0}, guard_bytes + buffer->bytes}) {
      std::array<std::byte, guard_bytes> guard{};
      staging_.read({memory, start}, guard.data(), guard.size());
      const auto found = guard;
      for (std::size_t i = 0; i < guard.size(); ++i)
        guard[i] = static_cast<std::byte>(poison >> (start + i) % 4 * 8);
      if (found == guard) continue;
      const std::size_t first = start + (std::ranges::mismatch(found, guard).in1 - found.begin());
      breach = fmt::format("something wrote to byte {} of an array of {} bytes",
                           static_cast<i64>(first - guard_bytes), buffer->bytes);
      staging_.write(guard.data(), {memory, start}, guard.size());  // So that it is reported once.
      timeline_->wait();
    }
  }
  return breach;
}

}  // namespace anywarp::runtime
