#include "codegen/spirv/access.hpp"

#include <fmt/core.h>

namespace anywarp::codegen::spirv {
namespace {

Type as_words(Type type) { return {DType::u32, static_cast<unsigned>(type.bytes() / 4)}; }

std::string_view atomic_opcode(const ir::Instruction& access) {
  const bool is_signed = is_signed_integer(access.source);
  switch (access.op) {
    case Op::atomic_load: return "OpAtomicLoad";
    case Op::atomic_store: return "OpAtomicStore";
    case Op::atomic_add: return is_float(access.source) ? "OpAtomicFAddEXT" : "OpAtomicIAdd";
    case Op::atomic_min: return is_signed ? "OpAtomicSMin" : "OpAtomicUMin";
    case Op::atomic_max: return is_signed ? "OpAtomicSMax" : "OpAtomicUMax";
    case Op::atomic_and: return "OpAtomicAnd";
    case Op::atomic_or: return "OpAtomicOr";
    case Op::atomic_xor: return "OpAtomicXor";
    case Op::atomic_exchange: return "OpAtomicExchange";
    default: return "OpAtomicCompareExchange";
  }
}

}  // namespace

Pointer Accesses::point(const ir::Instruction& access, unsigned later) {
  if (kernel_.program.storages[access.storage].space != ir::Space::global)
    return arrays_.point(access, later);
  return point_into_buffer(kernel_, access, natural_type(kernel_.program, access));
}

Name Accesses::read(const Pointer& pointer) {
  return module_.emit("OpLoad", pointer.pointee, {pointer.name, kernel_.memory_operands(pointer, false)});
}

void Accesses::write(const Pointer& pointer, const Name& value) {
  module_.statement("OpStore", {pointer.name, value, kernel_.memory_operands(pointer, true)});
}

Type Accesses::type_of_operand(const ir::Instruction& access, std::size_t index) const {
  return kernel_.program.code[access.operands.at(index)].type;
}

Name Accesses::first_bit_of(const ir::Instruction& access) {
  Name index = kernel_.operand(access, 0);
  if (access.immediate != 0)
    index = module_.emit("OpIAdd", DType::u32, {index, module_.number(access.immediate)});
  const Name bit = module_.emit("OpIMul", DType::u32, {index, module_.number(8 * size_of(access.source))});
  return module_.emit("OpBitwiseAnd", DType::u32, {bit, module_.number(31)});
}

Name Accesses::load(const ir::Instruction& access) {
  const Pointer pointer = point(access);
  const Name unit = read(pointer);
  const std::size_t bytes = size_of(access.source);
  if (bytes >= 4) return kernel_.reinterpret(unit, pointer.pointee, access.type);
  if (pointer.pointee.bytes() == bytes) return module_.emit("OpUConvert", DType::u32, {unit});
  return module_.emit("OpBitFieldUExtract", DType::u32,
                      {unit, first_bit_of(access), module_.number(8 * bytes)});
}

void Accesses::store(const ir::Instruction& access) {
  const Pointer pointer = point(access);
  const Name value = kernel_.operand(access, 1);
  const std::size_t bytes = size_of(access.source);
  if (bytes >= 4)
    return write(pointer, kernel_.reinterpret(value, type_of_operand(access, 1), pointer.pointee));
  if (pointer.pointee.bytes() == bytes)
    return write(pointer, module_.emit("OpUConvert", pointer.pointee, {value}));

  // Other threads may store the other numbers of this word meanwhile.
  const auto update = [&](std::string_view opcode, const Name& operand) {
    module_.emit(opcode, DType::u32,
                 {pointer.name, kernel_.scope(Scope::workgroup), module_.number(0), operand});
  };
  const Name first_bit = first_bit_of(access);
  const Name field =
      module_.emit("OpShiftLeftLogical", DType::u32, {module_.number(low_bits(8 * bytes)), first_bit});
  const Name placed = module_.emit("OpShiftLeftLogical", DType::u32, {value, first_bit});
  update("OpAtomicAnd", module_.emit("OpNot", DType::u32, {field}));
  update("OpAtomicOr", module_.emit("OpBitwiseAnd", DType::u32, {placed, field}));
}

std::vector<Name> Accesses::load_words(const ir::Instruction& access) {
  std::vector<Name> words;
  for (unsigned later = 0; words.size() < access.words; ++later) {
    const Pointer pointer = point(access, later);
    const Type vector = as_words(pointer.pointee);
    const Name unit = kernel_.reinterpret(read(pointer), pointer.pointee, vector);
    for (unsigned i = 0; i < vector.count; ++i)
      words.push_back(vector.count == 1 ? unit : module_.extract(unit, DType::u32, i));
  }
  return words;
}

void Accesses::store_words(const ir::Instruction& access) {
  std::vector<Name> words;
  for (std::size_t i = 1; i <= access.words; ++i)
    words.push_back(kernel_.reinterpret(kernel_.operand(access, i), type_of_operand(access, i), DType::u32));
  for (std::size_t first = 0, later = 0; first < access.words; ++later) {
    const Pointer pointer = point(access, later);
    const Type vector = as_words(pointer.pointee);
    // One word in an array of 64-bit numbers leaves the high half of its element as it is.
    if (words.size() < vector.count)
      words.push_back(
          module_.extract(kernel_.reinterpret(read(pointer), pointer.pointee, vector), DType::u32, 1));
    const Name unit = vector.count == 1
                          ? words[first]
                          : module_.construct(vector, std::span(words).subspan(first, vector.count));
    write(pointer, kernel_.reinterpret(unit, vector, pointer.pointee));
    first += vector.count;
  }
}

// Every atomic is relaxed. The IR puts fences around those that order other accesses.
Name Accesses::atomic(const ir::Instruction& access) {
  const std::size_t bits = 8 * size_of(access.source);
  if (is_float(access.source)) {
    module_.require(fmt::format("AtomicFloat{}AddEXT", bits), "SPV_EXT_shader_atomic_float_add");
  } else if (bits == 64) {
    module_.require("Int64Atomics");
  }
  const Pointer pointer = point(access);
  const Name threads = kernel_.scope(*pointer.coherence);
  const Name relaxed = module_.number(0);
  const Name operand = access.op == Op::atomic_load ? Name() : kernel_.operand(access, 1);
  const std::string_view opcode = atomic_opcode(access);
  if (access.op == Op::atomic_store) {
    module_.statement(opcode, {pointer.name, threads, relaxed, operand});
    return {};
  }
  if (access.op != Op::atomic_compare_exchange)
    return module_.emit(opcode, access.source, {pointer.name, threads, relaxed, operand});
  return module_.emit(opcode, access.source,
                      {pointer.name, threads, relaxed, relaxed, kernel_.operand(access, 2), operand});
}

}  // namespace anywarp::codegen::spirv
