#pragma once

#include <deque>

#include "anywarp/profile.hpp"
#include "runtime/device_state.hpp"

// The runtime's side of the profiler.

namespace anywarp::runtime {

/// Takes ops once they have run, from any thread. Their times are those of the host's steady clock.
class Collector {
 public:
  virtual ~Collector() = default;
  virtual void take(const ProfiledOp& op) = 0;
};

/// Calls that begin in between go to the collector.
void start_collecting(const std::shared_ptr<Collector>& collector);
void stop_collecting(const std::shared_ptr<Collector>& collector);
/// Waits for the work of all profiled calls that have ended, and hands them over.
void collect_all();

using Collectors = std::shared_ptr<const std::vector<std::shared_ptr<Collector>>>;
/// Null while there are none, which takes one load to find.
Collectors current_collectors();

/// Times the commands of one stream, by markers between them unless they time themselves. Only `drain` is for
/// other threads.
class OpClock {
 public:
  static std::shared_ptr<OpClock> make(const DeviceState& device, std::shared_ptr<Timeline> timeline);

  void begin_op(std::string_view name, Collectors collectors);
  /// With `alone`, the queue may hold other work since the last command.
  void begin_command(ProfiledCommand command, bool alone);
  void end_command();
  /// It also hands over a little of what has run, while the device is busy with the new op.
  void end_op(const Work& work);

  void drain();
  /// Drains it for the last time, and lets go of all that belongs to the device.
  void close() noexcept;

 private:
  using Marker = std::shared_ptr<driver::Marker>;

  struct Pending {
    ProfiledOp op;
    Collectors collectors;
    /// Of each command.
    std::vector<driver::Interval> markers{};
  };

  Marker mark();
  double time_of(const Marker& marker);
  void hand_over_oldest();
  /// In a forked child, it drops the ops that the parent will report.
  void forget_parent();

  std::shared_ptr<Timeline> timeline_;
  /// What all of its ops have in common.
  ProfiledOp blank_;
  Pending current_{};
  Marker last_;
  bool times_itself_ = false;

  LongMutex mutex_;
  std::deque<Pending> pending_;
  /// Times are added up from one marker to the next, since CUDA gives a difference as a float.
  Marker known_;
  double known_time_ = 0;
  /// That the queue has no timestamps.
  bool warned_ = false;
  ForkHandler fork_handler_{{.in_child = [this] { forget_parent(); }}};
};

}  // namespace anywarp::runtime
