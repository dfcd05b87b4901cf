// Attention by tiles, with the online softmax of Milakov and Gimelshein, as in FlashAttention.

#include <numbers>

#include "ops/attention/heads.hpp"
#include "ops/attention/softmax.hpp"
#include "ops/gemm/arguments.hpp"

namespace anywarp::ops {
namespace {

using Tile = SharedTile<Dynamic>;
using Sums = Accumulator<Dynamic>;

template <class T>
struct AttentionSizes {
  T pieces;
  T queries;
  T keys;
  T depth;
  /// Query `i` sees the keys below `i % period + visible`, which wraps round where it is negative.
  T period;
  T visible;
  T rounds_of_a_piece;
};

/// What is compiled in besides the tiling.
struct AttentionForm {
  /// The heads that share their keys and values.
  u32 group;
  /// Whether the rows are the queries of several heads, so that their positions start again.
  bool has_period;
  bool pairs_tiles;
  /// Whether scores are scaled only in the exponent of their weights. That saves an instruction for each, but
  /// needs a positive scale and no mask.
  bool scales_late;
  bool is_split;
};

struct Operands {
  Heads query;
  Heads key;
  Heads value;
  std::optional<Heads> mask;
};

/// One tile of queries, which meets its keys from the last to the first. Only the first rounds then lie at an
/// edge.
class QueryTile {
 public:
  QueryTile(const AttentionTiling& tiling, const AttentionForm& form, const Operands& all,
            const AttentionSizes<Value<u32>>& sizes, const Any& scale, const Value<u32>& row)
      : top({tiling.rows, 1}, cast(-INFINITY, scale.dtype())),
        total({tiling.rows, 1}, cast(0, scale.dtype())),
        sums({tiling.rows, tiling.width}, cast(0, scale.dtype())),
        batch(form.is_split ? block_id(Axis::z) / sizes.pieces : block_id(Axis::z)),
        piece(form.is_split ? block_id(Axis::z) % sizes.pieces : Value<u32>(0)),
        tiling_(tiling),
        form_(form),
        sizes_(sizes),
        scale_(scale),
        row_(row),
        query_(all.query.of(batch, head)),
        key_(all.key.of(batch, head / form.group)),
        value_(all.value.of(batch, head / form.group)) {
    if (all.mask) mask_.emplace(all.mask->of(batch, head));
    Value<i32> end = sizes.keys;
    seen_by_all_ = end;
    if (tiling.is_causal) {
      const Value<i32> visible = sizes.visible;
      end = clamp(cast<i32>(min(row + tiling.rows, sizes.period)) - 1 + visible, 0, end);
      seen_by_all_ = min(cast<i32>(form.has_period ? Value<u32>(0) : row) + visible, seen_by_all_);
    }
    const Value<i32> first = piece * sizes.rounds_of_a_piece;
    end_round_ = min(cast<i32>((cast<u32>(end) + (tiling.keys - 1)) / tiling.keys),
                     first + cast<i32>(sizes.rounds_of_a_piece));
    rounds_ = end_round_ - first;
  }

  void run() {
    if (!tiling_.is_deep) queries_.emplace(load_queries());
    tiling_.overlaps ? run_overlapped() : run_in_turn();
  }

  /// A score in the units in which `weight_of` takes it.
  Any scaled(const Any& score) const { return form_.scales_late ? score * scale_ : score; }

  /// Of each row: the greatest score so far, the sum of the weights, and the sums of the weighted values. The
  /// last two are relative to the first.
  Sums top;
  Sums total;
  Sums sums;
  const Value<u32> batch;
  const Value<u32> piece;
  const Value<u32> head = block_id(Axis::y);

 private:
  /// The tiles of one round. It has no keys if the head is deep.
  struct Round {
    Value<i32> first_key;
    std::optional<Tile> keys;
    std::optional<Tile> values;
    std::optional<Tile> mask;
  };

  detail::BlockMatrix load_queries() const {
    const TileShape shape{tiling_.rows, tiling_.depth};
    if (!tiling_.holds_queries) return query_.tile(row_, 0, shape).raw();
    Sums held(shape, cast(0, query_.raw().dtype()));
    held.update([&](const Any& /*zero*/, const Position& at) { return query_(row_ + at.row, at.column); });
    return held.raw();
  }

