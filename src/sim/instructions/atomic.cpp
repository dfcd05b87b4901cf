// Atomics and fences.

#include "sim/instructions/instructions.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Kind = MemoryUse::Kind;

u64 add_floats(u64 a, u64 b, Type type) {
  const Type element = element_of(type);
  const auto sum = [&](u32 shift) {
    const auto term = [&](u64 bits) { return value_of(bits >> shift, element); };
    return nearest_float(term(a) + term(b), element) << shift;
  };
  return element == type ? sum(0) : sum(0) | sum(16);
}

bool is_below(u64 a, u64 b, Type type) {
  return is_signed(type) ? static_cast<i64>(a) < static_cast<i64>(b) : a < b;
}

using Update = u64 (*)(u64 old, u64 b, u64 c, Type type);

const std::map<std::string_view, Update> updates{
    {"add",
     [](u64 old, u64 b, u64, Type type) { return is_float(type) ? add_floats(old, b, type) : old + b; }},
    {"min", [](u64 old, u64 b, u64, Type type) { return is_below(b, old, type) ? b : old; }},
    {"max", [](u64 old, u64 b, u64, Type type) { return is_below(old, b, type) ? b : old; }},
    {"and", [](u64 old, u64 b, u64, Type) { return old & b; }},
    {"or", [](u64 old, u64 b, u64, Type) { return old | b; }},
    {"xor", [](u64 old, u64 b, u64, Type) { return old ^ b; }},
    {"inc", [](u64 old, u64 b, u64, Type) { return old >= b ? 0 : old + 1; }},
    {"dec", [](u64 old, u64 b, u64, Type) { return old == 0 || old > b ? b : old - 1; }},
    {"exch", [](u64, u64 b, u64, Type) { return b; }},
    {"cas", [](u64 old, u64 b, u64 c, Type) { return old == b ? c : old; }},
};

Action atomic(Decoder& in) {
  const std::size_t address = in.name() == "atom" ? 1 : 0;
  const auto found = std::ranges::find_if(updates, [&](const auto& entry) { return in.take(entry.first); });
  if (found == updates.end()) in.refuse();
  const std::string_view name = found->first;
  in.take("noftz");
  describe_use(in, name == "exch" ? Kind::exchange : Kind::update, address, address + 1);
  const Type type = in.instruction().memory.value().type;
  if (is_float(type) && name != "add") in.refuse();
  const std::vector<Operand> to = address == 1 ? in.targets(0, type) : std::vector<Operand>();
  const std::vector<Operand> from = in.sources(address + 1, type);
  const Operand replacement = name == "cas" ? in.source(address + 2, type) : from[0];
  if (address == 1 && to.size() != from.size()) in.refuse();
  in.instruction().flops = is_float(type) ? from.size() : 0;

  return [=, update = found->second, bytes = size_of(type)](Warp& warp) {
    const Access access(warp, *warp.instruction().memory);
    const Lanes<u64> replacements = warp.read_any(replacement);
    Mask changed = 0;
    for (std::size_t i = 0; i < from.size(); ++i) {
      const Lanes<u64> values = warp.read_any(from[i]);
      Lanes<u64> old{};
      const auto lock = access.lock();
      for_each_lane(access.lanes(), [&](u32 lane) {
        std::byte* place = access.place(lane) + i * bytes;
        std::memcpy(&old[lane], place, bytes);
        const u64 updated =
            update(extend(old[lane], type), extend(values[lane], type), replacements[lane], type);
        changed |= Mask{std::memcmp(place, &updated, bytes) != 0} << lane;
        std::memcpy(place, &updated, bytes);
      });
      if (!to.empty()) warp.write_any(to[i], old);
    }
    access.finish(changed);
  };
}

// Those that release a tensor map, or that cover only global memory, change nothing here.
Action proxy_fence(Decoder& in) {
  if (in.take("tensormap::generic") && in.operand_count() != 0) {
    return [map = in.address(0, {})](Warp& warp) {
      for_each_lane(warp.active, [&](u32 lane) { warp.block.acquired_maps.insert(warp.address(map, lane)); });
    };
  }
  in.take("alias");
  const bool covers_shared = !in.take_starting("async").empty() && in.take_space() != Space::global;
  return [=](Warp& warp) {
    if (covers_shared && warp.block.ordering != nullptr) warp.block.ordering->fence_proxy(warp.agent);
  };
}

Action fence(Decoder& in) {
  in.take_hints();
  in.take_starting("sync_restrict");
  while (!in.take_any({"gl", "sc", "acq_rel", "acquire", "release", "mbarrier_init"}).empty()) {
  }
  if (in.take("proxy")) return proxy_fence(in);
  return [](Warp& warp) {
    const std::lock_guard lock(GlobalMemory::instance().strong_accesses);
    warp.note_poll();
    if (warp.block.ordering != nullptr) warp.block.ordering->fence(warp.agent);
  };
}

}  // namespace

Action decode_atomic(Decoder& in) {
  if (in.name() == "atom" || in.name() == "red") return atomic(in);
  return in.name() == "fence" || in.name() == "membar" ? fence(in) : nullptr;
}

}  // namespace anywarp::sim
