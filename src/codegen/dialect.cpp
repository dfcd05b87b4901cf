#include "codegen/dialect.hpp"

#include <fmt/core.h>

#include <bit>
#include <cmath>
#include <limits>

namespace anywarp::codegen {
namespace {

using namespace types;

// The first that matches counts. Signed overflow is undefined in C, so signed arithmetic goes through the
// unsigned type.
constexpr Spelling shared_spellings[] = {
    {Op::convert, any, "($T)$0"},
    {Op::select, any, "$0 ? $1 : $2"},
    {Op::add, signed_integers, "($T)(($U)$0 + ($U)$1)"},
    {Op::subtract, signed_integers, "($T)(($U)$0 - ($U)$1)"},
    {Op::multiply, signed_integers, "($T)(($U)$0 * ($U)$1)"},
    {Op::shift_left, signed_integers, "($T)(($U)$0 << $1)"},
    {Op::negate, signed_integers, "($T)-($U)$0"},
    {Op::unchecked_remainder, signed_integers, "$0 % $1"},
    {Op::abs, floats, "fabs($0)"},
    {Op::trunc, floats, "trunc($0)"},
    {Op::rint, floats, "rint($0)"},
    {Op::exp, floats, "exp($0)"},
    {Op::log, floats, "log($0)"},
    // NVIDIA's forms of these two for doubles miss exact results, such as the logarithms of powers of two.
    {Op::exp2, float32, "exp2($0)"},
    {Op::log2, float32, "log2($0)"},
    {Op::sin, floats, "sin($0)"},
    {Op::cos, floats, "cos($0)"},
    {Op::tan, floats, "tan($0)"},
    {Op::asin, floats, "asin($0)"},
    {Op::acos, floats, "acos($0)"},
    {Op::atan2, floats, "atan2($0, $1)"},
    {Op::tanh, floats, "tanh($0)"},
    {Op::atomic_load, integers, "*(volatile $Q$T*)&$M"},
    {Op::atomic_store, integers, "*(volatile $Q$T*)&$M = $1"},
    {Op::add, any, "$0 + $1"},
    {Op::subtract, any, "$0 - $1"},
    {Op::multiply, any, "$0 * $1"},
    {Op::divide, floats, "$0 / $1"},
    {Op::unchecked_divide, integers, "$0 / $1"},
    {Op::unchecked_remainder, unsigned_integers, "$0 % $1"},
    {Op::minimum, integers, "min($0, $1)"},
    {Op::maximum, integers, "max($0, $1)"},
    {Op::bit_and, boolean, "$0 && $1"},
    {Op::bit_or, boolean, "$0 || $1"},
    {Op::bit_xor, boolean, "$0 != $1"},
    {Op::bit_not, boolean, "!$0"},
    {Op::bit_and, integers, "$0 & $1"},
    {Op::bit_or, integers, "$0 | $1"},
    {Op::bit_xor, integers, "$0 ^ $1"},
    {Op::bit_not, integers, "~$0"},
    {Op::shift_left, integers, "$0 << $1"},
    {Op::shift_right, integers, "$0 >> $1"},
    {Op::equal, any, "$0 == $1"},
    {Op::not_equal, any, "$0 != $1"},
    {Op::less, any, "$0 < $1"},
    {Op::less_equal, any, "$0 <= $1"},
    {Op::negate, any, "-$0"},
    {Op::fma, floats, "fma($0, $1, $2)"},
    {Op::floor, floats, "floor($0)"},
    {Op::ceil, floats, "ceil($0)"},
    {Op::sqrt, floats, "sqrt($0)"},
    {Op::variable, any, "$0"},
    {Op::read, any, "$0"},
    {Op::word, any, "$0"},
    {Op::assign, any, "$0 = $1"},
    {Op::load, any, "$M"},
    {Op::load_words, any, "$M"},
    {Op::store, any, "$M = $1"},
    {Op::break_loop, any, "break"},
    {Op::continue_loop, any, "continue"},
    {Op::stop, any, "return"},
};

std::string float_literal(const Dialect& dialect, DType type, u64 bits) {
  const bool wide = type == DType::f64;
  const double value = wide ? std::bit_cast<double>(bits) : std::bit_cast<float>(static_cast<u32>(bits));
  if (value != 0 && !(wide ? std::isnormal(value) : std::isnormal(static_cast<float>(value)))) {
    const DType integer = detail::bits_type(type);
    std::string call(dialect.find({.op = Op::bit_cast, .type = type, .source = integer}, {})->pattern);
    return call.replace(call.find("$0"), 2, literal(dialect, integer, bits));
  }
  std::string digits = wide ? fmt::format("{}", value) : fmt::format("{}", static_cast<float>(value));
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return wide ? digits : digits + "f";
}

}  // namespace

const Spelling* Dialect::find(const ir::Instruction& instruction, ir::Space space) const {
  const Op op = instruction.op;
  const bool by_source =
      (ir::is_arithmetic(op) && op != Op::select) || ir::is_access(op) || op == Op::add_product;
  const Types type = only(by_source ? instruction.source : instruction.type);
  using Table = std::span<const Spelling>;
  for (const Table table : {Table(spellings_), Table(shared_spellings)}) {
    for (const Spelling& spelling : table) {
      const bool reaches = !spelling.global_only || space == ir::Space::global;
      if (spelling.op == op && (spelling.types & type) != 0 && reaches) return &spelling;
    }
  }
  return nullptr;
}

std::string_view Dialect::type_name(DType type) const {
  constexpr std::array<std::string_view, 11> names{"bool", "char", "uchar", "short", "ushort", "int",
                                                   "uint", "long", "ulong", "float", "double"};
  return names.at(static_cast<std::size_t>(type));
}

std::string Dialect::pointer_type(const ir::Program& program, const ir::Slot& slot,
                                  std::string_view restrict) const {
  const bool writable = program.storages[slot.index].writable;
  // Only inputs: `restrict` on an output would let the compiler move its accesses across a fence.
  const bool unaliased = program.buffers.distinct && !writable;
  return fmt::format("{}{}{}*{}{}", address_space(ir::Space::global), writable ? "" : "const ",
                     pointee(type_name(slot.type)), unaliased ? " " : "", unaliased ? restrict : "");
}

std::string Dialect::element(const KernelText& text, const ir::Instruction& access,
                             const std::string& index) const {
  const ir::Storage& storage = text.program.storages[access.storage];
  const auto pointer_to = [&](std::string_view type) {
    return fmt::format("({}{}{}*)", address_space(storage.space), storage.writable ? "" : "const ",
                       pointee(type));
  };
  std::string array = storage_name(text.program, access.storage);
  if (storage.space == ir::Space::shared && short_shared_addresses_ &&
      text.usage.storages[access.storage].wide) {
    return fmt::format("*{}SHARED_POINTER(SHARED_ADDRESS({}) + ({}) * {}u)",
                       pointer_to(access.words == 0 ? type_name(access.source) : vector_name(access.words)),
                       array, index, size_of(access.source));
  }
  if (access.source != storage.type)
    array = fmt::format("({}{})", pointer_to(type_name(access.source)), array);
  const std::string scalar = access.immediate == 0
                                 ? fmt::format("{}[{}]", array, index)
                                 : fmt::format("({} + ({}))[{}]", array, index, access.immediate);
  return access.words == 0 ? scalar : fmt::format("*{}&{}", pointer_to(vector_name(access.words)), scalar);
}

std::string Dialect::point_into_shared(const KernelText& text, std::string_view memory) const {
  std::string lines;
  for (u32 i = 0; i < text.program.storages.size(); ++i) {
    const ir::Storage& storage = text.program.storages[i];
    if (storage.space != ir::Space::shared || !text.usage.storages[i].used) continue;
    lines += fmt::format("  {0}{1}* const {2} = ({0}{1}*)({3} + {4});\n", address_space(ir::Space::shared),
                         type_name(storage.type), storage_name(text.program, i), memory,
                         text.usage.storages[i].shared_offset);
  }
  return lines;
}

std::string Dialect::declare_arrays(const KernelText& text, ir::Space space,
                                    std::string_view qualifiers) const {
  std::string lines;
  for (u32 i = 0; i < text.program.storages.size(); ++i) {
    const ir::Storage& storage = text.program.storages[i];
    if (storage.space != space || !text.usage.storages[i].used) continue;
    // A compiler may read the last few elements as one whole vector.
    const std::size_t count =
        space == ir::Space::shared ? ir::padded_bytes(storage) / size_of(storage.type) : storage.count;
    lines +=
        fmt::format("{}{} {}[{}]", qualifiers, type_name(storage.type), storage_name(text.program, i), count);
    for (std::size_t k = 0; k < storage.contents.size(); ++k) {
      lines += (k == 0 ? " = {" : ", ") + literal(*this, storage.type, storage.contents[k]);
    }
    lines += storage.contents.empty() ? ";\n" : "};\n";
  }
  return lines;
}

std::string_view vector_name(unsigned words) {
  if (words == 1) return "uint";
  return words == 2 ? "uint2" : "uint4";
}

std::string storage_name(const ir::Program& program, u32 storage) {
  if (storage == ir::log_storage) return "messages";
  const ir::Storage& array = program.storages[storage];
  switch (array.space) {
    case ir::Space::global: return fmt::format("{}{}", array.writable ? "out" : "in", array.parameter);
    case ir::Space::shared: return fmt::format("shared{}", storage);
    case ir::Space::local: return fmt::format("local{}", storage);
    default: return fmt::format("table{}", storage);
  }
}

std::string location_of(const ir::Instruction& instruction) {
  const std::string_view path = instruction.file;
  std::string file(path.substr(path.find_last_of("/\\") + 1));
  const auto is_unsafe = [](unsigned char c) {
    return c > 'z' || (std::isalnum(c) == 0 && c != '.' && c != '-');
  };
  std::ranges::replace_if(file, is_unsafe, '_');
  return fmt::format("{}:{}", file, instruction.line);
}

std::string slot_name(const ir::Program& program, const ir::Slot& slot) {
  constexpr std::string_view axes = "xyz";
  switch (slot.kind) {
    case Op::parameter: return fmt::format("arg{}", slot.index);
    case Op::tensor_map: return fmt::format("tensor_map{}", slot.index);
    case Op::buffer_size: return storage_name(program, slot.index) + "_size";
    case Op::buffer_misalignment: return storage_name(program, slot.index) + "_misalignment";
    case Op::block_count: return fmt::format("blocks_{}", axes[slot.index]);
    case Op::dispatch_origin: return fmt::format("first_block_{}", axes[slot.index]);
    default: return storage_name(program, slot.index);
  }
}

std::string literal(const Dialect& dialect, DType type, u64 bits) {
  if (type == DType::boolean) return bits != 0 ? "true" : "false";
  if (is_float(type)) return float_literal(dialect, type, bits);
  const bool wide = size_of(type) == 8;
  const std::string_view suffix = wide ? dialect.wide_suffix() : "";
  if (!is_signed_integer(type)) {
    return bits < 100'000 ? fmt::format("{}u{}", bits, suffix) : fmt::format("0x{:X}u{}", bits, suffix);
  }
  const i64 value = wide ? static_cast<i64>(bits) : static_cast<i32>(bits);
  const bool lowest = value == (wide ? std::numeric_limits<i64>::min() : std::numeric_limits<i32>::min());
  return lowest ? fmt::format("{}{} - 1", value + 1, suffix) : fmt::format("{}{}", value, suffix);
}

}  // namespace anywarp::codegen
