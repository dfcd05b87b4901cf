#include "model/load.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "model/rewrite/rewrite.hpp"
#include "runtime/stream_state.hpp"

namespace anywarp::model {
namespace {

/// Constants of more elements, such as tables of embeddings, are kept only in the precision of the options.
constexpr std::size_t most_wide_elements = 1 << 12;

Narrowing narrowing_for(const Program& program, Precision precision) {
  const auto is_bfloat = [](const Value& constant) { return constant && constant.type() == DType::bf16; };
  const DType beside_8_bits = std::ranges::any_of(program.constants, is_bfloat) ? DType::bf16 : DType::f16;
  switch (precision) {
    case Precision::f16: return {DType::f16};
    case Precision::bf16: return {DType::bf16};
    case Precision::fp8: return {beside_8_bits, nn::WeightFormat::fp8};
    case Precision::int8: return {beside_8_bits, nn::WeightFormat::int8};
    default: return {};
  }
}

void require_support(const Program& program) {
  if (!program.unsupported.empty())
    fail(ErrorCode::unsupported, "the model needs what is not implemented: {}",
         fmt::join(program.unsupported, "; "));
}

void note_unknown_operators(Program& program, const Graph& graph) {
  for (const Operation& operation : graph.operations) {
    if (!operation.definition.load) program.unsupported.insert(operation.type);
    for (const Graph& inner : operation.graphs) note_unknown_operators(program, inner);
  }
}

/// Loads each operation, and frees each constant as soon as nothing will read it.
class Loader {
 public:
  Loader(Program& program, Stream& stream, const Narrowing& narrowing)
      : program_(program), runner_(program, stream, narrowing), readers_(program.constants.size()) {
    for (const ValueId id : program.main.outputs) ++readers_[id];
    for (const Operation& operation : program.main.operations)
      for_each_read(operation, [&](ValueId id) { ++readers_[id]; });
    for (ValueId id = 0; id < readers_.size(); ++id) free_if_unread(id);
  }

  void load(Graph& graph) {
    for (Operation& operation : graph.operations) {
      for (Graph& inner : operation.graphs) load(inner);
      std::vector<std::size_t> taken;
      if (!load_operation(program_, runner_, operation, taken)) continue;
      for (const std::size_t index : taken) {
        const ValueId id = std::exchange(operation.inputs[index], absent);
        if (id == absent) continue;
        --readers_[id];
        free_if_unread(id);
      }
      operation.definition.load = nullptr;
      runner_.stream().state().launch_deferred();
    }
  }

  void move_constants_to_device() {
    Stream& stream = runner_.stream();
    for (Value& constant : program_.constants) {
      if (!constant || constant.shape().size() <= most_host_elements) continue;
      const bool narrows =
          constant.shape().size() > most_wide_elements && runner_.would_narrow(constant.type());
      constant = Value(narrows ? constant.to_narrowed(stream, runner_.narrow_type().value())
                               : constant.to_tensor(stream));
      if (narrows) constant.width = Width::narrowed;
      stream.state().launch_deferred();
    }
  }

 private:
  void free_if_unread(ValueId id) {
    if (readers_[id] == 0) program_.constants[id] = {};
  }

  Program& program_;
  Runner runner_;
  std::vector<std::size_t> readers_;
};

}  // namespace

bool load_operation(Program& program, Runner& runner, Operation& operation, std::vector<std::size_t>& taken) {
  if (!operation.definition.load) return false;
  const std::vector<const Value*> inputs = runner.inputs_of(operation);
  Node node(runner, operation, inputs, {});
  on_behalf_of(operation, [&] {
    try {
      operation.run = operation.definition.load(node);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::unsupported) throw;
      program.unsupported.insert(fmt::format("{} with {}", operation.type, error.what()));
    }
  });
  taken = node.taken();
  return operation.run != nullptr;
}

Narrowing load(Program& program, Stream& stream, Precision precision) {
  stream.state().refuse_in_graph("load a model");
  const Narrowing narrowing = narrowing_for(program, precision);
  drop_dead_operations(program.main);
  note_unknown_operators(program, program.main);
  try {
    fold(program, stream);
    rewrite(program, stream);
    Loader loader(program, stream, narrowing);
    loader.load(program.main);
    if (program.unsupported.empty()) loader.move_constants_to_device();
  } catch (const Error&) {
    if (program.unsupported.empty()) throw;  // Otherwise that is the likelier cause.
  }
  require_support(program);
  find_lifetimes(program.main);
  stream.sync();
  return narrowing;
}

}  // namespace anywarp::model
