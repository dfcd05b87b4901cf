// Attention on a processor's cores. A block is one warp, and goes through the keys with an online softmax.
//
// Where there are many queries, each lane has one. Scores and results are then transposed, so the softmax
// needs nothing from other lanes, and both products broadcast single elements of the keys and values.
// Where there are few, a block has one query, and its lanes lie along the rows of the keys and values.

#include "ops/attention/cpu.hpp"

#include <limits>

#include "anywarp/collectives.hpp"
#include "ops/attention/softmax.hpp"
#include "ops/common/strided.hpp"
#include "ops/gemm/register_tile.hpp"

namespace anywarp::ops {
namespace {

constexpr double hidden = -std::numeric_limits<double>::infinity();

/// One head of a query, key, value, mask or result.
struct HeadMatrix {
  HeadMatrix(const StridedMemory& all, const Value<i64>& head)
      : memory(all), origin(all.origin + block_id(Axis::z) * all.strides[0] + head * all.strides[1]) {}

  Value<i64> index(const Value<i64>& row, const Value<i64>& column) const {
    return origin + row * memory.strides[2] + column * memory.strides[3];
  }
  Any load(const Value<i64>& row, const Value<i64>& column) const { return memory.load(index(row, column)); }
  void store(const Value<i64>& row, const Value<i64>& column, const Any& value) const {
    memory.store(index(row, column), value);
  }

  StridedMemory memory;
  Value<i64> origin;
};

/// The head that a block works on: its y counts the heads, and its z the batch.
struct Head {
  /// The keys before this one are all that a query may see.
  Value<i64> end_of_keys(const Value<i64>& row) const { return clamp(row + causal_offset + 1, i64{0}, keys); }

  /// The mask's element as a number to add, which is minus infinity for a hidden key.
  Any bias(const Value<i64>& row, const Value<i64>& column) const {
    const Any element = mask->load(row, column);
    return is_float(element.dtype()) ? cast(element, sum())
                                     : select(element != 0, cast(0, sum()), cast(hidden, sum()));
  }
  DType sum() const { return scale.dtype(); }

  HeadMatrix query;
  HeadMatrix key;
  HeadMatrix value;
  HeadMatrix result;
  std::optional<HeadMatrix> mask;
  Value<i64> queries;
  Value<i64> keys;
  /// It hides nothing if the attention is not causal.
  Value<i64> causal_offset;
  Any scale;
};

/// The argument that gives a `Head`.
struct HeadOf {
  void key(Hash& hash) const {
    for (const RawView* view : {&all.query, &all.key, &all.value, &all.result}) Strided{*view}.key(hash);
    hash.add(all.mask.has_value());
    if (all.mask) Strided{*all.mask}.key(hash);
  }

  Head declare() const {
    const Value<i64> head = block_id(Axis::y);
    const Value<i64> key_head = head / Passed<i64>{}.declare();
    return {{Strided{all.query}.declare(), head},
            {Strided{all.key}.declare(), key_head},
            {Strided{all.value}.declare(), key_head},
            {Strided{all.result, true}.declare(), head},
            all.mask ? std::optional(HeadMatrix(Strided{*all.mask}.declare(), head)) : std::nullopt,
            Passed<i64>{}.declare(),
            Passed<i64>{}.declare(),
            Passed<i64>{}.declare(),
            scale().declare()[0]};
  }

  void bind(Bindings& bindings) const {
    bindings.push_back({.value = all.heads() / all.key_heads()});
    for (const RawView* view : {&all.query, &all.key, &all.value}) Strided{*view}.bind(bindings);
    Strided{all.result, true}.bind(bindings);
    if (all.mask) Strided{*all.mask}.bind(bindings);
    bindings.push_back({.value = all.queries()});
    bindings.push_back({.value = all.keys()});
    Passed<i64>{all.causal_offset.value_or(all.keys())}.bind(bindings);
    scale().bind(bindings);
  }

  PassedScalars scale() const { return real_argument(sum_type_for(all.query.dtype), all.scale); }

  const Attention& all;
};

Any with_bias(const Any& score, const Any& bias) { return select(bias == hidden, bias, score + bias); }

/// A row's softmax so far.
class OnlineSoftmax {
 public:
  OnlineSoftmax(const Any& highest, const Any& total) : highest_(highest), total_(total) {}

