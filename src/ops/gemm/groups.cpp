// The tiles of a grouped product. Its offsets stay on the device, so a kernel lists them.

#include "anywarp/collectives.hpp"
#include "ops/gemm/problem.hpp"
#include "ops/segmented/segments.hpp"

namespace anywarp::ops {
namespace {

/// One block takes a group a thread, in rounds. Bad offsets leave every tile empty.
void list_tiles_kernel(const Offsets& offsets, const In<u32>& verdicts, const Out<u32>& tiles,
                       const Value<u32>& rows) {
  Var<u32> faults;
  for_each_in_block(verdicts.size(), [&](auto i) { faults |= verdicts[i]; });
  const Value<bool> valid = block_reduce(faults, maximum) == 0;

  Var<u32> listed;
  for_range(0U, cast<u32>(offsets.segments), block_threads(), [&](auto first_group) {
    const Value<u32> group = min(first_group + thread_rank(), offsets.segments);
    const Value<u32> begin = offsets[group];
    const Value<u32> end = offsets[min(group + 1, offsets.segments)];
    const Value<u32> count = select(valid, (end - begin + rows - 1) / rows, 0U);
    const Value<u32> first_tile = listed + block_exclusive_scan(count, plus);
    listed += block_reduce(count, plus);
    for_range(0U, count, [&](auto i) {
      const Value<u32> row = begin + i * rows;
      tiles.store_vector(4 * cast<u64>(first_tile + i), std::array{row, min(row + rows, end), group, group});
    });
  });
}

}  // namespace

RawView find_group_tiles(const Call& call, const Problem& problem, std::size_t rows) {
  const Segments groups = Segments::given(call, problem.offsets.value(), problem.m());
  const Columns verdicts = find_bad_offsets(call, groups);
  RawView tiles = call.scratch(DType::u32, {problem.row_tiles(rows), 4});
  call.state.zero(tiles);
  launch(call, {"gemm_list_tiles", fit_block(call, 256), 1}, list_tiles_kernel, groups,
         Typed<const u32>{verdicts[0]}, Typed<u32>{tiles}, Passed<u32>{static_cast<u32>(rows)});
  return tiles;
}

}  // namespace anywarp::ops
