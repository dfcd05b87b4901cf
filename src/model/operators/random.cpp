// Random tensors. Each node has a generator of its own, which goes on from one run to the next.

#include "anywarp/tensor/random.hpp"

#include <random>

#include "anywarp/nn/softmax.hpp"
#include "model/operators/support.hpp"

namespace anywarp::model {
namespace {

std::shared_ptr<np::Generator> generator_for(const Node& node) {
  std::random_device entropy;
  const u64 seed = node.has_attribute("seed") ? std::bit_cast<u64>(node.attribute<double>("seed"))
                                              : u64{entropy()} << 32 | entropy();
  return std::make_shared<np::Generator>(seed);
}

void add_drawing(Operators& operators, std::string name, Tensor (*draw)(const Node&, np::Generator&)) {
  const auto load = [=](Node& node) {
    return [=, generator = generator_for(node)](Node& run) { return draw(run, *generator); };
  };
  operators.add(std::move(name), load, {.is_random = true});
}

/// The type of the result is by default that of the input, if there is one.
NumberType drawn_type(const Node& node) {
  return node.attribute<NumberType>("dtype", node.has(0) ? node.type(0) : DType::f32);
}

np::DrawOptions draw_options(const Node& node) {
  return {.size = node.has(0) ? node.shape(0) : shape_from(node.attribute<Integers>("shape")),
          .type = drawn_type(node) == DType::f64 ? DType::f64 : DType::f32};
}

Tensor draw_normal(const Node& node, np::Generator& generator) {
  return as_type(generator.normal(node.stream(), node.attribute<double>("mean", 0),
                                  node.attribute<double>("scale", 1), draw_options(node)),
                 drawn_type(node));
}

Tensor draw_uniform(const Node& node, np::Generator& generator) {
  return as_type(generator.uniform(node.stream(), node.attribute<double>("low", 0),
                                   node.attribute<double>("high", 1), draw_options(node)),
                 drawn_type(node));
}

Tensor draw_bernoulli(const Node& node, np::Generator& generator) {
  const Tensor draws = generator.uniform(node.stream(), 0, 1, draw_options(node));
  return as_type(draws < widened(node.input(0)), drawn_type(node));
}

/// A sample is the number of classes whose running total of probabilities a uniform draw reaches.
Tensor draw_multinomial(const Node& node, np::Generator& generator) {
  const Tensor logits = widened(node.input(0));
  require_rank(logits, "an input", 2, 2);
  const Tensor totals = np::cumsum(nn::softmax(logits), 1)(Slice{}, newaxis);
  const Shape shape(extent(logits, 0), size_attribute(node, "sample_size", 1), 1);
  const Tensor draws = generator.uniform(node.stream(), 0, 1, {.size = shape, .type = DType::f32});
  const Tensor reached = totals(ellipsis, Slice{0, -1}) <= draws * totals(ellipsis, Slice{-1});
  return as_type(np::count_nonzero(reached, -1), node.attribute<NumberType>("dtype", DType::i32));
}

/// For inference, nothing is dropped.
void run_dropout(Node& node) {
  const bool is_training = node.has(2) && node.integer(2) != 0;
  if (is_training && (!node.has(1) || node.number(1) != 0)) node.refuse("dropping in training mode");
  node.set_output(0, node.input(0));
  const NumberType mask_type = node.opset() < 10 ? node.type(0) : DType::boolean;
  if (node.wants(1)) node.set_output(1, np::ones(node.stream(), node.shape(0), mask_type));
}

}  // namespace

void add_random(Operators& operators) {
  add_drawing(operators, "RandomNormal", draw_normal);
  add_drawing(operators, "RandomNormalLike", draw_normal);
  add_drawing(operators, "RandomUniform", draw_uniform);
  add_drawing(operators, "RandomUniformLike", draw_uniform);
  add_drawing(operators, "Bernoulli", draw_bernoulli);
  add_drawing(operators, "Multinomial", draw_multinomial);
  operators.add("Dropout", run_dropout);
}

}  // namespace anywarp::model