  /// Takes the highest of some further scores, and gives the factor for all that was weighted before.
  Any raise_to(const Any& score) {
    const Any before = highest_;
    highest_ = fast::max(before, score);
    const Any factor = weight_of(before);
    total_ *= factor;
    return factor;
  }

  Any add(const Any& score) {
    const Any weight = weight_of(score);
    total_ += weight;
    return weight;
  }

  Any highest() const { return highest_; }
  Any total() const { return total_; }

 private:
  /// Weights too small to matter are zero, since subnormal numbers would slow the products down.
  Any weight_of(const Any& score) const {
    const double least = score.dtype() == DType::f64 ? -600 : -70;
    const Any below = score - select(highest_ == hidden, 0, highest_);
    return select(below < least, 0, exp(select(below < least, 0, below)));
  }

  Var<Dynamic> highest_;
  Var<Dynamic> total_;
};

/// Transposes the square whose rows are the elements of `square`, and whose columns are the lanes.
Pack transposed(Pack square) {
  for (u32 distance = 1; distance < square.size(); distance *= 2) {
    const Value<bool> is_upper = (lane_id() & distance) != 0;
    for (u32 row = 0; row < square.size(); ++row) {
      if ((row & distance) != 0) continue;
      const Any low = square[row];
      const Any high = square[row + distance];
      square[row] = select(is_upper, shuffle_xor(high, distance), low);
      square[row + distance] = select(is_upper, high, shuffle_xor(low, distance));
    }
  }
  return square;
}

/// What is compiled into the kernel for many queries.
struct QueryTiling {
  u32 padded(u32 length) const { return static_cast<u32>(round_up(length, std::max(tile.lanes, 2U))); }
  u32 staged_pitch() const { return padded(std::max(key_length, value_length)); }
  std::size_t shared_elements() const {
    return std::size_t{tile.columns()} * (padded(key_length) + padded(value_length) + keys + 3) +
           std::size_t{keys} * staged_pitch();
  }

  /// Its columns are a block's queries.
  RegisterShape tile;
  /// Of one step.
  u32 keys;
  u32 key_length;
  u32 value_length;
  /// Nonzero if the mask is the same for all queries.
  u32 masks_keys_alone;
};

class QueryBlock {
 public:
  QueryBlock(const QueryTiling& tiling, const Head& head)
      : tiling_(tiling),
        head_(head),
        lanes_(tiling.tile.lanes),
        width_(tiling.tile.columns()),
        first_query_(cast<i64>(block_id()) * width_),
        queries_(head.sum(), tiling.padded(tiling.key_length) * width_),
        scores_(head.sum(), tiling.keys * width_),
        results_(head.sum(), tiling.padded(tiling.value_length) * width_),
        staged_(head.sum(), tiling.keys * tiling.staged_pitch()),
        highest_(head.sum(), width_),
        totals_(head.sum(), width_),
        factors_(head.sum(), width_) {}

  void attend() const {
    for_each_square(tiling_.key_length, [&](const Value<u32>& query, const Value<u32>& column) {
      const Pack square = load_square(query, column, tiling_.key_length, [&](auto row, auto along) {
        return cast(head_.query.load(row, along), head_.sum()) * head_.scale;
      });
      for (u32 i = 0; i < lanes_; ++i) queries_.store(at(column + i, query), square[i]);
    });
    for_range(0U, width_, lanes_, [&](const Value<u32>& query) {
      highest_.store(at(0, query), hidden);
      totals_.store(at(0, query), 0);
      for_range(0U, tiling_.padded(tiling_.value_length),
                [&](const Value<u32>& column) { results_.store(at(column, query), 0); });
    });

    const Value<i64> end = head_.end_of_keys(query_at(width_ - 1));
    for_range(i64{0}, end, tiling_.keys, [&](const Value<i64>& first_key) {
      // The outer bound tells the compiler that loops to `count` are too short to need a poll.
      const Value<u32> count = min(cast<u32>(min(end - first_key, tiling_.keys)), tiling_.keys);
      stage(head_.key, first_key, count, tiling_.key_length);
      find_scores(count);
      if (head_.mask) apply_mask(first_key, count);
      hide_later_keys(first_key, count);
      weigh_scores(count);
      stage(head_.value, first_key, count, tiling_.value_length);
      add_values(count);
    });
    store_results();
  }

