// Attention, and the rotation of its queries and keys.

#include "anywarp/nn/attention.hpp"

#include <cmath>

#include "anywarp/nn/softmax.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

/// A view of the shape (B, H, L, E). An input of the shape (B, L, H * E) needs an attribute that tells H.
Tensor by_heads(const Node& node, std::size_t index, std::string_view heads_name) {
  Tensor x = node.input(index);
  require_rank(x, "an input", 3, 4);
  if (x.rank() == 4) return x;
  const i64 heads = size_attribute(node, heads_name);
  return np::swapaxes(np::reshape(x, {extent(x, 0), extent(x, 1), heads, extent(x, 2) / heads}), 1, 2);
}

/// The way back, to the rank of the first input.
Tensor like_first_input(const Node& node, const Tensor& x) {
  if (node.shape(0).rank() == 4) return x;
  return np::reshape(np::swapaxes(x, 1, 2), {extent(x, 0), extent(x, 2), extent(x, 1) * extent(x, 3)});
}

/// What a mask holds for a key that takes no part.
TensorArg excluded_by(const Tensor& mask) {
  return mask.type().is_boolean() ? TensorArg(false) : TensorArg(-infinity);
}

/// The node's mask, windows and lengths as one mask. Causality stays out of it unless `spells_out`, or unless
/// the samples differ in length, since the kernel then skips the keys that no query sees.
nn::AttentionOptions attention_options(const Node& node, i64 queries, i64 keys, bool spells_out) {
  nn::AttentionOptions options{.mask = node.optional(3)};
  if (node.has_attribute("scale")) options.scale = node.attribute<double>("scale");
  if (std::optional<Tensor>& mask = options.mask) {
    if (mask->type().is_integer()) mask = np::astype(*mask, node.type(0));
    // From opset 24 on, a short mask leaves out the last keys. Before that, one of length 1 broadcasts.
    if (mask->rank() > 0 && extent(*mask, -1) < keys && (node.opset() >= 24 || extent(*mask, -1) != 1)) {
      std::vector<np::Padding> widths(mask->rank());
      widths.back().after = static_cast<std::size_t>(keys - extent(*mask, -1));
      mask = np::pad(*mask, widths, np::PadMode::constant, {excluded_by(*mask)});
    }
  }
  const auto allow_only = [&](const Tensor& seen) {
    options.mask = options.mask ? np::where(seen, *options.mask, excluded_by(*options.mask)) : seen;
  };

  const i64 past = node.has(4) ? static_cast<i64>(node.shape(4)[2]) : 0;
  const Tensor key = positions(node.stream(), keys, 3, 4);
  Tensor query = positions(node.stream(), queries, 2, 4) + past;
  if (node.has(6)) {
    const Tensor lengths = along_axis(indices_input(node, 6), 0, 4);
    allow_only(key < lengths);
    query = query + (lengths - queries);
  }
  if (const i64 left = size_attribute(node, "left_window_size", -1, -1); left >= 0)
    allow_only(key >= query - left);
  if (const i64 right = size_attribute(node, "right_window_size", -1, -1); right >= 0)
    allow_only(key <= query + right);
  if (flag(node, "is_causal")) {
    options.causal = !spells_out && !node.has(6);
    options.causal_offset = past;
    if (!options.causal) allow_only(key <= query);
  }
  return options;
}

