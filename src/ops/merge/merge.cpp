// Merging two sequences. One launch finds where each tile of the output starts in both, and another merges
// the tiles.

#include "ops/merge/merge.hpp"

#include "anywarp/merge.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 256;
  /// Bytes of a thread's rows.
  int bytes = 44;
  /// The most threads that sort a first tile. Each doubling saves a pass.
  int sort_block = 512;
  /// The tile of a short sort, and how many of those it may have.
  int small_block = 256;
  int small_bytes = 44;
  int small_tiles = 24;
  int ways = 4;
  int sort_min_blocks = 0;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> keys = trial_array(stream, count / 2, 1);
  const View<u32> sorted = trial_array(stream, count / 2, 2);
  return {[=, &stream] { merge_sort(stream, keys, sorted); }, {sorted.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "merge",
    {"sort", "merge_pairs", "merge_sort", "merge_sort_pairs", "segmented_sort", "segmented_sort_pairs",
     "top_k"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512}},
     {"bytes", &Knobs::bytes, 4, 248, {28, 44, 60, 76, 92, 108}},
     {"sort_block", &Knobs::sort_block, 32, 1024, {256, 512, 768, 1024}},
     {"small_block", &Knobs::small_block, 32, 1024},
     {"small_bytes", &Knobs::small_bytes, 4, 248},
     {"small_tiles", &Knobs::small_tiles, 0, 256},

     {"sort_min_blocks", &Knobs::sort_min_blocks, 0, 16},
     {"ways", &Knobs::ways, 2, 16, {2, 4, 8}}},
    {{"cuda/sm_90",
      {.bytes = 100, .sort_block = 768, .small_block = 512, .small_bytes = 36, .sort_min_blocks = 2}},
     {"nvidia", {.bytes = 92, .sort_block = 512, .small_block = 512, .small_bytes = 36}},
     {"CPU", {.block = 256, .bytes = 60, .sort_block = 1024, .small_tiles = 0, .ways = 2}},
     {"software",
      {.block = 64,
       .bytes = 20,
       .sort_block = 128,
       .small_block = 64,
       .small_bytes = 20,
       .small_tiles = 8,
       .ways = 2}}},
};

Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  const MergeTuning tuned = MergeTuning::choose(call, {{.dtype = type}});
  return {tuned.tile.size() / 2, tuned.tile.size(), tuned.first_tile.size(), tuned.small_tile.size(),
          tuned.most_ranked * tuned.small_tile.size()};
}
const Thresholds thresholds{"merge", find_thresholds};

void split_kernel(unsigned ways, const Less& less, const Elements& a, const Elements& b, const Out<u64>& path,
                  const Value<u64>& a_count, const Value<u64>& b_count, const Value<u64>& tile_size) {
  when(global_id() < path.size(), [&] {
    path[global_id()] = collectives::merge_path({[&](const Any& i) { return a.load(i); }, u64{0}, a_count},
                                                {[&](const Any& i) { return b.load(i); }, u64{0}, b_count},
                                                min(global_id() * tile_size, a_count + b_count), less, ways);
  });
}

void merge_kernel(unsigned items, const Less& less, const Elements& a, const Elements& b,
                  const Elements& output, const In<u64>& path, const Value<u64>& count) {
  const Value<u64> first = cast<u64>(block_id()) * (items * block_size());
  const MergeTile tile(first, min(count - first, items * block_size()), path[block_id()],
                       path[block_id() + 1]);
  tile.merge(items, less, a, 0, b, 0, output, 0);
}

void merge_rows(const Call& call, const Comparison& order, const Columns& a, const Columns& b,
                const Columns& output) {
  const std::size_t count = output[0].size();
  const MergeTuning tuned = MergeTuning::choose(call, a);
  const std::size_t tiles = ceil_div(count, tuned.tile.size());
  const RawView path = call.scratch(DType::u64, tiles + 1);
  launch(call, each_element(call, "split_merge", tiles + 1, 64), split_kernel, Fixed<unsigned>{tuned.ways},
         order, scalar_inputs(a), scalar_inputs(b), Typed<u64>{path}, Passed<u64>{a[0].size()},
         Passed<u64>{b[0].size()}, Passed<u64>{tuned.tile.size()});
  launch(call, {"merge", tuned.tile.block, tiles}, merge_kernel, Fixed<unsigned>{tuned.tile.items}, order,
         scalar_inputs(a), scalar_inputs(b), scalar_outputs(output), Typed<const u64>{path},
         Passed<u64>{count});
}

}  // namespace

Columns rows_of(const detail::Pairs& pairs) { return as_bits(joined(pairs.keys, pairs.values)); }

