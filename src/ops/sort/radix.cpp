// The radix sort's passes, launches and tuning.

#include "ops/sort/radix.hpp"

#include <utility>

#include "ops/common/thresholds.hpp"
#include "ops/common/tiling.hpp"
#include "ops/common/trial.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/scan/scan.hpp"
#include "ops/sort/kernels.hpp"
#include "runtime/overlap.hpp"

namespace anywarp::ops {
namespace {

using collectives::BlockRank;
using collectives::Match;

struct Knobs {
  int block = 256;
  /// For each thread, when sorting 32-bit keys alone, and with values. Wider rows get fewer.
  int items = 16;
  int pair_items = 16;
  /// In place of `block`, for many pairs. Where shared memory bounds the tile, fewer threads let more blocks
  /// be resident.
  int pair_block = 256;
  /// Items for fewer than `small_below` rows, which larger tiles would leave to too few blocks.
  int small_items = 8;
  int small_below = 1 << 20;
  /// Registers are limited so that a compute unit holds this many, or 0.
  int resident_threads = 0;
  /// 0 for ballots, 1 for shared memory.
  int match = 0;
  int window = 4;

  int histogram_block = 256;
  int histogram_blocks = 512;
  int histogram_copies = 4;
  /// The most keys in one launch.
  int portion = portion_limit - 1;
  /// The merge sort takes a shorter sequence, and several that are each shorter than `merge_lines_below`.
  int merge_below = 1 << 16;
  int merge_lines_below = 1 << 20;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> keys = trial_array(stream, count / 2, 1);
  const View<u32> values = trial_array(stream, count / 2, 2);
  const View<u32> sorted_keys = trial_array(stream, count / 2, 3);
  const View<u32> sorted_values = trial_array(stream, count / 2, 4);
  const View<float> floats = Array<float>(stream, count / 2);
  const View<float> sorted_floats = Array<float>(stream, count / 2);
  fill_uniform(stream, floats, -1, 1, 5);
  const auto run = [=, &stream] {
    sort_pairs(stream, keys, values, sorted_keys, sorted_values);
    sort(stream, floats, sorted_floats);
  };
  return {run, {sorted_keys.raw(), sorted_values.raw(), sorted_floats.raw()}};
}

constexpr Knobs nvidia(int pair_block) {
  return {.items = 44,
          .pair_items = 64,
          .pair_block = pair_block,
          .small_items = 20,
          .small_below = 1 << 22,
          .resident_threads = 512,
          .window = 2,
          .histogram_block = 512,
          .histogram_blocks = 528,
          .merge_below = 100'000,
          .merge_lines_below = 1 << 22};
}

const runtime::TuningTable<Knobs> tuning{
    "sort",
    {"sort_pairs", "argsort", "top_k"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512}},
     {"items", &Knobs::items, 1, 64, {8, 16, 24, 32, 44}},
     {"pair_items", &Knobs::pair_items, 1, 64, {8, 16, 24, 32, 48, 64}},
     {"pair_block", &Knobs::pair_block, 32, 1024, {128, 192, 256, 512}},
     {"small_items", &Knobs::small_items, 1, 64},
     {"small_below", &Knobs::small_below, 0, 1 << 30},
     {"resident_threads", &Knobs::resident_threads, 0, 2048},
     {"match", &Knobs::match, 0, 1, {0, 1}},
     {"window", &Knobs::window, 1, 16, {1, 2, 4}},

     {"histogram_block", &Knobs::histogram_block, 32, 1024},
     {"histogram_blocks", &Knobs::histogram_blocks, 1, 65535},
     {"histogram_copies", &Knobs::histogram_copies, 1, 32, {1, 4, 8}},
     {"portion", &Knobs::portion, 1, portion_limit - 1},
     {"merge_below", &Knobs::merge_below, 0, 1 << 30},
     {"merge_lines_below", &Knobs::merge_lines_below, 0, 1 << 30}},
    {{"nvidia", nvidia(256)},
     {"opencl/nvidia", nvidia(192)},
     {"vulkan/nvidia", nvidia(128)},
     {"software", {.items = 4, .pair_items = 4, .small_items = 4, .merge_below = 2048}}},
};

struct Geometry {
  unsigned block;
  SortPlan plan;

  std::size_t tile_size() const { return std::size_t{block} * plan.items; }
};

