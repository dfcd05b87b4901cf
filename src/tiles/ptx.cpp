#include "tiles/ptx.hpp"

#include <fmt/format.h>

#include "ir/inline_ptx.hpp"

namespace anywarp::tiles::ptx {
namespace {

using ir::ptx_flag::touches_memory;

Id list_of(std::span<const Node> operands) {
  if (operands.empty()) return ir::none;
  Trace& trace = Trace::current();
  const std::size_t count = std::min<std::size_t>(operands.size(), 4);
  ir::Instruction list{.op = Op::operand_list};
  for (std::size_t i = 0; i < count; ++i) list.operands[i] = trace.id_of(operands[i]);
  list.operands.back() = list_of(operands.subspan(count));
  return trace.emit(list);
}

}  // namespace

void emit(std::string text, u8 flags, std::span<const Node> variables, const Pack& inputs) {
  ir::Program& program = Trace::current().program();
  const auto number = static_cast<u64>(std::ranges::find(program.assembly, text) - program.assembly.begin());
  if (number == program.assembly.size()) program.assembly.push_back(std::move(text));
  program.architecture_specific |= (flags & ir::ptx_flag::needs_sm_90a) != 0;
  std::vector<Node> values;
  for (const Any& input : inputs) values.push_back(input.node());
  Trace::current().emit({.op = Op::inline_ptx,
                         .words = flags,
                         .operands = {list_of(variables), list_of(values), ir::none, ir::none, ir::none},
                         .immediate = number});
}

Pack compute(std::string text, u8 flags, DType type, u32 count, const Pack& inputs) {
  std::vector<Node> variables;
  while (variables.size() < count) variables.push_back(detail::declare_variable(cast(0, type).node()));
  emit(std::move(text), flags, variables, inputs);
  Pack results;
  for (const Node& variable : variables) results.emplace_back(detail::read_variable(variable));
  return results;
}

std::string registers(std::size_t first, std::size_t count) {
  std::string list;
  for (std::size_t i = 0; i < count; ++i) list += fmt::format("{}%{}", i == 0 ? "{" : ", ", first + i);
  return list + "}";
}

std::string_view type_name(DType type) {
  switch (type) {
    case DType::i8: return "s8";
    case DType::f16: return "f16";
    case DType::bf16: return "bf16";
    case DType::f8_e4m3: return "e4m3";
    case DType::f8_e5m2: return "e5m2";
    case DType::f64: return "f64";
    default: return "tf32";
  }
}

Value<u32> pack_pair(const Any& low, const Any& high, DType type) {
  if (low.dtype() != DType::f32 || !is_float(type) || capabilities().matrices.ptx_architecture < 80)
    return lang::pack_words(Pack{low, high}, type)[0];
  return compute(fmt::format("cvt.rn.{}x2.f32 %0, %2, %1;", type_name(type)), 0, DType::u32, 1,
                 {low, high})[0];
}

Value<u32> round_to_tf32(const Value<float>& value) {
  return compute("cvt.rna.tf32.f32 %0, %1;", 0, DType::u32, 1, {value})[0];
}

Pack ldmatrix(const Address& line, u32 matrices, bool transposes) {
  return compute(fmt::format("ldmatrix.sync.aligned.m8n8.x{0}{1}.shared.b16 {2}, [%{0}];", matrices,
                             transposes ? ".trans" : "", registers(0, matrices)),
                 touches_memory, DType::u32, matrices, {line});
}

void stmatrix(const Address& line, const Pack& four_words) {
  Pack inputs = four_words;
  inputs.emplace_back(line);
  emit("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%4], {%0, %1, %2, %3};", touches_memory, {}, inputs);
}

void cp_async(const Address& to, const Value<u64>& from, u32 bytes, const Value<u32>& read) {
  emit(fmt::format("cp.async.{}.shared.global [%0], [%1], {}, %2;", bytes == 16 ? "cg" : "ca", bytes),
       touches_memory, {}, {to, from, read});
}

void cp_async_commit() { emit("cp.async.commit_group;", touches_memory, {}, {}); }

void cp_async_wait(u32 pending) {
  emit(fmt::format("cp.async.wait_group {};", pending), touches_memory, {}, {});
}

}  // namespace anywarp::tiles::ptx
