// Attention of few queries on a processor's cores. A block has one query, and its lanes lie along the rows of
// the keys and values.

#include "anywarp/collectives.hpp"
#include "ops/attention/cpu_parts.hpp"

namespace anywarp::ops::on_cores {
namespace {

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

}  // namespace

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

}  // namespace anywarp::ops::on_cores
