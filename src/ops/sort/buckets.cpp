// The bucket sort's levels, launches and tuning. How many levels have work is known only on the device, so
// the host queues all that a key's width could need.

#include "ops/sort/buckets.hpp"

#include <limits>
#include <utility>

#include "ops/common/thresholds.hpp"
#include "ops/common/tiling.hpp"
#include "ops/common/trial.hpp"

namespace anywarp::ops {
namespace {

struct Knobs {
  /// The fewest 32-bit keys that it sorts. For other widths it gains far more, and takes a sixteenth as many.
  int from = 1 << 22;
  /// A tile, with the bytes of a thread's keys.
  int block = 256;
  int bytes = 96;
  int min_blocks = 0;
  int count_blocks = 2048;

  /// The same for a group, and its bins for each thread.
  int group_block = 512;
  int group_bytes = 76;
  int group_min_blocks = 0;
  int bins = 4;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> keys = trial_array(stream, count, 1);
  const View<u32> sorted = trial_array(stream, count, 2);
  return {[=, &stream] { sort(stream, keys, sorted); }, {sorted.raw()}};
}

constexpr int never = std::numeric_limits<int>::max();

const runtime::TuningTable<Knobs> tuning{
    "bucket_sort",
    {"sort"},
    trial,
    {{"from", &Knobs::from, 1, never, {1 << 22, never}},
     {"block", &Knobs::block, radix, 1024, {256, 512}},
     {"bytes", &Knobs::bytes, 8, 256, {64, 96, 128, 160}},
     {"min_blocks", &Knobs::min_blocks, 0, 16},
     {"count_blocks", &Knobs::count_blocks, 1, 65535, {512, 2048, 8192}},

     {"group_block", &Knobs::group_block, 128, 1024, {256, 512, 1024}},
     {"group_bytes", &Knobs::group_bytes, 12, 248, {44, 60, 76, 108}},
     {"group_min_blocks", &Knobs::group_min_blocks, 0, 16},
     {"bins", &Knobs::bins, 1, 16, {2, 4, 8}}},
    {{"nvidia",
      {.from = 12'000'000,
       .block = 512,
       .bytes = 128,
       .min_blocks = 2,
       .count_blocks = 8192,
       .group_bytes = 68,
       .group_min_blocks = 3}},
     {"vulkan/nvidia",
      {.from = 12'000'000, .block = 256, .bytes = 96, .count_blocks = 8192, .group_bytes = 68}},
     {"software", {.from = never, .bytes = 16, .group_block = 128, .group_bytes = 28}}},
};

std::size_t fewest_keys(const Knobs& knobs, std::size_t key_bytes) {
  return knobs.from / (key_bytes == 4 ? 1 : 16);
}

Thresholds::Sizes find_thresholds(const Call& call, DType type) {
  if (call.runs_natively()) return {};
  return {fewest_keys(tuning.for_device(call.device()), size_of(type))};
}
const Thresholds thresholds{"bucket_sort", find_thresholds};

using Used = LevelArgument<false>;
using Changed = LevelArgument<true>;

class BucketSort {
 public:
  BucketSort(const Call& call, const KeyOrder& order, std::size_t count)
      : call_(call),
        knobs_(tuning.for_device(call.device())),
        order_(order),
        count_(count),
        key_type_(order.bytes == 8 ? DType::u64 : DType::u32),
        block_(fit_block(call, knobs_.block)),
        bins_(std::bit_floor<u32>(knobs_.bins)),
        group_(StagedTiling::choose(call, knobs_.group_block, knobs_.group_bytes, size_of(key_type_),
                                    sizeof(u32) * bins_ + 2)) {
    constexpr std::size_t counter_bytes = 3 * sizeof(u32) * radix;
    const std::size_t fitting = (call.capabilities().shared_memory - counter_bytes) / block_;
    const auto items = static_cast<u32>(std::min<std::size_t>(knobs_.bytes, fitting) / size_of(key_type_));
    plan_ = {items, items * block_, static_cast<u32>(group_.size())};
  }

  /// Positions have 31 bits. The tables must stay within the scratch that a sort may take.
  bool suits() const {
    const Capabilities& device = call_.capabilities();
    const std::size_t table_bytes =
        sizeof(u32) * radix * (most_buckets(order_.bytes - 1) + most_buckets(std::max(order_.bytes, 2U) - 2));
    return count_ >= fewest_keys(knobs_, order_.bytes) && knobs_.from != never && count_ < never &&
           block_ >= radix && plan_.items > 0 && group_.items >= 3 &&
           (order_.bytes < 8 || device.atomics64) && table_bytes <= count_ * order_.bytes / 14 + (8 << 20);
  }

