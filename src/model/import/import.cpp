#include "model/import/import.hpp"

#include <fmt/format.h>
#include <google/protobuf/unknown_field_set.h>

#include <fstream>

#include "model/import/weights.hpp"

namespace anywarp::model {
namespace {

template <class T>
using Repeated = google::protobuf::RepeatedPtrField<T>;

// ONNX added these fields after its version 1.12, whose library keeps them as unknown ones.
constexpr int node_overload_field = 8;
constexpr int function_defaults_field = 11;
constexpr int function_overload_field = 13;

/// The bytes of a message's strings or messages with one field number, whether or not the library knows it.
std::vector<std::string> newer_field(const google::protobuf::Message& message, int number) {
  using google::protobuf::UnknownField;
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  std::vector<std::string> found;
  if (const auto* known = message.GetDescriptor()->FindFieldByNumber(number)) {
    if (!known->is_repeated()) return {reflection.GetString(message, known)};
    for (int index = 0; index < reflection.FieldSize(message, known); ++index)
      found.push_back(reflection.GetRepeatedMessage(message, known, index).SerializeAsString());
  }
  const google::protobuf::UnknownFieldSet& unknown = reflection.GetUnknownFields(message);
  for (int index = 0; index < unknown.field_count(); ++index) {
    const UnknownField& field = unknown.field(index);
    if (field.number() == number && field.type() == UnknownField::TYPE_LENGTH_DELIMITED)
      found.push_back(field.length_delimited());
  }
  return found;
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(const std::string& domain, const std::string& name,
                      const std::vector<std::string>& overload) {
  const std::string plain = is_default_domain(domain) ? name : domain + "." + name;
  return overload.empty() || overload.back().empty() ? plain : plain + ":" + overload.back();
}

i64 default_opset(const Repeated<onnx::OperatorSetIdProto>& imports, i64 otherwise) {
  const auto found = std::ranges::find_if(imports, is_default_domain, &onnx::OperatorSetIdProto::domain);
  return found != imports.end() ? found->version() : otherwise;
}

/// The names that a graph's nodes can read.
struct Scope {
  std::optional<ValueId> find(const std::string& name) const {
    const auto found = values.find(name);
    if (found != values.end()) return found->second;
    return outer != nullptr ? outer->find(name) : std::nullopt;
  }

  void define(const std::string& name, ValueId id) {
    if (!name.empty() && !values.emplace(name, id).second)
      fail_as_damaged("the value '{}' is defined twice", name);
  }

  const Scope* outer = nullptr;
  i64 opset = 0;
  std::size_t depth = 0;
  /// Within a function, the names of the nodes that called it.
  std::string prefix{};
  std::unordered_map<std::string, ValueId> values{};
};

using Arguments = std::map<std::string, onnx::AttributeProto>;

class Importer {
 public:
  Importer(onnx::ModelProto& model, const std::filesystem::path& path) : weights_(path) {
    if (!model.has_graph() || model.opset_import().empty())
      fail_as_damaged("expected a graph and its opsets: this is no ONNX model, or it is truncated");
    for (const onnx::FunctionProto& function : model.functions()) {
      const auto overload = newer_field(function, function_overload_field);
      functions_[qualified(function.domain(), function.name(), overload)] = &function;
    }
    Scope scope{.opset = default_opset(model.opset_import(), 0)};
    program_.main = read_graph(*model.mutable_graph(), scope, &program_.inputs);
  }

  Program program() && { return std::move(program_); }

 private:
  /// Calls `read`, and only notes it if that meets something unsupported.
  void noting_unsupported(const std::function<void()>& read) {
    try {
      read();
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      program_.unsupported.insert(error.what());
    }
  }

  ValueId add_value(Value constant = {}) {
    if (program_.constants.size() == most_nodes) fail_as_damaged("it has more than {} values", most_nodes);
    return program_.add_value(std::move(constant));
  }

  template <class Message>
  Value read_tensor(Message& message) {
    Value value;
    noting_unsupported([&] { value = Value(weights_.read(message)); });
    return value;
  }

  ModelPort read_port(const onnx::ValueInfoProto& info) {
    ModelPort port{info.name()};
    const onnx::TypeProto::Tensor& tensor = info.type().tensor_type();
    if (info.type().value_case() != onnx::TypeProto::VALUE_NOT_SET && !info.type().has_tensor_type())
      program_.unsupported.insert("values that are sequences, maps, optional or sparse");
    if (tensor.elem_type() != 0) noting_unsupported([&] { port.type = type_from_code(tensor.elem_type()); });
    if (!tensor.has_shape()) return port;
    std::vector<ModelPort::Axis>& axes = port.shape.emplace();
    for (const onnx::TensorShapeProto::Dimension& axis : tensor.shape().dim()) {
      axes.push_back({.name = axis.dim_param()});
      if (axis.has_dim_value() && axis.dim_value() >= 0) axes.back().length = axis.dim_value();
    }
    if (axes.size() > max_rank)
      program_.unsupported.insert(fmt::format("tensors of more than {} axes", max_rank));
    return port;
  }

  static ValueId value_named(const Scope& scope, const std::string& name, std::string_view reader) {
    const std::optional<ValueId> id = scope.find(name);
    if (!id)
      fail_as_damaged("{} reads '{}', but no input, weights or earlier node has that name", reader, name);
    return *id;
  }

  /// `ports` is given for the main graph, whose inputs that have an initializer count as constants.
  Graph read_graph(onnx::GraphProto& message, Scope& scope, std::vector<ModelPort>* ports = nullptr) {
    Graph graph;
    for (onnx::TensorProto& tensor : *message.mutable_initializer())
      scope.define(tensor.name(), add_value(read_tensor(tensor)));
    for (onnx::SparseTensorProto& tensor : *message.mutable_sparse_initializer())
      scope.define(tensor.values().name(), add_value(read_tensor(tensor)));
    const auto first_input = static_cast<ValueId>(program_.constants.size());
    for (const onnx::ValueInfoProto& input : message.input()) {
      if (ports != nullptr && scope.find(input.name()).value_or(absent) < first_input) continue;
      scope.define(input.name(), graph.inputs.emplace_back(add_value()));
      if (ports == nullptr) continue;
      if (!ports->emplace_back(read_port(input)).type && program_.unsupported.empty())
        fail_as_damaged("the input '{}' has no type", input.name());
    }
    for (onnx::NodeProto& node : *message.mutable_node()) read_node(node, scope, graph);
    for (const onnx::ValueInfoProto& output : message.output()) {
      graph.outputs.push_back(value_named(scope, output.name(), "an output"));
      graph.declared.push_back(read_port(output));
      if (graph.outputs.back() == absent) fail_as_damaged("the output '{}' is left out", output.name());
    }
    return graph;
  }

  static std::size_t deeper(const Scope& scope) {
    if (scope.depth == most_nesting)
      fail_as_damaged("its subgraphs and functions nest more than {} deep", most_nesting);
    return scope.depth + 1;
  }

  Attribute read_attribute(onnx::AttributeProto& attribute) {
    using Proto = onnx::AttributeProto;
    switch (attribute.type()) {
      case Proto::INT: return i64{attribute.i()};
      case Proto::FLOAT: return double{attribute.f()};
      case Proto::STRING: return attribute.s();
      case Proto::INTS: return Integers(attribute.ints().begin(), attribute.ints().end());
      case Proto::FLOATS: return Floats(attribute.floats().begin(), attribute.floats().end());
      case Proto::STRINGS: return std::vector(attribute.strings().begin(), attribute.strings().end());
      case Proto::TENSOR:
      case Proto::SPARSE_TENSOR: {
        Value value = attribute.type() == Proto::TENSOR ? read_tensor(*attribute.mutable_t())
                                                        : read_tensor(*attribute.mutable_sparse_tensor());
        return value ? Attribute(std::move(value)) : Attribute();
      }
      default: return {};
    }
  }

  Value constant_of(const Operation& operation) {
    if (operation.attributes.size() != 1 || operation.outputs.size() != 1)
      fail_as_damaged("expected one attribute and one output in the Constant '{}'", operation.name);
    const Attribute& attribute = operation.attributes.begin()->second;
    if (const auto* tensor = std::get_if<Value>(&attribute)) return *tensor;
    if (const auto* one = std::get_if<i64>(&attribute))
      return Value(HostArray::of(DType::i64, {}, Integers{*one}));
    if (const auto* one = std::get_if<double>(&attribute))
      return Value(HostArray::of(DType::f32, {}, Floats{*one}));
    if (const auto* all = std::get_if<Integers>(&attribute))
      return Value(HostArray::of(DType::i64, all->size(), *all));
    if (const auto* all = std::get_if<Floats>(&attribute))
      return Value(HostArray::of(DType::f32, all->size(), *all));
    program_.unsupported.insert("Constant, of anything but numbers");
    return {};
  }

  void read_node(onnx::NodeProto& node, Scope& scope, Graph& graph) {
    if (++nodes_ > most_nodes) fail_as_damaged("it has more than {} nodes", most_nodes);
    const std::string& own_name =
        node.name().empty() && !node.output().empty() ? node.output(0) : node.name();
    weights_.note_expansion(scope.prefix.size());
    Operation operation{
        .type = qualified(node.domain(), node.op_type(), newer_field(node, node_overload_field)),
        .name = scope.prefix + own_name,
        .opset = scope.opset};
    const std::string reader = fmt::format("the node '{}'", operation.name);
    for (const std::string& input : node.input())
      operation.inputs.push_back(input.empty() ? absent : value_named(scope, input, reader));
    if (const auto function = functions_.find(operation.type); function != functions_.end())
      return inline_call(*function->second, node, operation, scope, graph);

    for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
      if (attribute.type() != onnx::AttributeProto::GRAPH) {
        operation.attributes[attribute.name()] = read_attribute(attribute);
        continue;
      }
      Scope inner{&scope, scope.opset, deeper(scope), scope.prefix};
      operation.graphs.push_back(read_graph(*attribute.mutable_g(), inner));
      operation.graphs.back().name = attribute.name();
    }
    for (const std::string& output : node.output())
      scope.define(output, operation.outputs.emplace_back(output.empty() ? absent : add_value()));

    if (is_default_domain(node.domain()) && scope.opset < 1)
      fail_as_damaged("expected an opset for the node '{}'", operation.name);
    if (operation.type == "Constant") {
      Value constant = constant_of(operation);
      if (operation.outputs[0] != absent) program_.constants[operation.outputs[0]] = std::move(constant);
      return;
    }
    find_definition(operation);
    graph.operations.push_back(std::move(operation));
  }

  /// Puts a call's attributes in the place of the references to them, and drops those that it lacks.
  void substitute(Repeated<onnx::NodeProto>& nodes, const Arguments& arguments) {
    for (onnx::NodeProto& node : nodes) {
      Repeated<onnx::AttributeProto> kept;
      for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.ref_attr_name().empty()) {
          if (attribute.has_g()) substitute(*attribute.mutable_g()->mutable_node(), arguments);
          kept.Add()->Swap(&attribute);
        } else if (const auto given = arguments.find(attribute.ref_attr_name()); given != arguments.end()) {
          weights_.note_expansion(given->second.SpaceUsedLong());
          (*kept.Add() = given->second).set_name(attribute.name());
        }
      }
      node.mutable_attribute()->Swap(&kept);
    }
  }