  Value<i32> first_key(const Value<i32>& round) const {
    return (end_round_ - 1 - round) * static_cast<i32>(tiling_.keys);
  }
  Value<bool> is_at_edge(const Round& round) const {
    return round.first_key + static_cast<i32>(tiling_.keys) > seen_by_all_;
  }

  /// The values come `lag` rounds after their keys. A tile that no round needs lies outside its matrix, and
  /// so reads nothing.
  void for_each_round(int lag, const std::function<void(const Round&, const Value<i32>&)>& body) const {
    detail::PipelineTrace trace(0, select(rounds_ > 0, rounds_ + lag, 0), 1, 0);
    const Value<i32>& index = trace.index();
    const auto first_of = [&](const Value<i32>& round) {
      const Value<bool> exists = lag == 0 ? Value<bool>(true) : round >= 0 && round < rounds_;
      return select(exists, first_key(round), -static_cast<i32>(tiling_.keys));
    };
    detail::BlockMatrix::Several tiles{
        value_.tile(first_of(index - lag), 0, {tiling_.keys, tiling_.width}).raw()};
    if (!tiling_.is_deep) tiles.push_back(key_.tile(first_of(index), 0, {tiling_.keys, tiling_.depth}).raw());
    const bool stages_mask = tiling_.mask == MaskKind::by_key || tiling_.mask == MaskKind::whole_tiles;
    if (stages_mask) {
      const bool is_row = tiling_.mask == MaskKind::by_key;
      tiles.push_back(mask_
                          ->tile(is_row ? Value<u32>(0) : row_, first_of(index),
                                 {is_row ? 1 : tiling_.rows, tiling_.keys})
                          .raw());
    }
    tiles = trace.end_loads(tiles);
    Round round{first_key(index), {}, Tile(tiles[0]), {}};
    if (!tiling_.is_deep) round.keys.emplace(tiles[1]);
    if (stages_mask) round.mask.emplace(tiles.back());
    body(round, index);
    trace.end();
  }

  Sums new_scores() const { return {{tiling_.rows, tiling_.keys}, cast(0, scale_.dtype())}; }

  void multiply(Sums& scores, const Round& round) const {
    if (!tiling_.is_deep)
      return scores.raw().add_product(*queries_, round.keys->transpose().raw(), {},
                                      std::source_location::current());
    const auto load = [&](const Value<i32>& k) {
      return std::tuple{query_.tile(row_, k, {tiling_.rows, tiling_.depth}),
                        key_.tile(round.first_key, k, {tiling_.keys, tiling_.depth}).transpose()};
    };
    pipeline(0, sizes_.depth, tiling_.depth, load,
             [&](Tile left, Tile right) { scores.add_product(left, right); });
  }

  void scale_and_mask(Sums& scores, const Round& round) const {
    if (form_.scales_late) return;
    const auto masked = [&](const Any& score, const Any& mask) -> Any {
      if (is_float(mask_->raw().dtype())) return fma(score, scale_, cast(mask, scale_.dtype()));
      return select(mask != 0, score * scale_, -INFINITY);
    };
    if (round.mask) return scores.update(masked, *round.mask);
    scores.update([&](const Any& score, const Position& at) {
      return mask_ ? masked(score, (*mask_)(row_ + at.row, round.first_key + at.column)) : score * scale_;
    });
  }

  void hide_beyond_edge(Sums& scores, const Round& round) const {
    Accumulator<i32> end({tiling_.rows, 1}, cast<i32>(sizes_.keys) - round.first_key);
    if (tiling_.is_causal) {
      end.update([&](const Value<i32>& all, const Position& at) {
        const Value<u32> query = form_.has_period ? (row_ + at.row) % sizes_.period : row_ + at.row;
        return min(all, cast<i32>(query + sizes_.visible) - round.first_key);
      });
    }
    scores.update([](const Any& score, const Value<i32>& seen,
                     const Position& at) { return select(at.column < seen, score, -INFINITY); },
                  end);
  }

  /// The rounding error of the greatest scaled score stays in every exponent of its row. Where that error
  /// could pass 1, the scale is rounded to a power of two, which leaves none. It changes such scores'
  /// differences by about as much as their own rounding does.
  Any slope_for(const Any& greatest) const {
    constexpr u32 exponent_bits = 0x7F800000;
    const Any power = bit_cast<float>(bit_cast<u32>(scale_ * std::numbers::sqrt2_v<float>) & exponent_bits);
    return select(abs(greatest * scale_) < 0x1p24F, scale_, power);
  }

