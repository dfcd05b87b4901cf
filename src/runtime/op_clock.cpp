#include "runtime/op_clock.hpp"

#include "base/fail.hpp"
#include "base/system.hpp"

namespace anywarp::runtime {
namespace {

struct Registry {
  static Registry& get() {
    static Registry& registry = *new Registry;
    return registry;
  }

  template <class Change>
  void change_collectors(Change change) {
    const std::lock_guard lock(mutex);
    auto changed = collectors ? *collectors : std::vector<std::shared_ptr<Collector>>{};
    change(changed);
    collecting = !changed.empty();
    collectors = changed.empty() ? nullptr : std::make_shared<decltype(changed)>(std::move(changed));
  }

  std::atomic<bool> collecting = false;
  ShortMutex<> mutex;
  Collectors collectors;
  std::vector<std::weak_ptr<OpClock>> clocks;
  u64 streams = 0;
};

}  // namespace

void start_collecting(const std::shared_ptr<Collector>& collector) {
  Registry::get().change_collectors([&](auto& all) { all.push_back(collector); });
}

void stop_collecting(const std::shared_ptr<Collector>& collector) {
  Registry::get().change_collectors([&](auto& all) { std::erase(all, collector); });
}

Collectors current_collectors() {
  Registry& registry = Registry::get();
  if (!registry.collecting.load(std::memory_order_relaxed)) return nullptr;
  const std::lock_guard lock(registry.mutex);
  return registry.collectors;
}

void collect_all() {
  std::unique_lock lock(Registry::get().mutex);
  const auto clocks = Registry::get().clocks;
  lock.unlock();
  for (const auto& known : clocks) {
    if (const auto clock = known.lock()) clock->drain();
  }
}

std::shared_ptr<OpClock> OpClock::make(const DeviceState& device, std::shared_ptr<Timeline> timeline) {
  auto clock = std::make_shared<OpClock>();
  clock->timeline_ = std::move(timeline);
  // The first marker ties the device's clock to the host's. It stands in a new queue, so as not to wait
  // unless that shares the hardware's with a busy one. An adopted device may have no other queue.
  const bool is_adopted = device.info().id.ends_with(":adopted");
  Timeline idle(is_adopted ? nullptr : device.driver().create_queue());
  Timeline& anchor = is_adopted ? *clock->timeline_ : idle;
  clock->known_ = anchor.submit([](driver::Queue& queue) { return queue.record(true); });
  anchor.flush();
  clock->known_->wait();
  clock->known_time_ = steady_seconds();

  Registry& registry = Registry::get();
  const std::lock_guard lock(registry.mutex);
  clock->blank_ = {.device = device.info().id,
                   .api = device.info().api,
                   .device_name = device.info().name,
                   .process = process_number(),
                   .stream = ++registry.streams};
  std::erase_if(registry.clocks, [](const auto& known) { return known.expired(); });
  registry.clocks.push_back(clock);
  return clock;
}

OpClock::Marker OpClock::mark() {
  return timeline_->submit([](driver::Queue& queue) { return queue.record(true); });
}

void OpClock::begin_op(std::string_view name, Collectors collectors) {
  current_ = {blank_, std::move(collectors)};
  current_.op.name = name;
  current_.op.host_start = steady_seconds();
}

// While the device is busy, a command starts where the one before ends, and one marker serves both.
void OpClock::begin_command(ProfiledCommand command, bool alone) {
  times_itself_ = command.kind == ProfiledCommand::Kind::launch &&
                  timeline_->submit([](driver::Queue& queue) { return queue.begin_timing(); });
  if (!last_ || (!times_itself_ && (alone || last_->reached()))) last_ = mark();
  current_.markers.push_back({last_, last_});
  current_.op.commands.push_back(std::move(command));
}

void OpClock::end_command() {
  driver::Interval& interval = current_.markers.back();
  interval = times_itself_ ? timeline_->submit([](driver::Queue& queue) { return queue.end_timing(); })
                           : driver::Interval{interval.start, mark()};
  last_ = interval.end;
}

void OpClock::end_op(const Work& work) {
  current_.op.work = work;
  for (ProfiledCommand& command : current_.op.commands) {
    // A launch may touch only a part of a mapped array.
    if (command.kind != ProfiledCommand::Kind::launch || work.bytes == 0) continue;
    command.uploaded_bytes = std::min(command.uploaded_bytes, work.bytes);
    command.downloaded_bytes = std::min(command.downloaded_bytes, work.bytes);
  }
  current_.op.host_seconds = steady_seconds() - current_.op.host_start;
  const std::lock_guard lock(mutex_);
  for (int i = 0; i < 2 && !pending_.empty() && pending_.front().markers.back().end->reached(); ++i)
    hand_over_oldest();
  if (!current_.markers.empty()) pending_.push_back(std::move(current_));
  current_ = {};
}

double OpClock::time_of(const Marker& marker) {
  if (marker != known_) known_time_ += marker->seconds_since(*known_);
  known_ = marker;
  return known_time_;
}

void OpClock::hand_over_oldest() {
  Pending oldest = std::move(pending_.front());
  pending_.pop_front();
  try {
    for (std::size_t i = 0; i < oldest.markers.size(); ++i) {
      ProfiledCommand& command = oldest.op.commands[i];
      command.start = time_of(oldest.markers[i].start);
      command.seconds = time_of(oldest.markers[i].end) - command.start;
    }
  } catch (const Error& error) {
    if (error.code() != ErrorCode::unsupported) throw;
    if (!std::exchange(warned_, true)) warn(fmt::format("the profile leaves out a stream: {}", error.what()));
    return;
  }
  for (const auto& collector : *oldest.collectors) collector->take(oldest.op);
}

void OpClock::forget_parent() {
  start_afresh(pending_, current_, last_);
  blank_.process = process_number();
}

void OpClock::drain() {
  const std::lock_guard lock(mutex_);
  if (pending_.empty()) return;
  try {
    timeline_->flush();
    pending_.back().markers.back().end->wait();
    while (!pending_.empty()) hand_over_oldest();
  } catch (...) {
    pending_.clear();  // Lost work would fail every later profile, of any stream.
    throw;
  }
}

void OpClock::close() noexcept {
  try {
    drain();
  } catch (const std::exception& error) {
    warn(error.what());
  }
  const std::lock_guard lock(mutex_);
  known_ = last_ = nullptr;
}

}  // namespace anywarp::runtime