  void inline_call(const onnx::FunctionProto& function, const onnx::NodeProto& node, const Operation& call,
                   Scope& scope, Graph& graph) {
    if (node.input_size() > function.input_size() || node.output_size() > function.output_size())
      fail_as_damaged("the node '{}' has more inputs or outputs than its function '{}'", call.name,
                      call.type);
    weights_.note_expansion(function.SpaceUsedLong());
    Arguments arguments;
    for (const std::string& bytes : newer_field(function, function_defaults_field)) {
      onnx::AttributeProto attribute;
      if (!attribute.ParseFromString(bytes)) fail_as_damaged("the function '{}' is damaged", call.type);
      arguments[attribute.name()] = attribute;
    }
    for (const onnx::AttributeProto& attribute : node.attribute()) arguments[attribute.name()] = attribute;
    Repeated<onnx::NodeProto> body = function.node();
    substitute(body, arguments);

    Scope inner{nullptr, default_opset(function.opset_import(), scope.opset), deeper(scope), call.name + "/"};
    for (int index = 0; index < function.input_size(); ++index)
      inner.define(function.input(index), call.input(static_cast<std::size_t>(index)));
    for (onnx::NodeProto& each : body) read_node(each, inner, graph);
    for (int index = 0; index < node.output_size(); ++index) {
      if (node.output(index).empty()) continue;
      scope.define(node.output(index), value_named(inner, function.output(index), "a function's output"));
    }
  }

