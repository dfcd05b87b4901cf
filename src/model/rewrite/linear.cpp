// Products with constant weights, with their bias and activation. Those of one input become one product.

#include "anywarp/nn/linear.hpp"

#include <fmt/format.h>

#include "anywarp/tensor/manipulation.hpp"
#include "model/rewrite/editor.hpp"

namespace anywarp::model {
namespace {

struct Projection {
  std::size_t depth() const { return weights->shape()[is_transposed ? 1 : 0]; }
  std::size_t width() const { return weights->shape()[is_transposed ? 0 : 1]; }

  /// The product, and then any addition of the bias.
  std::vector<Operation*> parts{};
  const Value* weights = nullptr;
  /// Whether the weights have the shape (outputs, inputs).
  bool is_transposed = false;
  ValueId bias = absent;
  /// Where it is set, the layer applies what this computes.
  Operation* activation = nullptr;
  /// A Reshape between the two.
  Operation* reshape = nullptr;
};

std::optional<Projection> projection_at(const Editor& editor, Operation& product) {
  const bool is_gemm = product.is("Gemm");
  if (!is_gemm && !product.is("MatMul")) return std::nullopt;
  Projection projection{
      {&product}, editor.constant(product.input(1)), is_gemm && product.get<i64>("transB", 0) != 0};
  const Value* weights = projection.weights;
  if (weights == nullptr || editor.program.tables.contains(product.input(1)) ||
      weights->shape().rank() != 2 || !is_layer_type(weights->type()) || projection.depth() < 2 ||
      projection.width() == 0 || product.get<i64>("transA", 0) != 0 || product.get<double>("alpha", 1) != 1 ||
      product.get<double>("beta", 1) != 1 || result_of(&product) == absent)
    return std::nullopt;

  const auto is_bias = [&](ValueId id) {
    const Value* bias = editor.constant(id);
    const Shape row = is_gemm ? Shape(1, projection.width()) : Shape(projection.width());
    return bias != nullptr && bias->type() == weights->type() && bias->shape().rank() > 0 &&
           broadcasts_to(bias->shape(), row) && bias->shape().size() == projection.width();
  };
  Operation* sum = editor.sole_reader(product.outputs[0], "Add");
  if (product.input(2) != absent) {
    projection.bias = product.input(2);
    if (!is_bias(projection.bias)) return std::nullopt;
  } else if (is_bias(other_input(sum, product.outputs[0]))) {
    projection.bias = other_input(sum, product.outputs[0]);
    projection.parts.push_back(sum);
  }

  const ValueId result = result_of(projection.parts.back());
  projection.reshape = editor.sole_reader(result, "Reshape");
  Operation* next =
      editor.sole_reader(projection.reshape != nullptr ? result_of(projection.reshape) : result);
  if (editor.activation(next)) projection.activation = next;
  return projection;
}

// The inputs are x, and then the weights and any bias of each projection. Each has an output.
Run load_linear(Node& node, const std::vector<bool>& are_transposed, const nn::Activation& activation) {
  std::vector<Tensor> weights;
  std::vector<Tensor> biases;
  std::vector<i64> ends{0};
  bool has_bias = false;
  for (std::size_t index = 0; index < are_transposed.size(); ++index) {
    const Tensor given = node.take(1 + 2 * index);
    const Tensor& weight = weights.emplace_back(are_transposed[index] ? given : np::matrix_transpose(given));
    const std::size_t bias = 2 + 2 * index;
    biases.push_back(node.has(bias) ? np::reshape(node.take(bias), {-1})
                                    : np::zeros(node.stream(), weight.shape()[0], weight.type()));
    has_bias |= node.has(bias);
    ends.push_back(ends.back() + static_cast<i64>(weight.shape()[0]));
  }
  const auto joined = [](const std::vector<Tensor>& parts) {
    return parts.size() == 1 ? parts[0] : np::concatenate(parts);
  };
  const nn::WeightFormat format =
      weights[0].type() == DType::f64 ? nn::WeightFormat::plain : node.runner().weight_format();
  const nn::Linear packed(joined(weights), has_bias ? std::optional(joined(biases)) : std::nullopt,
                          {activation, format});
  return [packed, ends](Node& run) {
    const Tensor all = packed(run.input(0));
    for (std::size_t index = 0; index + 1 < ends.size(); ++index)
      run.set_output(index, all(ellipsis, Slice{ends[index], ends[index + 1]}));
  };
}

/// With it, the later projections of the same input that one product can compute.
std::vector<Projection> with_siblings(const Editor& editor, Projection first) {
  constexpr std::size_t most_readers = 64;
  std::vector<Projection> all{first};
  const Operation& product = *first.parts[0];
  const std::span readers = editor.readers(product.input(0));
  if (first.activation != nullptr || readers.size() > most_readers) return all;
  for (Operation* reader : readers) {
    if (reader == nullptr || reader <= &product || reader->input(0) != product.input(0)) continue;
    const std::optional<Projection> other = projection_at(editor, *reader);
    if (other && other->activation == nullptr && other->depth() == first.depth() &&
        other->weights->type() == first.weights->type() && reader->input(1) != reader->input(0))
      all.push_back(*other);
  }
  return all;
}

}  // namespace

void fuse_linear(Editor& editor, Operation& product) {
  const std::optional<Projection> first = projection_at(editor, product);
  if (!first) return;
  const std::vector<Projection> all = with_siblings(editor, *first);
  std::vector<ValueId> inputs{product.input(0)};
  std::vector<ValueId> outputs;
  std::vector<bool> are_transposed;
  for (const Projection& each : all) {
    inputs.insert(inputs.end(), {each.parts[0]->input(1), each.bias});
    outputs.push_back(result_of(each.parts.back()));
    are_transposed.push_back(each.is_transposed);
  }
  std::string kind = all.size() > 1 ? fmt::format("{} x {}", all.size(), joined_types(first->parts))
                                    : joined_types(first->parts);
  const nn::Activation activation = editor.activation(first->activation).value_or(nn::Activation{});
  if (first->activation != nullptr) {
    kind += "+" + first->activation->type;
    (first->reshape != nullptr ? first->reshape->outputs[0] : outputs[0]) = result_of(first->activation);
    Editor::remove(*first->activation);
  }
  const auto load = [=](Node& node) { return load_linear(node, are_transposed, activation); };
  Operation layer = fused_layer(kind, product, inputs, load, {.is_product = true});
  layer.outputs = outputs;
  for (const Projection& each : all) {
    for (Operation* part : each.parts) Editor::remove(*part);
  }
  product = std::move(layer);
}

}  // namespace anywarp::model
