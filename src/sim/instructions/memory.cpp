// Loads, stores, atomics and fences.

#include "sim/instructions/float_modes.hpp"
#include "sim/instructions/lanewise.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Kind = MemoryUse::Kind;
using Strength = MemoryUse::Strength;
using Fit = Decoder::Fit;

/// Takes all modifiers. The operand at `values` holds the elements.
void describe_use(Decoder& in, Kind kind, std::size_t address, std::size_t values) {
  MemoryUse use{.kind = kind, .space = in.take_space()};
  const std::string_view order = in.take_any({"relaxed", "acquire", "release", "acq_rel"});
  use.releases = order == "release" || order == "acq_rel";
  if (!in.take_any({"volatile", "cv"}).empty()) use.strength = Strength::polled;
  if (!order.empty() || kind > Kind::store) use.strength = Strength::atomic;
  in.take_hints();
  const std::string_view vector = in.take_any({"v2", "v4", "v8"});
  const u32 count = vector.empty() ? 1 : vector[1] - '0';
  use.type = in.take_type();
  use.bytes = count * size_of(use.type);
  if (in.parts(values).size() != count || use.bytes > 32) in.refuse();
  in.instruction().memory = in.address(address, use);
}

template <class Make>
Action for_element(Type type, Make make) {
  if (size_of(type) == 1) return is_signed(type) ? make(std::int8_t{}) : make(u8{});
  if (size_of(type) == 2) return is_signed(type) ? make(i16{}) : make(u16{});
  return size_of(type) == 8 ? make(u64{}) : is_signed(type) ? make(i32{}) : make(u32{});
}

template <class T>
T element_at(const std::byte* place, std::size_t index) {
  T value;
  std::memcpy(&value, place + index * sizeof(T), sizeof value);
  return value;
}

template <class T, class C>
void load_row(Warp& warp, Operand to, const Access& access, std::size_t index) {
  Lanes<C> values;
  for (u32 lane = 0; lane < warp_size; ++lane)
    values[lane] = static_cast<C>(
        element_at<T>(access.place(lane), index));  // NOLINT(bugprone-signed-char-misuse): a number
  warp.write(to, values);
}

Action load(Decoder& in) {
  describe_use(in, Kind::load, 1, 0);
  const MemoryUse use = in.instruction().memory.value();
  const std::vector<Operand> to = in.targets(0, use.type, Fit::or_wider);
  return for_element(use.type, [&]<class T>(T) -> Action {
    return [=](Warp& warp) {
      const Access access(warp, *warp.instruction().memory);
      {
        const auto lock = access.lock();
        for (std::size_t i = 0; i < to.size(); ++i)
          to[i].wide ? load_row<T, u64>(warp, to[i], access, i) : load_row<T, u32>(warp, to[i], access, i);
      }
      access.finish();
    };
  });
}

Action store(Decoder& in) {
  describe_use(in, Kind::store, 0, 1);
  const MemoryUse use = in.instruction().memory.value();
  if (use.space == Space::constant || use.space == Space::parameter) in.refuse();
  const std::vector<Operand> from = in.sources(1, use.type, Fit::or_wider);
  return for_element(use.type, [&]<class T>(T) -> Action {
    return [=](Warp& warp) {
      const Access access(warp, *warp.instruction().memory);
      Mask changed = 0;
      {
        const auto lock = access.lock();
        for (std::size_t i = 0; i < from.size(); ++i) {
          const Lanes<u64> values = warp.read_any(from[i]);
          for_each_lane(access.lanes(), [&](u32 lane) {
            const auto value = static_cast<T>(values[lane]);
            if (access.shared != 0) changed |= Mask{element_at<T>(access.place(lane), i) != value} << lane;
            std::memcpy(access.place(lane) + i * sizeof(T), &value, sizeof value);
          });
        }
      }
      access.finish(changed);
    };
  });
}

u64 add_floats(u64 a, u64 b, Type type) {
  const Type element = element_of(type);
  const auto sum = [&](u32 shift) {
    const auto term = [&](u64 bits) {
      return type == Type::f32 ? flushed(value_of(bits, type), type) : value_of(bits >> shift, element);
    };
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
  const auto [name, update] = *found;
  in.take("noftz");
  describe_use(in, name == "exch" ? Kind::exchange : Kind::update, address, address + 1);
  const Type type = in.instruction().memory.value().type;
  if (is_float(type) && name != "add") in.refuse();
  const std::vector<Operand> to = address == 1 ? in.targets(0, type) : std::vector<Operand>();
  const std::vector<Operand> from = in.sources(address + 1, type);
  const Operand replacement = name == "cas" ? in.source(address + 2, type) : from[0];
  if (address == 1 && to.size() != from.size()) in.refuse();
  in.instruction().flops = is_float(type) ? from.size() : 0;

  return [=, update = update, bytes = size_of(type)](Warp& warp) {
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

Action fence(Decoder& in) {
  while (!in.take_any({"cta", "gl", "gpu", "sys", "sc", "acq_rel", "acquire", "release"}).empty()) {
  }
  return [](Warp& warp) {
    const std::lock_guard lock(GlobalMemory::instance().strong_accesses);
    warp.note_poll();
    if (warp.block.races) warp.block.races->fence(warp.index);
  };
}

}  // namespace

Action decode_memory(Decoder& in) {
  const std::string_view name = in.name();
  if (name == "ld" || name == "ldu") return load(in);
  if (name == "st") return store(in);
  if (name == "atom" || name == "red") return atomic(in);
  if (name == "fence" || name == "membar") return fence(in);
  if (name != "prefetch" && name != "prefetchu" && name != "createpolicy") return nullptr;
  in.take_space();
  in.take_hints();
  in.take("fractional");
  in.take_optional_type();
  return [](Warp& /*warp*/) {};
}

}  // namespace anywarp::sim