  /// Turns scores into weights, and gives the factor by which the sums so far must shrink.
  Sums weigh(Sums& scores) {
    const Sums raised =
        top.map([](const Any& old, const Any& here) { return fast::max(old, here); },
                scores.reduce_rows([](const Any& a, const Any& b) { return fast::max(a, b); }));
    // A row that has seen no key yet must not subtract infinity from itself.
    const Sums shift = raised.map([](const Any& x) { return select(x == -INFINITY, 0, x); });
    const auto weight = [&](const Any& distance) {
      return weight_of(mask_.has_value(), distance, value_.raw().dtype());
    };
    if (form_.scales_late) {
      const Sums slope = shift.map([&](const Any& greatest) { return slope_for(greatest); });
      scores.update([&](const Any& score, const Any& times,
                        const Any& greatest) { return weight(fma(score, times, -(greatest * times))); },
                    slope, shift);
    } else {
      scores.update([&](const Any& score, const Any& greatest) { return weight(score - greatest); }, shift);
    }
    Sums factor =
        top.map([&](const Any& old, const Any& greatest) { return weight(scaled(old - greatest)); }, shift);
    total.update([](const Any& old, const Any& by, const Any& more) { return fma(old, by, more); }, factor,
                 scores.reduce_rows(plus));
    top = raised;
    return factor;
  }

  void shrink_sums(const Sums& factor) {
    sums.update([](const Any& sum, const Any& by) { return sum * by; }, factor);
  }

  void run_in_turn() {
    for_each_round(0, [&](const Round& round, const Value<i32>& /*index*/) {
      Sums scores = new_scores();
      multiply(scores, round);
      scale_and_mask(scores, round);
      when(is_at_edge(round), [&] { hide_beyond_edge(scores, round); });
      shrink_sums(weigh(scores));
      sums.add_product(scores, *round.values);
    });
  }

  /// The tensor cores add the values of the round before while the threads compute this round's weights. No
  /// branch may come between those, so each kind of round has code of its own.
  void run_overlapped() {
    Sums weights({tiling_.rows, tiling_.keys}, cast(0, value_.raw().dtype()));
    for_each_round(1, [&](const Round& round, const Value<i32>& index) {
      const auto step = [&](bool is_first, bool hides) {
        Sums scores = new_scores();
        multiply(scores, round);
        if (!is_first) sums.add_product(weights, *round.values);
        scale_and_mask(scores, round);
        if (hides) hide_beyond_edge(scores, round);
        const Sums factor = weigh(scores);
        if (!is_first) shrink_sums(factor);
        weights = scores;
      };
      const Value<bool> has_keys = index < rounds_;
      when(index > 0 && has_keys && !is_at_edge(round), [&] { step(false, false); }).otherwise([&] {
        when(index == 0, [&] { step(true, true); });
        if (tiling_.is_causal) when(index > 0 && has_keys, [&] { step(false, true); });
        when(!has_keys, [&] { sums.add_product(weights, *round.values); });
      });
    });
  }

  const AttentionTiling& tiling_;
  const AttentionForm& form_;
  const AttentionSizes<Value<u32>>& sizes_;
  Any scale_;
  Value<u32> row_;
  InMatrix<Dynamic> query_;
  InMatrix<Dynamic> key_;
  InMatrix<Dynamic> value_;
  std::optional<InMatrix<Dynamic>> mask_;
  std::optional<detail::BlockMatrix> queries_;
  /// No key below this is hidden from any of the queries.
  Value<i32> seen_by_all_;
  Value<i32> end_round_;
  Value<i32> rounds_;
};

/// A view that the kernel may lack.
struct OptionalHeads {
  std::optional<HeadsArgument> heads;

