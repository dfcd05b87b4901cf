#pragma once

#include "anywarp/anywarp.hpp"
#include "base/fail.hpp"
#include "base/integer.hpp"

namespace anywarp::measure {

/// One run of the probe. A measurement sets its figures in `found`, or throws the reason why it cannot.
class Session {
 public:
  Session(const Device& device, double time_limit);

  const Capabilities& can() const { return stream.device().capabilities(); }
  /// Its kernels may run on the evaluator, which says nothing about the processor: measure native code too.
  bool is_cpu() const { return found.api == Api::cpu; }
  /// Throws on the cpu device, for what only a GPU has.
  void require_gpu(std::string_view reason) const;
  void require_time_left() const;
  /// A power of two that is far more than any cache holds.
  std::size_t large_bytes() const;

  /// The median of a few runs after a first, by the device's clock.
  double device_seconds(const std::function<void()>& work);
  /// The same by the host's clock, up to the end of a wait for the stream.
  double host_seconds(const std::function<void()>& work);

  /// Seconds for each unit of size. The size doubles from 1, up to `most`, until `work(size)` is long enough
  /// to time.
  double seconds_per_size(const std::function<void(std::size_t)>& work, std::size_t most = 1 << 22);

  Stream stream;
  Probe found;

 private:
  double deadline_;
};

// In memory.cpp.
void measure_memory_bandwidth(Session& session);
void measure_latencies(Session& session);
void measure_cache_bandwidth(Session& session);
void measure_strides(Session& session);

// In cores.cpp.
void warm_up(Session& session);
void measure_arithmetic(Session& session, DType type, const char* figure);
void measure_tensor_cores(Session& session, DType type, const char* figure);
void measure_divergence(Session& session);

// In shared_memory.cpp.
void measure_shared_memory(Session& session);

// In host.cpp.
void measure_launches(Session& session);
void measure_transfers(Session& session);
void measure_op(Session& session, std::string_view op);

}  // namespace anywarp::measure
