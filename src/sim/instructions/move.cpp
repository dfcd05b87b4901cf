// Moves, special registers, and addresses between spaces.

#include "sim/instructions/lanewise.hpp"
#include "sim/machine/block.hpp"

namespace anywarp::sim {
namespace {

/// `mov.b64 whole, {low, high}`, and the other way round.
Action pack_or_unpack(Decoder& in, Type type, bool packs) {
  const std::size_t count = in.parts(packs ? 1 : 0).size();
  if (size_of(type) % count != 0) in.refuse();
  const u32 width = 8 * size_of(type) / count;
  const Type part = width == 64 ? Type::b64 : Type::b32;
  if (packs) {
    return [width, to = in.target(0, type), from = in.sources(1, part)](Warp& warp) {
      Lanes<u64> whole{};
      for (std::size_t i = 0; i < from.size(); ++i) {
        const Lanes<u64> values = warp.read_any(from[i]);
        for (u32 lane = 0; lane < warp_size; ++lane)
          whole[lane] |= (values[lane] & low_bits(width)) << i * width;
      }
      warp.write_any(to, whole);
    };
  }
  return [width, to = in.targets(0, part), from = in.source(1, type)](Warp& warp) {
    Lanes<u64> rest = warp.read_any(from);
    for (const Operand& each : to) {
      warp.write_any(each, rest);
      for (u64& value : rest) value >>= width % 64;
    }
  };
}

Action move(Decoder& in) {
  const Type type = in.take_type();
  const bool packs = in.operand(1).kind == ptx::Operand::Kind::list;
  if (packs || in.operand(0).kind == ptx::Operand::Kind::list) return pack_or_unpack(in, type, packs);
  const Operand to = in.target(0, type);
  const Operand from = in.source(1, type);
  const auto make = [&]<class C>(C) -> Action {
    return [=](Warp& warp) {
      warp.write_each<C>(to, [row = warp.read<C>(from)](u32 lane) { return row[lane]; });
    };
  };
  return to.wide ? make(u64{}) : make(u32{});
}

u64 window_of(Space space) {
  return space == Space::shared ? shared_window : space == Space::local ? local_window : 0;
}

}  // namespace

Action decode_move(Decoder& in) {
  if (in.name() == "mov") return move(in);
  if (in.name() == "cvta") {
    const u64 window = window_of(in.take_space());
    if (in.take_type() != Type::u64) in.refuse();
    return lanewise(in, [added = in.take("to") ? -window : window](u64 address) { return address + added; });
  }
  if (in.name() != "isspacep") return nullptr;
  const Space space = in.take_space();
  const bool is_own_block = space == Space::shared && !in.instruction().opcode.ends_with("cluster");
  return lanewise(
      in, [window = window_of(space), bytes = is_own_block ? block_window_bytes : window_bytes](u64 address) {
        return window != 0 ? address - window < bytes : address < shared_window;
      });
}

std::function<Lanes<u64>(const Warp&)> find_special_register(std::string_view name) {
  using Value = u64 (*)(const Warp&, u32 lane, char axis);
  static constexpr auto along = [](Dim3 size, char axis) { return size[static_cast<Axis>(axis - 'x')]; };
  static constexpr auto workspace = [](const Warp& warp) {
    return reinterpret_cast<u64>(warp.block.grid.workspace.get());
  };
  static constexpr Value clock = [](const Warp& warp, u32, char) { return ++warp.block.steps; };
  static constexpr Value block_id = [](const Warp& warp, u32, char axis) {
    return along(coordinates(warp.block.number, warp.block.grid.plan.grid), axis);
  };
  static constexpr Value cluster_size = [](const Warp& warp, u32, char axis) {
    return along(warp.block.grid.plan.cluster_size(), axis);
  };
  static const std::map<std::string_view, Value> values{
      {"%ctaid.", block_id},
      {"%cluster_ctaid.", [](const Warp& warp, u32,
                             char axis) { return block_id(warp, 0, axis) % cluster_size(warp, 0, axis); }},
      {"%clusterid.", [](const Warp& warp, u32,
                         char axis) { return block_id(warp, 0, axis) / cluster_size(warp, 0, axis); }},
      {"%cluster_nctaid.", cluster_size},
      {"%nclusterid.",
       [](const Warp& warp, u32, char axis) { return along(warp.block.grid.plan.cluster_count(), axis); }},
      {"%cluster_ctarank", [](const Warp& warp, u32, char) -> u64 { return warp.block.rank; }},
      {"%cluster_nctarank",
       [](const Warp& warp, u32, char) { return warp.block.grid.plan.cluster_size().volume(); }},
      {"%is_explicit_cluster",
       [](const Warp& warp, u32, char) -> u64 { return to_cell(warp.block.grid.plan.has_clusters()); }},
      {"%ntid.", [](const Warp& warp, u32, char axis) { return along(warp.block.grid.plan.block, axis); }},
      {"%nctaid.", [](const Warp& warp, u32, char axis) { return along(warp.block.grid.plan.grid, axis); }},
      {"%laneid", [](const Warp&, u32 lane, char) -> u64 { return lane; }},
      {"%warpid", [](const Warp& warp, u32, char) -> u64 { return warp.index; }},
      {"%nwarpid", [](const Warp& warp, u32, char) -> u64 { return warp.block.grid.plan.gpu.warps; }},
      {"%smid", [](const Warp& warp, u32,
                   char) { return warp.block.number % warp.block.grid.plan.gpu.multiprocessors; }},
      {"%nsmid", [](const Warp& warp, u32, char) -> u64 { return warp.block.grid.plan.gpu.multiprocessors; }},
      {"%lanemask_eq", [](const Warp&, u32 lane, char) { return u64{1} << lane; }},
      {"%lanemask_lt", [](const Warp&, u32 lane, char) { return low_bits(lane); }},
      {"%lanemask_le", [](const Warp&, u32 lane, char) { return low_bits(lane + 1); }},
      {"%lanemask_ge", [](const Warp&, u32 lane, char) { return ~low_bits(lane); }},
      {"%lanemask_gt", [](const Warp&, u32 lane, char) { return ~low_bits(lane + 1); }},
      {"%dynamic_smem_size",
       [](const Warp& warp, u32, char) -> u64 { return warp.block.grid.plan.dynamic_shared_bytes; }},
      {"%reserved_smem_offset_1", [](const Warp&, u32, char) { return u64{0}; }},
      {"%envreg1", [](const Warp& warp, u32, char) { return workspace(warp) >> 32; }},
      {"%envreg2", [](const Warp& warp, u32, char) { return workspace(warp); }},
      {"%clock", clock},
      {"%clock64", clock},
      {"%globaltimer", clock},
  };
  const bool has_axis = name.ends_with(".x") || name.ends_with(".y") || name.ends_with(".z");
  if (has_axis && name.substr(0, name.size() - 1) == "%tid.")
    return [axis = name.back() - 'x'](const Warp& warp) { return warp.thread_ids[axis]; };
  const auto found = values.find(has_axis ? name.substr(0, name.size() - 1) : name);
  if (found == values.end() || name.ends_with('.')) return nullptr;
  const bool differs_by_lane = name.starts_with("%lane");
  return [differs_by_lane, value = found->second, axis = name.back()](const Warp& warp) {
    Lanes<u64> lanes;
    lanes.fill(value(warp, 0, axis));
    for (u32 lane = 1; differs_by_lane && lane < warp_size; ++lane) lanes[lane] = value(warp, lane, axis);
    return lanes;
  };
}

}  // namespace anywarp::sim
