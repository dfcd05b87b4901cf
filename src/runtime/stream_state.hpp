#pragma once

#include <exception>
#include <set>

#include "base/hash.hpp"
#include "runtime/buffer.hpp"
#include "runtime/compiled_kernel.hpp"
#include "runtime/deferred.hpp"
#include "runtime/event_state.hpp"
#include "runtime/op_clock.hpp"
#include "runtime/recording.hpp"
#include "runtime/staging.hpp"

namespace anywarp::runtime {

/// The value of one kernel parameter.
struct LaunchArgument {
  /// Null for a scalar.
  Buffer* buffer = nullptr;
  Extent extent{};
  bool writable = false;
  /// A scalar's bits, or a buffer's elements.
  u64 value = 0;
  /// A tensor map.
  std::span<const std::byte> structure{};

  static LaunchArgument of(const RawView& view, bool writable) {
    const Extent extent = extent_of(view);
    return {view.buffer.get(), extent, writable, (extent.end - extent.begin) / view.width};
  }

  /// What a slot that reads this parameter gets.
  driver::Argument for_slot(const ir::Slot& slot) const;
};

class StreamState : public std::enable_shared_from_this<StreamState> {
 public:
  StreamState(Device owner, std::unique_ptr<driver::Queue> queue);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  /// While a graph is recorded, it may give memory that the graph's earlier steps use, unless `is_apart` is
  /// set.
  std::shared_ptr<Buffer> allocate(std::size_t bytes, bool is_apart = false);
  /// Notes that the next work touches a buffer. The commands below do this themselves.
  void use(Buffer& buffer, bool writes);

  /// A grid that is larger than one dispatch is split. With `one_form`, the kernel's form for overlapping
  /// buffers is taken in any case.
  void launch(const std::shared_ptr<TracedKernel>& kernel, Dim3 blocks,
              std::span<const LaunchArgument> arguments, bool one_form = false);
  void launch(const std::shared_ptr<const CompiledKernel>& kernel, Dim3 blocks,
              std::span<const LaunchArgument> arguments);

  /// Runs `queue_work`, which queues nothing but launches, with those left out, and compiles their kernels on
  /// all cores.
  void compile_for(const std::function<void()>& queue_work);

  // These take contiguous views.
  void copy(const RawView& source, const RawView& destination);
  /// The view covers whole 32-bit words.
  void zero(const RawView& destination);
  void write(const void* host, const RawView& destination);
  /// Waits, as `sync` does.
  void read(const RawView& source, void* host);

  void sync();
  std::shared_ptr<EventState> record();
  void wait_for(const EventState& event);
  void* native_queue();

  /// Work that is no kernel. The views are contiguous, and `command` owns what it needs apart from them.
  void run_in_driver(std::string_view name, std::initializer_list<const RawView*> inputs,
                     std::initializer_list<const RawView*> outputs, Recording::Command command);

  /// Runs native code of the cpu device, or records it. It may make calls on `stream`, which is this one.
  void run_on_host(Stream& stream, const Recording::HostWork& work);

  Recording record_graph(const std::function<void()>& work);
  bool is_recording() const { return recording_.has_value(); }
  void refuse_in_graph(std::string_view action) const;
  /// `captured` is the driver's form of the recording, if it has one.
  void replay(Stream& stream, const Recording& recording, const driver::Graph* captured);
  const std::shared_ptr<Timeline>& timeline() const { return timeline_; }

  /// Calls nest. The end of the outermost hands their work to the device; a failure waits for `sync`.
  void begin_call(std::string_view op);
  void end_call() noexcept;
  /// Where a call adds what it must do. Null if nobody asks, or if an outer call has said it.
  Work* work() {
    if (call_depth_ != 1) return nullptr;
    return recording_ ? &recording_->work : profiled_ ? &work_ : nullptr;
  }

  void launch_deferred() const {
    if (Deferred* work = deferred.load(std::memory_order_acquire)) work->launch();
  }

  const Device device;
  /// Set while there is any for this stream. It lives as long as the device.
  std::atomic<Deferred*> deferred = nullptr;
  /// If set, it takes in each launch, so that the tuner can tell whether a knob changed the work.
  Hash* launch_digest = nullptr;