/// The textbook form, for a node that gives out its scores or caps them.
Tensor attend_with_scores(Node& node, const Tensor& query, const Tensor& key, const Tensor& value,
                          const nn::AttentionOptions& options) {
  const std::size_t sharing = query.shape()[1] / std::max<std::size_t>(key.shape()[1], 1);
  const auto for_each_head = [&](const Tensor& x) { return widened(np::repeat(x, sharing, 1)); };
  const Tensor products = np::matmul(widened(query), np::matrix_transpose(for_each_head(key))) *
                          options.scale.value_or(1 / std::sqrt(extent(query, 3)));
  const auto cap = node.attribute<double>("softcap", 0);
  const Tensor capped = cap > 0 ? cap * np::tanh(products / cap) : products;
  Tensor masked = capped;
  if (const std::optional<Tensor>& mask = options.mask)
    masked = mask->type().is_boolean() ? np::where(*mask, capped, -infinity) : capped + widened(*mask);
  const Tensor sees_none = np::all(masked == -infinity, -1, {.keepdims = true});
  const Tensor weights = np::where(sees_none, 0, nn::softmax(masked));

  const std::array stages{products, capped, masked, weights};
  const auto stage = static_cast<std::size_t>(size_attribute(node, "qk_matmul_output_mode", 0, 0));
  if (stage >= stages.size()) node.refuse(fmt::format("qk_matmul_output_mode {}", stage));
  node.set_output(3, as_type(stages[stage], query.type()));
  return as_type(np::matmul(weights, for_each_head(value)), query.type());
}

void run_attention(Node& node) {
  if (node.has(4) != node.has(5)) reject("expected both the past keys and the past values, or neither");
  if (node.has(4) && node.has(6)) reject("expected past keys or the lengths of the keys, but not both");
  const Tensor query = by_heads(node, 0, "q_num_heads");
  const auto with_past = [&](std::size_t index, std::size_t past) {
    const Tensor x = by_heads(node, index, "kv_num_heads");
    return node.has(past) ? np::concatenate({node.input(past), x}, 2) : x;
  };
  const Tensor key = with_past(1, 4);
  const Tensor value = with_past(2, 5);
  const bool needs_scores = node.wants(3) || node.attribute<double>("softcap", 0) > 0;
  const nn::AttentionOptions options =
      attention_options(node, extent(query, 2), extent(key, 2), needs_scores);
  const Tensor result = needs_scores ? attend_with_scores(node, query, key, value, options)
                                     : nn::attention(query, key, as_type(value, query.type()), options);
  node.set_output(0, like_first_input(node, result));
  node.set_output(1, key);
  node.set_output(2, value);
}

Tensor run_rotary_embedding(const Node& node) {
  const Tensor x = by_heads(node, 0, "num_heads");
  const i64 given = size_attribute(node, "rotary_embedding_dim", 0, 0);
  const i64 rotated = given != 0 ? given : extent(x, 3);
  if (rotated % 2 != 0 || rotated > extent(x, 3))
    reject("cannot rotate {} of a head's {} elements in pairs", rotated, extent(x, 3));
  const auto table = [&](std::size_t index) {
    const Tensor rows =
        node.has(3) ? np::take(node.input(index), indices_input(node, 3), 0) : node.input(index);
    require_shape(rows, "cosines and sines", {extent(rows, 0), extent(x, 2), rotated / 2});
    return widened(rows)(Slice{}, newaxis);
  };
  const Tensor cos = table(1);
  const Tensor sin = table(2);
  const bool is_interleaved = flag(node, "interleaved");
  const Slice first = is_interleaved ? Slice{0, rotated, 2} : Slice{0, rotated / 2};
  const Slice second = is_interleaved ? Slice{1, rotated, 2} : Slice{rotated / 2, rotated};
  const Tensor real = widened(x(ellipsis, first));
  const Tensor imaginary = widened(x(ellipsis, second));

  const Tensor result = np::empty_like(x);
  result(ellipsis, first).assign(cos * real - sin * imaginary);
  result(ellipsis, second).assign(sin * real + cos * imaginary);
  result(ellipsis, Slice{rotated}).assign(x(ellipsis, Slice{rotated}));
  return like_first_input(node, result);
}

}  // namespace

void add_attention(Operators& operators) {
  operators.add("Attention", run_attention, {.is_product = true});
  operators.add("RotaryEmbedding", run_rotary_embedding);
}

}  // namespace anywarp::model
