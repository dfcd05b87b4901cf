#pragma once

#include <set>
#include <unordered_map>
#include <variant>

#include "anywarp/model.hpp"
#include "model/node.hpp"

// A model in memory. Values are numbered across all of its graphs, so a subgraph reads those of the graphs
// around it as it does its own.

namespace anywarp::model {

using ValueId = u32;
/// For an optional input that is left out, and for an output that nothing reads.
inline constexpr ValueId absent = ~ValueId{0};

/// The first alternative stands for the kinds that no operator here takes.
using Attribute =
    std::variant<std::monostate, i64, double, std::string, Integers, Floats, std::vector<std::string>, Value>;

/// Computes a node from small inputs on the host. It returns false if it leaves that to the device.
using HostForm = bool (*)(Node&);

struct Graph {
  /// The attribute that it came from.
  std::string name{};
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  /// One for each output.
  std::vector<ModelPort> declared{};
  /// Each comes after those whose results it reads.
  std::vector<Operation> operations;
};

struct Operation {
  std::string type{};
  std::string name{};
  i64 opset = 0;
  std::vector<ValueId> inputs{};
  std::vector<ValueId> outputs{};
  std::map<std::string, Attribute, std::less<>> attributes{};
  /// The branches of an If, the body of a Loop, or the nodes that a fused layer stands for.
  std::vector<Graph> graphs{};
  /// Its `load` is null if the operator is unknown.
  Operator definition{};
  /// Whether it is what ONNX means by `type`, and no work of a rewrite.
  bool is_standard = false;
  /// Whether it takes and gives floats as they are, whatever the precision of the options.
  bool keeps_types = false;
  /// Whether it computes in float32 from inputs that have the precision of the options.
  bool outgrows_16_bits = false;
  /// Whether each element of its result depends only on those at the same place of its inputs.
  bool is_elementwise = false;
  HostForm on_host = nullptr;

  // These are filled in last.

  Run run{};
  /// The values from outside that its graphs read.
  std::vector<ValueId> captures{};
  /// The values of its own graph that no later operation reads.
  std::vector<ValueId> last_uses{};

  bool is(std::string_view standard_type) const { return is_standard && type == standard_type; }
  ValueId input(std::size_t index) const { return index < inputs.size() ? inputs[index] : absent; }
  /// Null if it has no such attribute of that kind.
  template <class T>
  const T* find(std::string_view attribute) const {
    const auto found = attributes.find(attribute);
    return found != attributes.end() ? std::get_if<T>(&found->second) : nullptr;
  }
  template <class T>
  T get(std::string_view attribute, const std::type_identity_t<T>& otherwise) const {
    const T* found = find<T>(attribute);
    return found != nullptr ? *found : otherwise;
  }
};

struct Program {
  ValueId add_value(Value constant = {});
  /// Null for any other value, and for `absent`.
  const Value* constant(ValueId id) const { return id != absent && constants[id] ? &constants[id] : nullptr; }

  Graph main;
  std::vector<ModelPort> inputs{};
  /// For each value. Those that are computed stand for nothing.
  std::vector<Value> constants{};
  /// Embeddings that a product with the same weights, as at the end of a language model, reads in place.
  std::set<ValueId> tables{};
  /// What the model needs and is not implemented.
  std::set<std::string> unsupported{};
};

/// Makes it a standard operation, if its type is implemented.
void find_definition(Operation& operation);

/// Calls `visit` with each value that an operation or its graphs read, as often as they do.
void for_each_read(const Operation& operation, const std::function<void(ValueId)>& visit);

/// Drops the operations and the outputs that lead to no output of the graph, in its subgraphs too.
void drop_dead_operations(Graph& graph);

/// Fills in `captures` and `last_uses`, in its subgraphs too.
void find_lifetimes(Graph& graph);

/// Calls `work`, and adds the operation's name to an error.
void on_behalf_of(const Operation& operation, const std::function<void()>& work);

}  // namespace anywarp::model
