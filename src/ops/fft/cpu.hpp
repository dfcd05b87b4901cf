#pragma once

#include "ops/fft/pass.hpp"

namespace anywarp::ops::fourier {

/// Checked mode takes the kernels.
inline bool runs_on_host(const Call& call) { return call.runs_natively() && !call.device().checked; }

/// The host takes lines in several passes from this length on if there are very few, and else past the next.
inline constexpr u32 shortest_cut_line = 1 << 10;
inline constexpr u32 longest_host_line = 1 << 14;

/// How a line's numbers lie in memory.
enum class Form : u8 {
  complex,
  real,
  half,  ///< The first `length / 2 + 1` of a real line's transform.
};

struct Signal {
  RawView view;
  Form form;
};

/// From complex to complex, from real to half, or from half to real. False if the lines are too long for
/// that: their length has a large prime, or they are real and had better be packed first.
template <class T>
bool transform_on_host(const Call& call, const Signal& input, const Signal& output, const Layout& layout,
                       const Finish& finish);

}  // namespace anywarp::ops::fourier
