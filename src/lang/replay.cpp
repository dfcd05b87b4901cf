#include "lang/replay.hpp"

#include <map>

#include "base/hash.hpp"
#include "ir/captures.hpp"
#include "ir/short_circuit.hpp"

namespace anywarp::lang {
namespace {

/// Copies the live instructions of `program` through `emit`, and gives their new ids.
std::vector<ir::Id> replay(const ir::Program& program, const Emitter& emit) {
  const std::vector<bool> live = ir::live_instructions(program);
  std::vector<ir::Id> copies(program.code.size(), ir::none);
  for (std::size_t id = 0; id < program.code.size(); ++id) {
    if (!live[id]) continue;
    ir::Instruction instruction = program.code[id];
    for (ir::Id& operand : instruction.operands) {
      if (operand != ir::none) operand = copies[operand];
    }
    copies[id] = emit(instruction);
  }
  return copies;
}

}  // namespace

void replay_kernel(const ir::Program& kernel, const Emitter& emit) {
  ir::Program& copy = Trace::current().program();
  copy = kernel;
  copy.code.clear();
  std::map<std::tuple<Op, DType, u32, u64>, ir::Id> leaves;
  const std::vector<ir::Id> copies = replay(kernel, [&](const ir::Instruction& instruction) {
    if (!ir::is_leaf(instruction.op)) return emit(instruction);
    // Lowering turns a block's index into a sum, which is valid in its own scope only.
    const auto key = std::tuple(instruction.op, instruction.type, instruction.storage, instruction.immediate);
    if (const auto known = leaves.find(key); known != leaves.end()) return known->second;
    const ir::Id id = emit(instruction);
    if (ir::is_leaf(copy.code[id].op)) leaves.emplace(key, id);
    return id;
  });
  for (ir::Id& result : copy.results) result = copies[result];
}

Pack call(const detail::Function& function, const Pack& inputs) {
  Trace& trace = Trace::current();
  const ir::Program& body = *function.program;
  std::vector<u32> storages{ir::log_storage};
  for (std::size_t i = 1; i < body.storages.size(); ++i) {
    storages.push_back(trace.builder().add_storage(body.storages[i]));
  }
  const std::vector<ir::Id> copies = replay(body, [&](ir::Instruction instruction) {
    if (instruction.op == Op::parameter) {
      return trace.id_of(
          cast(inputs.at(instruction.immediate), body.parameters[instruction.immediate]).node());
    }
    instruction.storage = storages[instruction.storage];
    return trace.emit(instruction);
  });
  Pack results;
  for (std::size_t i = 0; i < body.results.size(); ++i) {
    results.emplace_back(trace.node(copies[body.results[i]], function.results[i]));
  }
  return results;
}

}  // namespace anywarp::lang

namespace anywarp::detail {

Function trace_function(const Types& inputs, const std::function<Pack(const Pack&)>& body) {
  lang::Trace trace(nullptr);
  trace.guards = lang::Guards::untrusted;
  Pack parameters;
  parameters.reserve(inputs.size());
  trace.program().parameters.reserve(inputs.size() + 2);
  for (const DType type : inputs) parameters.emplace_back(declare_parameter(type));
  Function function;
  for (const lang::Any& result : body(parameters)) {
    trace.builder().require_in_scope(trace.id_of(result.node()));
    trace.program().results.push_back(result.node().id);
    function.results.push_back(result.dtype());
  }
  ir::Program& program = trace.program();
  function.arguments = std::move(trace.arguments);
  const u64 hash = ir::pass_changing_constants(program, function.arguments);
  function.hash = Hash().add(hash).add_all<DType>(function.results).value();
  const bool has_arrays = program.storages.size() > 1;
  function.program =
      std::make_shared<const ir::Program>(has_arrays ? ir::short_circuit(program) : std::move(program));
  return function;
}

}  // namespace anywarp::detail
