// Models of a product's time. Their constants are fitted to some hundred shapes on an H100, in all their
// tiles.

#include "ops/gemm/hopper_cycles.hpp"

#include <numeric>

namespace anywarp::ops {
namespace {

double real(std::size_t count) { return static_cast<double>(count); }

/// How persistent blocks take their tiles.
struct Waves {
  Waves(const Problem& problem, const Tiling& tiling, std::size_t units) {
    const std::size_t cluster = tiling.hints.cluster;
    const std::size_t tiles =
        problem.tiles(tiling.tile.rows * cluster, tiling.tile.columns) * tiling.split.pieces;
    count = real(ceil_div(tiles, units / cluster));
    blocks = real(tiles * cluster) / count;
    rounds = real(ceil_div(std::min(tiling.split.length, problem.k()), tiling.tile.depth));
  }

  double count;
  /// At work in each, on average.
  double blocks;
  /// Of the pipeline, for each tile.
  double rounds;
};

/// Of one round. Narrow products wait for shared memory.
double wgmma_cycles(const ProductTile& tile) {
  return real(std::max(2 * tile.columns, 64 + tile.columns) * tile.rows) / 64;
}

/// TMA takes a time for each line of a box, however short.
double stored_lines(const Problem& problem, const Tiling& tiling) {
  const ProductTile& tile = tiling.tile;
  const std::size_t width = tiling.split.pieces > 1 ? size_of(problem.to.sum) : problem.to.c.width;
  return real(tile.rows * (tile.columns / std::gcd(tile.columns, line_bytes / width)));
}

/// Whether its lines straddle those of the cache. A factor that is first repacked gets better ones.
bool straddles_lines(const Factor& factor) {
  const std::size_t inner = inner_axis(factor.values);
  return !factor.unfolded && has_aligned_lines(factor.values, inner) &&
         factor.values.strides[3 - inner] % line_bytes != 0;
}

/// A round takes the time of the tensor cores, and one for each line that any block asks of the L2 cache.
/// This model is fitted to convolutions too, and to the mean of a warm and a cold cache.
double cycles_of_16_bits(const Problem& problem, const Tiling& tiling, std::size_t units) {
  const ProductTile& tile = tiling.tile;
  const Waves waves(problem, tiling, units);
  const double area = tile.rows * tile.columns;
  const double of_a =
      real(std::min<std::size_t>(tile.rows, problem.m())) * (straddles_lines(problem.a) ? 1.8 : 1);
  double of_b = real(std::min<std::size_t>(tile.columns, problem.n())) / tiling.hints.cluster *
                (straddles_lines(problem.b) ? 3.1 : 1);
  if (inner_axis(problem.b.values) != 2) of_b *= 64.0 / std::gcd(tile.columns, 64U);
  // Neighbouring blocks ask for the same lines of B, and the cache merges some of their requests.
  if (problem.m() > std::size_t{tile.rows} * tiling.hints.cluster) of_b /= 2;
  const double of_a_round = 0.95 * wgmma_cycles(tile) + (0.018 * waves.blocks + 0.03) * (of_a + of_b) + 8;
  const double of_a_store = 935 + 1.64 * stored_lines(problem, tiling) + area / 26.6;
  const double finishing =
      tiling.split.pieces > 1 ? 4050 + real(tiling.split.pieces * problem.to.c.size()) / 435 : 0;
  // Nothing hides the way out of the last tiles.
  return waves.count * (waves.rounds * of_a_round + of_a_store) + area / 10 + finishing;
}

/// For all types but those of 16 bits.
class Timer {
 public:
  Timer(const Problem& problem, std::size_t units, bool by_wgmma)
      : problem_(problem),
        units_(units),
        by_wgmma_(by_wgmma),
        results_(real(problem.to.c.size() / (problem.offsets ? problem.matrices() : 1))),
        bytes_(real(problem.a.distinct_elements() + problem.b.distinct_elements()) *
                   real(size_of(problem.type())) +
               results_ * real(problem.to.c.width)) {}

  double cycles(const Tiling& tiling) const {
    constexpr double to_start_a_cluster = 3200;
    constexpr double to_launch_the_finish = 9800;
    const ProductTile& tile = tiling.tile;
    const Split& split = tiling.split;
    const Waves waves(problem_, tiling, units_);
    const double working =
        waves.count * (waves.rounds * of_a_round(tiling, waves.blocks) + of_a_store(tiling));
    const double moving = bytes_ / out_of_memory;
    const double finishing = to_launch_the_finish + real(split.pieces) * results_ * 2 *
                                                        real(size_of(problem_.to.sum)) / out_of_memory;
    // Nothing hides the way out of the last tiles.
    return std::max(working, moving) + std::min(working, moving) / 11 + tile.rows * tile.columns / 18.0 +
           (tiling.hints.cluster > 1 ? to_start_a_cluster : 0) + (split.pieces > 1 ? finishing : 0);
  }

 private:
  // Bytes a cycle.
  static constexpr double into_a_block = 50;
  static constexpr double out_of_the_cache = 6300;
  static constexpr double out_of_memory = 1400;

  double of_the_tensor_cores(const Tiling& tiling) const {
    const double rows = tiling.tile.rows;
    const double columns = tiling.tile.columns;
    if (!by_wgmma_) {
      const double products_a_cycle = sums_doubles(problem_.type(), problem_.tf32) ? 128 : 830;
      return rows * columns * tiling.tile.depth / products_a_cycle + (tiling.tile.threads == 128 ? 150 : 34);
    }
    const bool promotes =
        size_of(problem_.type()) == 1 && (problem_.a.scales || !tiling.hints.skips_promotion);
    return wgmma_cycles(tiling.tile) + (promotes ? std::max(94.0, rows * columns / 200.0) : 0);
  }

  /// The slower of the tensor cores and the way from the L2 cache, while `blocks` are at work.
  double of_a_round(const Tiling& tiling, double blocks) const {
    const bool is_mostly_empty = by_wgmma_ && has_few_rows(problem_);
    const double rows = is_mostly_empty ? real(problem_.m()) : tiling.tile.rows;
    const double lines = rows + real(tiling.tile.columns) / tiling.hints.cluster;
    const double latency = is_mostly_empty ? 200 : 0;
    const double loading = lines * line_bytes * std::max(1 / into_a_block, blocks / out_of_the_cache);
    return std::max({of_the_tensor_cores(tiling), loading, latency}) + loading / 6.7 + 27;
  }

  double of_a_store(const Tiling& tiling) const {
    const ProductTile& tile = tiling.tile;
    return 440 + 1.2 * stored_lines(problem_, tiling) + tile.rows * tile.columns / (by_wgmma_ ? 41.0 : 13.0);
  }

  const Problem& problem_;
  std::size_t units_;
  bool by_wgmma_;
  double results_;
  /// Of the operands and the results.
  double bytes_;
};

}  // namespace

double estimate_cycles(const Problem& problem, const Tiling& tiling, std::size_t units, bool by_wgmma) {
  return size_of(problem.type()) == 2 ? cycles_of_16_bits(problem, tiling, units)
                                      : Timer(problem, units, by_wgmma).cycles(tiling);
}

}  // namespace anywarp::ops