  void sort(const RawView& input, const RawView& output) const {
    const unsigned levels = order_.bytes;
    // The sizes of each level and of one more, then those of the second count, and the number of groups.
    const RawView sizes = call_.scratch(DType::u32, size_words * (levels + 3));
    const auto sizes_from = [&](unsigned level) {
      return sizes.slice(0, std::size_t{size_words} * level, sizes.size());
    };
    const RawView group_count = sizes_from(levels + 2);
    const RawView groups = detail::allocate(call_.stream, most_groups(), sizeof(GroupOf<u32>), DType::u32);
    const std::array tables{allocate_tables(std::max(levels, 2U) - 2), allocate_tables(levels - 1)};
    const auto tables_of = [&](unsigned level) {
      LevelTables chosen = tables.at(level % 2);
      chosen.sizes = sizes_from(level);
      return chosen;
    };
    const Columns to{output};
    const Columns spare{levels == 1 ? output : call_.scratch(output.dtype, count_)};
    const Passed<u64> flip{order_.flip};

    LevelTables first = tables_of(0);
    first.owners = first.owners.slice(0, 0, ceil_div(count_, plan_.tile_size));
    launch(call_, {"first_bucket", radix, ceil_div(first.owners.size(), radix)}, first_bucket_kernel,
           Changed{first}, Passed<u32>{static_cast<u32>(count_)}, Passed<u32>{radix_bits * (levels - 1)});
    for (unsigned level = 0; level < levels; ++level) {
      const Columns& here = level % 2 == 0 ? to : spare;
      const Columns from = level == 0 ? Columns{input} : here;
      const auto count = [&](const LevelTables& which, std::size_t blocks) {
        launch(call_, {"count_buckets", block_, std::min<std::size_t>(blocks, knobs_.count_blocks)},
               count_buckets_kernel, Fixed<BucketPlan>{plan_}, Used{which}, scalar_inputs(from), flip);
      };
      count(tables_of(level), tile_blocks(level));
      if (level == 0 && levels > 1) {
        launch(call_, {"narrow_bucket", radix, 1}, narrow_bucket_kernel, Changed{first},
               Typed<u32>{sizes_from(levels + 1)});
        first.sizes = sizes_from(levels + 1);
        count(first, resident_blocks(call_, block_, tile_blocks(0)));
      }
      launch(call_, {"plan_buckets", radix, resident_blocks(call_, radix, most_buckets(level))},
             plan_buckets_kernel, Fixed<BucketPlan>{plan_}, Changed{tables_of(level)},
             Changed{tables_of(level + 1)}, Typed<GroupOf<u32>>{groups}, Typed<u32>{group_count},
             Passed<u32>{level % 2 == 0});
      launch(call_,
             {"scatter_buckets", block_, tile_blocks(level), static_cast<unsigned>(knobs_.min_blocks),
              /*one_form=*/true},
             scatter_buckets_kernel, Fixed<BucketPlan>{plan_}, Used{tables_of(level)}, scalar_inputs(from),
             scalar_outputs(level % 2 == 0 ? spare : to), scalar_outputs(to), flip);
    }
    if (levels == 1) return;
    launch(call_,
           {"sort_groups", group_.block, ceil_div(count_, plan_.capacity) * 5 / 4,
            static_cast<unsigned>(knobs_.group_min_blocks)},
           sort_groups_kernel, Fixed<GroupPlan>{{group_.items, bins_}}, Typed<const GroupOf<u32>>{groups},
           Typed<const u32>{group_count}, scalar_inputs(spare), scalar_inputs(to), scalar_outputs(to), flip);
  }

 private:
  std::size_t most_buckets(unsigned level) const {
    return std::clamp<u64>(count_ / plan_.capacity, 1, u64{1} << radix_bits * level);
  }
  std::size_t most_tiles(unsigned level) const { return count_ / plan_.tile_size + most_buckets(level); }

  /// Two groups side by side hold more than one could, unless a bucket or a large part lies between them.
  std::size_t most_groups() const {
    std::size_t groups = 2 * ceil_div(count_, plan_.capacity);
    for (unsigned level = 0; level < order_.bytes; ++level) groups += 2 * most_buckets(level);
    return groups;
  }

  /// A block for each tile, at the levels that evenly spread keys reach.
  std::size_t tile_blocks(unsigned level) const {
    const bool likely = (count_ >> radix_bits * level) > plan_.capacity || level == 0;
    return likely ? most_tiles(level) : resident_blocks(call_, 2 * block_, most_tiles(level));
  }

  LevelTables allocate_tables(unsigned level) const {
    const std::size_t buckets = most_buckets(level);
    return {detail::allocate(call_.stream, buckets, sizeof(StoredBucket), DType::u64),
            call_.scratch(DType::u32, most_tiles(level)),
            {},
            call_.scratch(DType::u32, buckets * radix),
            call_.scratch(key_type_, 2 * buckets)};
  }

  const Call& call_;
  const Knobs& knobs_;
  const KeyOrder& order_;
  std::size_t count_;
  DType key_type_;
  unsigned block_;
  u32 bins_;
  StagedTiling group_;
  BucketPlan plan_{};
};

}  // namespace

bool bucket_sort(const Call& call, const KeyOrder& order, const RawView& input, const RawView& output) {
  const BucketSort sorter(call, order, input.size());
  if (!sorter.suits()) return false;
  const auto sort = [&] { sorter.sort(input, output); };
  // One after another, its kernels would keep the first call waiting for two seconds.
  call.device().remember<bool>(Hash().add_text("bucket_sort").add(order.bytes).value(), [&] {
    call.state.compile_for(sort);
    return std::make_shared<bool>(true);
  });
  sort();
  return true;
}

}  // namespace anywarp::ops
