// Each block counts in shared memory if the bins fit there, and adds its counts to the output at the end.

#include "anywarp/histogram.hpp"

#include <cmath>

#include "collectives/merge.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/tiling.hpp"
#include "ops/common/trial.hpp"
#include "ops/common/views.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/histogram/edges.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 256;
  /// Vectors that a thread loads at once.
  int rows = 2;
  /// Of each counter. Threads take turns on them, which spreads bank conflicts.
  int copies = 8;
};

Trial trial(Stream& stream, std::size_t count) {
  const View<u32> samples = trial_array(stream, count, 1);
  const View<u32> counts = trial_array(stream, 256, 2);
  return {[=, &stream] { histogram(stream, samples, 0, 0x1p32, counts); }, {counts.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "histogram",
    {},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512, 1024}},
     {"rows", &Knobs::rows, 1, 8, {1, 2, 4}},
     {"copies", &Knobs::copies, 1, 32, {1, 4, 16, 32}}},
    {{"nvidia", {.block = 1024, .rows = 2, .copies = 32}},
     {"CPU", {.copies = 1}},
     {"software", {.block = 64, .rows = 1, .copies = 1}}},
};

constexpr u32 byte_values = 256;

struct Plan {
  /// In shared memory: a power of two, or none if they do not fit. For bytes there is one for each value, and
  /// not each bin.
  u32 counters;
  u32 copies;
  u32 rows;
  /// Words in a count.
  u32 words;
  /// Of the table from which uneven bins are guessed, or none.
  u32 cells = 0;
};

/// Finds samples' bins.
class Bins {
 public:
  /// With `staged` places, the block first copies the edges to shared memory.
  Bins(const In<Dynamic>& edges, DType sample, u32 staged)
      : count(edges.size() - 1),
        type_(comparison_type(sample, edges.region().dtype())),
        edges_(edges),
        low_(edge(0)),
        high_(edge(count)),
        scale_(cast<float>(count) / above_low(high_)) {
    if (staged == 0) return;
    const Shared<Dynamic> copy(type_, staged);
    for_each_in_block(count + 1, [&](auto i) { copy[i] = edge(i); });
    edges_ = copy;
  }

  /// Cuts the range into even cells, and notes the bin in the middle of each. It is for a block of one
  /// thread.
  void tabulate_guesses(u32 cells) {
    guesses_.emplace(cells);
    scale_ = static_cast<float>(cells) / above_low(high_);
    Var<u32> cell = 0;
    for_range(0U, count, [&](const Value<u32>& bin) {
      const Value<u32> end =
          select(bin + 1 == count, cells, min(cast<u32>(above_low(edge(bin + 1)) * scale_ + 0.5F), cells));
      while_loop([&] { return cell < end; }, [&] { (*guesses_)[cell++] = bin; });
    });
  }

  /// Calls `body` with the bin, if there is one. A guess usually spares the search.
  template <class Body>
  void with_bin_of(const Any& sample, Body body) const {
    const Any x = cast(sample, type_);
    const Value<u32> place = above_low(x) * scale_;
    const Value<u32> guess =
        guesses_ ? Value<u32>((*guesses_)[min(place, guesses_->size() - 1)]) : min(place, count - 1);
    const Any lower = edge(guess);
    when(x >= lower && x < edge(guess + 1), [&] { body(guess); }).otherwise([&] {
      when(x >= low_ && x <= high_, [&] { body(search(x)); });
    });
  }

  const Value<u32> count;

 private:
  Any edge(const Value<u32>& index) const { return cast(edges_[index], type_); }
  Value<u32> search(const Any& x) const {
    if (!capabilities().serial_warps)
      return collectives::partition_point(1U, count, [&](const Any& i) { return edge(i) <= x; }) - 1;
    // Every search takes equally many steps, so that a core predicts its one branch.
    Var<u32> bin = 0;
    Var<u32> candidates = count;
    while_loop([&] { return candidates > 1; },
               [&] {
                 const Value<u32> half = candidates / 2;
                 bin = select(edge(bin + half) <= x, bin + half, bin);
                 candidates -= half;
               });
    return bin;
  }
  Value<float> above_low(const Any& x) const {
    return is_float(type_) ? x - low_ : cast(x - low_, detail::bits_type(type_));
  }

