// The cluster's barrier, and addresses in the shared memory of its other blocks.

#include "sim/machine/cluster.hpp"

#include "sim/instructions/instructions.hpp"

namespace anywarp::sim {
namespace {

Action cluster_barrier(Decoder& in) {
  in.take("cluster");
  in.take("aligned");
  const bool is_relaxed = in.take_any({"release", "acquire", "relaxed"}) == "relaxed";
  if (in.take("arrive")) return [=](Warp& warp) { warp.block.cluster.barrier.arrive(warp, is_relaxed); };
  if (!in.take("wait")) in.refuse();
  return [](Warp& warp) { warp.block.cluster.barrier.wait(warp); };
}

Action map_address(Decoder& in) {
  in.take_space();
  const Type type = in.take_type();
  return [to = in.target(0, type), from = in.source(1, type), rank = in.source(2, Type::u32)](Warp& warp) {
    Lanes<u64> addresses = warp.read_any(from);
    for_each_lane(warp.active, [&](u32 lane) {
      // A rank outside the cluster gives an address that no access accepts.
      const u64 wanted = std::min(warp.read<u32>(rank)[lane], 2 * most_cluster_blocks);
      addresses[lane] &= ~(window_bytes - block_window_bytes);
      if (wanted != warp.block.rank) addresses[lane] += (wanted + 1) * block_window_bytes;
    });
    warp.write_any(to, addresses);
  };
}

Action rank_of_address(Decoder& in) {
  in.take_space();
  return [to = in.target(0, Type::u32), from = in.source(1, in.take_type())](Warp& warp) {
    const Lanes<u64> addresses = warp.read_any(from);
    warp.write_each<u32>(to, [&](u32 lane) -> u32 {
      const u32 window = addresses[lane] % window_bytes / block_window_bytes;
      return window != 0 ? window - 1 : warp.block.rank;
    });
  };
}

}  // namespace

Action decode_cluster(Decoder& in) {
  if (in.instruction().opcode.starts_with("barrier.cluster.")) return cluster_barrier(in);
  if (in.name() == "mapa") return map_address(in);
  return in.name() == "getctarank" ? rank_of_address(in) : nullptr;
}

}  // namespace anywarp::sim
