#pragma once

#include <set>

#include "ir/bounds_prover.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::runtime {

/// A user's kernel as it was traced for one device. One thread at a time may call it.
///
/// Its accesses start without bounds checks. Before each launch that is unlike the earlier ones, the host
/// tries to prove them right. One for which that fails gets its check, in this launch and all later ones.
class UsersKernel {
 public:
  UsersKernel(DeviceState& device, const KernelOptions& options, const std::function<void()>& body);

  /// Gives the kernel to launch, and adds its hidden arguments to the user's. `threads` is the size of the
  /// grid as the user gave it, which `blocks` covers.
  std::shared_ptr<TracedKernel> prepare(DeviceState& device, Dim3 blocks, Dim3 threads,
                                        std::vector<LaunchArgument>& arguments);

 private:
  void add_needed_checks(Dim3 blocks, std::span<const LaunchArgument> arguments);
  ir::Program with_needed_checks() const;

  /// With every check.
  ir::Program program_;
  bool needs_whole_blocks_ = false;
  std::vector<u64> captured_;

  /// Empty where the checks are all kept, or all dropped.
  std::optional<ir::BoundsProver> prover_;
  std::set<ir::Id> checked_;
  /// Hashes of what the prover was given.
  std::set<u64> launches_seen_;
  /// The hash of `with_needed_checks`.
  u64 key_ = 0;
};

}  // namespace anywarp::runtime
