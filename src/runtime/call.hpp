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
    state.begin_call();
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