  DType type_;
  In<Dynamic> edges_;
  Any low_;
  Any high_;
  Value<float> scale_;
  std::optional<Shared<u32>> guesses_;
};

void histogram_kernel(Plan plan, const Elements& samples, const In<Dynamic>& edges, const Out<u32>& counts,
                      const Value<u64>& count) {
  const DType type = samples.zeros()[0].dtype();
  const bool by_value = size_of(type) == 1;
  Bins bins(edges, type, by_value || plan.counters == 0 ? 0 : plan.counters + 1);
  if (plan.cells != 0) bins.tabulate_guesses(plan.cells);
  // A carry between words needs no 64-bit atomics.
  const auto add_to_output = [&](const Value<u32>& bin, const Value<u32>& more) {
    const Value<u32> before = atomic_add(counts[bin * plan.words], more);
    if (plan.words == 2) when(before + more < before, [&] { atomic_add(counts[2 * bin + 1], 1); });
  };
  const unsigned vector = by_value ? 16 : std::min<unsigned>(16 / size_of(type), 4);
  const unsigned run = block_size() == 1 ? 1 : vector;
  const auto for_each_sample = [&](const std::function<void(const Any&)>& body) {
    for_each_in_grid(samples, 0, count, run, plan.rows, [&](const Pack& sample) { body(sample[0]); });
  };
  if (plan.counters == 0) {
    return for_each_sample([&](const Any& sample) {
      bins.with_bin_of(sample, [&](const Value<u32>& bin) { add_to_output(bin, 1); });
    });
  }

  const Shared<u32> counters(std::size_t{plan.counters} * plan.copies);
  for_each_in_block(plan.counters * plan.copies, [&](auto i) { counters[i] = 0; });
  sync_block();
  const Span<u32> my_copy = counters.from(thread_id() % plan.copies);
  const auto tally = [&](const Value<u32>& counter) { atomic_add(my_copy[counter * plan.copies], 1); };
  for_each_sample(
      [&](const Any& sample) { by_value ? tally(bit_cast<u8>(sample)) : bins.with_bin_of(sample, tally); });
  sync_block();

  for_each_in_block(plan.counters, [&](auto counter) {
    Value<u32> sum = 0;
    for (u32 copy = 0; copy < plan.copies; ++copy)
      sum += counters[counter * plan.copies + (counter + copy) % plan.copies];
    const auto add_sum = [&](const Value<u32>& bin) { add_to_output(bin, sum); };
    when(sum != 0,
         [&] { by_value ? bins.with_bin_of(bit_cast(cast<u8>(counter), type), add_sum) : add_sum(counter); });
  });
}

Plan choose_plan(const Call& call, const Knobs& knobs, const RawView& samples, const RawView& edges,
                 std::size_t count_bytes) {
  constexpr std::size_t bytes_for_copies = 32 << 10;  // More would leave too few blocks on a compute unit.
  const std::size_t counters =
      samples.width == 1 ? byte_values : std::max<std::size_t>(std::bit_ceil(edges.size() - 1), byte_values);
  const std::size_t edge_bytes =
      samples.width == 1 ? 0 : (counters + 4) * size_of(comparison_type(samples.dtype, edges.dtype));
  const std::size_t room = std::max(call.capabilities().shared_memory, edge_bytes) - edge_bytes;
  const std::size_t copies =
      std::min<std::size_t>(knobs.copies, std::min(room, bytes_for_copies) / (sizeof(u32) * counters));
  return {.counters = sizeof(u32) * counters <= room ? static_cast<u32>(counters) : 0,
          .copies = static_cast<u32>(std::max<std::size_t>(std::bit_floor(copies), 1)),
          .rows = static_cast<u32>(knobs.rows),
          .words = static_cast<u32>(count_bytes / sizeof(u32))};
}

