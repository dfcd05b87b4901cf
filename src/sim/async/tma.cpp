// `cp.async.bulk`, with a tensor map and without. The bytes move as the instruction runs, and `AsyncRaces`
// holds the copy to be under way until a wait has covered it.

#include "base/fail.hpp"
#include "sim/async/box.hpp"
#include "sim/instructions/float_modes.hpp"
#include "sim/instructions/instructions.hpp"
#include "sim/machine/access.hpp"
#include "sim/machine/cluster.hpp"

namespace anywarp::sim {
namespace {

constexpr u32 piece_bytes = 16;
constexpr u32 box_alignment = 128;
using Bytes = std::vector<std::byte>;

/// The operands of a copy. A tensor map stands in for one of the two addresses.
struct BulkCopy {
  MemoryUse to;
  MemoryUse from;
  /// Empty for a copy with no tensor map, which has `size` instead.
  std::vector<Operand> corner;
  /// Empty unless the copy is in the im2col mode.
  std::vector<Operand> offsets;
  Operand size;
  MemoryUse barrier;
  std::optional<Operand> multicast;
};

void round_floats(TensorMap::Element element, Bytes& data) {
  using Element = TensorMap::Element;
  if (element != Element::tf32 && element != Element::tf32_ftz) return;
  for (std::size_t at = 0; at < data.size(); at += sizeof(u32)) {
    u32 bits = 0;
    std::memcpy(&bits, &data[at], sizeof bits);
    if (element == Element::tf32_ftz)
      bits = nearest_float(flushed(value_of(bits, Type::f32), Type::f32), Type::f32);
    bits = round_to_tf32(bits, FloatModes::Rounding::nearest);
    std::memcpy(&data[at], &bits, sizeof bits);
  }
}

/// One lane's copy.
class Transfer {
 public:
  Transfer(Warp& warp, u32 lane, const BulkCopy& copy) : warp_(warp), lane_(lane), copy_(copy) {}

  void load_box() {
    const TensorMap map = read_map(copy_.from);
    const Box box(map, read_corner(map), read_offsets(map));
    const auto to = find(copy_.to, box.bytes(), box_alignment);
    Bytes data(to ? box.bytes() : 0);
    // These two bytes, repeated, are a NaN in each type of float.
    for (std::size_t i = 0; map.fill != 0 && i < data.size(); ++i)
      data[i] = std::byte(i % 2 == 0 ? 0xF7 : 0x7F);
    if (to) {
      box.for_each_run([&](const Box::Run& run) {
        if (const std::byte* row = find_global(warp_, lane_, run.address, {run.bytes, 1, "a TMA load"}))
          std::copy_n(row, run.bytes, &data[run.offset]);
      });
    }
    round_floats(map.element, data);
    deliver(to, data, box.bytes(), map.swizzle_bytes());
  }

  void store_box() {
    const TensorMap map = read_map(copy_.to);
    const Box::Corner corner = read_corner(map);
    if (std::ranges::min(corner) < 0) halt("a TMA store cannot start at a negative coordinate");
    const Box box(map, corner);
    const auto from = find(copy_.from, box.bytes(), box_alignment);
    if (!from) return;
    const std::optional<AsyncRaces::Use> use = start_store();
    box.for_each_run([&](const Box::Run& run) {
      // A card stores whole pieces, even where a row of the tensor ends within one.
      const auto bytes = static_cast<u32>(round_up(run.bytes, piece_bytes));
      std::byte* row = find_global(warp_, lane_, run.address, {bytes, 1, "a TMA store"});
      for (u32 at = 0; row != nullptr && at < run.bytes; at += piece_bytes) {
        const u32 address = swizzled(from->address + run.offset + at, map.swizzle_bytes());
        read_shared({from->block, address}, piece_bytes, row + at, use);
      }
    });
  }

  void load_bytes() {
    const u32 bytes = read_size();
    const auto to = find(copy_.to, bytes, piece_bytes);
    Bytes data(to ? bytes : 0);
    if (copy_.from.space == Space::global) {
      if (const std::byte* from = find_in_global(copy_.from, bytes))
        std::copy_n(from, data.size(), data.data());
    } else if (const auto from = find(copy_.from, bytes, piece_bytes); from && to) {
      // The mbarrier that tells of the write tells of the read too.
      const Mbarrier* barrier = find_barrier(*to->block);
      read_shared(*from, bytes, data.data(), use_until(barrier, false));
    }
    deliver(to, data, bytes, piece_bytes);
  }

  void store_bytes() {
    const u32 bytes = read_size();
    const auto from = find(copy_.from, bytes, piece_bytes);
    std::byte* to = find_in_global(copy_.to, bytes);
    if (from && to != nullptr) read_shared(*from, bytes, to, start_store());
  }

 private:
  [[noreturn]] void halt(const std::string& message) const {
    warp_.block.halt(FaultKind::bad_tma, warp_, lane_, message);
  }

  std::optional<SharedPlace> find(const MemoryUse& use, u64 bytes, u32 alignment) const {
    return find_shared(warp_, lane_, use.space, warp_.address(use, lane_), {bytes, alignment, "a TMA copy"});
  }

