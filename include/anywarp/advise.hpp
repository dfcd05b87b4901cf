#pragma once

#include "anywarp/probe.hpp"

// Whether work on the host's data is worth the trip to a GPU, by the probes of the two.

namespace anywarp {

/// Any work, in floats.
struct Offload {
  double flops = 0;
  /// Read and written in the memory of whichever device does it.
  double bytes = 0;
  /// Uploaded and downloaded.
  double transfer_bytes = 0;
};

struct AdviceOptions {
  /// Whether the host's data lies in `HostArray`s.
  bool pinned = false;
};

struct Advice {
  double cpu_seconds = 0;
  double transfer_seconds = 0;
  double device_seconds = 0;
  /// Where the GPU starts to win: below this size if it wins here, else above. For an `Offload` it is a
  /// multiple of that. Empty if the GPU loses at this size and at every larger one.
  std::optional<double> break_even{};

  double gpu_seconds() const { return transfer_seconds + device_seconds; }
  bool is_worth_it() const { return gpu_seconds() < cpu_seconds; }
};

/// From the two rooflines, so both times are the best that code could reach. These throw if a probe lacks a
/// figure that they need.
Advice advise(const Probe& cpu, const Probe& gpu, const Offload& work, const AdviceOptions& options = {});

/// From the op's measured times. `op` is "add", "reduce" or "scan" on `size` floats, "sort" on so many 32-bit
/// integers, or "gemm" on square matrices of floats with that side.
Advice advise(const Probe& cpu, const Probe& gpu, std::string_view op, std::uint64_t size,
              const AdviceOptions& options = {});

}  // namespace anywarp
