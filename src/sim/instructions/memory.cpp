// Loads and stores.

#include "sim/instructions/lanewise.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

using Kind = MemoryUse::Kind;
using Strength = MemoryUse::Strength;
using Fit = Decoder::Fit;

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

/// `ld` of up to eight elements of `T`.
template <class T>
class Load {
 public:
  Load(const Instruction& instruction, const std::vector<Operand>& to)
      : offset_(instruction.memory->offset),
        base_(instruction.memory->base),
        number_(instruction.access),
        count_(to.size()),
        is_shared_(instruction.memory->space == Space::shared) {
    std::ranges::copy(to, to_.begin());
  }

  void operator()(Warp& warp) const {
    Patterns::Habit& habit = warp.block.patterns.habits[number_];
    if (repeat(warp, habit)) return;
    warp.block.counters.repeat(number_, std::exchange(habit.repeats, 0));
    const Access access(warp, *warp.instruction().memory);
    {
      const auto lock = access.lock();
      fill_registers(warp, access.stride(), [&](u32 lane) { return access.place(lane); });
    }
    access.finish();
    access.make_habit();
  }

 private:
  bool repeat(Warp& warp, Patterns::Habit& habit) const {
    if (habit.lanes != warp.active) return false;
    const u32 lane = std::countr_zero(warp.active);
    const u64 first = base_.wide ? warp.read<u64>(base_)[lane] + offset_
                                 : static_cast<u32>(warp.read<u32>(base_)[lane] + offset_);
    const Pattern& pattern = *habit.pattern;
    if (first - habit.least > habit.room || (first & (habit.period - 1)) != habit.phase ||
        !warp.has_pattern(base_, pattern))
      return false;
    const std::byte* start =
        is_shared_ ? warp.block.shared.data() + first : std::bit_cast<const std::byte*>(first);
    fill_registers(warp, pattern.stride,
                   [&](u32 each) { return start + static_cast<i64>(pattern.distances[each]); });
    ++habit.repeats;
    if (is_shared_ && warp.block.races)
      warp.block.races->check_load(warp, count_ * sizeof(T), first, pattern);
    if (is_shared_ && warp.block.async_races)
      check_async_races(warp, *warp.instruction().memory, warp.active, first, pattern);
    return true;
  }

  template <class Place>
  void fill_registers(Warp& warp, u64 stride, Place place) const {
    for (u32 i = 0; i < count_; ++i)
      to_[i].wide ? fill<u64>(warp, i, stride, place) : fill<u32>(warp, i, stride, place);
  }

  template <class C, class Place>
  void fill(Warp& warp, u32 index, u64 stride, Place place) const {
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): it is a number
    const auto value_at = [](const std::byte* start, std::size_t which) {
      return static_cast<C>(element_at<T>(start, which));
    };
    const std::byte* first = place(0);
    const Operand& to = to_[index];
    if (stride == 0)
      return warp.write_each<C>(to, [value = value_at(first, index)](u32 /*lane*/) { return value; });
    if (stride == sizeof(T)) return warp.write_each<C>(to, [&](u32 lane) { return value_at(first, lane); });
    warp.write_each<C>(to, [&](u32 lane) { return value_at(place(lane), index); });
  }

  u64 offset_;
  Operand base_;
  u32 number_;
  u8 count_;
  bool is_shared_;
  std::array<Operand, 8> to_;
};

Action load(Decoder& in) {
  describe_use(in, Kind::load, 1, 0);
  const Type type = in.instruction().memory.value().type;
  const std::vector<Operand> to = in.targets(0, type, Fit::or_wider);
  return for_element(type, [&]<class T>(T) -> Action { return Load<T>(in.instruction(), to); });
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

}  // namespace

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

Action decode_memory(Decoder& in) {
  const std::string_view name = in.name();
  if (name == "ld" || name == "ldu") return load(in);
  if (name == "st") return store(in);
  if (name != "prefetch" && name != "prefetchu" && name != "createpolicy") return nullptr;
  in.take_space();
  in.take_hints();
  in.take_any({"fractional", "range", "tensormap"});
  in.take_optional_type();
  return [](Warp& /*warp*/) {};
}

}  // namespace anywarp::sim
