// The choice of tiles, and their tuning.

#include "ops/common/thresholds.hpp"
#include "ops/gemm/tile_kernel.hpp"
#include "ops/gemm/trial.hpp"

namespace anywarp::ops {
namespace {

/// The first five are rounded down to powers of two. They describe the largest tile, which shrinks to suit
/// the device and the product.
struct Knobs {
  /// Threads or warps of a block, down and across.
  int down;
  int across;
  /// The sums that each has, if those are floats. Doubles and scaled products have half as many.
  int rows;
  int columns;
  /// Bytes of a line of one slice in shared memory.
  int bytes;
  int band = 8;
  int min_blocks = 0;
};

struct ThreadKnobs : Knobs {
  ThreadKnobs(Knobs knobs = {16, 16, 4, 8, 32}) : Knobs(knobs) {}
};

struct FragmentKnobs : Knobs {
  FragmentKnobs(Knobs knobs = {2, 2, 32, 64, 64}) : Knobs(knobs) {}
  /// 0 for never, 1 where the device has tensor cores for the type, and 2 even where they are emulated.
  int use = 1;
};

const runtime::TuningTable<ThreadKnobs> thread_tuning{
    "gemm",
    {"matmul", "grouped_gemm"},
    product_trial<float>,
    {{"down", &Knobs::down, 4, 32, {8, 16}},
     {"across", &Knobs::across, 8, 32, {8, 16}},
     {"rows", &Knobs::rows, 4, 16, {4, 8, 16}},
     {"columns", &Knobs::columns, 4, 16, {4, 8, 16}},
     {"bytes", &Knobs::bytes, 16, 256, {32, 64, 128}},
     {"band", &Knobs::band, 1, 1024, {4, 16}},
     {"min_blocks", &Knobs::min_blocks, 0, 16, {0, 2}}},
    {{"nvidia", Knobs{.down = 16, .across = 16, .rows = 16, .columns = 8, .bytes = 32}},
     {"software", Knobs{.down = 8, .across = 8, .rows = 4, .columns = 4, .bytes = 16}}},
};

const runtime::TuningTable<FragmentKnobs> fragment_tuning{
    "fragment_gemm",
    {"gemm", "matmul", "grouped_gemm"},
    product_trial<half>,
    {{"down", &Knobs::down, 1, 8, {2, 4}},
     {"across", &Knobs::across, 1, 8, {2, 4}},
     {"rows", &Knobs::rows, 16, 128, {32, 64}},
     {"columns", &Knobs::columns, 16, 128, {32, 64}},
     {"bytes", &Knobs::bytes, 32, 256, {32, 64, 128}},
     {"band", &Knobs::band, 1, 1024, {4, 16}},
     {"min_blocks", &Knobs::min_blocks, 0, 16, {0, 2}},
     {"use", &FragmentKnobs::use, 0, 2}},
    {{"cuda/nvidia", Knobs{.down = 2, .across = 4, .rows = 64, .columns = 64, .bytes = 64}},
     {"nvidia", Knobs{.down = 2, .across = 2, .rows = 64, .columns = 64, .bytes = 64, .band = 16}}},
};

/// The shortest stretch of K that is worth a block of its own.
constexpr std::size_t least_piece = 256;

/// The lengths of M, N and K at which a product needs another tile, slice or piece.
Thresholds::Sizes sides_of(const Knobs& knobs, DType type) {
  return {static_cast<std::size_t>(knobs.down) * knobs.rows,
          static_cast<std::size_t>(knobs.across) * knobs.columns, knobs.bytes / size_of(type),
          2 * least_piece};
}
const Thresholds thread_thresholds{"gemm", [](const Call& call, DType type) {
                                     return sides_of(thread_tuning.for_device(call.device()), type);
                                   }};
const Thresholds fragment_thresholds{"fragment_gemm", [](const Call& call, DType type) {
                                       return sides_of(fragment_tuning.for_device(call.device()), type);
                                     }};

/// Every FP8 number is a half too.
DType fragment_type(const Problem& problem) {
  return size_of(problem.type()) == 1 ? DType::f16 : problem.type();
}

bool takes_fragments(const Call& call, const Problem& problem) {
  const int use = fragment_tuning.for_device(call.device()).use;
  if (use == 0 || (problem.type() == DType::f32 && !problem.tf32)) return false;
  return use == 2 || call.capabilities().matrices.has(fragment_type(problem));
}

class Planner {
 public:
  Planner(const Call& call, const Problem& problem, const Knobs& knobs, bool fragments)
      : problem_(problem), device_(call.capabilities()), sharer_threads_(fragments ? device_.warp_size : 1) {
    const auto power = [](int knob) { return std::bit_floor(static_cast<u32>(knob)); };
    const DType staged = fragments ? fragment_type(problem) : problem.to.sum;
    least_each_ = fragments ? fragment_size : static_cast<u32>(16 / size_of(staged));
    // A slice is at least one vector of the factors deep, and one fragment.
    least_depth_ = std::max<u32>(fragments ? fragment_size : 4, 16 / size_of(problem.type()));
    const std::size_t number_bytes = fragments ? std::min<std::size_t>(size_of(staged), 4) : size_of(staged);
    plan = {.rows = {power(knobs.down), power(knobs.rows)},
            .columns = {power(knobs.across), std::max(power(knobs.columns), least_each_)},
            .depth = std::clamp<u32>(power(knobs.bytes) / number_bytes, least_depth_, scale_block_size),
            .ragged = 0,
            .fragments = fragments,
            .staged_type = static_cast<u32>(staged),
            .band = static_cast<u32>(knobs.band)};
    if (problem.to.sum == DType::f64 || problem.a.scales) {
      u32& longer = plan.rows.each > plan.columns.each ? plan.rows.each : plan.columns.each;
      longer = std::max(longer / 2, least_each_);
    }
    fit_product(compute_units(call));
    fit_device();
    plan.ragged = problem.k() % plan.depth != 0;
  }

