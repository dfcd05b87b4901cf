// What a stream finds out when it waits: printed text, faults and broken guards.

#include "base/fail.hpp"
#include "lang/log.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::runtime {

driver::Argument StreamState::log_argument() {
  if (!log_) {
    auto log = state_.pool.allocate_apart(4 * lang::log_words);
    if (!log)
      fail(ErrorCode::out_of_memory, "cannot allocate {} bytes for the kernels' log", 4 * lang::log_words);
    fill({log.get(), 0}, 4 * lang::log_header_words, 0);
    log_ = std::move(log);
  }
  if (recording_) recording_->uses_log = true;
  log_in_use_ = true;
  log_mirror_ = {};
  return {.memory = log_.get(), .bytes = 4 * lang::log_words, .writable = true};
}

LogMirror StreamState::mirror_log() {
  if (!log_in_use_) return {};
  if (!log_mirror_.header) log_mirror_ = log_mirrors_.make(state_.driver(), *timeline_, *log_);
  return log_mirror_;
}

void StreamState::mirror_log_for_report() noexcept {
  try {
    mirror_log();
  } catch (...) {
    if (!failure_) failure_ = std::current_exception();
  }
}

void StreamState::read_awaited_logs() {
  for (; !awaited_logs_.empty() && awaited_logs_.front().copied->reached(); awaited_logs_.pop_front()) {
    if (!awaited_fault_) awaited_fault_ = awaited_logs_.front().fault();
  }
}

void StreamState::report() {
  drain_log();
  check_guards();
  for (const LogMirror& log : awaited_logs_) log.copied->wait();
  read_awaited_logs();
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  const std::optional<std::string> ours = std::exchange(fault_, std::nullopt);
  const std::optional<std::string> theirs = std::exchange(awaited_fault_, std::nullopt);
  timeline_->submit([](const driver::Queue& queue) { queue.report_fault(); });
  if (const auto& fault = ours ? ours : theirs) throw Error(ErrorCode::kernel_fault, *fault);
}

void StreamState::drain_log() {
  if (!log_in_use_) return;
  const LogMirror mirror = mirror_log();
  timeline_->flush();
  mirror.copied->wait();
  if (std::vector<u32> words = mirror.words();
      std::ranges::any_of(words, [](u32 word) { return word != 0; })) {
    words.resize(lang::used_log_words(words));
    staging_.read({log_.get(), 0}, reinterpret_cast<std::byte*>(words.data()), 4 * words.size());
    log_mirror_ = {};
    fill({log_.get(), 0}, 4 * lang::log_header_words, 0);
    const lang::LogContents contents = lang::read_log(words);
    show_printed(contents.printed);
    if (!fault_) fault_ = contents.fault;
    timeline_->wait();
  }
  log_in_use_ = false;
}

void StreamState::check_guards() {
  for (; !written_.empty(); written_.erase(written_.begin())) {
    const Buffer& buffer = **written_.begin();
    driver::Memory* memory = buffer.block().memory.get();
    for (const std::size_t start : {std::size_t{0}, guard_bytes + buffer.bytes}) {
      std::array<std::byte, guard_bytes> guard{};
      staging_.read({memory, start}, guard.data(), guard.size());
      const auto found = guard;
      for (std::size_t i = 0; i < guard.size(); ++i)
        guard[i] = static_cast<std::byte>(poison >> (start + i) % 4 * 8);
      if (found == guard) continue;
      const std::size_t first = start + (std::ranges::mismatch(found, guard).in1 - found.begin());
      if (!fault_) {
        fault_ = fmt::format("something wrote to byte {} of an array of {} bytes",
                             static_cast<i64>(first - guard_bytes), buffer.bytes);
      }
      staging_.write(guard.data(), {memory, start}, guard.size());  // So that it is reported once.
      timeline_->wait();
    }
  }
}

}  // namespace anywarp::runtime
