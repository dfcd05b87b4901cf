#include "tiles/hopper/tensor_maps.hpp"

#include <fmt/format.h>

#include "tiles/hopper/sm90.hpp"

namespace anywarp::tiles {
namespace {

constexpr u32 tensor_map_words = tensor_map_bytes / 4;

/// As `tensormap.replace` numbers them. TMA does not look at what it moves, unless it rounds.
u32 element_code(const TensorMapPlan& map) {
  constexpr u32 tf32_code = 11;
  return map.rounds_to_tf32 ? tf32_code : static_cast<u32>(size_of(map.type) / 2);
}

}  // namespace

u32 box_lines(const TilePlan& tile) {
  constexpr u32 most = 256;
  const SharedLayout& layout = tile.layout;
  u32 lines = std::min(layout.lines, most);
  while (layout.lines % lines != 0) lines -= 8;
  return tile.is_multicast && layout.panels() * (layout.lines / lines) % 2 != 0 ? lines / 2 : lines;
}

TensorMaps::TensorMaps(const Plan& plan, LaunchPlan& launch) : plan_(plan), launch_(launch) {
  for (const auto& [storage, tile] : plan.tiles) {
    if (tile.route == Route::tma) add(plan.survey.loads.at(storage).id, tile.layout, box_lines(tile));
  }
  for (const auto& [id, store] : plan.stores) {
    if (store.by_tma) add(id, store.box.value(), store.box.value().lines);
  }
  const auto count = static_cast<u32>(launch.tensor_maps.size());
  launch.takes_encoded_maps = plan.device.matrices.encodes_tensor_maps || count == 0;
  Trace& trace = Trace::current();
  if (launch.takes_encoded_maps) {
    while (addresses_.size() < count) {
      trace.program().parameters.push_back(DType::u64);
      const u64 parameter = trace.program().parameters.size() - 1;
      addresses_.emplace_back(trace.emit({.op = Op::tensor_map, .immediate = parameter}, DType::u64, {}));
    }
    return;
  }
  detail::Region::parameter(std::array{detail::Field{DType::u32, 0}}, 4, true);
  const Memory room(static_cast<u32>(trace.program().storages.size() - 1), DType::u32, {});
  const Value<u64> first = (room.address() + (tensor_map_bytes - 1)) / tensor_map_bytes * tensor_map_bytes;
  for (u32 i = 0; i < count; ++i)
    addresses_.emplace_back(first + (block_id() * count + i) * tensor_map_bytes);
}

void TensorMaps::add(Id access, const SharedLayout& layout, u32 lines) {
  const u32 storage = plan_.survey.at(access).storage;
  const TensorMapPlan map{plan_.survey.kernel.storages[storage].parameter,
                          layout.type,
                          layout.column_major,
                          layout.is_rounded_to_tf32,
                          lines,
                          layout.pitch * layout.width(),
                          plan_.survey.kernel.storages[storage].windows};
  std::vector<TensorMapPlan>& maps = launch_.tensor_maps;
  numbers_[access] = static_cast<u32>(std::ranges::find(maps, map) - maps.begin());
  if (numbers_[access] < maps.size()) return;
  maps.push_back(map);
  storages_.push_back(storage);
}

void TensorMaps::prepare() const {
  const auto count = static_cast<u32>(addresses_.size());
  if (launch_.takes_encoded_maps) {
    when(thread_rank() == plan_.threads(), [&] {
      for (const Value<u64>& map : addresses_) ptx::emit_sm90("prefetch.tensormap [%0];", {map});
    });
    return;
  }
  const Memory drafts = Memory::shared(DType::u32, count * tensor_map_words, {nullptr, 0}, tensor_map_bytes);
  for (u32 number = 0; number < count; ++number)
    when(warp_id() == number % (plan_.threads() / 32), [&] { build(number, drafts); });
}

// A map is drafted in shared memory, from zeros, and must be copied to global memory to be used.
void TensorMaps::build(u32 number, const Memory& drafts) const {
  const TensorMapPlan& map = launch_.tensor_maps[number];
  const GlobalMatrix matrix(storages_[number], 0, {});
  const Any draft = drafts.address(number * tensor_map_words);
  drafts.store(number * tensor_map_words + lane_id(), Value<u32>(0));
  sync_warp();
  when(lane_id() == 0, [&] {
    const auto set = [&](std::string_view field, std::string_view operands,
                         const Any& value = Value<u32>(0)) {
      ptx::emit_sm90(fmt::format("tensormap.replace.tile.{}.shared::cta.b1024.b{} [%0], {};", field,
                                 8 * size_of(value.dtype()), operands),
                     {draft, value});
    };
    const u32 width = matrix.memory.width();
    const u32 lines = map.column_major ? 2 : 1;
    const Value<bool> is_one_matrix = matrix.stride(0) == 0;
    const std::array<Value<u32>, 3> extents{matrix.extent(3 - lines), matrix.extent(lines),
                                            select(is_one_matrix, 1U, matrix.extent(0))};
    const std::array<Value<u32>, 3> box{map.box_line_bytes / width, map.box_lines, 1};
    set("global_address", "%1", matrix.memory.address(matrix.origin()));
    set("rank", "2");
    for (u32 axis = 0; axis < 3; ++axis) {
      set("box_dim", fmt::format("{}, %1", axis), box[axis]);
      set("global_dim", fmt::format("{}, %1", axis), extents[axis]);
      set("element_stride", fmt::format("{}, %1", axis), Value<u32>(1));
    }
    set("global_stride", "0, %1", matrix.stride(lines) * width);
    set("global_stride", "1, %1", select(is_one_matrix, matrix.stride(lines), matrix.stride(0)) * width);
    set("elemtype", fmt::to_string(element_code(map)));
    set("interleave_layout", "0");
    set("swizzle_mode", fmt::to_string(std::countr_zero(map.box_line_bytes / 16)));
    set("fill_mode", "0");
  });
  sync_warp();
  ptx::emit_sm90(
      "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], "
      "128;",
      {addresses_[number], draft});
}

void TensorMaps::acquire() const {
  if (launch_.takes_encoded_maps) return;
  for (const Value<u64>& map : addresses_)
    ptx::emit_sm90("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", {map});
}

}  // namespace anywarp::tiles