void for_each_move(
    const Call& call, std::size_t key_columns, const Columns& output,
    const std::function<void(const std::function<Columns(const Columns&)>&, const Columns&)>& move) {
  constexpr std::size_t most_columns = 6;
  std::size_t first = key_columns;
  do {
    const std::size_t end = std::min(first + most_columns, output.size());
    const auto pick = [&](const Columns& rows) {
      return joined({rows.data(), rows.data() + key_columns}, {rows.data() + first, rows.data() + end});
    };
    Columns to = pick(output);
    for (std::size_t key = 0; key < key_columns && end < output.size(); ++key)
      to[key] = call.scratch(to[key].dtype, to[key].shape);
    move(pick, to);
    first = end;
  } while (first < output.size());
}

MergeTuning MergeTuning::choose(const Call& call, const Columns& rows) {
  constexpr std::size_t for_segments = 8;
  const Knobs& knobs = tuning.for_device(call.device());
  const std::size_t row_bytes = staged_bytes(rows);
  const StagedTiling tile = StagedTiling::choose(call, knobs.block, knobs.bytes, row_bytes, for_segments);
  StagedTiling first = tile;
  while (first.block + tile.block <= fit_block(call, knobs.sort_block) &&
         (first.size() + tile.size() + 4) * row_bytes <= call.capabilities().shared_memory)
    first.block += tile.block;
  return {tile,
          first,
          StagedTiling::choose(call, knobs.small_block, knobs.small_bytes, row_bytes),
          static_cast<std::size_t>(knobs.small_tiles),
          std::bit_floor<unsigned>(knobs.ways),
          static_cast<unsigned>(knobs.sort_min_blocks)};
}

// The path runs backwards only if the order is not consistent.
MergeTile::MergeTile(const Value<u64>& first, const Value<u32>& size, const Value<u64>& path_begin,
                     const Value<u64>& path_end)
    : start(first),
      count(size),
      a_before(path_begin),
      from_a(min(max(path_end, path_begin) - path_begin, size)) {}

void MergeTile::merge(unsigned items, const Less& less, const Elements& a, const Value<u64>& a_begin,
                      const Elements& b, const Value<u64>& b_begin, const Elements& output,
                      const Value<u64>& output_begin) const {
  const SharedPacks staged(a.zeros(), std::size_t{items} * block_threads() + 1);
  const Value<u64> mine_in_a = a_begin + a_before + thread_rank();
  const Value<u64> mine_in_b = b_begin + start - a_before - from_a + thread_rank();
  PackVars loaded(items, a.zeros());
  for_each_striped(items, count, [&](unsigned i, const Value<u32>& place) {
    when(place < from_a, [&] { loaded[i].set(a.load(mine_in_a + i * block_threads())); }).otherwise([&] {
      loaded[i].set(b.load(mine_in_b + i * block_threads()));
    });
  });
  collectives::guard_shared_reuse();
  stage_striped(staged, loaded.get());
  when(thread_rank() == 0, [&] { staged.store(items * block_threads(), a.zeros()); });
  sync_block();

  const Value<u32> first = thread_rank() * items;
  const std::vector<Pack> merged =
      collectives::merge_items(staged, {0, from_a, count}, min(first, count), items, less);
  sync_block();
  staged.store_run(first, merged);
  sync_block();
  store_staged(output, output_begin + start, staged, items, count);
}

}  // namespace ops

void detail::merge(Stream& stream, const Pairs& first, const Pairs& second, const Pairs& merged,
                   const Ordering& ordering) {
  using namespace ops;
  const Call call(stream, first.values.empty() ? "merge" : "merge_pairs");
  call.moves(first.keys, first.values, second.keys, second.values, merged.keys, merged.values);
  const std::size_t first_count = require_sequence(call, "the first keys", first.keys);
  const std::size_t second_count = require_sequence(call, "the second keys", second.keys);
  const std::size_t count = first_count + second_count;
  require_inputs(call, "the first values", first.values, first_count, "their keys");
  require_inputs(call, "the second values", second.values, second_count, "their keys");
  require_outputs(call, "the merged keys", merged.keys, count, "both inputs together");
  require_outputs(call, "the merged values", merged.values, count, "both inputs together");
  require_apart(call, "the output for values", merged.values, "that for keys", merged.keys, InPlace::never);
  const Columns a = rows_of(first);
  const Columns b = rows_of(second);
  const Columns output = rows_of(merged);
  require_apart(call, "the output", output, "the first input", a, InPlace::never);
  require_apart(call, "the output", output, "the second input", b, InPlace::never);
  const Comparison order = Comparison::checked(call, ordering, first.keys);
  if (count == 0) return;

  for_each_move(call, first.keys.size(), output,
                [&](const auto& pick, const Columns& to) { merge_rows(call, order, pick(a), pick(b), to); });
}

}  // namespace anywarp