 private:
  using LoadElement = std::function<Any(Value<i64> row, Value<i64> column)>;

  /// In an array with a column for each query, the index of this lane's among those from `query` on.
  Value<u32> at(const Value<u32>& row, const Value<u32>& query) const {
    return row * width_ + thread_id() + query;
  }
  /// The same in a later row, where both numbers are known beforehand.
  Value<u32> at(const Value<u32>& first, u32 row, u32 query) const { return at(first, row * width_ + query); }
  /// Places past the last query repeat it.
  Value<i64> query_at(const Value<u32>& place) const { return min(first_query_ + place, head_.queries - 1); }

  /// Calls `visit(query, column)` for each square of the lanes' size, in a matrix with a row for each query.
  void for_each_square(const Value<u32>& columns,
                       const std::function<void(const Value<u32>&, const Value<u32>&)>& visit) const {
    for_range(0U, width_, lanes_, [&](const Value<u32>& query) {
      for_range(0U, columns, lanes_, [&](const Value<u32>& column) { visit(query, column); });
    });
  }

  /// Gives a vector for each column of a square, whose lanes are the queries.
  Pack load_square(const Value<u32>& query, const Value<u32>& column, const Value<u32>& columns,
                   const LoadElement& load) const {
    PackVar square(Pack(lanes_, cast(0, head_.sum())));
    when(column + thread_id() < columns, [&] {
      Pack rows;
      for (u32 i = 0; i < lanes_; ++i)
        rows.push_back(load(query_at(query + i), cast<i64>(column) + thread_id()));
      square.set(rows);
    });
    return transposed(square.get());
  }

  /// Copies rows of the keys or values, which leaves them dense and in the type of the sums.
  void stage(const HeadMatrix& from, const Value<i64>& first, const Value<u32>& count, u32 length) const {
    for_range(0U, count, [&](const Value<u32>& row) {
      for_range(0U, length, lanes_, [&](const Value<u32>& column) {
        for_lanes_below(length % lanes_ != 0, column + thread_id(), length, [&] {
          staged_.store(row * tiling_.staged_pitch() + column + thread_id(),
                        from.load(first + row, cast<i64>(column) + thread_id()));
        });
      });
    });
  }

  void find_scores(const Value<u32>& count) const {
    const auto multiply = [&](const Value<u32>& key, u32 rows) {
      RegisterTile tile(rows, tiling_.tile.vectors, head_.sum());
      for_range(0U, tiling_.key_length, [&](const Value<u32>& along) {
        tile.add_outer_product(
            [&](u32 row) {
              return staged_.load(key * tiling_.staged_pitch() + along + row * tiling_.staged_pitch());
            },
            [&](u32 vector) { return queries_.load(at(along, vector * lanes_)); });
      });
      for (u32 row = 0; row < rows; ++row) {
        for (u32 vector = 0; vector < tiling_.tile.vectors; ++vector)
          scores_.store(at(key, row, vector * lanes_), tile.at(row, vector));
      }
    };
    for_each_register_tile(count, tiling_.tile.rows, {.body = multiply});
  }

  void apply_mask(const Value<i64>& first_key, const Value<u32>& count) const {
    const auto add = [&](const Value<u32>& index, const Any& bias) {
      scores_.store(index, with_bias(scores_.load(index), bias));
    };
    if (tiling_.masks_keys_alone != 0) {
      return for_range(0U, count, [&](const Value<u32>& key) {
        const Any bias = head_.bias(0, first_key + key);
        when(bias != 0, [&] {
          for (u32 query = 0; query < width_; query += lanes_) add(at(key, query), bias);
        });
      });
    }
    for_each_square(count, [&](const Value<u32>& query, const Value<u32>& key) {
      const Pack square = load_square(
          query, key, count, [&](auto row, auto along) { return head_.bias(row, first_key + along); });
      for (u32 i = 0; i < lanes_; ++i) add(at(key + i, query), square[i]);
    });
  }

