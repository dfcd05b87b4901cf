#include "model/rewrite/editor.hpp"

#include <cmath>

#include "model/operators/activations.hpp"

namespace anywarp::model {
namespace {

bool has_one_result(const Operation& operation) {
  return result_of(&operation) != absent &&
         std::ssize(operation.outputs) == 1 + std::ranges::count(operation.outputs, absent);
}

}  // namespace

Editor::Editor(Program& whole, Graph& graph, Runner& runner)
    : program(whole), graph_(graph), runner_(runner) {
  for (Operation& operation : graph.operations) {
    for (const ValueId id : operation.outputs) producers_[id] = &operation;
    for_each_read(operation, [&](ValueId id) { readers_[id].push_back(&operation); });
  }
  producers_.erase(absent);
  for (const ValueId id : graph.outputs) readers_[id].push_back(nullptr);
}

void Editor::for_each(const std::function<void(Editor&, Operation&)>& visit) {
  for (Operation& operation : graph_.operations) {
    if (operation.is_standard && has_one_result(operation)) visit(*this, operation);
  }
  std::vector<Operation> operations;
  for (Operation& operation : graph_.operations) {
    for (auto [added, end] = inserted_.equal_range(&operation); added != end; ++added)
      operations.push_back(std::move(added->second));
    operations.push_back(std::move(operation));
  }
  graph_.operations = std::move(operations);
  drop_dead_operations(graph_);
}

Operation* Editor::producer(ValueId id, std::string_view type) const {
  const auto found = producers_.find(id);
  if (found == producers_.end()) return nullptr;
  Operation& operation = *found->second;
  return operation.is(type) && has_one_result(operation) && operation.outputs[0] == id ? &operation : nullptr;
}

std::span<Operation* const> Editor::readers(ValueId id) const {
  const auto found = readers_.find(id);
  return found != readers_.end() ? found->second : std::span<Operation* const>();
}

Operation* Editor::sole_reader(ValueId id) const {
  const std::span all = readers(id);
  Operation* reader = all.size() == 1 ? all[0] : nullptr;
  return reader != nullptr && reader->is_standard && has_one_result(*reader) ? reader : nullptr;
}

Operation* Editor::sole_reader(ValueId id, std::string_view type) const {
  Operation* reader = sole_reader(id);
  return reader != nullptr && reader->type == type ? reader : nullptr;
}

Operation* Editor::sole_producer(ValueId id, std::string_view type) const {
  return sole_reader(id) != nullptr ? producer(id, type) : nullptr;
}

std::optional<double> Editor::scalar(ValueId id) const {
  const Value* value = constant(id);
  if (value == nullptr || value->shape().rank() != 0 || value->type().is_complex) return std::nullopt;
  return value->to_host().floats()[0];
}

bool Editor::is_about(ValueId id, double number) const {
  const std::optional<double> found = scalar(id);
  if (!found || !constant(id)->type().is_inexact()) return found == number;
  const double rounded = HostArray::of(constant(id)->type(), {}, Floats{number}).floats()[0];
  const double tolerance = constant(id)->type() == DType::f64 ? 1e-15 : 4e-6;
  return std::abs(*found - rounded) <= tolerance * std::abs(number);
}

std::optional<nn::Activation> Editor::activation(const Operation* operation) const {
  if (operation == nullptr) return std::nullopt;
  if (!operation->is("Clip")) {
    const std::vector<const Value*> inputs(operation->inputs.size());
    return activation_of(operation->type, Node(runner_, *operation, inputs, {}));
  }
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  const auto bound = [&](std::size_t index, std::string_view name, double otherwise) {
    const ValueId id = operation->input(index);
    return id != absent ? scalar(id) : operation->get<double>(name, otherwise);
  };
  const auto is_float = [](const std::optional<double>& number) {
    return number && static_cast<float>(*number) == *number;
  };
  const std::optional<double> low = bound(1, "min", -unbounded);
  const std::optional<double> high = bound(2, "max", unbounded);
  if (!is_float(low) || !is_float(high) || low > high) return std::nullopt;
  return nn::Activation{nn::Activation::Kind::clip, static_cast<float>(low.value()),
                        static_cast<float>(high.value())};
}

void Editor::insert(const Operation& place, Operation operation) {
  inserted_.emplace(&place, std::move(operation));
}

void Editor::remove(Operation& operation) { operation = {}; }

bool Editor::enclose(std::vector<Operation*> parts, Operation layer) {
  std::erase(parts, nullptr);
  std::ranges::sort(parts);
  const auto is_part = [&](const Operation* reader) { return std::ranges::binary_search(parts, reader); };
  for (const Operation* part : std::span(parts).first(parts.size() - 1)) {
    if (!std::ranges::all_of(readers(result_of(part)), is_part)) return false;
  }
  layer.outputs = {result_of(parts.back())};
  Graph& inner = layer.graphs.emplace_back();
  inner.outputs = layer.outputs;
  for (Operation* part : parts) inner.operations.push_back(std::exchange(*part, {}));
  *parts.back() = std::move(layer);
  return true;
}

ValueId result_of(const Operation* operation) {
  return operation != nullptr && !operation->outputs.empty() ? operation->outputs[0] : absent;
}

ValueId other_input(const Operation* operation, ValueId one) {
  if (operation == nullptr || operation->inputs.size() != 2 || one == absent) return absent;
  if (operation->inputs[0] == one) return operation->inputs[1];
  return operation->inputs[1] == one ? operation->inputs[0] : absent;
}

Operation standard_operation(std::string type, const Operation& like, std::vector<ValueId> inputs,
                             ValueId output) {
  Operation operation{std::move(type), like.name, like.opset, std::move(inputs), {output}};
  find_definition(operation);
  return operation;
}

Operation fused_layer(std::string kind, const Operation& named, std::vector<ValueId> inputs,
                      std::function<Run(Node&)> load, Traits traits) {
  return {.type = std::move(kind),
          .name = named.name,
          .opset = named.opset,
          .inputs = std::move(inputs),
          .definition = {std::move(load), traits}};
}

std::string joined_types(const std::vector<Operation*>& parts) {
  std::string kind;
  for (const Operation* part : parts) kind += (kind.empty() ? "" : "+") + part->type;
  return kind;
}

std::function<Run(Node&)> always(Run run) {
  return [run = std::move(run)](Node& /*node*/) { return run; };
}

void run_parts(Node& node) { node.set_output(0, node.runner().run(node.operation().graphs[0])[0]); }

}  // namespace anywarp::model
