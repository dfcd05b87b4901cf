#include "sim/observers/counters.hpp"

#include "base/vectorised.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

/// Sets `distances` to those from `origin`, and tells whether they were the same before.
ANYWARP_VECTORISED bool repeats(const u64* __restrict addresses, u64 origin, u64* __restrict distances) {
  u64 difference = 0;
  for (u32 lane = 0; lane < warp_size; ++lane) {
    difference |= distances[lane] ^ (addresses[lane] - origin);
    distances[lane] = addresses[lane] - origin;
  }
  return difference == 0;
}

Sharing sharing_of(const MemoryUse& use) {
  if (use.kind == MemoryUse::Kind::load && !use.is_matrix) return Sharing::words_and_pairs;
  return use.kind > MemoryUse::Kind::store ? Sharing::none : Sharing::words;
}

inspect::Request describe(const Access& access, Mask lanes, u32 bytes, bool is_shared, Cost cost) {
  const Grid& grid = access.warp.block.grid;
  u64 lowest = ~u64{0};
  for_each_lane(lanes, [&](u32 lane) { lowest = std::min(lowest, access.addresses[lane]); });
  const u64 begin =
      std::min(nearest_region(is_shared ? grid.shared : grid.global->regions, lowest).begin, lowest) / bytes *
      bytes;
  inspect::Request request{.bytes = bytes, .cost = cost.actual, .ideal = cost.ideal};
  request.offsets.fill(-1);
  for_each_lane(lanes,
                [&](u32 lane) { request.offsets[lane] = access.addresses[lane] / bytes * bytes - begin; });
  return request;
}

}  // namespace

void Counters::Traffic::keep_if_worse(const inspect::Request& request) {
  if (worst && !stride_varies) stride_varies = usual_stride(request) != usual_stride(*worst);
  const auto order = [](const inspect::Request& of) { return static_cast<i64>(of.ideal) - of.cost; };
  if (!worst || order(request) < order(*worst) ||
      (order(request) == order(*worst) && request.offsets < worst->offsets))
    worst = request;
}

void Counters::count(const Access& access) {
  const bool is_cached_apart = access.use.space == Space::constant || access.use.space == Space::parameter;
  if (access.global != 0 && !is_cached_apart) count(access, false);
  if (access.shared != 0) count(access, true);
  if (access.local != 0) ++requests[access.warp.instruction().access].local;
}

void Counters::count(const Access& access, bool is_shared) {
  const u32 number = access.warp.instruction().access;
  const Mask lanes = is_shared ? access.shared : access.global;
  const u32 bytes = is_shared ? std::max(access.use.bytes, access.use.merged_bytes) : access.use.bytes;
  Traffic& traffic = is_shared ? requests[number].shared : requests[number].global;
  Pattern& pattern = latest_[number];
  const u64 period = is_shared ? std::max(bytes, bank_bytes) : sector_bytes;
  const u64 origin = access.addresses[std::countr_zero(lanes)] & ~(period - 1);
  if (!repeats(access.addresses.data(), origin, pattern.distances.data()) || pattern.lanes != lanes ||
      pattern.is_shared != is_shared) {
    pattern.lanes = lanes;
    pattern.is_shared = is_shared;
    pattern.cost = is_shared ? count_wavefronts(access.addresses, lanes, bytes, sharing_of(access.use))
                             : count_sectors(access.addresses, lanes, bytes);
    const bool may_matter =
        !traffic.stride_varies || pattern.cost.excess() > traffic.worst->cost - traffic.worst->ideal;
    if (pattern.cost.excess() != 0 && may_matter)
      traffic.keep_if_worse(describe(access, lanes, bytes, is_shared, pattern.cost));
  }
  ++traffic.requests;
  traffic.cost += pattern.cost.actual;
  traffic.ideal += pattern.cost.ideal;
}

void Counters::add(const Counters& other) {
  for (std::size_t pc = 0; pc < sites.size(); ++pc) {
    for (u64 Site::* field : {&Site::runs, &Site::lanes, &Site::divergent, &Site::nested, &Site::idle_lanes})
      sites[pc].*field += other.sites[pc].*field;
  }
  for (std::size_t i = 0; i < requests.size(); ++i) {
    requests[i].local += other.requests[i].local;
    for (Traffic Requests::* memory : {&Requests::global, &Requests::shared}) {
      Traffic& sum = requests[i].*memory;
      const Traffic& more = other.requests[i].*memory;
      sum.requests += more.requests;
      sum.cost += more.cost;
      sum.ideal += more.ideal;
      sum.stride_varies |= more.stride_varies;
      if (more.worst) sum.keep_if_worse(*more.worst);
    }
  }
}

}  // namespace anywarp::sim