  void hide_later_keys(const Value<i64>& first_key, const Value<u32>& count) const {
    // The first query sees the keys before this one, and each further query one more.
    const Value<i64> diagonal = first_query_ + head_.causal_offset + 1 - first_key;
    for_range(max(diagonal, i64{0}), cast<i64>(count), [&](const Value<i64>& key) {
      const Value<u32> last_blind = min(key - diagonal, width_);
      for (u32 query = 0; query < width_; query += lanes_) {
        const Value<u32> index = at(key, query);
        scores_.store(index, select(query + thread_id() <= last_blind, hidden, scores_.load(index)));
      }
    });
  }

  /// Replaces the scores by their weights.
  void weigh_scores(const Value<u32>& count) const {
    for_range(0U, width_, lanes_, [&](const Value<u32>& query) {
      Var<Dynamic> highest = cast(hidden, head_.sum());
      for_range(0U, count,
                [&](const Value<u32>& key) { highest = fast::max(highest, scores_.load(at(key, query))); });
      OnlineSoftmax softmax(highest_.load(at(0, query)), totals_.load(at(0, query)));
      factors_.store(at(0, query), softmax.raise_to(highest));
      for_range(0U, count, [&](const Value<u32>& key) {
        scores_.store(at(key, query), softmax.add(scores_.load(at(key, query))));
      });
      highest_.store(at(0, query), softmax.highest());
      totals_.store(at(0, query), softmax.total());
    });
  }

  void add_values(const Value<u32>& count) const {
    const auto multiply = [&](const Value<u32>& column, u32 rows) {
      RegisterTile tile(rows, tiling_.tile.vectors, head_.sum());
      for_range(0U, count, [&](const Value<u32>& key) {
        tile.add_outer_product(
            [&](u32 row) { return staged_.load(key * tiling_.staged_pitch() + column + row); },
            [&](u32 vector) { return scores_.load(at(key, vector * lanes_)); });
      });
      for (u32 row = 0; row < rows; ++row) {
        for (u32 vector = 0; vector < tiling_.tile.vectors; ++vector) {
          const Value<u32> index = at(column, row, vector * lanes_);
          results_.store(index,
                         results_.load(index) * factors_.load(at(0, vector * lanes_)) + tile.at(row, vector));
        }
      }
    };
    for_each_register_tile(tiling_.value_length, tiling_.tile.rows, {.body = multiply});
  }

  void store_results() const {
    for_each_square(tiling_.value_length, [&](const Value<u32>& query, const Value<u32>& column) {
      const Any factor = inverse_of_total(totals_.load(at(0, query)));
      Pack square;
      for (u32 i = 0; i < lanes_; ++i) square.push_back(results_.load(at(column + i, query)) * factor);
      square = transposed(square);
      for_lanes_below(tiling_.value_length % lanes_ != 0, column + thread_id(), tiling_.value_length, [&] {
        for (u32 i = 0; i < lanes_; ++i) {
          const Value<i64> row = first_query_ + query + i;
          when(row < head_.queries,
               [&] { head_.result.store(row, cast<i64>(column) + thread_id(), square[i]); });
        }
      });
    });
  }