  void key(Hash& hash) const { heads ? heads->key(hash) : void(hash.add(u64{0})); }
  std::optional<Heads> declare() const { return heads ? std::optional(heads->declare()) : std::nullopt; }
  void bind(Bindings& bindings) const {
    if (heads) heads->bind(bindings);
  }
};

/// The grid has the tiles of queries along x, the heads along y, and the pieces of the keys of all the batch
/// along z. With `statistics`, a piece stores its sums as they are, and the greatest score and the total of
/// each row.
void attention_kernel(const AttentionTiling& tiling, const AttentionForm& form, const Heads& query,
                      const Heads& key, const Heads& value, const std::optional<Heads>& mask,
                      const Heads& result, const std::optional<Heads>& statistics, const Pack& words,
                      const Pack& scale) {
  lang::Trace::current().program().tiles = tiling.hints;
  const auto sizes = detail::unpack<AttentionSizes<Value<u32>>>(words);
  const auto attend_from = [&](const Value<u32>& row) {
    QueryTile tile(tiling, form, {query, key, value, mask}, sizes, scale[0], row);
    tile.run();
    if (statistics) {
      const Value<u32> head = tile.batch * block_count(Axis::y) + tile.head;
      const OutMatrix<Dynamic> of_rows(statistics->of(tile.piece, head));
      of_rows.store(row, 0, tile.top, [&](const Any& top) { return tile.scaled(top); });
      of_rows.store(row, 1, tile.total);
      return OutMatrix<Dynamic>(result.of(tile.piece, head)).store(row, 0, tile.sums);
    }
    const Sums inverse = tile.total.map(inverse_of_total);
    OutMatrix<Dynamic>(result.of(tile.batch, tile.head))
        .store(row, 0, tile.sums, [](const Any& sum, const Any& by) { return sum * by; }, inverse);
  };
  // Late queries see the most keys, so they start first.
  const Value<u32> early = block_id() * tiling.rows;
  const Value<u32> late = (sizes.queries - 1) / tiling.rows * tiling.rows - early;
  if (!form.pairs_tiles) return attend_from(tiling.is_causal ? late : early);
  for_range(0U, select(late == early, 1U, 2U),
            [&](const Value<u32>& turn) { attend_from(select(turn == 0, late, early)); });
}

}  // namespace

void attend_by_tiles(const Call& call, const Attention& attention, std::size_t period) {
  const AttentionTiling tiling = choose_attention_tiling(call, attention);
  const AttentionGrid grid = choose_attention_grid(call, attention, tiling);
  require_blocks(call, grid.blocks.volume());
  const DType sum = detail::at_least_float32(attention.query.dtype);
  // A mask of the least finite float must stay finite, so then the scores are not yet scaled to base 2.
  const double scale = attention.scale * (attention.mask ? 1 : std::numbers::log2e);
  const PassedScalars factor = real_argument(sum, scale);
  const PassedScalars sizes{
      DType::u32,
      {grid.pieces, attention.queries(), attention.keys(), attention.query.shape[3], period,
       static_cast<u32>(attention.causal_offset.value_or(0) + 1), grid.keys_of_a_piece / tiling.keys}};
  const AttentionForm form{
      .group = static_cast<u32>(attention.heads() / attention.key_heads()),
      .has_period = tiling.is_causal && period < attention.queries(),
      .pairs_tiles = grid.pairs_tiles,
      .scales_late = attention.query.width == 2 && !attention.mask && scale > 1e-30 && scale < 1e10,
      .is_split = grid.pieces > 1};
  const std::size_t heads = attention.batch() * attention.heads();
  const HeadsArgument query(call, attention.query);
  const HeadsArgument key(call, attention.key);
  OptionalHeads mask;
  if (attention.mask)
    mask.heads.emplace(call,
                       tiling.mask == MaskKind::by_key ? attention.mask->slice(2, 0, 1) : *attention.mask);

  // Values that are wider than a tile are taken a part at a time.
  for (std::size_t first = 0; first < attention.value.shape[3]; first += tiling.width) {
    const std::size_t end = std::min<std::size_t>(first + tiling.width, attention.value.shape[3]);
    const RawView result = attention.result.slice(3, first, end);
    RawView sums = result;
    RawView of_rows;
    OptionalHeads statistics;
    if (grid.pieces > 1) {
      sums = call.scratch(sum, {grid.pieces, heads, attention.queries(), end - first});
      of_rows = call.scratch(sum, {grid.pieces, heads, attention.queries(), 2});
      statistics.heads.emplace(call, of_rows, true);
    }
    launch(call, {"attention", tiling.threads, grid.blocks}, attention_kernel, Fixed<AttentionTiling>{tiling},
           Fixed<AttentionForm>{form}, query, key, HeadsArgument(call, attention.value.slice(3, first, end)),
           mask, HeadsArgument(call, sums, true), statistics, sizes, factor);
    if (grid.pieces > 1) join_pieces(call, attention.mask.has_value(), sums, of_rows, result);
  }
}

}  // namespace anywarp::ops
