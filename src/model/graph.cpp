#include "model/graph.hpp"

#include <fmt/format.h>

#include <ranges>
#include <unordered_set>

#include "model/engine_operators.hpp"

namespace anywarp::model {
namespace {

void add_defined(const Graph& graph, std::unordered_set<ValueId>& defined) {
  defined.insert(graph.inputs.begin(), graph.inputs.end());
  for (const Operation& operation : graph.operations) {
    defined.insert(operation.outputs.begin(), operation.outputs.end());
    for (const Graph& inner : operation.graphs) add_defined(inner, defined);
  }
}

std::vector<ValueId> captures_of(const Operation& operation) {
  std::unordered_set<ValueId> known(operation.inputs.begin(), operation.inputs.end());
  for (const Graph& graph : operation.graphs) add_defined(graph, known);
  std::vector<ValueId> captures;
  for_each_read(operation, [&](ValueId id) {
    if (known.insert(id).second) captures.push_back(id);
  });
  return captures;
}

}  // namespace

ValueId Program::add_value(Value constant) {
  constants.push_back(std::move(constant));
  return static_cast<ValueId>(constants.size() - 1);
}

void find_definition(Operation& operation) {
  // Masks are made of these.
  static const std::set<std::string_view> elementwise{"Add", "And", "Cast", "Equal", "Mul",
                                                      "Not", "Or",  "Sub",  "Where"};
  // Their results may be far larger than their inputs, or they take coordinates or a scale.
  static const std::set<std::string_view> outgrowing{"Cosh",       "CumProd",
                                                     "CumSum",     "Det",
                                                     "DFT",        "DynamicQuantizeLinear",
                                                     "Exp",        "Expm1",
                                                     "GridSample", "NonMaxSuppression",
                                                     "Pow",        "QuantizeLinear",
                                                     "Reciprocal", "ReduceL1",
                                                     "ReduceL2",   "ReduceProd",
                                                     "ReduceSum",  "ReduceSumSquare",
                                                     "RoiAlign",   "Sinh",
                                                     "STFT"};
  const Operator* definition = Operators::all().find(operation.type);
  if (definition == nullptr) return;
  operation.definition = *definition;
  operation.is_standard = true;
  operation.is_elementwise = elementwise.contains(operation.type);
  operation.outgrows_16_bits = outgrowing.contains(operation.type);
  operation.on_host = host_form_of(operation.type);
}

void for_each_read(const Operation& operation, const std::function<void(ValueId)>& visit) {
  for (const ValueId id : operation.inputs) {
    if (id != absent) visit(id);
  }
  for (const Graph& graph : operation.graphs) {
    for (const Operation& inner : graph.operations) for_each_read(inner, visit);
    std::ranges::for_each(graph.outputs, visit);
  }
}

void drop_dead_operations(Graph& graph) {
  std::unordered_set<ValueId> live(graph.outputs.begin(), graph.outputs.end());
  const auto is_absent = [](ValueId id) { return id == absent; };
  const auto is_dead = [&](const Operation& each) { return std::ranges::all_of(each.outputs, is_absent); };
  for (Operation& operation : std::views::reverse(graph.operations)) {
    std::ranges::replace_if(operation.outputs, [&](ValueId id) { return !live.contains(id); }, absent);
    if (is_dead(operation)) continue;
    std::ranges::for_each(operation.graphs, drop_dead_operations);
    for_each_read(operation, [&](ValueId id) { live.insert(id); });
  }
  std::erase_if(graph.operations, is_dead);
}

void find_lifetimes(Graph& graph) {
  std::unordered_set<ValueId> ending(graph.inputs.begin(), graph.inputs.end());
  for (const Operation& operation : graph.operations)
    ending.insert(operation.outputs.begin(), operation.outputs.end());
  ending.erase(absent);
  for (const ValueId id : graph.outputs) ending.erase(id);
  for (Operation& operation : std::views::reverse(graph.operations)) {
    std::ranges::for_each(operation.graphs, find_lifetimes);
    if (!operation.graphs.empty()) operation.captures = captures_of(operation);
    for (const auto* ids : {&operation.inputs, &operation.captures, &operation.outputs})
      std::ranges::copy_if(*ids, std::back_inserter(operation.last_uses),
                           [&](ValueId id) { return ending.erase(id) != 0; });
  }
}

void on_behalf_of(const Operation& operation, const std::function<void()>& work) {
  const auto named = [&](const std::exception& error) {
    return fmt::format("node '{}' ({}): {}", operation.name, operation.type, error.what());
  };
  try {
    work();
  } catch (const TensorError& error) {
    throw TensorError(error.kind(), named(error));
  } catch (const Error& error) {
    throw Error(error.code(), named(error));
  } catch (const std::logic_error& error) {  // An absurd size or index has reached a container.
    throw Error(ErrorCode::invalid_argument, named(error));
  }
}

}  // namespace anywarp::model
