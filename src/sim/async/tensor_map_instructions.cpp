// `tensormap.replace` and `tensormap.cp_fenceproxy`, with which a kernel makes tensor maps of its own.

#include "sim/async/tensor_map.hpp"
#include "sim/instructions/instructions.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

constexpr u32 map_bytes = sizeof(TensorMap);

struct MapField {
  std::string_view name;
  u32 offset;
  u32 bytes;
  /// More than 1 if the instruction names an axis.
  u32 count;
  /// What is subtracted from the new value.
  u32 bias;
};

constexpr u32 most_axes = TensorMap::most_axes;
constexpr std::array<MapField, 10> map_fields{{
    {"global_address", offsetof(TensorMap, address), 8, 1, 0},
    {"global_stride", offsetof(TensorMap, strides), 8, most_axes - 1, 0},
    {"global_dim", offsetof(TensorMap, last_in_tensor), 4, most_axes, 1},
    {"box_dim", offsetof(TensorMap, last_in_box), 4, most_axes, 1},
    {"element_stride", offsetof(TensorMap, skipped), 4, most_axes, 1},
    {"rank", offsetof(TensorMap, last_axis), 4, 1, 0},
    {"elemtype", offsetof(TensorMap, element), 4, 1, 0},
    {"interleave_layout", offsetof(TensorMap, interleave), 4, 1, 0},
    {"swizzle_mode", offsetof(TensorMap, swizzle), 4, 1, 0},
    {"fill_mode", offsetof(TensorMap, fill), 4, 1, 0},
}};

// A field is stored like any other value, so the checks of addresses and races apply.
Action replace_field(Decoder& in) {
  const auto* field =
      std::ranges::find_if(map_fields, [&](const MapField& each) { return in.take(each.name); });
  if (field == map_fields.end() || !in.take("tile") || !in.take("b1024")) in.refuse();
  const Space space = in.take_space();
  const Type type = in.take_type();
  const u64 axis = field->count > 1 ? in.integer(1) : 0;
  if (axis >= field->count || size_of(type) != field->bytes) in.refuse();
  const Operand value = in.source(field->count > 1 ? 2 : 1, type);
  MemoryUse use = in.address(0, {.kind = MemoryUse::Kind::store, .space = space, .bytes = field->bytes});
  use.offset += field->offset + axis * field->bytes;
  in.instruction().memory = use;
  return [=](Warp& warp) {
    const Access access(warp, *warp.instruction().memory);
    const Lanes<u64> values = warp.read_any(value);
    Mask changed = 0;
    for_each_lane(access.lanes(), [&](u32 lane) {
      const u64 stored = values[lane] - field->bias;
      changed |= Mask{std::memcmp(access.place(lane), &stored, field->bytes) != 0} << lane;
      std::memcpy(access.place(lane), &stored, field->bytes);
    });
    access.finish(changed);
  };
}

// Each lane copies one word.
Action publish_map(Decoder& in) {
  in.take_hints();
  for (const char* modifier : {"tensormap::generic", "release", "sync", "aligned"}) in.take(modifier);
  if (in.take_space() != Space::global || in.take_space() != Space::shared || in.integer(2) != map_bytes)
    in.refuse();
  const MemoryUse to = in.address(0, {.space = Space::global});
  in.instruction().memory = in.address(1, {.space = Space::shared, .bytes = map_bytes / warp_size});
  return [=](Warp& warp) {
    if (!warp.meet_all()) return;
    const MemoryUse& from = *warp.instruction().memory;
    const u32 first = std::countr_zero(warp.active);
    std::byte* map =
        find_global(warp, first, warp.address(to, first), {map_bytes, map_bytes, "a tensor map"});
    const u64 source = warp.address(from, first);
    if (map == nullptr ||
        !find_shared(warp, first, from.space, source, {map_bytes, map_bytes, "a tensor map"}))
      return;
    Lanes<u64> words;
    for (u32 lane = 0; lane < warp_size; ++lane) words[lane] = source + lane * from.bytes;
    if (warp.block.races) warp.block.races->meet_as_warp(warp.index, warp.active, true);
    const Access access(warp, from, words);
    for_each_lane(access.lanes(),
                  [&](u32 lane) { std::memcpy(map + lane * from.bytes, access.place(lane), from.bytes); });
    std::fill_n(map + offsetof(TensorMap, is_hosts), sizeof(TensorMap::is_hosts), std::byte{0});
    access.finish();
    if (warp.block.races) warp.block.races->meet_as_warp(warp.index, warp.active, true);
    warp.note_change();
  };
}

}  // namespace

Action decode_tensor_map(Decoder& in) {
  if (in.name() != "tensormap") return nullptr;
  if (in.take("replace")) return replace_field(in);
  if (!in.take("cp_fenceproxy")) in.refuse();
  return publish_map(in);
}

}  // namespace anywarp::sim