 private:
  using Kind = ProfiledCommand::Kind;

  /// Queues a command, or records it, so it must own all that it needs.
  template <class Command>
  void issue(Command command) {
    recording_ ? void(recording_->steps.emplace_back(Recording::Command(std::move(command))))
               : timeline_->submit(command);
  }

  /// A `ProfiledCommand` that costs nothing to make.
  struct Label {
    Kind kind;
    std::string_view name;
    Traffic traffic{};
    bool pinned = false;
  };

  /// What `issue_commands` queues is one command of the profile.
  template <class Issue>
  void timed(const Label& label, Issue issue_commands) {
    if (recording_) recording_->traffic += label.traffic;
    if (!profiled_ || in_command_) return issue_commands();
    const auto [parts, uploaded, downloaded] = label.traffic;
    clock_->begin_command({label.kind, std::string(label.name), parts, uploaded, downloaded, label.pinned},
                          std::exchange(interrupted_, false) || state_.flusher.stopped());
    in_command_ = true;
    issue_commands();
    in_command_ = false;
    clock_->end_command();
  }

  void dispatch(const std::shared_ptr<const CompiledKernel>& kernel, Dim3 blocks);
  /// Keeps a kernel that the cache may drop, until the work so far has run.
  void keep_while_queued(const std::shared_ptr<const CompiledKernel>& kernel);
  /// Does nothing unless the buffer is mapped.
  void update(const Buffer& buffer, Extent extent, driver::Toward side);
  std::shared_ptr<Buffer> reuse_in_graph(std::size_t bytes) const;
  void record_host_work(const Recording::HostWork& work);
  /// At once, even while it records.
  void fill(driver::Location destination, std::size_t bytes, u32 word);
  driver::Argument log_argument();
  /// Empty unless a kernel may have faulted since the last report.
  LogMirror mirror_log();
  /// Before a wait, so that a log with nothing in it costs no second one.
  void mirror_log_for_report() noexcept;
  /// Those that have arrived.
  void read_awaited_logs();
  /// After a wait: prints what kernels printed, and throws for what went wrong.
  void report();
  // These leave what they find in `fault_`. If they throw, what they have not read waits for the next time.
  void drain_log();
  void check_guards();

  DeviceState& state_;
  std::shared_ptr<Timeline> timeline_;
  Staging staging_;
  std::vector<driver::Argument> slot_values_;
  /// During `compile_for`, each kernel with the form that is wanted.
  std::optional<std::set<std::pair<std::shared_ptr<TracedKernel>, ir::BufferFacts>>> wanted_kernels_;
  std::set<std::shared_ptr<const CompiledKernel>> queued_kernels_;
  /// On the timeline.
  u64 last_launch_ = 0;
  unsigned call_depth_ = 0;
  std::optional<Recording> recording_;

  /// Made at the first call that is profiled.
  std::shared_ptr<OpClock> clock_;
  /// Of the call under way.
  bool profiled_ = false;
  bool in_command_ = false;
  Work work_;
  /// Whether the queue has had something that was not timed since its last command that was.
  bool interrupted_ = false;

  /// The first of each kind since the last report.
  std::exception_ptr failure_;
  std::optional<std::string> fault_;
  std::unique_ptr<driver::Memory> log_;
  bool log_in_use_ = false;
  LogMirrors log_mirrors_;
  /// For events. Empty once a launch has made it stale.
  LogMirror log_mirror_;
  /// Of the events that this stream has waited for since its last report: the unread, and the first fault.
  std::deque<LogMirror> awaited_logs_;
  std::optional<std::string> awaited_fault_;
  /// In checked mode, the buffers written since the last wait.
  std::set<std::shared_ptr<Buffer>> written_;

  /// A forked child may use a stream on which another thread of its parent was in a call.
  ForkHandler abandon_call_{{.in_child = [this] {
    if (call_depth_ != 0)
      start_afresh(call_depth_, profiled_, in_command_, slot_values_, wanted_kernels_, queued_kernels_,
                   written_);
  }}};
};

}  // namespace anywarp::runtime
