#pragma once

#include <cstddef>
#include <functional>
#include <string>

namespace bench {

/// A vendor library's best ordinary call, with its input and scratch already on the card.
struct Peer {
  std::string name;
  /// Overwrites the cache, runs the call once, and gives its time in seconds.
  std::function<double()> run;
};

enum class PeerCall : unsigned char {
  axpy_f32,
  max_f32,
  scan_u32,
  scan_f32,
  sort_u32,
  sort_u64,
  sort_pairs_u32
};

/// `first` and `second` are host arrays of `count` elements; calls with one input ignore the second.
/// The peer has no `run` if the build had no CUDA toolkit, or CUDA has no card named `card`.
Peer make_peer(PeerCall call, const std::string& card, const void* first, const void* second,
               std::size_t count);

}  // namespace bench
