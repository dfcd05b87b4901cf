#include "model/load.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::model {
namespace {

/// Folding may make this many elements, and a few times those of the weights. The rest is left to the runs.
constexpr std::size_t spare_elements = 1 << 24;
/// A result that is larger than its inputs is stored only up to this size.
constexpr std::size_t most_grown_elements = 1 << 20;

template <class T>
void append_bytes(std::string& text, std::span<const T> elements) {
  const std::size_t count = elements.size();
  text.append(reinterpret_cast<const char*>(&count), sizeof count);
  text.append(reinterpret_cast<const char*>(elements.data()), elements.size_bytes());
}

template <class T>
void append_key(std::string& key, const T& part) {
  if constexpr (std::is_arithmetic_v<T>) {
    append_bytes(key, std::span(&part, 1));
  } else if constexpr (std::is_same_v<T, Value>) {
    const HostArray& array = part.to_host();
    append_key(key, name_of(array.type));
    append_bytes(key, std::span(array.shape.begin(), array.shape.end()));
    append_key(key, array.bytes);
  } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
    append_key(key, part.size());
    for (const std::string& each : part) append_key(key, each);
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    append_bytes(key, std::span(part.data(), part.size()));
  }
}

/// Two operations with one key give the same results.
std::string key_of(const Operation& operation) {
  std::string key;
  append_key(key, operation.type);
  append_key(key, operation.opset);
  append_key(key, operation.inputs);
  for (const ValueId output : operation.outputs) key += output == absent ? '-' : '+';
  for (const auto& [name, attribute] : operation.attributes) {
    append_key(key, name);
    append_key(key, attribute.index());
    std::visit([&](const auto& value) { append_key(key, value); }, attribute);
  }
  return key;
}

class Folder {
 public:
  Folder(Program& program, Stream& stream) : program_(program), runner_(program, stream, {}) {
    for (ValueId id = 0; id < program.constants.size(); ++id) {
      if (const Value* constant = program.constant(id)) budget_ += 4 * constant->shape().size();
      share_if_small(id);
    }
  }

  void fold(Graph& graph, bool is_main) {
    std::unordered_map<std::string, std::vector<ValueId>> computed;
    for (Operation& operation : graph.operations) {
      rename(operation.inputs);
      for (Graph& inner : operation.graphs) fold(inner, false);
      if (shares_tables_ && operation.is("Gather") && !reads_constants_alone(operation))
        program_.tables.insert(operation.input(0));
      if (!operation.is_standard || !operation.graphs.empty() || operation.definition.traits.is_random)
        continue;
      if (is_identity(operation)) {
        replace_results(operation, {operation.inputs[0]});
      } else if (const auto [first, is_new] = computed.try_emplace(key_of(operation), operation.outputs);
                 !is_new) {
        replace_results(operation, first->second);
      } else if (reads_constants_alone(operation) && !transposes_table(operation)) {
        compute(operation, is_main);
      }
    }
    rename(graph.outputs);
  }

 private:
  void rename(std::vector<ValueId>& ids) const {
    for (ValueId& id : ids) id = renamed(id);
  }

  ValueId renamed(ValueId id) const {
    const auto found = same_as_.find(id);
    return found != same_as_.end() ? found->second : id;
  }

  /// Exporters write each use of a number as a constant of its own.
  void share_if_small(ValueId id) {
    const Value* constant = program_.constant(id);
    if (constant == nullptr || constant->shape().size() > most_host_elements) return;
    std::string key;
    append_key(key, *constant);
    same_as_[id] = small_constants_.try_emplace(std::move(key), id).first->second;
  }

  static bool is_identity(const Operation& operation) {
    const auto is_absent = [](ValueId id) { return id == absent; };
    const bool passes_on =
        operation.is("Identity") || (operation.is("Dropout") && operation.input(2) == absent);
    return passes_on && operation.input(0) != absent && !operation.outputs.empty() &&
           std::all_of(operation.outputs.begin() + 1, operation.outputs.end(), is_absent);
  }

  /// An operation with no outputs is dead.
  void replace_results(Operation& operation, const std::vector<ValueId>& others) {
    for (std::size_t index = 0; index < others.size(); ++index) {
      if (operation.outputs[index] != absent) same_as_[operation.outputs[index]] = renamed(others[index]);
    }
    operation.outputs.clear();
  }

  bool reads_constants_alone(const Operation& operation) const {
    return std::ranges::all_of(operation.inputs,
                               [&](ValueId id) { return id == absent || program_.constant(id) != nullptr; });
  }

  /// Its result then stays a view, so the product that reads it packs no second copy.
  bool transposes_table(const Operation& operation) const {
    return operation.is("Transpose") && program_.tables.contains(operation.input(0));
  }

  void compute(Operation& operation, bool is_main) {
    std::vector<Value> results;
    try {
      Operation loaded = operation;
      std::vector<std::size_t> taken;
      if (!load_operation(program_, runner_, loaded, taken)) return;
      on_behalf_of(loaded, [&] { results = runner_.evaluate(loaded); });
    } catch (const Error&) {
      if (is_main) throw;
      return;  // It may be in a branch that is never taken.
    }
    std::size_t read = 0;
    std::size_t made = 0;
    for (const Value* input : runner_.inputs_of(operation))
      read += input != nullptr ? input->shape().size() : 0;
    for (const Value& result : results) made += result ? result.shape().size() : 0;
    if (made > std::max(read, most_grown_elements) || made > budget_) return;
    budget_ -= made;
    for (std::size_t index = 0; index < results.size(); ++index) {
      const ValueId id = operation.outputs[index];
      if (id == absent) continue;
      const Value& result = results[index];
      program_.constants[id] = result.shape().size() <= most_host_elements ? Value(result.to_host()) : result;
      share_if_small(id);
    }
    operation.outputs.clear();
    runner_.stream().state().launch_deferred();
  }

  Program& program_;
  Runner runner_;
  /// A processor's products need packed weights to be fast.
  bool shares_tables_ = !runner_.stream().device().capabilities().serial_warps;
  std::size_t budget_ = spare_elements;
  std::unordered_map<ValueId, ValueId> same_as_;
  std::unordered_map<std::string, ValueId> small_constants_;
};

}  // namespace

void fold(Program& program, Stream& stream) {
  drop_dead_operations(program.main);
  Folder(program, stream).fold(program.main, true);
  drop_dead_operations(program.main);
}

}  // namespace anywarp::model