  const QueryTiling& tiling_;
  const Head& head_;
  const u32 lanes_;
  const u32 width_;
  const Value<i64> first_query_;
  // These three have a column for each query.
  const Shared<Dynamic> queries_;
  const Shared<Dynamic> scores_;
  const Shared<Dynamic> results_;
  /// A step's keys, and then its values.
  const Shared<Dynamic> staged_;
  // Each query's softmax, and the factor for its results so far. The products need all the registers.
  const Shared<Dynamic> highest_;
  const Shared<Dynamic> totals_;
  const Shared<Dynamic> factors_;
};

void many_queries_kernel(const QueryTiling& tiling, const Head& head) { QueryBlock(tiling, head).attend(); }

/// None if the queries would leave most lanes idle, or their rows are too long for the cache.
std::optional<QueryTiling> tile_queries(const Call& call, const Attention& attention) {
  const Capabilities& device = call.capabilities();
  const DType sum = sum_type_for(attention.query.dtype);
  const std::size_t room = device.shared_memory / size_of(sum);
  const std::size_t key_length = attention.key.shape[3];
  const std::size_t value_length = attention.value.shape[3];
  if (4 * attention.queries() <= device.warp_size || key_length + value_length > room) return std::nullopt;

  const bool masks_keys_alone = attention.mask && attention.mask->strides[2] == 0;
  for (std::size_t queries = std::min<std::size_t>(attention.queries(), 1024); queries != 0; queries /= 2) {
    for (const u32 keys : {96, 48}) {
      const QueryTiling tiling{RegisterShape::for_columns(device, sum, queries),
                               static_cast<u32>(round_up(keys, device.warp_size)),
                               static_cast<u32>(key_length), static_cast<u32>(value_length),
                               masks_keys_alone};
      if (tiling.shared_elements() <= room) return tiling;
    }
  }
  return std::nullopt;
}

/// What is compiled into the kernel for few queries.
struct RowPlan {
  /// Of the result, in one block.
  u8 vectors;
  /// Whether the keys' rows end within a vector, and the values' rows within a block's vectors.
  bool has_ragged_keys;
  bool has_ragged_values;
};

/// The scores of the keys from `first` on, one in each lane. Those from `end` on are hidden.
Any score_keys(const RowPlan& plan, const Head& head, const Value<i64>& query, const Value<i64>& first,
               const Value<i64>& end, const Value<i64>& length) {
  const u32 lanes = block_size();
  RegisterTile products(lanes, 1, head.sum());
  for_range(i64{0}, length, lanes, [&](const Value<i64>& from) {
    const Value<i64> column = from + thread_id();
    for_lanes_below(plan.has_ragged_keys, column, length, [&] {
      products.add_outer_product([&](u32 row) { return head.key.load(min(first + row, end - 1), column); },
                                 [&](u32 /*vector*/) { return head.query.load(query, column); });
    });
  });
  Pack square;
  for (u32 row = 0; row < lanes; ++row) square.emplace_back(products.at(row, 0));
  const Combine add = [](const Pack& a, const Pack& b) { return Pack{a[0] + b[0]}; };
  std::vector<Pack> terms;
  for (const Any& term : transposed(square)) terms.push_back({term});
  const Any product = collectives::fold(terms, add)[0] * head.scale;

  Var<Dynamic> score = cast(hidden, head.sum());
  const Value<i64> key = first + thread_id();
  when(key < end, [&] { score = head.mask ? with_bias(product, head.bias(query, key)) : product; });
  return score;
}

/// One query's sums over some of the keys. The block's x counts the queries first, then the runs of the
/// result's columns, and then the pieces of the keys.
class QueryRow {
 public:
  QueryRow(const RowPlan& plan, const Value<i64>& value_length, const Head& head)
      : plan_(plan),
        head_(head),
        value_length_(value_length),
        softmax_(cast(hidden, head.sum()), cast(0, head.sum())),
        sums_(1, plan.vectors, head.sum()) {
    const u32 width = plan.vectors * block_size();
    const Value<i64> runs = (value_length + width - 1) / width;
    query = block_id() % head.queries;
    first_column = block_id() / head.queries % runs * width;
    piece = block_id() / head.queries / runs;
  }

  void add_keys(const Value<i64>& begin, const Value<i64>& end, const Value<i64>& key_length) {
    for_range(begin, end, block_size(), [&](const Value<i64>& first) {
      const Any score = score_keys(plan_, head_, query, first, end, key_length);
      const Any factor =
          softmax_.raise_to(warp_reduce(score, [](auto a, auto b) { return fast::max(a, b); }));
      const Any weights = softmax_.add(score);
      for (u32 vector = 0; vector < plan_.vectors; ++vector) sums_.at(0, vector) *= factor;
      for_range(first, min(first + block_size(), end), [&](const Value<i64>& key) {
        const Any weight = shuffle(weights, key - first);
        for_each_sum([&](const Value<i64>& column, Var<Dynamic>& sum) {
          sum += weight * cast(head_.value.load(key, column), head_.sum());
        });
      });
    });
  }

  void for_each_sum(const std::function<void(const Value<i64>&, Var<Dynamic>&)>& visit) {
    for (u32 vector = 0; vector < plan_.vectors; ++vector) {
      const Value<i64> column = first_column + vector * block_size() + thread_id();
      for_lanes_below(plan_.has_ragged_values, column, value_length_,
                      [&] { visit(column, sums_.at(0, vector)); });
    }
  }

  /// All lanes share the highest score, and each has a part of the total.
  Any highest() const { return softmax_.highest(); }
  Any total() const {
    return warp_reduce(softmax_.total(), [](auto a, auto b) { return a + b; });
  }

