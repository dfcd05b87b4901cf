#pragma once

#include <limits>

#include "ops/attention/attention.hpp"
#include "ops/attention/softmax.hpp"
#include "ops/common/strided.hpp"
#include "ops/gemm/register_tile.hpp"

// What the attentions for a processor's cores share. In each, a block is one warp, and goes through the keys
// with an online softmax.

namespace anywarp::ops::on_cores {

/// For few queries, and for rows that are too long for the cache.
void attend_by_rows(const Call& call, const Attention& attention);

inline constexpr double hidden = -std::numeric_limits<double>::infinity();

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

inline Any with_bias(const Any& score, const Any& bias) { return select(bias == hidden, bias, score + bias); }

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
inline Pack transposed(Pack square) {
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

inline Launch for_each_head(const Call& call, const char* name, const Attention& attention,
                            std::size_t blocks) {
  return {name, call.capabilities().warp_size, {blocks, attention.heads(), attention.batch()}};
}

}  // namespace anywarp::ops::on_cores
