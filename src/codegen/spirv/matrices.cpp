#include "codegen/spirv/matrices.hpp"

#include <fmt/core.h>

namespace anywarp::codegen::spirv {

u32 Matrices::storage_of(const ir::Instruction& user, std::size_t handle) const {
  return kernel_.program.code[user.operands.at(handle)].storage;
}

// Integers have their sign here, since some drivers read it from the type and not from the product.
Name Matrices::component_type(u32 storage) {
  const DType element = kernel_.program.storages[storage].element;
  switch (element) {
    case DType::i8: module_.require("Int8"); return module_.declare("%i8", "OpTypeInt 8 1");
    case DType::i32: return module_.declare("%i32", "OpTypeInt 32 1");
    case DType::bf16:
      module_.require("BFloat16TypeKHR", "SPV_KHR_bfloat16");
      module_.require("BFloat16CooperativeMatrixKHR");
      return module_.declare("%bf16", "OpTypeFloat 16 BFloat16KHR");
    case DType::f8_e4m3:
    case DType::f8_e5m2:
      module_.require("Float8EXT", "SPV_EXT_float8");
      module_.require("Float8CooperativeMatrixEXT");
      return element == DType::f8_e4m3 ? module_.declare("%e4m3", "OpTypeFloat 8 Float8E4M3EXT")
                                       : module_.declare("%e5m2", "OpTypeFloat 8 Float8E5M2EXT");
    default: return module_.type(element);
  }
}

Name Matrices::type_of(u32 storage) {
  module_.require("CooperativeMatrixKHR", "SPV_KHR_cooperative_matrix");
  const ir::Storage& matrix = kernel_.program.storages[storage];
  const auto [rows, columns] = matrix.shape;
  const u32 use = static_cast<u32>(matrix.role) - static_cast<u32>(detail::FragmentRole::a);
  const std::array operands{component_type(storage), kernel_.scope(Scope::subgroup), module_.number(rows),
                            module_.number(columns), module_.number(use)};
  return module_.declare(fmt::format("{}_{}x{}_{}", operands[0], rows, columns, "ABC"[use]),
                         fmt::format("OpTypeCooperativeMatrixKHR {} {} {} {} {}", operands[0], operands[1],
                                     operands[2], operands[3], operands[4]));
}

Name Matrices::variable_of(u32 storage) {
  return module_.variable(fmt::format("%matrix{}", storage), "Function", type_of(storage));
}

// The stride counts what the pointer points to, whatever the components are.
void Matrices::move(const ir::Instruction& access, const Pointer& memory) {
  const u32 matrix = storage_of(access, 2);
  const Name layout = module_.number(kernel_.program.code[access.operands[3]].immediate);
  Name stride = kernel_.operand(access, 1);
  if (memory.pointee.bytes() < 16)
    stride = module_.emit("OpIMul", DType::u32, {stride, module_.number(16 / memory.pointee.bytes())});
  if (access.op == Op::load_fragment) {
    const Name loaded = module_.emit("OpCooperativeMatrixLoadKHR", type_of(matrix),
                                     {memory.name, layout, stride, kernel_.memory_operands(memory, false)});
    module_.statement("OpStore", {variable_of(matrix), loaded});
  } else {
    const Name held = module_.emit("OpLoad", type_of(matrix), {variable_of(matrix)});
    module_.statement("OpCooperativeMatrixStoreKHR",
                      {memory.name, held, layout, stride, kernel_.memory_operands(memory, true)});
  }
}

void Matrices::add_product(const ir::Instruction& product) {
  constexpr std::string_view all_signed =
      "MatrixASignedComponentsKHR|MatrixBSignedComponentsKHR|MatrixCSignedComponentsKHR|"
      "MatrixResultSignedComponentsKHR";
  const auto read = [&](std::size_t handle) {
    const u32 matrix = storage_of(product, handle);
    return module_.emit("OpLoad", type_of(matrix), {variable_of(matrix)});
  };
  const u32 accumulator = storage_of(product, 0);
  const Name sum = module_.emit("OpCooperativeMatrixMulAddKHR", type_of(accumulator),
                                {read(1), read(2), read(0), is_float(product.source) ? "" : all_signed});
  module_.statement("OpStore", {variable_of(accumulator), sum});
}

Name Matrices::length(const ir::Instruction& query) {
  return module_.emit("OpCooperativeMatrixLengthKHR", DType::u32, {type_of(storage_of(query, 0))});
}

bool Matrices::is_narrow(const ir::Instruction& access) const {
  return size_of(kernel_.program.storages[access.storage].element) == 2;
}

Name Matrices::point_to_component(const ir::Instruction& access) {
  return module_.emit("OpAccessChain", module_.pointer_type("Function", component_type(access.storage)),
                      {variable_of(access.storage), kernel_.operand(access, 0)});
}

Name Matrices::load_component(const ir::Instruction& access) {
  const Name component = module_.emit("OpLoad", component_type(access.storage), {point_to_component(access)});
  if (is_narrow(access)) return module_.emit("OpFConvert", DType::f32, {component});
  return is_float(access.source) ? component : module_.emit("OpBitcast", DType::u32, {component});
}

void Matrices::store_component(const ir::Instruction& access) {
  Name component = kernel_.operand(access, 1);
  if (is_narrow(access) || !is_float(access.source))
    component = module_.emit(is_narrow(access) ? "OpFConvert" : "OpBitcast", component_type(access.storage),
                             {component});
  module_.statement("OpStore", {point_to_component(access), component});
}

}  // namespace anywarp::codegen::spirv