  std::byte* find_in_global(const MemoryUse& use, u32 bytes) const {
    return find_global(warp_, lane_, warp_.address(use, lane_), {bytes, piece_bytes, "a TMA copy"});
  }

  u32 read_size() const {
    const u32 bytes = warp_.read<u32>(copy_.size)[lane_];
    if (bytes % piece_bytes != 0)
      halt(fmt::format("a bulk copy of {} bytes, which is no multiple of 16", bytes));
    return bytes;
  }

  TensorMap read_map(const MemoryUse& use) const {
    const u64 address = warp_.address(use, lane_);
    if (address >= shared_window)
      halt("a tensor map must lie in global or constant memory, or in a __grid_constant__ parameter");
    const std::byte* bytes =
        find_global(warp_, lane_, address, {sizeof(TensorMap), TensorMap::alignment, "a tensor map"});
    if (bytes == nullptr) halt("the tensor map cannot be read");
    TensorMap map{};
    std::memcpy(&map, bytes, sizeof map);
    if (const std::string fault = map.find_fault(); !fault.empty())
      halt("the tensor map is invalid: " + fault);
    if (map.is_hosts == 0 && warp_.block.grid.plan.checked && !warp_.block.acquired_maps.contains(address)) {
      warp_.block.report(FaultKind::missing_fence, warp_, lane_, std::nullopt, [] {
        return "a kernel made this tensor map, and no fence.proxy.tensormap of this block has acquired it";
      });
    }
    if ((map.is_im2col != 0) == copy_.offsets.empty())
      halt("the copy and its tensor map must both be for the im2col mode, or neither");
    if (map.interleave != 0) halt("the simulator has no interleaved tensors");
    if (map.swizzle != 0 && Box(map, {}).row_bytes() != map.swizzle_bytes())
      halt("the simulator has no box whose rows are shorter than its swizzle");
    return map;
  }

  Box::Corner read_corner(const TensorMap& map) const {
    if (map.rank() != copy_.corner.size())
      halt(fmt::format("a copy in {} dimensions, of a tensor map with {}", copy_.corner.size(), map.rank()));
    Box::Corner corner{};
    for (u32 axis = 0; axis < map.rank(); ++axis)
      corner[axis] = static_cast<i32>(warp_.read<u32>(copy_.corner[axis])[lane_]);
    if (const i64 start = corner[0] * map.element_bytes(); start % piece_bytes != 0)
      halt(fmt::format("the box starts at byte {} of a row, which is no multiple of 16", start));
    return corner;
  }

  Box::Corner read_offsets(const TensorMap& map) const {
    Box::Corner offsets{};
    for (u32 i = 0; i < copy_.offsets.size(); ++i) {
      offsets[i + 1] = warp_.read<u32>(copy_.offsets[i])[lane_] & 0xFFFF;
      if (offsets[i + 1] >> map.corner_bits() != 0)
        halt(fmt::format("the offset {} does not fit in {} bits", offsets[i + 1], map.corner_bits()));
    }
    return offsets;
  }

  /// The copy's mbarrier in the block that it writes to.
  Mbarrier* find_barrier(Block& block) const {
    const auto place = find(copy_.barrier, Mbarrier::bytes, Mbarrier::bytes);
    if (!place) return nullptr;
    if (!copy_.multicast && place->block != &block)
      halt("the mbarrier lies in another block than the copy's destination");
    return Mbarrier::find(warp_, lane_, {&block, place->address});
  }

  std::optional<AsyncRaces::Use> use_until(const Mbarrier* barrier, bool writes) const {
    if (barrier == nullptr || !warp_.block.async_races) return std::nullopt;
    return AsyncRaces::Use(warp_, lane_, AsyncRaces::Actor::tma, barrier->agent(), writes);
  }

  std::optional<AsyncRaces::Use> start_store() const {
    Block& block = warp_.block;
    warp_.note_change();
    if (!block.async_races) return std::nullopt;
    block.async_work[warp_.index].storing |= 1U << lane_;
    const u32 agent = block.ordering->agent(Ordering::Queue::bulk_store, block.rank, warp_.thread(lane_));
    return AsyncRaces::Use(warp_, lane_, AsyncRaces::Actor::tma, agent, false);
  }

  void read_shared(const SharedPlace& from, u32 bytes, std::byte* to,
                   const std::optional<AsyncRaces::Use>& use) const {
    std::copy_n(from.data(), bytes, to);
    if (use) from.block->async_races->check(warp_, *use, from.address, bytes);
  }

