// The choice of attention's tiles and grid, and its tuning.

#include "ops/attention/tiling.hpp"

#include "anywarp/transform.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/gemm/tiling.hpp"
#include "runtime/tile_launch.hpp"

namespace anywarp::ops {
namespace {

/// For each, 0 leaves the choice to the library.
struct AttentionKnobs {
  /// The most queries of a block, and the most keys of a round.
  int rows = 0;
  int keys = 0;
  int pieces = 0;
  /// 1 keeps a round's products apart from the next one's softmax, and 2 overlaps them wherever that works.
  int overlap = 0;
};

/// The queries are zeros and the values are small whole numbers, so that every tiling gives the same bits.
Trial attention_trial(Stream& stream, std::size_t count) {
  constexpr std::size_t depth = 64;
  constexpr std::size_t length = 1024;
  const Shape shape{1, ceil_div(count, 16 * depth * length), length, depth};
  const auto numbers = [&](unsigned below) {
    View<half> values = Array<half>(stream, shape);
    transform(stream, trial_array(stream, shape, below), values, [=](auto bits) { return bits % below; });
    return values.raw();
  };
  const Attention attention{numbers(1), numbers(5), numbers(7), numbers(1), {}, {}, 1};
  return {[attention, &stream] { attend({stream, "attention"}, attention); }, {attention.result}};
}

const runtime::TuningTable<AttentionKnobs> attention_tuning{
    "attention",
    {},
    attention_trial,
    {{"rows", &AttentionKnobs::rows, 0, 256, {64, 128}},
     {"keys", &AttentionKnobs::keys, 0, 256, {32, 64, 128}},
     {"pieces", &AttentionKnobs::pieces, 0, 1024},
     {"overlap", &AttentionKnobs::overlap, 0, 2}},
    {}};

/// The numbers of queries and of keys at which a tile changes, or another is needed.
const Thresholds attention_thresholds{"attention", [](const Call& /*call*/, DType /*type*/) {
                                        return Thresholds::Sizes{16, 32, 64, 128, 192};
                                      }};

/// A knob as a whole number of `unit`s, or `otherwise`.
u32 in_units(int knob, u32 unit, u32 otherwise) {
  return knob == 0 ? otherwise : std::max(static_cast<u32>(knob) / unit, 1U) * unit;
}

u32 padded_side(std::size_t length, u32 most) {
  return static_cast<u32>(std::min<std::size_t>(round_up(length, 16), most));
}

void fit_warpgroups(AttentionTiling& tiling, const Attention& attention, const AttentionKnobs& knobs,
                    std::size_t units) {
  const std::size_t depth = attention.query.shape[3];
  tiling.is_deep = depth > 256;
  tiling.depth = padded_side(depth, tiling.is_deep ? 64 : 256);
  tiling.width = padded_side(attention.value.shape[3], 256);
  const bool is_wide = std::max(tiling.depth, tiling.width) > 128;
  if (tiling.mask == MaskKind::elements && !is_wide) tiling.mask = MaskKind::whole_tiles;
  const bool has_large_mask =
      tiling.mask == MaskKind::whole_tiles && (tiling.depth > 64 || attention.mask->width > 2);
  // The softmax of a narrow head takes longer than its products, and a third warpgroup hides more of it.
  const std::size_t queries = attention.queries();
  const bool suits_three = std::max(tiling.depth, tiling.width) <= 64 && !tiling.is_causal &&
                           !has_large_mask && round_up(queries, 192) * 15 <= round_up(queries, 128) * 16;
  const auto blocks = [&](u32 rows) {
    return attention.batch() * attention.heads() * ceil_div(queries, rows);
  };
  const u32 rows = queries <= 64 || blocks(64) <= units ? 64 : suits_three && blocks(128) > units ? 192 : 128;
  tiling.rows = std::min(in_units(knobs.rows, 64, rows), is_wide ? 128U : 192U);
  const u32 keys = attention.keys() <= 64 ? 64 : 128;
  tiling.keys = std::min(in_units(knobs.keys, 16, keys), is_wide || has_large_mask ? 64U : 128U);
  tiling.threads = 2 * tiling.rows;
  const bool is_long = attention.keys() > std::size_t{2} * tiling.keys && queries > 64;
  tiling.overlaps = !tiling.is_deep && (knobs.overlap == 0 ? is_long : knobs.overlap == 2);
  tiling.is_persistent = true;
  // With two stages of queries, the next tile's keys arrive while this one's results leave.
  tiling.hints.lone_stages = is_wide || tiling.rows * tiling.depth > 128 * 128 ? 1 : 2;
}

/// At least what one stage takes, with the boxes through which warps store. Unless lanes hold elements in the
/// order of mma.sync, the weights and the partial results of reductions pass through shared memory too.
std::size_t shared_bytes(const AttentionTiling& tiling, std::size_t width, bool has_mma_order) {
  const auto tile = [&](std::size_t rows, std::size_t columns) {
    return (rows + (has_mma_order ? 0 : 16 / width)) * (columns * width + 16);
  };
  const std::size_t tiles = (tiling.holds_queries ? 0 : tile(tiling.rows, tiling.depth)) +
                            tile(tiling.keys, tiling.depth) + tile(tiling.keys, tiling.width) +
                            std::size_t{tiling.keys} * 8;
  const std::size_t partials = std::size_t{tiling.rows} * 33 * std::max<std::size_t>(width, 4) + 1024;
  return tiles + std::size_t{tiling.threads} * 48 +
         (has_mma_order ? 0 : tile(tiling.rows, tiling.keys) + partials);
}

void fit_warps(AttentionTiling& tiling, const Attention& attention, const AttentionKnobs& knobs,
               const Device& on) {
  const Capabilities& device = on.capabilities();
  const DType type = attention.query.dtype;
  const bool by_warps = size_of(type) == 2 && device.matrices.has(type) && device.warp_size > 1;
  const bool has_mma_order =
      by_warps && (device.matrices.ptx_architecture != 0 || runtime::has_mma_order(on));
  const std::size_t width = by_warps ? 2 : size_of(detail::at_least_float32(type));
  const auto power = [](int knob, u32 otherwise) { return std::bit_floor(in_units(knob, 16, otherwise)); };
  tiling.depth = padded_side(attention.query.shape[3], 256);
  tiling.width = padded_side(attention.value.shape[3], type == DType::f64 ? 64 : 128);
  tiling.rows = std::min(power(knobs.rows, has_mma_order ? 128 : 64),
                         std::bit_ceil(padded_side(attention.queries(), 256)));
  tiling.keys = std::min(power(knobs.keys, 64), std::bit_ceil(padded_side(attention.keys(), 128)));
  // A warp on tensor cores has 16 rows.
  const auto threads = [&] {
    return by_warps ? tiling.rows / 16 * device.warp_size : std::max(2 * tiling.rows, 64U);
  };
  while (threads() > device.max_block_size && tiling.rows > 16) tiling.rows /= 2;
  // The next round's tiles may have to wait in the threads' registers.
  constexpr u32 bytes_in_registers = 256;
  while (tiling.keys > 16 && tiling.keys * (tiling.depth + tiling.width) * size_of(type) >
                                 std::size_t{threads()} * bytes_in_registers)
    tiling.keys /= 2;
  for (;;) {
    tiling.threads = std::min(threads(), device.max_block_size);
    if (shared_bytes(tiling, width, has_mma_order) <= device.shared_memory) break;
    if (has_mma_order && tiling.depth <= 128 && !tiling.holds_queries) {
      tiling.holds_queries = true;
    } else if (tiling.keys > 16 && (tiling.holds_queries || 2 * tiling.keys > tiling.rows)) {
      tiling.keys /= 2;
    } else if (tiling.rows > 16) {
      tiling.rows /= 2;
    } else if (u32& longer = 2 * tiling.depth > tiling.width ? tiling.depth : tiling.width; longer > 16) {
      longer = std::bit_floor(longer - 1);
    } else {
      break;
    }
  }
  tiling.is_deep = attention.query.shape[3] > tiling.depth;
  tiling.hints.down = static_cast<u16>(tiling.threads / (by_warps ? device.warp_size : 8));
  tiling.hints.fastest = ir::Engine::mma;
}

}  // namespace

AttentionTiling choose_attention_tiling(const Call& call, const Attention& attention) {
  const AttentionKnobs& knobs = attention_tuning.for_device(call.device());
  AttentionTiling tiling{};
  tiling.is_causal = attention.causal_offset.has_value();
  if (attention.mask) {
    const bool is_by_key = attention.queries() == 1 || attention.mask->strides[2] == 0;
    tiling.mask = is_by_key ? MaskKind::by_key : MaskKind::elements;
  }
  const DType type = attention.query.dtype;
  if (size_of(type) == 2 && takes_warpgroups(call.state.device, type, false)) {
    fit_warpgroups(tiling, attention, knobs, compute_units(call));
  } else {
    fit_warps(tiling, attention, knobs, call.state.device);
  }
  tiling.hints.band = 1 << 20;  // The blocks of a head share its keys and values.
  return tiling;
}

AttentionGrid choose_attention_grid(const Call& call, const Attention& attention,
                                    const AttentionTiling& tiling) {
  // Of a piece. The more queries, the more their partial results cost.
  const std::size_t least_rounds = attention.queries() <= 16 ? 2 : 6;
  constexpr std::size_t most_pieces = 32;
  const AttentionKnobs& knobs = attention_tuning.for_device(call.device());
  const std::size_t heads = attention.batch() * attention.heads();
  const std::size_t tiles = ceil_div(attention.queries(), tiling.rows);
  const std::size_t rounds = ceil_div(attention.keys(), tiling.keys);
  // Where blocks are small, several run on each compute unit.
  const std::size_t places =
      compute_units(call) * (tiling.is_persistent ? 1 : std::clamp(512 / tiling.threads, 2U, 8U));
  std::size_t wanted = knobs.pieces != 0
                           ? knobs.pieces
                           : std::min({places / (heads * tiles), rounds / least_rounds, most_pieces});
  if (const u32 limit = call.capabilities().loop_limit; limit != 0)
    wanted = std::max(wanted, ceil_div(rounds * (16 + ceil_div(attention.query.shape[3], 16)) * 16, limit));
  const std::size_t rounds_of_a_piece = ceil_div(rounds, std::max<std::size_t>(wanted, 1));
  const std::size_t pieces = ceil_div(rounds, rounds_of_a_piece);
  const bool pairs =
      tiling.is_persistent && tiling.is_causal && tiles > 1 && heads * tiles > places && pieces == 1;
  return {pairs,
          pieces,
          rounds_of_a_piece * tiling.keys,
          {pairs ? ceil_div(tiles, 2) : tiles, attention.heads(), attention.batch() * pieces}};
}

}  // namespace anywarp::ops
