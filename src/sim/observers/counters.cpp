#include "sim/observers/counters.hpp"

#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

Sharing sharing_of(const MemoryUse& use) {
  if (use.kind == MemoryUse::Kind::load && !use.is_matrix) return Sharing::words_and_pairs;
  return use.kind > MemoryUse::Kind::store ? Sharing::none : Sharing::words;
}

inspect::Request describe(const Access& access, Mask lanes, u32 bytes, bool is_shared, Cost cost) {
  const Grid& grid = access.warp.block.grid;
  u64 lowest = ~u64{0};
  for_each_lane(lanes, [&](u32 lane) { lowest = std::min(lowest, access.address(lane)); });
  const u64 begin =
      std::min(nearest_region(is_shared ? grid.shared : grid.global->regions, lowest).begin, lowest) / bytes *
      bytes;
  inspect::Request request{.bytes = bytes, .cost = cost.actual, .ideal = cost.ideal};
  request.offsets.fill(-1);
  for_each_lane(lanes,
                [&](u32 lane) { request.offsets[lane] = access.address(lane) / bytes * bytes - begin; });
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
  Known& known = latest_[number];
  const auto start = static_cast<u32>(access.first & (period_of(access.use, is_shared) - 1));
  if (known.pattern != access.pattern || known.start != start || known.lanes != lanes ||
      known.is_shared != is_shared)
    known = {access.pattern->is_kept ? access.pattern : nullptr, lanes, start, is_shared,
             find_cost(access, is_shared, bytes, traffic)};
  ++traffic.requests;
  traffic.cost += known.cost.actual;
  traffic.ideal += known.cost.ideal;
}

void Counters::repeat(u32 access, u64 times) {
  const Known& known = latest_[access];
  if (known.lanes == 0) return;
  Traffic& traffic = known.is_shared ? requests[access].shared : requests[access].global;
  traffic.requests += times;
  traffic.cost += times * known.cost.actual;
  traffic.ideal += times * known.cost.ideal;
}

Cost Counters::find_cost(const Access& access, bool is_shared, u32 bytes, Traffic& traffic) {
  const Mask lanes = is_shared ? access.shared : access.global;
  const Cost cost = is_shared ? count_wavefronts(access.addresses(), lanes, bytes, sharing_of(access.use))
                              : count_sectors(access.addresses(), lanes, bytes);
  const bool may_matter =
      !traffic.stride_varies || cost.excess() > traffic.worst->cost - traffic.worst->ideal;
  if (cost.excess() != 0 && may_matter)
    traffic.keep_if_worse(describe(access, lanes, bytes, is_shared, cost));
  return cost;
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
