#include "model/runner.hpp"

#include "model/engine_operators.hpp"
#include "runtime/layer_scope.hpp"

namespace anywarp::model {
namespace {

/// A graph holds every round of a loop, so a longer run is not recorded.
constexpr std::size_t most_recorded_operations = 1 << 16;

bool is_small_on_host(const Value* value) {
  return value == nullptr || (value->host() != nullptr && value->shape().size() <= most_host_elements &&
                              value->width == Width::own);
}

}  // namespace

Runner::Runner(const Program& program, Stream& stream, const Narrowing& narrowing)
    : program_(program), stream_(stream), scope_(stream), narrowing_(narrowing) {}

bool Runner::would_narrow(NumberType type) const {
  return narrowing_.type && type != *narrowing_.type &&
         (type == DType::f32 || type == DType::f16 || type == DType::bf16);
}

void Runner::note_wait(bool depends_on_data) {
  // A survey keeps what was read only for the main graph.
  if (depends_on_data || depth_ > 0) can_replay_ = false;
}

const Value* Runner::find(ValueId id) const {
  if (const Value* constant = program_.constant(id)) return constant;
  const auto found = live_.find(id);
  return found != live_.end() ? &found->second : nullptr;
}

std::vector<const Value*> Runner::inputs_of(const Operation& operation) const {
  std::vector<const Value*> inputs(operation.inputs.size());
  std::ranges::transform(operation.inputs, inputs.begin(), [&](ValueId id) { return find(id); });
  return inputs;
}

bool Runner::reads_data(const Operation& operation) const {
  const auto is_data = [&](ValueId id) {
    const Value* value = find(id);
    return value != nullptr && value->depends_on_data;
  };
  if (operation.is("Shape") || operation.is("Size")) return false;
  return std::ranges::any_of(operation.inputs, is_data) || std::ranges::any_of(operation.captures, is_data);
}

std::vector<Value> Runner::evaluate(const Operation& operation) {
  const std::vector<const Value*> inputs = inputs_of(operation);
  std::vector<Value> outputs(operation.outputs.size());
  Node node(*this, operation, inputs, outputs);
  const runtime::LayerScope layer(operation.name.c_str());
  const bool suits_host = operation.on_host != nullptr && std::ranges::all_of(inputs, is_small_on_host);
  const bool is_done =
      (suits_host && operation.on_host(node)) || (operation.is_elementwise && run_without_repeats(node));
  if (!is_done) operation.run(node);
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (node.wants(index) && !outputs[index]) reject("the operator has no output number {}", index + 1);
  }
  return outputs;
}

bool Runner::execute(const Operation& operation) {
  const Traits& traits = operation.definition.traits;
  const bool depends_on_data = traits.is_random || reads_data(operation);
  if (traits.waits || traits.is_random) note_wait(depends_on_data);
  if (++executed_ > most_recorded_operations) can_replay_ = false;
  std::vector<Value> outputs;
  on_behalf_of(operation, [&] { outputs = evaluate(operation); });
  for (std::size_t index = 0; index < outputs.size(); ++index) {
    if (operation.outputs[index] == absent) continue;
    outputs[index].depends_on_data = depends_on_data;
    live_.insert_or_assign(operation.outputs[index], std::move(outputs[index]));
  }
  return depends_on_data;
}

// What nothing holds any more is never stored, and so fuses into the operations that read it.
void Runner::release(const Operation& operation) {
  for (const ValueId id : operation.last_uses) live_.erase(id);
}

void Runner::begin(const Graph& graph, std::span<const Value> inputs) {
  for (std::size_t index = 0; index < inputs.size(); ++index)
    live_.insert_or_assign(graph.inputs[index], inputs[index]);
}

std::vector<Value> Runner::finish(const Graph& graph) {
  std::vector<Value> outputs;
  for (const ValueId id : graph.outputs) outputs.push_back(*find(id));
  for (const ValueId id : graph.inputs) live_.erase(id);
  for (const Operation& operation : graph.operations) {
    for (const ValueId id : operation.outputs) live_.erase(id);
  }
  return outputs;
}

std::vector<Value> Runner::run(const Graph& graph, std::span<const Value> inputs) {
  ++depth_;
  begin(graph, inputs);
  for (const Operation& operation : graph.operations) {
    execute(operation);
    release(operation);
  }
  --depth_;
  return finish(graph);
}

std::vector<Value> Runner::run_main(std::span<const Value> inputs, Survey* survey) {
  const Graph& graph = program_.main;
  std::unordered_map<ValueId, Value> settled;
  // It is called after each use, since a use may have uploaded or downloaded the value.
  const auto keep_if_settled = [&](ValueId id) {
    const auto found = live_.find(id);
    if (found != live_.end() && !found->second.depends_on_data) settled.insert_or_assign(id, found->second);
  };
  begin(graph, inputs);
  for (const Operation& operation : graph.operations) {
    const bool depends_on_data = execute(operation);
    if (survey != nullptr) survey->is_settled.push_back(!depends_on_data);
    if (survey != nullptr && can_replay_ && depends_on_data) {
      std::ranges::for_each(operation.inputs, keep_if_settled);
      std::ranges::for_each(operation.captures, keep_if_settled);
    }
    release(operation);
  }
  if (survey != nullptr) {
    std::ranges::for_each(graph.outputs, keep_if_settled);
    survey->can_replay = can_replay_;
    if (can_replay_) survey->settled.assign(settled.begin(), settled.end());
  }
  return finish(graph);
}

std::vector<Value> Runner::run_unsettled(std::span<const Value> inputs, const Survey& survey) {
  const Graph& graph = program_.main;
  begin(graph, inputs);
  live_.insert(survey.settled.begin(), survey.settled.end());
  for (std::size_t index = 0; index < graph.operations.size(); ++index) {
    if (!survey.is_settled[index]) execute(graph.operations[index]);
    release(graph.operations[index]);
  }
  return finish(graph);
}

}  // namespace anywarp::model
