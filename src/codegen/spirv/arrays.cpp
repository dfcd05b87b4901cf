#include "codegen/spirv/arrays.hpp"

#include <fmt/core.h>

#include <bit>
#include <numeric>

#include "codegen/dialect.hpp"

namespace anywarp::codegen::spirv {

Type natural_type(const ir::Program& program, const ir::Instruction& access) {
  if (!ir::moves_fragment(access.op))
    return access.words != 0 ? Type(DType::u32, access.words) : access.source;
  const ir::Storage& matrix = program.storages[program.code[access.operands[2]].storage];
  const bool column_major = program.code[access.operands[3]].immediate != 0;
  const std::size_t line =
      (column_major ? matrix.shape.rows : matrix.shape.columns) * size_of(matrix.element);
  return {DType::u32, static_cast<unsigned>(std::gcd(line, 16) / 4)};
}

Arrays::Arrays(Kernel& kernel) : kernel_(kernel), variables_(kernel.program.storages.size()) {
  const ir::Program& program = kernel.program;
  for (u32 i = 0; i < program.storages.size(); ++i) {
    const ir::Storage& storage = program.storages[i];
    const ir::Usage::Accesses& accesses = kernel.usage.storages[i];
    // A driver learns from an array of vectors that the rows of its matrices are aligned.
    elements_.emplace_back(accesses.fragments || size_of(storage.type) < 4 ? DType::u32 : storage.type,
                           accesses.fragments ? 4 : 1);
  }
  for (const ir::Instruction& access : program.code) {
    if (!ir::is_access(access.op) || program.storages[access.storage].space != ir::Space::shared) continue;
    const Type natural = natural_type(program, access);
    Type& element = elements_[access.storage];
    if (ir::moves_fragment(access.op)) element.count = std::min(element.count, natural.count);
    aliases_shared_memory_ |= kernel.features.explicit_layout && (natural.count > 1 || natural.bytes() < 4);
  }
}

bool Arrays::is_aliased(u32 storage) const {
  return aliases_shared_memory_ && kernel_.program.storages[storage].space == ir::Space::shared;
}

Type Arrays::unit_of(const ir::Instruction& access) const {
  const Type natural = natural_type(kernel_.program, access);
  if (is_aliased(access.storage)) {
    const Features& features = kernel_.features;
    const bool lacking = natural.bytes() == 1 ? !features.explicit_layout8
                                              : natural.bytes() == 2 && !features.explicit_layout16;
    return lacking ? DType::u32 : natural;
  }
  const Type element = elements_[access.storage];
  return natural.bytes() >= element.bytes() ? element : element.scalar;
}

Name Arrays::view_of(Type unit) {
  constexpr std::string_view extension = "SPV_KHR_workgroup_memory_explicit_layout";
  Module& module = kernel_.module;
  module.require("WorkgroupMemoryExplicitLayoutKHR", extension);
  if (unit.bytes() < 4)
    module.require(fmt::format("WorkgroupMemoryExplicitLayout{}BitAccessKHR", 8 * unit.bytes()));
  const std::string suffix = module.type(unit).substr(1);
  const std::array whole{
      Member{module.strided_array_type(unit, kernel_.usage.shared_bytes / unit.bytes()), 0}};
  Name view =
      module.variable("%shared_" + suffix, "Workgroup", module.block_type("%Shared_" + suffix, whole));
  module.decorate(view, "Aliased");
  return view;
}

Name Arrays::variable_of(u32 storage) {
  Name& name = variables_[storage];
  if (!name.empty()) return name;
  Module& module = kernel_.module;
  const ir::Storage& array = kernel_.program.storages[storage];
  const Type element = elements_[storage];
  const Name type = module.array_type(element, ceil_div(array.count * size_of(array.type), element.bytes()));
  name = '%' + storage_name(kernel_.program, storage);
  if (array.contents.empty())
    return module.variable(name, array.space == ir::Space::shared ? "Workgroup" : "Function", type);
  std::string contents = "OpConstantComposite " + type;
  for (const u64 bits : array.contents) contents += ' ' + module.constant(array.type, bits);
  module.decorate(name, "NonWritable");
  return module.variable(name, "Function", type, module.declare(name + "_contents", contents));
}

// A constant term of the index is added after the division, where drivers make it an immediate offset. The
// other term may then be negative, so the shift keeps its sign.
Name Arrays::index_of(const ir::Instruction& access, std::size_t bytes, u32 added) {
  constexpr i64 largest_term = 1 << 24;
  Module& module = kernel_.module;
  const std::vector<ir::Instruction>& code = kernel_.program.code;
  const int shift = std::countr_zero(bytes) - std::countr_zero(size_of(access.source));
  ir::Id varying = access.operands[0];
  auto term = static_cast<i64>(access.immediate);
  if (const ir::Instruction& sum = code[varying]; shift > 0 && sum.op == Op::add) {
    const ir::Instruction& right = code[sum.operands[1]];
    if (const i64 more = static_cast<i32>(right.immediate);
        right.op == Op::constant && std::abs(more) < largest_term) {
      varying = sum.operands[0];
      term += more;
    }
  }
  Name index = kernel_.value(varying);
  const auto apply = [&](std::string_view opcode, i64 right) {
    if (right != 0) index = module.emit(opcode, DType::u32, {index, module.number(static_cast<u32>(right))});
  };
  if (shift < 0) {
    apply("OpShiftLeftLogical", -shift);
    apply("OpIAdd", (term << -shift) + added);
  } else {
    apply("OpIAdd", term & static_cast<i64>(low_bits(shift)));
    apply("OpShiftRightArithmetic", shift);
    apply("OpIAdd", (term >> shift) + added);
  }
  return index;
}

Pointer Arrays::point(const ir::Instruction& access, unsigned later) {
  Module& module = kernel_.module;
  const Type unit = unit_of(access);
  const bool shared = kernel_.program.storages[access.storage].space == ir::Space::shared;
  const auto chain = [&](Operands steps) -> Pointer {
    const Name type = module.pointer_type(shared ? "Workgroup" : "Function", module.type(unit));
    return {module.emit("OpAccessChain", type, steps, storage_name(kernel_.program, access.storage)), unit, 0,
            shared ? std::optional(Scope::workgroup) : std::nullopt};
  };
  if (is_aliased(access.storage)) {
    return chain({view_of(unit), module.number(0),
                  index_of(access, unit.bytes(),
                           kernel_.usage.storages[access.storage].shared_offset / unit.bytes() + later)});
  }
  const Name index = index_of(access, unit.bytes(), later);
  const Type element = elements_[access.storage];
  if (unit == element) return chain({variable_of(access.storage), index});
  const Name length = module.number(element.count);
  return chain({variable_of(access.storage), module.emit("OpUDiv", DType::u32, {index, length}),
                module.emit("OpUMod", DType::u32, {index, length})});
}

}  // namespace anywarp::codegen::spirv
