// The choice of tiles for warps on tensor cores and for threads, and its tuning.

#include "ops/common/thresholds.hpp"
#include "ops/gemm/tiling.hpp"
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
  /// Bytes of a line of one tile in shared memory.
  int bytes;
  int band = 8;
  int min_blocks = 0;
  /// The stages for which shared memory must have room. It gets more where they fit.
  int least_stages = 2;
};

struct ThreadKnobs : Knobs {
  ThreadKnobs(Knobs knobs = {16, 16, 4, 8, 32}) : Knobs(knobs) {}
};

struct FragmentKnobs : Knobs {
  FragmentKnobs(Knobs knobs = {2, 2, 32, 64, 64}) : Knobs(knobs) {}
  /// 0 leaves all products to threads.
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
     {"least_stages", &Knobs::least_stages, 1, 2, {1, 2}},
     {"use", &FragmentKnobs::use, 0, 1}},
    {{"cuda/nvidia", Knobs{.down = 2, .across = 4, .rows = 64, .columns = 64, .bytes = 64}},
     {"vulkan/nvidia",
      Knobs{.down = 2, .across = 2, .rows = 64, .columns = 64, .bytes = 128, .band = 16, .least_stages = 1}},
     {"nvidia", Knobs{.down = 2, .across = 2, .rows = 64, .columns = 64, .bytes = 64, .band = 16}}},
};

/// The shortest stretch of K that is worth a block of its own.
constexpr std::size_t least_piece = 256;

/// The lengths of M, N and K at which a product needs another tile, round or piece.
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
DType type_on_tensor_cores(DType type) { return size_of(type) == 1 && is_float(type) ? DType::f16 : type; }

bool takes_tensor_cores(const Device& device, DType type, bool tf32) {
  const MatrixTypes& matrices = device.capabilities().matrices;
  const auto fits = [&](const CooperativeShape& shape) {
    return shape.operand == type_on_tensor_cores(type) && fragment_size % shape.m == 0 &&
           fragment_size % shape.n == 0 && 32 % (shape.k * size_of(shape.operand)) == 0;
  };
  if (fragment_tuning.for_device(device.state()).use == 0 || (type == DType::f32 && !tf32)) return false;
  return matrices.cooperative_count != 0
             ? std::ranges::any_of(matrices.cooperative_shapes(), fits)
             : matrices.ptx_architecture != 0 && matrices.has(type_on_tensor_cores(type));
}

/// How the rows or the columns of a tile are shared among threads or warps.
struct Sharing {
  u32 sharers;
  /// The lines that each has.
  u32 each;

  u32 lines() const { return sharers * each; }
};

class Planner {
 public:
  Planner(const Device& device, DType type, bool tf32, bool is_scaled)
      : by_warps_(takes_tensor_cores(device, type, tf32)),
        knobs_(by_warps_ ? static_cast<const Knobs&>(fragment_tuning.for_device(device.state()))
                         : thread_tuning.for_device(device.state())),
        device_(device.capabilities()),
        is_scaled_(is_scaled),
        staged_bytes_(size_of(by_warps_            ? type_on_tensor_cores(type)
                              : type == DType::f64 ? type
                                                   : DType::f32)),
        least_each_(by_warps_ ? fragment_size : 16 / staged_bytes_),
        // A tile is at least one vector of the operands deep, and one product of the tensor cores.
        least_depth_(by_warps_ ? std::max<u32>(fragment_size, 32 / size_of(type))
                               : std::max<u32>(4, 16 / size_of(type))) {
    const auto power = [](int knob) { return std::bit_floor(static_cast<u32>(knob)); };
    rows_ = {power(knobs_.down), power(knobs_.rows)};
    columns_ = {power(knobs_.across), std::max(power(knobs_.columns), least_each_)};
    depth_ = std::clamp<u32>(power(knobs_.bytes) / (by_warps_ ? std::min(staged_bytes_, 4U) : staged_bytes_),
                             least_depth_, scale_block_size);
    if (type == DType::f64 || is_scaled) {
      u32& longer = rows_.each > columns_.each ? rows_.each : columns_.each;
      longer = std::max(longer / 2, least_each_);
    }
  }

  ProductTile tile() const { return {rows_.lines(), columns_.lines(), depth_, threads()}; }

  unsigned min_blocks() const { return knobs_.min_blocks; }

  ir::TileHints hints() const {
    return {.most_stages = most_stages_,
            .cluster = 1,
            .band = static_cast<u32>(knobs_.band),
            .down = static_cast<u16>(rows_.sharers),
            .fastest = by_warps_ ? ir::Engine::mma : ir::Engine::threads};
  }