  u32 threads() const { return plan.rows.sharers * plan.columns.sharers * sharer_threads_; }
  std::size_t tiles() const { return problem_.tiles(plan.rows.lines(), plan.columns.lines()); }

  TilePlan plan{};

 private:
  bool halve_sharers(Side& side) const {
    const u32 patch = &side == &plan.rows ? 4 : 8;
    if (side.sharers <= (plan.fragments != 0 ? 1 : patch)) return false;
    side.sharers /= 2;
    return true;
  }

  /// False if it is as small as it can be. It keeps a vector of any type.
  bool halve(Side& side) const {
    if (side.lines() <= 16) return false;
    if (side.each <= least_each_) return halve_sharers(side);
    side.each /= 2;
    return true;
  }

  bool halve_longer() {
    const bool wide = plan.columns.lines() > plan.rows.lines();
    return halve(wide ? plan.columns : plan.rows) || halve(wide ? plan.rows : plan.columns);
  }

  void fit_product(std::size_t units) {
    constexpr u32 least_worthwhile_area = 64 * 64;
    const std::size_t rows =
        problem_.offsets ? 2 * ceil_div(problem_.m(), problem_.matrices()) : problem_.m();
    while (plan.rows.lines() / 2 >= rows && halve(plan.rows)) {
    }
    while (plan.columns.lines() / 2 >= problem_.n() && halve(plan.columns)) {
    }
    while (tiles() < units * 3 / 4 && plan.rows.lines() * plan.columns.lines() > least_worthwhile_area &&
           halve_longer()) {
    }
  }

  void fit_device() {
    while (threads() > device_.max_block_size && (halve_sharers(plan.columns) || halve_sharers(plan.rows))) {
    }
    while (shared_bytes() > device_.shared_memory && plan.depth > least_depth_) plan.depth /= 2;
    while (shared_bytes() > device_.shared_memory && (halve_sharers(plan.columns) || halve_longer())) {
    }
  }

  std::size_t shared_bytes() const {
    const std::size_t slices = SliceLayout(plan, plan.rows.lines(), inner_axis(problem_.a.values)).size +
                               SliceLayout(plan, plan.columns.lines(), inner_axis(problem_.b.values)).size;
    const std::size_t scales = problem_.a.scales ? plan.rows.lines() + plan.columns.lines() : 0;
    const std::size_t exchange = plan.fragments != 0 ? threads() / sharer_threads_ * exchange_size : 0;
    return 2 * (slices * size_of(plan.staged()) + scales * sizeof(float)) +
           exchange * size_of(problem_.to.sum);
  }

  const Problem& problem_;
  const Capabilities& device_;
  u32 sharer_threads_;
  u32 least_each_ = 0;
  u32 least_depth_ = 0;
};

Factor with_whole_vectors(const Call& call, Factor factor) {
  if (!has_whole_vectors(factor.values, inner_axis(factor.values)))
    factor.values = repack(call, factor.values);
  return factor;
}

}  // namespace

void gemm_by_tiles(const Call& call, const Problem& problem) {
  const bool fragments = takes_fragments(call, problem);
  const Knobs& knobs = fragments ? static_cast<const Knobs&>(fragment_tuning.for_device(call.device()))
                                 : thread_tuning.for_device(call.device());
  const Planner planner(call, problem, knobs, fragments);
  const TilePlan& plan = planner.plan;
  const std::size_t tiles = require_blocks(call, planner.tiles());
  const Split split = choose_split(call, problem, tiles, least_piece, plan.depth);

  const Factor a = with_whole_vectors(call, problem.a);
  const Factor b = with_whole_vectors(call, problem.b);
  const std::size_t row_tiles = problem.row_tiles(plan.rows.lines());
  std::optional<RawView> groups;
  if (problem.offsets) groups = find_group_tiles(call, problem, plan.rows.lines()).reshape({1, row_tiles, 4});
  multiply_in_pieces(call, problem, split, [&](const Destination& to) {
    launch(call,
           {fragments ? "gemm_fragments" : "gemm", planner.threads(), tiles * split.pieces,
            static_cast<unsigned>(knobs.min_blocks)},
           tile_kernel, Fixed<TilePlan>{plan}, FactorArgument{a}, FactorArgument{b}, OutputArgument{to},
           ExtentsArgument{problem, split.length}, OptionalStack{groups},
           Passed<u32>{static_cast<u32>(row_tiles)});
  });
}

}  // namespace anywarp::ops
