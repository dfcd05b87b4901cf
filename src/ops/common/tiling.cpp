#include "ops/common/tiling.hpp"

#include <bit>

namespace anywarp::ops {

Tiling Tiling::choose(const Call& call, const detail::Monoid& monoid, int block, int bytes) {
  std::size_t in_registers = 0;
  std::size_t widest = 1;
  for (const DType type : monoid.types) {
    in_registers += size_of(detail::widen(type));
    widest = std::max(widest, size_of(type));
  }
  const std::size_t items = std::max<std::size_t>(bytes / in_registers, 1);
  const std::size_t run = std::min(16 / widest, std::bit_floor(items));
  // Each warp keeps one element in shared memory.
  const Capabilities& device = call.capabilities();
  const std::size_t fitting = device.shared_memory / 2 / in_registers * device.warp_size;
  return {fit_block(call, static_cast<int>(std::min<std::size_t>(block, fitting))),
          static_cast<unsigned>(items / run * run), static_cast<unsigned>(run)};
}

StagedTiling StagedTiling::choose(const Call& call, int block, int bytes, std::size_t element_bytes,
                                  std::size_t more_per_thread) {
  const std::size_t room = call.capabilities().shared_memory - 256 - element_bytes;
  const auto fitting = [&](unsigned threads) {
    return (std::max(room / threads, more_per_thread) - more_per_thread) / element_bytes;
  };
  const std::size_t wanted = std::clamp<std::size_t>(bytes / element_bytes | 1, 3, 31);
  unsigned threads = std::bit_floor(fit_block(call, block));
  while (threads > 64 && fitting(threads) < std::min<std::size_t>(wanted, 7)) threads /= 2;
  return {threads, static_cast<unsigned>((std::clamp<std::size_t>(fitting(threads), 1, wanted) - 1) | 1)};
}

Runs Runs::split(const Call& call, std::size_t count, std::size_t tile_size, std::size_t wanted_blocks) {
  const std::size_t tiles = std::max<std::size_t>(ceil_div(count, tile_size), 1);
  std::size_t per_block = ceil_div(tiles, wanted_blocks);
  // A tile's collectives, or an operator, may loop. This leaves them a thousand rounds each.
  if (const u32 limit = call.capabilities().loop_limit; limit != 0)
    per_block = std::min<std::size_t>(per_block, limit / 1024);
  return {ceil_div(tiles, per_block), per_block * tile_size};
}

void for_each_in_grid(const collectives::Sequence& source, const Value<u64>& first, const Value<u64>& end,
                      unsigned run, unsigned rows, const std::function<void(const Pack&)>& body) {
  const unsigned row_size = block_size() * run;
  const u64 tile_size = u64{row_size} * rows;
  const Value<u64> tail = end - (end - first) % tile_size;
  const auto take_tile = [&](const Value<u64>& tile) {
    const Value<u64> mine = tile + thread_id() * run;
    std::vector<Pack> loaded;
    for (unsigned row = 0; row < rows; ++row)
      std::ranges::copy(source.load_run(mine + row * row_size, run), std::back_inserter(loaded));
    std::ranges::for_each(loaded, body);
  };
  if (capabilities().serial_warps) {  // A core runs a block to its end, so its tiles must be neighbours.
    const Value<u64> share = ((tail - first) / tile_size + block_count() - 1) / block_count() * tile_size;
    const Value<u64> begin = first + block_id() * share;
    for_range(begin, min(begin + share, tail), tile_size, take_tile);
  } else {
    for_range(first + block_id() * tile_size, tail, block_count() * tile_size, take_tile);
  }
  for_range(tail + global_id(), end, grid_size(), [&](auto i) { body(source.load(i)); });
}

Value<u32> take_ticket(const Out<Dynamic>& counter) {
  const Shared<u32> ticket(1);
  when(thread_id() == 0, [&] { ticket[0] = atomic_add(counter[0], 1); });
  sync_block();
  return ticket[0];
}

}  // namespace anywarp::ops