  void fit_product(const Problem& problem, std::size_t units) {
    constexpr u32 least_worthwhile_area = 64 * 64;
    constexpr std::size_t long_piece = 1024;
    const u32 elements_of_a_stage = (rows_.lines() + columns_.lines()) * depth_;
    const std::size_t rows = problem.offsets ? 2 * ceil_div(problem.m(), problem.matrices()) : problem.m();
    while (rows_.lines() / 2 >= rows && halve(rows_)) {
    }
    while (columns_.lines() / 2 >= problem.n() && halve(columns_)) {
    }
    // Two blocks of the largest tile fit on a compute unit. Long pieces of K fill those places better than
    // small tiles do.
    const std::size_t to_fill = 2 * units / problem.tiles(rows_.lines(), columns_.lines());
    if (by_warps_ && !problem.offsets && to_fill > 1 && problem.k() / to_fill >= long_piece)
      pieces_ = to_fill;
    while (problem.tiles(rows_.lines(), columns_.lines()) * pieces_ <
               (by_warps_ ? units * 5 / 4 : units * 3 / 4) &&
           rows_.lines() * columns_.lines() > least_worthwhile_area && halve_longer()) {
    }
    // A smaller tile keeps as many loads under way by being deeper. A short K leaves shared memory to more
    // blocks.
    while ((rows_.lines() + columns_.lines()) * 2 * depth_ <= elements_of_a_stage &&
           depth_ < (by_warps_            ? scale_block_size
                     : staged_bytes_ == 8 ? 4
                                          : 16))
      depth_ *= 2;
    while (depth_ / 2 >= std::max<std::size_t>(problem.k(), least_depth_)) depth_ /= 2;
    if (problem.k() <= depth_) most_stages_ = 1;
  }

  bool is_by_warps() const { return by_warps_; }
  /// Of K, if the tile was kept large for their sake.
  std::size_t pieces() const { return pieces_; }

  void fit_device() {
    // More sums than these would not stay in a thread's registers.
    constexpr u32 most_sums = 256;
    while (rows_.each * columns_.each * ceil_div(staged_bytes_, 4) > most_sums * sharer_threads() &&
           halve_longer()) {
    }
    while (threads() > device_.max_block_size && (halve_sharers(columns_) || halve_sharers(rows_))) {
    }
    while (shared_bytes() > device_.shared_memory && depth_ > least_depth_) depth_ /= 2;
    while (shared_bytes() > device_.shared_memory && (halve_sharers(columns_) || halve_longer())) {
    }
  }

 private:
  u32 sharer_threads() const { return by_warps_ ? device_.warp_size : 1; }
  u32 threads() const { return rows_.sharers * columns_.sharers * sharer_threads(); }

  bool halve_sharers(Sharing& side) const {
    const u32 patch = &side == &rows_ ? 4 : 8;
    if (side.sharers <= (by_warps_ ? 1 : patch)) return false;
    side.sharers /= 2;
    return true;
  }

  /// False if it is as small as it can be. It keeps a vector of any type.
  bool halve(Sharing& side) const {
    if (side.lines() <= 16) return false;
    if (side.each <= least_each_) return halve_sharers(side);
    side.each /= 2;
    return true;
  }

  bool halve_longer() {
    const bool wide = staged_bytes_ == 8 && !by_warps_ ? columns_.lines() >= rows_.lines()
                                                       : columns_.lines() > rows_.lines();
    return halve(wide ? columns_ : rows_) || halve(wide ? rows_ : columns_);
  }

  /// About what the stages take, with the boxes through which warps store.
  std::size_t shared_bytes() const {
    constexpr std::size_t box_bytes = 1280;
    const std::size_t line = depth_ * staged_bytes_ +
                             (by_warps_ && device_.matrices.cooperative_count != 0 ? 16 : 0) +
                             (is_scaled_ ? sizeof(float) : 0);
    const std::size_t padding = by_warps_ ? 0 : std::size_t{2} * 16 * depth_;
    return knobs_.least_stages * ((rows_.lines() + columns_.lines()) * line + padding) +
           (by_warps_ ? threads() / device_.warp_size * box_bytes : 0);
  }

  bool by_warps_;
  const Knobs& knobs_;
  const Capabilities& device_;
  bool is_scaled_;
  u32 staged_bytes_;
  u32 least_each_;
  u32 least_depth_;
  Sharing rows_{};
  Sharing columns_{};
  u32 depth_ = 0;
  u32 most_stages_ = 0;
  std::size_t pieces_ = 1;
};

}  // namespace

ProductTile largest_tile_for_warps(const Device& device, DType type, bool tf32) {
  Planner planner(device, type, tf32, false);
  planner.fit_device();
  return planner.tile();
}

Tiling tile_for_warps(const Call& call, const Problem& problem) {
  Planner planner(call.state.device, problem.type(), problem.tf32, problem.a.scales.has_value());
  planner.fit_product(problem, compute_units(call));
  planner.fit_device();
  const ProductTile tile = planner.tile();
  // Several blocks of warps fit on a compute unit, so pieces of K that fill it once count as half.
  const std::size_t tiles = problem.tiles(tile.rows, tile.columns);
  const bool counts_as_is = !planner.is_by_warps() || planner.pieces() > 1;
  const std::size_t blocks = counts_as_is                  ? tiles
                             : tiles < compute_units(call) ? ceil_div(tiles, 2)
                                                           : 2 * tiles;
  const MatrixTypes& matrices = call.capabilities().matrices;
  const bool converts = planner.is_by_warps() && size_of(problem.type()) == 1 &&
                        !(matrices.float8 && matrices.cooperative_count != 0);
  const std::size_t fewest_lines =
      std::min(problem.m() / (problem.offsets ? problem.matrices() : 1), problem.n());
  return {.tile = tile,
          .split = choose_split(call, problem, blocks, least_piece, tile.depth),
          .hints = planner.hints(),
          .min_blocks = planner.min_blocks(),
          .widens_float8 = converts && fewest_lines >= 512 && problem.k() % 8 == 0};
}

}  // namespace anywarp::ops
