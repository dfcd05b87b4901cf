#pragma once

#include <exception>
#include <set>

#include "base/hash.hpp"
#include "runtime/buffer.hpp"
#include "runtime/compiled_kernel.hpp"
#include "runtime/event_state.hpp"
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
  /// For a shell: its own argument.
  const void* structure = nullptr;

  static LaunchArgument of(const RawView& view, bool writable) {
    const Extent extent = extent_of(view);
    return {view.buffer.get(), extent, writable, (extent.end - extent.begin) / view.width};
  }
};

class StreamState {
 public:
  StreamState(Device owner, std::unique_ptr<driver::Queue> queue);
  StreamState(const StreamState&) = delete;
  StreamState& operator=(const StreamState&) = delete;
  ~StreamState();

  std::shared_ptr<Buffer> allocate(std::size_t bytes);
  /// Notes that the next work touches a buffer. The commands below do this themselves.
  void use(Buffer& buffer, bool writes);

  /// A grid that is larger than one dispatch is split. With `one_form`, the kernel's form for overlapping
  /// buffers is taken in any case.
  void launch(TracedKernel& kernel, Dim3 blocks, std::span<const LaunchArgument> arguments,
              bool one_form = false);
  void launch(const CompiledKernel& kernel, Dim3 blocks, std::span<const LaunchArgument> arguments);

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

  /// Calls nest. The end of the outermost hands their work to the device; a failure waits for `sync`.
  void begin_call() { ++call_depth_; }
  void end_call() noexcept;

  const Device device;
  /// If set, it takes in each launch, so that the tuner can tell whether a knob changed the work.
  Hash* launch_digest = nullptr;

 private:
  void fill(driver::Location destination, std::size_t bytes, u32 word);
  driver::Argument log_argument();
  /// Empty unless a kernel may have faulted since the last report.
  LogMirror mirror_log();
  /// After a wait: prints what kernels printed, and throws for what went wrong.
  void report();
  std::optional<std::string> drain_log();
  std::optional<std::string> check_guards();

  DeviceState& state_;
  std::shared_ptr<Timeline> timeline_;
  Staging staging_;
  std::vector<driver::Argument> slot_values_;
  /// During `compile_for`, each kernel with whether its buffers are distinct.
  std::optional<std::set<std::pair<TracedKernel*, bool>>> wanted_kernels_;
  unsigned call_depth_ = 0;
  std::exception_ptr failure_;
  std::unique_ptr<driver::Memory> log_;
  bool log_in_use_ = false;
  /// For events. Its marker is null once a launch has made it stale.
  LogMirror log_mirror_;
  /// Of the streams whose events this one has waited for since its last report.
  std::set<std::shared_ptr<driver::Memory>> awaited_logs_;
  /// In checked mode, the buffers written since the last wait.
  std::set<std::shared_ptr<Buffer>> written_;
};

}  // namespace anywarp::runtime