  Program program_;
  WeightReader weights_;
  std::map<std::string, const onnx::FunctionProto*> functions_;
  std::size_t nodes_ = 0;
};

[[noreturn]] void fail_to_parse(std::string_view start, std::size_t bytes) {
  if (start.starts_with(lfs_pointer_start))
    fail_as_damaged("expected an ONNX model, but this is {}", lfs_pointer_advice);
  if (start.starts_with("PK\x03\x04"))
    fail_as_damaged(
        "expected an ONNX model, but this is a zip archive. If it is PyTorch's, convert it with "
        "torch.onnx.export");
  fail_as_damaged(
      "expected an ONNX model, but its {} bytes are truncated, damaged, nested too deeply or of "
      "another format",
      bytes);
}

void require_parsable_size(std::size_t bytes) {
  if (bytes > most_file_bytes)
    fail_as_damaged("a model's own file has less than 2 GiB, but this has {} bytes", bytes);
}

}  // namespace

Program import_file(const std::filesystem::path& path) {
  try {
    std::error_code error;
    const std::size_t bytes = std::filesystem::file_size(path, error);
    if (error) fail_as_damaged("cannot open: {}", error.message());
    require_parsable_size(bytes);
    std::ifstream file(path, std::ios::binary);
    if (!file) fail_as_damaged("cannot open: {}", std::generic_category().message(errno));
    onnx::ModelProto model;
    if (!model.ParseFromIstream(&file)) fail_to_parse(first_bytes(file), bytes);
    return Importer(model, path).program();
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", path.string(), error.what());
  }
}

Program import_bytes(std::string_view bytes) {
  require_parsable_size(bytes.size());
  onnx::ModelProto model;
  if (!model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) fail_to_parse(bytes, bytes.size());
  return Importer(model, {}).program();
}

}  // namespace anywarp::model
