#pragma once

#include "model/runner.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp::model {

using tensor::broadcasts_to;
using tensor::is_layer_type;

/// One graph, for one pass of a rewrite. Its queries take `absent` and null, and then find nothing.
class Editor {
 public:
  Editor(Program& program, Graph& graph, Runner& runner);

  /// Calls `visit` for each standard operation that is still there, and then tidies the graph.
  void for_each(const std::function<void(Editor&, Operation&)>& visit);

  /// Null unless it is a standard operation of this type and graph, with one output.
  Operation* producer(ValueId id, std::string_view type) const;
  /// Likewise, of any type, and only if nothing else reads the value.
  Operation* sole_reader(ValueId id) const;
  Operation* sole_reader(ValueId id, std::string_view type) const;
  /// Both of those.
  Operation* sole_producer(ValueId id, std::string_view type) const;
  std::span<Operation* const> readers(ValueId id) const;

  const Value* constant(ValueId id) const { return program.constant(id); }
  /// Of a constant that has no axes.
  std::optional<double> scalar(ValueId id) const;
  /// Whether that is the number, but for the rounding of its type or of an exporter's few digits.
  bool is_about(ValueId id, double number) const;
  /// What the operation computes, if an epilogue can do that.
  std::optional<nn::Activation> activation(const Operation* operation) const;

  /// It goes directly before `place`.
  void insert(const Operation& place, Operation operation);
  /// Removes an operation whose results another now gives, or nothing reads.
  static void remove(Operation& operation);
  /// Replaces some operations by a layer in the place of the last. The layer keeps them as its graph, for
  /// `run_parts`. It does nothing if another operation reads one of their inner results.
  bool enclose(std::vector<Operation*> parts, Operation layer);

  Program& program;

 private:
  Graph& graph_;
  Runner& runner_;
  std::unordered_map<ValueId, Operation*> producers_;
  /// Null stands for an output of the graph.
  std::unordered_map<ValueId, std::vector<Operation*>> readers_;
  std::multimap<const Operation*, Operation> inserted_;
};

/// The first result, or `absent`.
ValueId result_of(const Operation* operation);
/// The other input of an operation that has two, or `absent` if neither is `one`.
ValueId other_input(const Operation* operation, ValueId one);

Operation standard_operation(std::string type, const Operation& like, std::vector<ValueId> inputs,
                             ValueId output);
/// An operation that is no ONNX operator.
Operation fused_layer(std::string kind, const Operation& named, std::vector<ValueId> inputs,
                      std::function<Run(Node&)> load, Traits traits = {});
/// Such as "Conv+Relu".
std::string joined_types(const std::vector<Operation*>& parts);
/// For a layer that needs no loading.
std::function<Run(Node&)> always(Run run);

/// Runs the operations that a layer encloses, for inputs that it does not suit. Shapes and types are known
/// only then.
void run_parts(Node& node);

// The rewrites, each for the operation at which its pattern is found.

void recognise_activation(Editor& editor, Operation& product);
void recognise_norm(Editor& editor, Operation& root);
void recognise_group_norm(Editor& editor, Operation& norm);
void recognise_swapped_axes(Editor& editor, Operation& reshape);
void recognise_true_mask(Editor& editor, Operation& comparison);
void recognise_attentions(Editor& editor);
void fuse_convolution(Editor& editor, Operation& convolution);
void fuse_linear(Editor& editor, Operation& product);

}  // namespace anywarp::model
