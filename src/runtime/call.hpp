#pragma once

#include <string_view>

#include "base/fail.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::runtime {

/// One call of the public API on a stream. It checks arguments in the op's name, and its end hands the
/// queued work to the device.
class Call {
 public:
  Call(Stream& target, std::string_view name) : stream(target), state(target.state()), op(name) {
    state.begin_call(op);
  }
  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() { state.end_call(); }

  DeviceState& device() const { return state.device.state(); }
  const Capabilities& capabilities() const { return device().capabilities(); }

  /// Whether to use the op's native CPU code, where it has some for these arguments.
  bool runs_natively() const {
    return device().info().api == Api::cpu && device().options.restrictions.native_paths;
  }

  /// Whether to use the op's kernels for a processor's cores, where it has some.
  bool runs_on_cores() const { return capabilities().serial_warps && runs_natively(); }

  /// Runs native code, as `work(call)`. A graph may keep it, so it must own what it needs.
  template <class HostWork>
  void on_host(HostWork work) const {
    state.run_on_host(stream, [work = std::move(work), name = op](Stream& on) { work(Call(on, name)); });
  }

  /// Tells the profiler what the op must do. Of several kinds of arithmetic, the one with most FLOPs counts.
  void does(const Work& more) const {
    Work* work = state.work();
    if (work == nullptr) return;
    if (more.flops > work->flops)
      std::tie(work->type, work->tensor_cores) = std::tie(more.type, more.tensor_cores);
    work->bytes += more.bytes;
    work->flops += more.flops;
  }

  /// Likewise, that it reads or writes each of these views or columns once.
  template <class... Views>
  void moves(const Views&... views) const {
    if (state.work() != nullptr) does({.bytes = (distinct_bytes(views) + ...)});
  }

  /// Contiguous memory from the pool.
  RawView scratch(DType type, const Shape& shape) const {
    return detail::allocate(stream, shape, size_of(type), type);
  }

  void require_on_device(std::string_view name, const RawView& view) const {
    if (view.counting) return;
    if (!view.buffer) reject("{}: {} has no memory: it was moved from, or never assigned", op, name);
    if (view.buffer->device == state.device) return;
    const std::string& own = view.buffer->device.info().id;
    reject("{}: {} is on {}{}, but the stream is on {}", op, name, own,
           own == device().info().id ? " opened with other options" : "", device().info().id);
  }

  Stream& stream;
  StreamState& state;
  const std::string_view op;
};

}  // namespace anywarp::runtime
