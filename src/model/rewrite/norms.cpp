// Layer, RMS and group norms that are written as their formulas. As layers, they keep their squares and sums
// in float.

#include "anywarp/nn/normalisation.hpp"
#include "model/rewrite/editor.hpp"
#include "tensor/support.hpp"

namespace anywarp::model {
namespace {

/// The axes of a ReduceMean that keeps them, or none.
Integers axes_of_mean(const Editor& editor, const Operation* mean) {
  if (mean == nullptr || mean->get<i64>("keepdims", 1) == 0) return {};
  if (mean->input(1) == absent) return mean->get<Integers>("axes", {});
  const Value* axes = editor.constant(mean->input(1));
  return axes != nullptr && axes->shape().size() <= max_rank ? axes->to_host().integers() : Integers();
}

Operation* square_at(const Editor& editor, ValueId id) {
  if (Operation* power = editor.producer(id, "Pow"))
    return editor.scalar(power->input(1)) == 2.0 ? power : nullptr;
  Operation* product = editor.producer(id, "Mul");
  return product != nullptr && product->input(0) == product->input(1) ? product : nullptr;
}

/// Adds the operations that divide `x` by `root`, and gives the last of them, or null.
Operation* division(const Editor& editor, ValueId x, ValueId root, std::vector<Operation*>& parts) {
  Operation* reader = editor.sole_reader(root);
  if (reader == nullptr) return nullptr;
  parts.push_back(reader);
  const bool divides = reader->is("Div") && reader->input(1) == root;
  if (divides && reader->input(0) == x) return reader;
  if (!reader->is("Reciprocal") && !(divides && editor.scalar(reader->input(0)) == 1.0)) return nullptr;
  Operation* product = editor.sole_reader(result_of(reader), "Mul");
  parts.push_back(product);
  return other_input(product, result_of(reader)) == x ? product : nullptr;
}

/// The constant by which the sole reader of `last` multiplies or which it adds. That reader becomes the last.
ValueId absorb_constant(const Editor& editor, std::string_view type, std::vector<Operation*>& parts) {
  const ValueId last = result_of(parts.back());
  Operation* reader = editor.sole_reader(last, type);
  const ValueId other = other_input(reader, last);
  if (editor.constant(other) == nullptr) return absent;
  parts.push_back(reader);
  return other;
}

bool are_last_axes(Integers axes, std::size_t rank) {
  for (i64& axis : axes) axis -= axis >= 0 ? static_cast<i64>(rank) : 0;
  std::ranges::sort(axes, std::greater());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    if (axes[index] != -1 - static_cast<i64>(index)) return false;
  }
  return axes.size() <= rank;
}

// The inputs are x, and any weight and bias.
void run_norm(Node& node, const Integers& axes, double epsilon, bool centres) {
  const auto fits = [&](std::size_t index) {
    return !node.has(index) || broadcasts_to(node.shape(index), node.shape(0));
  };
  if (!is_layer_type(node.type(0)) || !are_last_axes(axes, node.shape(0).rank()) || !fits(1) || !fits(2))
    return run_parts(node);
  const auto norm = centres ? nn::layer_norm : nn::rms_norm;
  node.set_output(
      0, norm(node.input(0), -static_cast<int>(axes.size()), {node.optional(1), node.optional(2), epsilon}));
}

/// Whether it is a constant with this number for each group.
bool holds_for_each_group(const Editor& editor, ValueId id, i64 groups, double number) {
  const Value* constant = editor.constant(id);
  return constant != nullptr && constant->shape() == Shape(static_cast<std::size_t>(groups)) &&
         is_layer_type(constant->type()) &&
         std::ranges::count(constant->to_host().floats(), number) == groups;
}

// The inputs are x, and the shape of the result.
void run_group_norm(Node& node, std::size_t groups, double epsilon) {
  const Shape& shape = node.shape(0);
  if (!is_layer_type(node.type(0)) || shape.rank() < 2 || shape[1] % groups != 0 ||
      node.integers(1) != tensor::extents_of(shape))
    return run_parts(node);
  node.set_output(0, nn::group_norm(node.input(0), groups, {.epsilon = epsilon}));
}

}  // namespace

// Exporters write it as the instance norm of a reshaped input, which would cost a channels-last one two
// copies.
void recognise_group_norm(Editor& editor, Operation& norm) {
  Operation* before = norm.is("InstanceNormalization") ? editor.producer(norm.input(0), "Reshape") : nullptr;
  Operation* after = editor.sole_reader(result_of(&norm), "Reshape");
  if (before == nullptr || after == nullptr || after->input(0) != result_of(&norm) ||
      after->input(1) == absent)
    return;
  const Value* grouped = editor.constant(before->input(1));
  if (grouped == nullptr || grouped->shape() != Shape(3) || before->get<i64>("allowzero", 0) != 0) return;
  const Integers extents = grouped->to_host().integers();
  const i64 groups = extents[1];
  if (extents[0] != 0 || groups < 1 || extents[2] != -1 ||
      !holds_for_each_group(editor, norm.input(1), groups, 1) ||
      !holds_for_each_group(editor, norm.input(2), groups, 0))
    return;
  const auto run = [groups, epsilon = norm.get<double>("epsilon", 1e-5F)](Node& node) {
    run_group_norm(node, static_cast<std::size_t>(groups), epsilon);
  };
  editor.enclose({before, &norm, after},
                 fused_layer("GroupNorm", norm, {before->input(0), after->input(1)}, always(run)));
}

void recognise_norm(Editor& editor, Operation& root) {
  Operation* sum = root.is("Sqrt") ? editor.producer(root.input(0), "Add") : nullptr;
  if (sum == nullptr) return;
  const std::size_t side = editor.scalar(sum->input(0)) ? 0 : 1;
  const std::optional<double> epsilon = editor.scalar(sum->input(side));
  Operation* variance = editor.producer(sum->input(1 - side), "ReduceMean");
  const Integers axes = axes_of_mean(editor, variance);
  Operation* square = !axes.empty() ? square_at(editor, variance->input(0)) : nullptr;
  if (square == nullptr || !(epsilon >= 0.0)) return;

  std::vector<Operation*> parts{square, variance, sum, &root};
  const ValueId deviation = square->input(0);
  if (deviation == absent || division(editor, deviation, root.outputs[0], parts) == nullptr) return;
  const ValueId weight = absorb_constant(editor, "Mul", parts);
  const ValueId bias = absorb_constant(editor, "Add", parts);
  const auto layer = [&](const char* kind, ValueId x, bool centres) {
    const auto run = [=, epsilon = epsilon.value()](Node& node) { run_norm(node, axes, epsilon, centres); };
    return fused_layer(kind, *parts.back(), {x, weight, bias}, always(run));
  };

  Operation* difference = editor.producer(deviation, "Sub");
  Operation* mean = difference != nullptr ? editor.producer(difference->input(1), "ReduceMean") : nullptr;
  if (axes_of_mean(editor, mean) == axes && mean->input(0) == difference->input(0)) {
    std::vector<Operation*> with_mean = parts;
    with_mean.insert(with_mean.end(), {mean, difference});
    if (editor.enclose(with_mean, layer("LayerNorm", mean->input(0), true))) return;
  }
  editor.enclose(parts, layer("RMSNorm", deviation, false));
}

}  // namespace anywarp::model