/// So many samples pay for a block's counters.
std::size_t worth_a_block(u32 counters, unsigned block) {
  return std::max<std::size_t>(4 * counters, 32 * block);
}

Thresholds::Sizes find_thresholds(const Call& call, DType /*type*/) {
  const unsigned block = fit_block(call, tuning.for_device(call.device()).block);
  return {block, 2 * worth_a_block(byte_values, block)};
}
const Thresholds thresholds{"histogram", find_thresholds};

void run_histogram(const Call& call, const RawView& samples, const std::optional<RawView>& edges,
                   bool are_even, const RawView& counts) {
  const RawView dense = contiguous_target(call, counts);
  call.state.zero(dense);
  if (edges && samples.size() != 0) {
    const Knobs& knobs = tuning.for_device(call.device());
    Plan plan = choose_plan(call, knobs, samples, *edges, counts.width);
    constexpr u32 cells_in_a_bin = 16;
    const bool table_fits =
        sizeof(u32) * cells_in_a_bin * plan.counters <= call.capabilities().shared_memory / 2;
    if (call.runs_on_cores() && !are_even && samples.width > 1 && table_fits)
      plan.cells = cells_in_a_bin * plan.counters;
    const RawView words = dense_view_at(dense, dense.size() * plan.words, sizeof(u32), DType::u32);
    // A core counts one sample at a time, and finds bins faster so than by gathers.
    const unsigned block = call.runs_on_cores() ? 1 : fit_block(call, knobs.block);
    // A block must have too few samples to overflow its counters.
    const std::size_t blocks = std::max(resident_blocks(call, fit_block(call, knobs.block),
                                                        samples.size() / worth_a_block(plan.counters, block)),
                                        ceil_div(samples.size(), 1U << 31));
    launch(call, {"histogram", block, blocks}, histogram_kernel, Fixed<Plan>{plan}, inputs({&samples, 1}),
           Reads{*edges}, Typed<u32>{words}, Passed<u64>{samples.size()});
  }
  run_copy(call, dense, counts);
}

/// Gives the number of bins.
std::size_t require_counts(const Call& call, const RawView& samples, const RawView& counts) {
  call.require_on_device("the samples", samples);
  require_room(call, "the counts", {counts}, 0, "themselves");
  require_apart(call, "the output", {counts}, "the samples", {samples}, InPlace::never);
  if (counts.size() == 0 || counts.size() > 1 << 26)
    reject("histogram: expected 1 to 2^26 counts, but got {}", counts.size());
  require_countable(call, "the counts", counts.dtype, samples.size());
  return counts.size();
}

}  // namespace
}  // namespace ops

void detail::histogram(Stream& stream, const RawView& samples, double low, double high,
                       const RawView& counts) {
  const runtime::Call call(stream, "histogram");
  call.moves(samples, counts);
  const std::size_t bins = ops::require_counts(call, samples, counts);
  if (!(low < high) || !std::isfinite(high - low))
    reject("histogram: expected low below high, and a finite distance between them, but got {} and {}", low,
           high);
  ops::run_histogram(call, samples, ops::even_edges(call, samples.dtype, low, high, bins), true, counts);
}

void detail::histogram(Stream& stream, const RawView& samples, const RawView& edges, const RawView& counts) {
  const runtime::Call call(stream, "histogram");
  call.moves(samples, edges, counts);
  ops::require_inputs(call, "the edges", {edges}, ops::require_counts(call, samples, counts) + 1,
                      "the counts and one more");
  ops::require_apart(call, "the output", {counts}, "the edges", {edges}, ops::InPlace::never);
  ops::check_edges(call, edges);
  ops::run_histogram(call, samples, ops::make_contiguous(call, edges), false, counts);
}

}  // namespace anywarp