  /// Writes to each block that the copy names. A copy with a bad destination still completes its `bytes`, so
  /// that no deadlock hides the fault.
  void deliver(const std::optional<SharedPlace>& to, const Bytes& data, u64 bytes, u32 swizzle_bytes) const {
    std::deque<Block>& blocks = warp_.block.cluster.blocks;
    const u32 ranks = copy_.multicast ? warp_.read<u32>(*copy_.multicast)[lane_] & 0xFFFF
                                      : 1U << (to ? to->block->rank : warp_.block.rank);
    if (ranks >> blocks.size() != 0)
      halt(fmt::format("a multicast to the blocks {:#b}, in a cluster of {}", ranks, blocks.size()));
    for_each_lane(ranks, [&](u32 rank) {
      Block& block = blocks[rank];
      for (u32 at = 0; at < data.size(); at += piece_bytes)
        std::copy_n(&data[at], piece_bytes, &block.shared[swizzled(to->address + at, swizzle_bytes)]);
      Mbarrier* barrier = find_barrier(block);
      if (const auto use = use_until(barrier, true); use && to)
        block.async_races->check(warp_, *use, to->address, data.size());
      if (barrier != nullptr) barrier->complete_bytes(warp_, lane_, bytes);
    });
  }

  Warp& warp_;
  u32 lane_;
  const BulkCopy& copy_;
};

std::vector<Operand> take_list(Decoder& in, const ptx::Operand& list, std::size_t count, Type type) {
  std::vector<Operand> sources;
  for (const ptx::Operand& part : list.kind == ptx::Operand::Kind::list ? list.parts : std::vector{list})
    sources.push_back(in.source(part, type));
  if (sources.size() != count) in.refuse();
  return sources;
}

/// Takes the coordinates from an operand `[map, {x, y}]`, and gives the map's address.
MemoryUse take_map(Decoder& in, std::size_t index, std::size_t rank, BulkCopy& copy) {
  const ptx::Operand& whole = in.operand(index);
  if (whole.kind != ptx::Operand::Kind::address || whole.parts.size() != 2) in.refuse();
  copy.corner = take_list(in, whole.parts[1], rank, Type::s32);
  return in.address(whole.parts[0], {});
}

Action start_bulk_copy(Decoder& in) {
  const std::string_view rank = in.take("tensor") ? in.take_any({"1d", "2d", "3d", "4d", "5d"}) : "";
  const bool has_map = !rank.empty();
  const bool is_im2col = has_map && !in.take("tile") && in.take("im2col");
  in.take_hints();
  const Space to = in.take_space();
  const Space from = in.take_space();
  const bool loads = to == Space::shared && (from == Space::global || (from == Space::shared && !has_map));
  const bool stores = to == Space::global && from == Space::shared;
  if ((!loads && !stores) || !in.take(loads ? "mbarrier::complete_tx::bytes" : "bulk_group")) in.refuse();

  BulkCopy copy{};
  copy.to = has_map && stores ? take_map(in, 0, rank[0] - '0', copy) : in.address(0, {.space = to});
  copy.from = has_map && loads ? take_map(in, 1, rank[0] - '0', copy) : in.address(1, {.space = from});
  std::size_t next = 2;
  if (!has_map) copy.size = in.source(next++, Type::u32);
  if (loads) copy.barrier = in.address(next++, {.space = Space::shared});
  if (is_im2col && !loads) in.refuse();
  if (is_im2col) copy.offsets = take_list(in, in.operand(next++), copy.corner.size() - 2, Type::b16);
  if (loads && in.take("multicast::cluster")) copy.multicast = in.source(next, Type::b16);

  const auto of_box = loads ? &Transfer::load_box : &Transfer::store_box;
  const auto of_bytes = loads ? &Transfer::load_bytes : &Transfer::store_bytes;
  return [copy, run = has_map ? of_box : of_bytes](Warp& warp) {
    for_each_lane(warp.active, [&](u32 lane) { (Transfer(warp, lane, copy).*run)(); });
  };
}

void commit_stores(Warp& warp) {
  AsyncWork& work = warp.block.async_work[warp.index];
  for_each_lane(warp.active & work.storing,
                [&](u32 lane) { work.store_commits[lane].push_back(warp.block.ordering->tick()); });
}

void wait_for_stores(Warp& warp, u64 newest) {
  Block& block = warp.block;
  const AsyncWork& work = block.async_work[warp.index];
  for_each_lane(warp.active & work.storing, [&](u32 lane) {
    const std::vector<u32>& commits = work.store_commits[lane];
    if (commits.size() <= newest) return;
    const u32 agent = block.ordering->agent(Ordering::Queue::bulk_store, block.rank, warp.thread(lane));
    block.ordering->known_to(warp.agent).advance(agent, commits[commits.size() - 1 - newest]);
  });
}

}  // namespace

Action decode_tma(Decoder& in) {
  if (!in.instruction().opcode.starts_with("cp.async.bulk.")) return nullptr;
  in.take("async");
  in.take("bulk");
  if (in.take("commit_group")) return commit_stores;
  if (in.take("wait_group")) {
    in.take("read");
    return [newest = in.integer(0)](Warp& warp) { wait_for_stores(warp, newest); };
  }
  if (!in.take("prefetch")) return start_bulk_copy(in);
  while (!in.take_any({"tensor", "1d", "2d", "3d", "4d", "5d", "tile", "global"}).empty()) {
  }
  in.take_hints();
  return [](Warp& /*warp*/) {};
}

}  // namespace anywarp::sim
