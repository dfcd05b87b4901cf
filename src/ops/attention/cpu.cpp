// Attention of many queries on a processor's cores. Each lane has one. Scores and results are transposed, so
// the softmax needs nothing from other lanes, and both products broadcast single elements of the keys and
// values.

#include "ops/attention/cpu.hpp"

#include "ops/attention/cpu_parts.hpp"

namespace anywarp::ops {
namespace on_cores {
namespace {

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

}  // namespace
}  // namespace on_cores

void attend_on_cores(const Call& call, const Attention& attention) {
  using namespace on_cores;
  const std::optional<QueryTiling> tiling = tile_queries(call, attention);
  if (!tiling) return attend_by_rows(call, attention);
  launch(call,
         for_each_head(call, "attention", attention, ceil_div(attention.queries(), tiling->tile.columns())),
         many_queries_kernel, Fixed<QueryTiling>{*tiling}, HeadOf{attention});
}

}  // namespace anywarp::ops