/// The tuned shape, shrunk until it fits the device.
Geometry choose_geometry(const Call& call, const Knobs& knobs, const KeyOrder& order, const Rows& rows,
                         DType offset_type) {
  const Capabilities& device = call.capabilities();
  const bool pairs = !rows.values.empty();
  const std::size_t staged = std::max({std::size_t{4}, rows.keys[0].width, pairs ? rows.values[0].width : 0});
  const int large_items = pairs ? knobs.pair_items : knobs.items;
  const bool small = std::cmp_less(rows.size(), knobs.small_below);
  const std::size_t items = small ? std::min(knobs.small_items, large_items) : large_items;
  const std::size_t wanted = std::max<std::size_t>(1, items * 4 / staged);
  const auto room_for_items = [&](unsigned block) {
    const std::size_t other =
        BlockRank::shared_bytes(block, device.warp_size, radix_bits, static_cast<Match>(knobs.match)) +
        radix * size_of(offset_type) + 16;
    return other < device.shared_memory ? (device.shared_memory - other) / (staged * block) : 0;
  };
  unsigned block = fit_block(call, pairs && !small ? knobs.pair_block : knobs.block);
  while (block > 64 && room_for_items(block) < std::min<std::size_t>(wanted, 4))
    block = fit_block(call, static_cast<int>(block / 2));
  const std::size_t copies = std::min<std::size_t>(
      knobs.histogram_copies, device.shared_memory / (sizeof(u32) * order.bytes * radix));
  return {block,
          {.items = static_cast<u32>(std::min(wanted, room_for_items(block))),
           .key_type = static_cast<u32>(order.infinity != 0 ? order.type : detail::bits_type(order.type)),
           .match = static_cast<u32>(knobs.match),
           .window = static_cast<u32>(knobs.window),
           .histogram_copies = static_cast<u32>(std::bit_floor(copies))}};
}

Thresholds::Sizes find_radix_thresholds(const Call& call, DType type) {
  if (call.runs_natively()) return {};
  const Knobs& knobs = tuning.for_device(call.device());
  Thresholds::Sizes sizes;
  for (const int knob : {knobs.merge_below, knobs.merge_lines_below, knobs.small_below, knobs.portion})
    sizes.push_back(knob);
  const Rows keys{{{.width = size_of(type), .dtype = type}}, {}};
  sizes.push_back(choose_geometry(call, knobs, {type, Order::ascending}, keys, DType::u32).tile_size());
  return sizes;
}
const Thresholds radix_thresholds{"sort", find_radix_thresholds};

/// The part of scratch at `index`, if it is cut into parts of `length`.
RawView part(const RawView& whole, std::size_t index, std::size_t length) {
  return whole.slice(0, index * length, (index + 1) * length);
}

/// Counts all digits in one reading of the keys. Then each pass reads and writes the rows once.
class Onesweep {
 public:
  Onesweep(const Call& call, const Knobs& knobs, const Geometry& geometry, const KeyOrder& order,
           const Rows& input, DType offset_type)
      : call_(call), knobs_(knobs), geometry_(geometry), order_(order), count_(input.size()) {
    // The state takes 1 KiB a tile. Where that is more than a sixteenth of the rows, portions bound it
    // instead.
    const std::size_t tile_size = geometry.tile_size();
    const std::size_t row_bytes = input.keys[0].width + (input.values.empty() ? 0 : input.values[0].width);
    const std::size_t affordable = ((8 << 20) + count_ * row_bytes / 16) / (sizeof(u32) * radix);
    const std::size_t tiles = std::clamp<std::size_t>(knobs.portion / tile_size, 1,
                                                      std::min(ceil_div(count_, tile_size), affordable));
    portion_ = tiles * tile_size;
    portions_ = ceil_div(count_, portion_);

    const std::size_t bins = portions_ * order.bytes * radix;
    const std::size_t tickets = round_up(portions_ * order.bytes, radix);
    const RawView zeroed = call.scratch(DType::u32, bins + tickets + tiles * radix);
    call.state.zero(zeroed);
    tickets_ = zeroed.slice(0, bins, bins + tickets);
    state_ = zeroed.slice(0, bins + tickets, zeroed.size());
    starts_ = call.scratch(offset_type, (portions_ + 1) * order.bytes * radix);
    find_starts(input.keys, zeroed.slice(0, 0, bins));
  }

  void pass(unsigned index, const Rows& from, const Rows& to) {
    for (std::size_t portion = 0; portion < portions_; ++portion) {
      const std::size_t first = portion * portion_;
      const std::size_t end = std::min(first + portion_, count_);
      const std::size_t slot = portion * order_.bytes + index;
      // A short last portion leaves some flags a round behind.
      if (portions_ > 1 && portion == 0 && index > 0) {
        call_.state.zero(state_);
        round_ = 0;
      }
      launch(call_,
             {"sort_onesweep", geometry_.block, ceil_div(end - first, geometry_.tile_size()),
              static_cast<unsigned>(ceil_div(knobs_.resident_threads, geometry_.block))},
             onesweep_kernel, Fixed<SortPlan>{geometry_.plan}, Pass{order_, index}, scalar_inputs(from.keys),
             scalar_inputs(from.values), scalar_outputs(to.keys), scalar_outputs(to.values),
             Reads{part(starts_, slot, radix)}, Writes{part(starts_, slot + order_.bytes, radix)},
             Writes{part(tickets_, slot, 1)}, Writes{state_}, Passed<u32>{round_++}, Passed<u64>{first},
             Passed<u64>{end});
    }
  }

