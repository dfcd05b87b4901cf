#include "anywarp/nn/attention.hpp"

#include "anywarp/tensor/manipulation.hpp"
#include "ops/attention/attention.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp::nn {

using namespace tensor;

namespace {

/// Kernels add positions of queries and of keys in 31 bits.
constexpr std::size_t longest_sequence = std::size_t{1} << 29;

/// The extent of an axis counted from the last, which is 1 if there is none such.
std::size_t from_end(const Tensor& x, std::size_t place) {
  return place <= x.rank() ? x.shape()[x.rank() - place] : 1;
}

/// The axes before the heads.
Shape batch_of(const Tensor& x) {
  return Shape(std::span(x.shape().begin(), std::max<std::size_t>(x.rank(), 3) - 3));
}

Shape followed_by(const Shape& batch, std::initializer_list<std::size_t> more) {
  std::vector<std::size_t> extents(batch.begin(), batch.end());
  extents.insert(extents.end(), more);
  return Shape(extents);
}

void require_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                       const AttentionOptions& options) {
  const auto require = [&](bool holds, std::string_view fault) {
    if (holds) return;
    reject("attention: {}; the query has shape {}, the key {} and the value {}", fault,
           to_string(query.shape()), to_string(key.shape()), to_string(value.shape()));
  };
  const NumberType type = query.type();
  if (!is_layer_type(type) || key.type() != type || value.type() != type) {
    refuse(Refusal::type, "attention: expected one type of float of 16 bits or more, but got {}, {} and {}",
           name_of(type), name_of(key.type()), name_of(value.type()));
  }
  const std::optional<Tensor>& mask = options.mask;
  if (mask && mask->type() != DType::boolean && (!mask->type().is_inexact() || mask->type().is_complex))
    refuse(Refusal::type, "attention: expected a mask of booleans or floats, but got {}",
           name_of(mask->type()));
  require(key.device() == query.device() && value.device() == query.device() &&
              (!mask || mask->device() == query.device()),
          "expected all tensors on one device");
  require(std::min({query.rank(), key.rank(), value.rank()}) >= 2, "expected two axes or more");
  require(from_end(query, 1) == from_end(key, 1), "expected queries and keys of one width");
  require(from_end(key, 2) == from_end(value, 2), "expected a value for each key");
  require(std::max({from_end(query, 1), from_end(query, 2), from_end(key, 2)}) <= longest_sequence,
          "expected at most 536,870,912 queries, keys and columns");
  const std::size_t groups = std::max(from_end(key, 3), from_end(value, 3));
  require(from_end(key, 3) == from_end(value, 3) || std::min(from_end(key, 3), from_end(value, 3)) == 1,
          "expected as many heads of keys as of values");
  require(from_end(query, 3) <= 1 || (groups != 0 && from_end(query, 3) % groups == 0),
          "expected the heads of the keys to divide those of the queries");
}

/// With the axes (batch, heads, rows, columns).
Tensor with_four_axes(const Tensor& x, const Shape& batch, std::size_t heads, std::size_t rows,
                      std::size_t columns) {
  return np::reshape(np::broadcast_to(x, followed_by(batch, {heads, rows, columns})),
                     extents_of({batch.size(), heads, rows, columns}));
}

Tensor mask_for_scores(Tensor mask, const Shape& batch, const Shape& scores, NumberType type) {
  const Shape whole = followed_by(batch, {scores[1], scores[2], scores[3]});
  if (!broadcasts_to(mask.shape(), whole))
    reject("attention: a mask of shape {} does not broadcast to the scores of shape {}",
           to_string(mask.shape()), to_string(whole));
  if (mask.type() != DType::boolean && mask.type() != type)
    mask = as_type(mask, detail::at_least_float32(type.part));
  // Only the batch is spread out before its axes are joined, since that may copy.
  return np::broadcast_to(
      with_four_axes(mask, batch, from_end(mask, 3), from_end(mask, 2), from_end(mask, 1)), scores);
}

void state_attention_work(const runtime::Call& call, const ops::Attention& attention) {
  const auto queries = static_cast<i64>(attention.queries());
  const auto keys = static_cast<i64>(attention.keys());
  i64 pairs = queries * keys;
  if (attention.causal_offset) {
    const auto triangle = [](i64 side) { return side > 0 ? side * (side + 1) / 2 : 0; };
    const i64 offset = *attention.causal_offset;
    pairs = triangle(queries + offset) - triangle(offset) - triangle(queries + offset - keys);
  }
  const std::size_t columns = attention.query.shape[3] + attention.value.shape[3];
  call.does({.flops = 2 * attention.batch() * attention.heads() * pairs * columns,
             .type = attention.query.dtype,
             .tensor_cores = attention.query.width == 2});
  call.moves(attention.query, attention.key, attention.value, attention.result);
  if (attention.mask) call.moves(*attention.mask);
}

}  // namespace

Tensor attention(const Tensor& query, const Tensor& key, const Tensor& value,
                 const AttentionOptions& options) {
  require_attention(query, key, value, options);
  Stream stream = query.stream();
  const StreamScope scope(stream);
  const Shape batch =
      np::broadcast_shapes(batch_of(query), np::broadcast_shapes(batch_of(key), batch_of(value)));
  const std::size_t groups = from_end(key, 3) == 1 ? from_end(value, 3) : from_end(key, 3);
  const std::size_t heads = from_end(query, 3) == 1 ? groups : from_end(query, 3);
  const std::size_t queries = from_end(query, 2);
  const std::size_t keys = from_end(key, 2);
  const std::size_t depth = from_end(query, 1);
  const std::size_t width = from_end(value, 1);
  const bool has_heads = std::max({query.rank(), key.rank(), value.rank()}) > 2;
  const Shape shape = has_heads ? followed_by(batch, {heads, queries, width}) : Shape{queries, width};

  std::optional<Tensor> mask;
  if (options.mask)
    mask = mask_for_scores(*options.mask, batch, {batch.size(), heads, queries, keys}, query.type());
  if (shape.size() == 0 || keys == 0) return np::zeros(stream, shape, query.type());
  // With no columns, every score is zero.
  const auto operand = [&](const Tensor& x, std::size_t own_heads, std::size_t rows) {
    return with_four_axes(depth == 0 ? np::zeros(stream, 1, x.type()) : x, batch, own_heads, rows,
                          std::max<std::size_t>(depth, 1));
  };
  const Tensor q = operand(query, heads, queries);
  const Tensor k = operand(key, groups, keys);
  const Tensor v = with_four_axes(value, batch, groups, keys, width);
  const bool has_heads_within_rows = std::abs(q.layout().strides[1]) < std::abs(q.layout().strides[2]);
  const Tensor result =
      has_heads_within_rows
          ? np::swapaxes(np::empty(stream, {batch.size(), queries, heads, width}, query.type()), 1, 2)
          : np::empty(stream, {batch.size(), heads, queries, width}, query.type());

  ops::Attention attention{q.raw(),
                           k.raw(),
                           v.raw(),
                           result.raw(true),
                           std::nullopt,
                           std::nullopt,
                           options.scale.value_or(1 / std::sqrt(static_cast<double>(q.shape()[3])))};
  if (mask) attention.mask = mask->raw();
  if (options.causal && options.causal_offset < static_cast<i64>(keys) - 1)
    attention.causal_offset = std::max(options.causal_offset, -static_cast<i64>(queries));
  {
    const runtime::Call call(stream, "attention");
    state_attention_work(call, attention);
    ops::attend(call, attention);
  }
  return np::reshape(result, extents_of(shape));
}

}  // namespace anywarp::nn
