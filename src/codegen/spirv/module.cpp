#include "codegen/spirv/module.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

namespace anywarp::codegen::spirv {
namespace {

std::string_view bare(const Name& name) { return std::string_view(name).substr(1); }

template <class Texts>
void append_each(std::string& line, const Texts& operands) {
  for (const std::string_view operand : operands) {
    if (!operand.empty()) line.append(" ").append(operand);
  }
}

/// A float's value in the letters that a name may have, such as `n0_5` for -0.5.
template <class Float>
std::string spelled(Float value, u64 bits) {
  // A library that flushes subnormals to zero must not make two of them share a name.
  if (!std::isnormal(value) && bits != 0) return fmt::format("0x{:X}", bits);
  std::string digits = fmt::format("{}", value);
  std::ranges::replace(digits, '.', '_');
  std::ranges::replace(digits, '-', 'n');
  std::erase(digits, '+');
  return digits;
}

}  // namespace

void Module::require(std::string_view capability, std::string_view extension) {
  if (is_new(capability)) capabilities_ += fmt::format("OpCapability {}\n", capability);
  if (!extension.empty()) require_extension(extension);
}

void Module::require_extension(std::string_view extension) {
  if (is_new(extension)) extensions_ += fmt::format("OpExtension \"{}\"\n", extension);
}

void Module::set_mode(std::string_view mode) {
  if (is_new(mode)) modes_ += fmt::format("OpExecutionMode %main {}\n", mode);
}

void Module::decorate(const Name& target, std::string_view decoration) {
  const std::string line = fmt::format("OpDecorate {} {}\n", target, decoration);
  if (is_new(line)) decorations_ += line;
}

Name Module::declare(Name name, std::string_view definition) {
  if (is_new(name)) declarations_ += fmt::format("{} = {}\n", name, definition);
  return name;
}

Name Module::scalar_type(DType scalar) {
  switch (scalar) {
    case DType::boolean: return declare("%bool", "OpTypeBool");
    case DType::u8: return declare("%u8", "OpTypeInt 8 0");
    case DType::u16: return declare("%u16", "OpTypeInt 16 0");
    case DType::u64: require("Int64"); return declare("%u64", "OpTypeInt 64 0");
    case DType::f16: require("Float16"); return declare("%f16", "OpTypeFloat 16");
    case DType::f32: return declare("%f32", "OpTypeFloat 32");
    case DType::f64: require("Float64"); return declare("%f64", "OpTypeFloat 64");
    default: return declare("%u32", "OpTypeInt 32 0");
  }
}

Name Module::type(Type of) {
  Name scalar = scalar_type(of.scalar);
  if (of.count == 1) return scalar;
  return declare(fmt::format("{}x{}", scalar, of.count), fmt::format("OpTypeVector {} {}", scalar, of.count));
}

Name Module::pointer_type(std::string_view storage_class, const Name& pointee) {
  return declare(fmt::format("%{}_{}", storage_class, bare(pointee)),
                 fmt::format("OpTypePointer {} {}", storage_class, pointee));
}

Name Module::array_type(Type element, u32 count) {
  const Name part = type(element);
  return declare(fmt::format("%array{}_{}", count, bare(part)),
                 fmt::format("OpTypeArray {} {}", part, number(count)));
}

Name Module::strided_array_type(Type element, u32 count) {
  const Name part = type(element);
  Name array = declare(
      fmt::format("%strided{}_{}", count, bare(part)),
      count == 0 ? "OpTypeRuntimeArray " + part : fmt::format("OpTypeArray {} {}", part, number(count)));
  decorate(array, fmt::format("ArrayStride {}", element.bytes()));
  return array;
}

Name Module::block_type(Name name, std::span<const Member> members, Operands decorations) {
  if (declared_.contains(name)) return name;
  decorate(name, "Block");
  std::string definition = "OpTypeStruct";
  for (std::size_t i = 0; i < members.size(); ++i) {
    definition += ' ' + members[i].type;
    decorations_ += fmt::format("OpMemberDecorate {} {} Offset {}\n", name, i, members[i].offset);
    for (const std::string_view decoration : decorations)
      decorations_ += fmt::format("OpMemberDecorate {} {} {}\n", name, i, decoration);
  }
  return declare(std::move(name), definition);
}

Name Module::constant(DType of, u64 bits) {
  const Name scalar = type(of);
  if (of == DType::boolean)
    return bits != 0 ? declare("%true", "OpConstantTrue %bool") : declare("%false", "OpConstantFalse %bool");
  const auto low = static_cast<u32>(bits);
  std::string value = std::to_string(size_of(of) == 8 ? bits : low);
  if (of == DType::f32) value = spelled(std::bit_cast<float>(low), low);
  if (of == DType::f64) value = spelled(std::bit_cast<double>(bits), bits);
  Name name = fmt::format("{}_{}", scalar, value);
  if (declared_.contains(name)) return name;
  const std::string words = size_of(of) == 8 ? fmt::format("!{} !{}", low, bits >> 32)
                                             : fmt::format("{}{}", is_float(of) ? "!" : "", low);
  return declare(std::move(name), fmt::format("OpConstant {} {}", scalar, words));
}

Name Module::variable(Name name, std::string_view storage_class, const Name& pointee, const Name& initial) {
  if (!is_new(name)) return name;
  std::string line = name + " = OpVariable";
  append_each(line, Operands{pointer_type(storage_class, pointee), storage_class, initial});
  if (storage_class == "Function") {
    locals_ += "  " + line + '\n';
  } else {
    declarations_ += line + '\n';
    interface_ += ' ' + name;
  }
  return name;
}

Name Module::emit(std::string_view opcode, const Name& result_type, Operands operands,
                  std::string_view hint) {
  Name result = fmt::format("%{}{}{}", hint, hint.empty() ? "" : "_", ++results_);
  body_.append("  ").append(result).append(" =");
  append_each(body_, Operands{opcode, result_type});
  append_each(body_, operands);
  body_ += '\n';
  return result;
}

Name Module::emit_extended(std::string_view instruction, Type result, std::span<const Name> operands) {
  std::string all(instruction);
  append_each(all, operands);
  return emit("OpExtInst", result, {"%glsl", all});
}

void Module::statement(std::string_view opcode, Operands operands) {
  body_.append("  ").append(opcode);
  append_each(body_, operands);
  body_ += '\n';
}

void Module::label(const Name& name) { body_ += name + " = OpLabel\n"; }

void Module::comment(std::string_view text) { body_ += fmt::format("  ; {}\n", text); }

Name Module::load_built_in(std::string_view built_in, Type of) {
  const Name input = variable(fmt::format("%{}", built_in), "Input", type(of));
  decorate(input, fmt::format("BuiltIn {}", built_in));
  return emit("OpLoad", of, {input});
}

Name Module::extract(const Name& composite, Type part, unsigned index) {
  return emit("OpCompositeExtract", part, {composite, std::to_string(index)});
}

Name Module::construct(Type vector, std::span<const Name> parts) {
  std::string all;
  append_each(all, parts);
  return emit("OpCompositeConstruct", vector, {std::string_view(all).substr(1)});
}

Name Module::member(std::string_view storage_class, const Name& block, Type of, u32 index) {
  return emit("OpAccessChain", pointer_type(storage_class, type(of)), {block, number(index)});
}

std::string Module::text(std::string_view execution_model, std::string_view memory_model) const {
  return fmt::format(
      "OpCapability Shader\nOpCapability PhysicalStorageBufferAddresses\n{}{}"
      "%glsl = OpExtInstImport \"GLSL.std.450\"\nOpMemoryModel PhysicalStorageBuffer64 {}\n"
      "OpEntryPoint {} %main \"main\"{}\n{}\n{}\n"
      "%void = OpTypeVoid\n%procedure = OpTypeFunction %void\n{}\n"
      "%main = OpFunction %void None %procedure\n%entry = OpLabel\n{}{}OpFunctionEnd\n",
      capabilities_, extensions_, memory_model, execution_model, interface_, modes_, decorations_,
      declarations_, locals_, body_);
}

}  // namespace anywarp::codegen::spirv