 private:
  void find_starts(const Columns& keys, const RawView& counts) const {
    const unsigned block = fit_block(call_, knobs_.histogram_block);
    for (std::size_t portion = 0; portion < portions_; ++portion) {
      const std::size_t first = portion * portion_;
      const std::size_t end = std::min(first + portion_, count_);
      const std::size_t blocks =
          std::min<std::size_t>(knobs_.histogram_blocks, ceil_div(end - first, std::size_t{16} * block));
      launch(call_, {"sort_histogram", block, blocks}, histogram_kernel, Fixed<SortPlan>{geometry_.plan},
             inputs(keys), Writes{part(counts, portion, std::size_t{order_.bytes} * radix)},
             Passed<u64>{order_.flip}, Passed<u64>{first}, Passed<u64>{end});
    }
    launch(call_, {"sort_digit_starts", std::bit_floor(fit_block(call_, radix)), order_.bytes},
           digit_starts_kernel, Reads{counts}, Writes{starts_}, Passed<u32>{static_cast<u32>(portions_)});
  }

  const Call& call_;
  const Knobs& knobs_;
  const Geometry& geometry_;
  const KeyOrder& order_;
  std::size_t count_;
  std::size_t portion_ = 0;
  std::size_t portions_ = 0;
  u32 round_ = 0;
  RawView tickets_;
  RawView state_;
  RawView starts_;
};

/// A pass that needs no forward progress. It reads the keys twice.
void count_scan_scatter(const Call& call, const Geometry& geometry, const Pass& pass, const Rows& from,
                        const Rows& to, DType offset_type) {
  constexpr std::size_t wanted_blocks = 2048;
  const Runs runs = Runs::split(call, from.size(), geometry.tile_size(), wanted_blocks);
  const Columns starts{call.scratch(offset_type, runs.blocks * radix)};
  launch(call, {"sort_count", geometry.block, runs.blocks}, count_runs_kernel, pass, Reads{from.keys[0]},
         Writes{starts[0]}, Passed<u64>{runs.length});
  run_scan(call, ScanKind::exclusive, starts, starts, detail::make_monoid(Builtin::plus, {offset_type}));
  launch(call, {"sort_scatter", geometry.block, runs.blocks}, scatter_runs_kernel,
         Fixed<SortPlan>{geometry.plan}, pass, scalar_inputs(from.keys), scalar_inputs(from.values),
         scalar_outputs(to.keys), scalar_outputs(to.values), Reads{starts[0]}, Passed<u64>{from.size()},
         Passed<u64>{runs.length});
}

/// Calls `pass(index, from, to)` for each digit, so that the last writes the output.
template <class RunPass>
void alternate(const Call& call, unsigned passes, const Rows& input, const Rows& output, RunPass pass) {
  const bool in_place = runtime::may_overlap(input.keys[0], output.keys[0]) ||
                        (!input.values.empty() && runtime::may_overlap(input.values[0], output.values[0]));
  if (passes == 1 && !in_place) return pass(0, input, output);
  const Rows spare = scratch_rows(call, output);
  for (unsigned index = 0; index < passes; ++index) {
    const Rows& from = index % 2 == 0 ? output : spare;
    pass(index, index == 0 ? input : from, index % 2 == 0 ? spare : output);
  }
  if (passes % 2 == 0) return;
  run_copy(call, spare.keys[0], output.keys[0]);
  if (!output.values.empty()) run_copy(call, spare.values[0], output.values[0]);
}

}  // namespace

bool merging_is_faster(const Call& call, std::size_t count, std::size_t length) {
  const Knobs& knobs = tuning.for_device(call.device());
  return std::cmp_less(length, count == 1 ? knobs.merge_below : knobs.merge_lines_below);
}

void radix_sort(const Call& call, const KeyOrder& order, const Rows& input, const Rows& output) {
  const Knobs& knobs = tuning.for_device(call.device());
  const DType offset_type = index_type(input.size());
  const Geometry geometry = choose_geometry(call, knobs, order, output, offset_type);
  std::optional<Onesweep> onesweep;
  alternate(call, order.bytes, input, output, [&](unsigned index, const Rows& from, const Rows& to) {
    if (!call.capabilities().forward_progress)
      return count_scan_scatter(call, geometry, {order, index}, from, to, offset_type);
    if (!onesweep) onesweep.emplace(call, knobs, geometry, order, input, offset_type);
    onesweep->pass(index, from, to);
  });
}

}  // namespace anywarp::ops