  Value<i64> query;
  Value<i64> first_column;
  Value<i64> piece;

 private:
  const RowPlan& plan_;
  const Head& head_;
  const Value<i64> value_length_;
  OnlineSoftmax softmax_;
  RegisterTile sums_;
};

void few_queries_kernel(const RowPlan& plan, const Value<i64>& key_length, const Value<i64>& value_length,
                        const Head& head) {
  QueryRow row(plan, value_length, head);
  row.add_keys(0, head.end_of_keys(row.query), key_length);
  const Any factor = inverse_of_total(row.total());
  row.for_each_sum(
      [&](const Value<i64>& column, const Any& sum) { head.result.store(row.query, column, sum * factor); });
}

constexpr i64 keys_in_a_piece = 1024;

/// It leaves what `join_pieces` takes.
void key_pieces_kernel(const RowPlan& plan, const Value<i64>& key_length, const Value<i64>& value_length,
                       const Head& head, const Out<Dynamic>& sums, const Out<Dynamic>& statistics) {
  QueryRow row(plan, value_length, head);
  const Value<i64> first = row.piece * keys_in_a_piece;
  row.add_keys(first, min(first + keys_in_a_piece, head.end_of_keys(row.query)), key_length);
  const Value<i64> batch = row.piece * block_count(Axis::z) + block_id(Axis::z);
  const Value<i64> line = (batch * block_count(Axis::y) + block_id(Axis::y)) * head.queries + row.query;
  row.for_each_sum(
      [&](const Value<i64>& column, const Any& sum) { sums.store(line * value_length + column, sum); });
  const Any total = row.total();
  when(row.first_column == 0 && thread_id() == 0, [&] {
    statistics.store(2 * line, row.highest());
    statistics.store(2 * line + 1, total);
  });
}

Launch for_each_head(const Call& call, const char* name, const Attention& attention, std::size_t blocks) {
  return {name, call.capabilities().warp_size, {blocks, attention.heads(), attention.batch()}};
}

void attend_by_rows(const Call& call, const Attention& attention) {
  constexpr std::size_t most_vectors = 16;
  const u32 lanes = call.capabilities().warp_size;
  const std::size_t key_length = attention.key.shape[3];
  const std::size_t value_length = attention.value.shape[3];
  const std::size_t vectors = std::min(ceil_div(value_length, lanes), most_vectors);
  const Fixed<RowPlan> plan{
      {static_cast<u8>(vectors), key_length % lanes != 0, value_length % (vectors * lanes) != 0}};
  const std::size_t blocks = attention.queries() * ceil_div(value_length, vectors * lanes);

  // The pieces change the rounding, so they do not depend on the number of cores.
  constexpr std::size_t rows_for_all_cores = 64;
  const std::size_t heads = attention.batch() * attention.heads();
  const std::size_t pieces = ceil_div(attention.keys(), keys_in_a_piece);
  if (pieces == 1 || heads * attention.queries() >= rows_for_all_cores) {
    return launch(call, for_each_head(call, "attention_by_rows", attention, blocks), few_queries_kernel, plan,
                  size_argument(key_length), size_argument(value_length), HeadOf{attention});
  }
  const DType sum = sum_type_for(attention.query.dtype);
  const RawView sums = call.scratch(sum, {pieces, heads, attention.queries(), value_length});
  const RawView statistics = call.scratch(sum, {pieces, heads, attention.queries(), 2});
  launch(call, for_each_head(call, "attention_by_pieces", attention, blocks * pieces), key_pieces_kernel,
         plan, size_argument(key_length), size_argument(value_length), HeadOf{attention}, Writes{sums},
         Writes{statistics});
  join_pieces(call, true, sums, statistics, attention.result);
}

}  // namespace

void attend_on_cores(const Call& call, const Attention& attention) {
  const std::optional<QueryTiling> tiling = tile_queries(call, attention);
  if (!tiling) return attend_by_rows(call, attention);
  launch(call,
         for_each_head(call, "attention", attention, ceil_div(attention.queries(), tiling->tile.columns())),
         many_queries_kernel, Fixed<QueryTiling>{*tiling}, HeadOf{attention});
}

}  // namespace anywarp::ops
