#include <fmt/core.h>

#include "codegen/targets.hpp"

namespace anywarp::codegen {
namespace {

using namespace types;

constexpr Spelling glsl_spellings[] = {
    {Op::bit_cast, float32, "floatBitsToUint($0)"},
    {Op::bit_cast, uint32, "uintBitsToFloat($0)"},
    {Op::bit_cast, float64, "doubleBitsToUint64($0)"},
    {Op::bit_cast, uint64, "uint64BitsToDouble($0)"},
    {Op::select, any, "mix($2, $1, $0)"},  // glslang turns ?: and && into branches.
    {Op::bit_and, boolean, "mix(false, $1, $0)"},
    {Op::bit_or, boolean, "mix($1, true, $0)"},
    {Op::abs, floats, "abs($0)"},
    {Op::rint, float32, "roundEven($0)"},  // lavapipe gets these two wrong for doubles.
    {Op::trunc, float32, "trunc($0)"},
    {Op::popcount, uint32, "uint(bitCount($0))"},
    {Op::leading_zeros, uint32, "uint(31 - findMSB($0))"},
    {Op::bit_reverse, uint32, "bitfieldReverse($0)"},
    {Op::fast_minimum, float32, "min($0, $1)"},
    {Op::fast_maximum, float32, "max($0, $1)"},
    {Op::fast_divide, float32, "$0 / $1"},
    {Op::fast_rsqrt, float32, "inversesqrt($0)"},
    {Op::fast_exp2, float32, "exp2($0)"},
    {Op::fast_log2, float32, "log2($0)"},
    {Op::fast_sin, float32, "sin($0)"},
    {Op::fast_cos, float32, "cos($0)"},
    {Op::shuffle, any, "subgroupShuffle($0, $1)"},
    {Op::ballot, uint32, "subgroupBallot($0).x"},
    {Op::ballot, uint64, "packUint2x32(subgroupBallot($0).xy)"},
    {Op::load, narrow, "int(uint($M))"},
    {Op::store, narrow, "$M = $S(uint($1))", {}, true},
    {Op::store, narrow, "{ uint bits = uint($1); $M }"},
    {Op::store_words, any, "$M = $V($W)", {}, true},
    {Op::store_words, any, "{ $V words = $V($W); $M }"},
    {Op::atomic_load, integers, "atomicLoad($M, $Q, 0, 0)"},
    {Op::atomic_store, integers, "atomicStore($M, $1, $Q, 0, 0)"},
    {Op::atomic_add, integers, "atomicAdd($M, $1)"},
    {Op::atomic_min, integers, "atomicMin($M, $1)"},
    {Op::atomic_max, integers, "atomicMax($M, $1)"},
    {Op::atomic_and, integers, "atomicAnd($M, $1)"},
    {Op::atomic_or, integers, "atomicOr($M, $1)"},
    {Op::atomic_xor, integers, "atomicXor($M, $1)"},
    {Op::atomic_exchange, integers, "atomicExchange($M, $1)"},
    {Op::atomic_compare_exchange, integers, "atomicCompSwap($M, $1, $2)"},
    {Op::block_barrier, any, "sync_block()"},
    {Op::warp_barrier, any, "sync_warp()"},
    {Op::block_fence, any, "fence_block()"},
    {Op::device_fence, any, "fence_device()"},
    {Op::fragment_length, any, "uint($0.length())"},
    {Op::load_fragment, any, "coopMatLoadNV($2, $M, $1, $3)"},
    {Op::store_fragment, any, "coopMatStoreNV($2, $M, $1, $3)"},
    {Op::add_product, any, "$0 = coopMatMulAddNV($1, $2, $0)"},
};

constexpr Spelling unsigned_orderings[] = {
    {Op::less, int64, "(uint64_t($0) ^ (1ul << 63)) < (uint64_t($1) ^ (1ul << 63))"},
    {Op::less_equal, int64, "(uint64_t($0) ^ (1ul << 63)) <= (uint64_t($1) ^ (1ul << 63))"},
};

/// Whether threads may pass data through a buffer within one launch, which GLSL must be told.
bool is_coherent(const KernelText& text, u32 storage) {
  const ir::Usage::Accesses& accesses = text.usage.storages[storage];
  if (storage == ir::log_storage) return false;
  if (text.program.is_users && !text.program.buffers.distinct)
    return text.usage.fences || text.usage.buffers_span_a_barrier;
  if (!text.program.storages[storage].writable) return false;
  return text.usage.fences ||
         (text.program.is_users ? accesses.span_a_barrier : text.usage.barriers && accesses.loaded);
}

/// An array that the kernel declares. One that holds fragments is an array of vectors, from which the driver
/// learns that their rows are aligned.
struct OwnArray {
  std::string name;
  bool of_vectors;

  std::string at(const std::string& index) const {
    return of_vectors ? fmt::format("{0}[({1}) / 4u][({1}) % 4u]", name, index)
                      : fmt::format("{}[{}]", name, index);
  }
};

class GlslDialect : public Dialect {
 public:
  explicit GlslDialect(const GlslFeatures& features) : features_(features) {
    const auto float_add = static_cast<Types>((features.atomic_add_float32 ? float32 : 0) |
                                              (features.atomic_add_float64 ? float64 : 0));
    spellings_.push_back({Op::atomic_add, float_add, "atomicAdd($M, $1)", {}, true});
    if (features.order_wide_as_unsigned) add(unsigned_orderings);
    add(glsl_spellings);
  }

  std::string_view type_name(DType type) const override {
    switch (type) {
      case DType::u8: return "uint8_t";
      case DType::u16: return "uint16_t";
      case DType::i64: return "int64_t";
      case DType::u64: return "uint64_t";
      default: return Dialect::type_name(type);
    }
  }
  std::string_view wide_suffix() const override { return "l"; }
  std::string_view double_suffix() const override { return "lf"; }
  std::string_view unroll_hint() const override { return "[[unroll]]"; }
  std::string_view exact_qualifier() const override { return "precise "; }
  std::string_view address_space(ir::Space space) const override {
    return space == ir::Space::global ? "gl_ScopeDevice" : "gl_ScopeWorkgroup";
  }
  std::string_view vector_name(unsigned words) const override {
    if (words == 1) return "uint";
    return words == 2 ? "uvec2" : "uvec4";
  }

  std::string declarator(const ir::Storage& storage, const ir::Usage::Accesses& accesses,
                         const std::string& name) const override {
    using detail::FragmentRole;
    if (accesses.fragments) return fmt::format("uvec4 {}[{}]", name, ir::padded_bytes(storage) / 16);
    if (size_of(storage.type) < 4) return fmt::format("uint {}[{}]", name, ir::padded_bytes(storage) / 4);
    if (storage.role == FragmentRole::none) return Dialect::declarator(storage, accesses, name);
    // The role stands where the scope should, for the back end's `with_khronos_matrices`.
    return fmt::format("fcoopmatNV<{}, {}, 16, 16> {}", storage.role == FragmentRole::c ? 32 : 16,
                       static_cast<int>(storage.role), name);
  }

  std::string element(KernelText& text, const ir::Instruction& access,
                      const std::string& index) const override {
    const std::string array = storage_name(text.program, access.storage);
    if (text.program.storages[access.storage].space != ir::Space::global)
      return own_element(access, {array, text.usage.storages[access.storage].fragments}, index);
    const std::size_t unit = size_of(access.source);
    const std::string displacement =
        access.immediate == 0 ? "" : fmt::format(" + {}ul", access.immediate * unit);
    return fmt::format("{}({} + ({}) * {}ul{}).at{}", reference_type(text, access), array, index, unit,
                       displacement, ir::moves_fragment(access.op) ? ", 0u" : "");
  }

  std::string assemble(const KernelText& text) const override {
    const ir::Program& program = text.program;
    const Arguments arguments = declare_arguments(text);
    // Only the subgroup's own numbering promises that consecutive threads form a warp.
    const std::string_view thread = text.usage.warp_operations
                                        ? "gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID"
                                        : "gl_LocalInvocationID.x";
    return fmt::format(
        "// {}\n#version 450\n{}layout(local_size_x = {}) in;\n{}{}{}{}{}\nvoid main() {{\n"
        "  const uint thread = {};\n  const uvec3 block = gl_WorkGroupID;\n{}{}{}}}\n",
        entry_name(program), extensions(text.usage), program.block.volume(), arguments.block, text.helpers,
        declare_arrays(text, ir::Space::constant, "const "),
        declare_arrays(text, ir::Space::shared, "shared "), define_barriers(text), thread,
        arguments.unpacking, declare_arrays(text, ir::Space::local, "  "), text.body);
  }

 private:
  struct Arguments {
    std::string block;
    std::string unpacking;
  };

  /// Of an array that the kernel declares. Packed numbers are fields of words, which threads may share.
  std::string own_element(const ir::Instruction& access, const OwnArray& array,
                          const std::string& index) const {
    const std::size_t bits = 8 * size_of(access.source);
    const std::string word = bits < 32 ? fmt::format("({}) / {}u", index, 32 / bits) : index;
    if (ir::moves_fragment(access.op)) return fmt::format("{}, ({}) / 4u", array.name, word);
    if (access.words != 0) return shared_words(access, array, word);
    if (bits >= 32) return array.at(word);
    const std::string shift = fmt::format("({}) * {}u % 32u", index, bits);
    if (access.op == Op::load)
      return fmt::format("bitfieldExtract({}, int({}), {})", array.at(word), shift, bits);
    return fmt::format("atomicAnd({0}, ~({1}u << {2})); atomicOr({0}, bits << {2});", array.at(word),
                       low_bits(bits), shift);
  }

  /// GLSL cannot reinterpret a shared array, so a vector access is spelled word by word.
  std::string shared_words(const ir::Instruction& access, const OwnArray& array,
                           const std::string& index) const {
    if (array.of_vectors && access.words == 4)
      return fmt::format("{}[({}) / 4u]{}", array.name, index,
                         access.op == Op::load_words ? "" : " = words;");
    std::string parts;
    for (unsigned i = 0; i < access.words; ++i) {
      const std::string word = array.at(fmt::format("({}) + {}u", index, i));
      parts += access.op == Op::load_words
                   ? fmt::format("{}{}", i == 0 ? "" : ", ", word)
                   : fmt::format("{} = {}(words.{}); ", word, access.source == DType::i32 ? "int" : "uint",
                                 "xyzw"[i]);
    }
    return access.op == Op::load_words ? fmt::format("{}({})", vector_name(access.words), parts) : parts;
  }

  /// A pointer is an address, which each access turns into a reference to the one value that it names.
  std::string reference_type(KernelText& text, const ir::Instruction& access) const {
    std::string_view prefix = "Write";
    std::string_view qualifiers;
    if (is_coherent(text, access.storage) || ir::is_atomic(access.op)) {
      prefix = "Coherent";
      qualifiers = "coherent ";
    } else if (!text.program.storages[access.storage].writable && text.program.buffers.distinct) {
      // A driver may move a readonly load past a store to the same address, restrict or not.
      prefix = "Read";
      qualifiers = "restrict readonly ";
    }
    const bool whole_fragment = ir::moves_fragment(access.op);
    std::string_view type = access.words != 0 ? vector_name(access.words) : type_name(access.source);
    if (whole_fragment) type = "uvec4";
    std::string name = fmt::format("{}_{}", prefix, whole_fragment ? "vectors" : type);
    const std::string declaration = fmt::format(
        "layout(buffer_reference, std430, buffer_reference_align = {}) {}buffer {} {{ {} at{}; }};\n",
        whole_fragment ? 16 : ir::access_bytes(access), qualifiers, name, type, whole_fragment ? "[]" : "");
    if (text.helpers.find(declaration) == std::string::npos) text.helpers += declaration;
    return name;
  }

  std::string define_barriers(const KernelText& text) const {
    bool buffers = false;
    for (u32 i = 0; i < text.program.storages.size(); ++i) {
      buffers |= text.program.storages[i].space == ir::Space::global && is_coherent(text, i);
    }
    constexpr std::string_view warp_fence =
        "memoryBarrier(gl_ScopeSubgroup, gl_StorageSemanticsShared | gl_StorageSemanticsBuffer, "
        "gl_SemanticsAcquireRelease)";
    constexpr std::string_view shared_only =
        "controlBarrier(gl_ScopeSubgroup, gl_ScopeSubgroup, gl_StorageSemanticsShared, "
        "gl_SemanticsAcquireRelease)";
    std::string lines;
    const auto define = [&](std::string_view name, std::string_view usual) {
      lines += fmt::format("#define {}() {}\n", name, features_.only_warp_fences ? warp_fence : usual);
    };
    if (text.usage.fences || buffers) define("fence_block", "groupMemoryBarrier()");
    if (text.usage.fences) define("fence_device", "memoryBarrier()");
    if (!text.usage.barriers) return lines;
    define("sync_warp", buffers ? "subgroupBarrier()" : shared_only);
    return lines + fmt::format("#define sync_block() {}barrier()\n", buffers ? "fence_block(); " : "");
  }

  Arguments declare_arguments(const KernelText& text) const {
    std::string members;
    std::string unpacking;
    std::size_t bytes = 0;
    for (const ir::Slot& slot : text.usage.slots) {
      const std::string name = slot_name(text.program, slot);
      const std::string_view type = type_name(slot.is_pointer() ? DType::u64 : slot.type);
      members += fmt::format("  {} {};\n", type, name);
      unpacking += fmt::format("  const {0} {1} = arguments.{1};\n", type, name);
      bytes += slot.bytes();
    }
    if (bytes == 0) return {};
    if (bytes <= features_.push_constant_bytes) {
      return {fmt::format("layout(push_constant) uniform Arguments {{\n{}}};\n", members), {}};
    }
    return {fmt::format("layout(buffer_reference, std430) readonly buffer Arguments {{\n{}}};\n"
                        "layout(push_constant) uniform Launch {{ Arguments arguments; }};\n",
                        members),
            unpacking};
  }

  std::string extensions(const ir::Usage& usage) const {
    std::string lines;
    const auto require = [&](bool needed, std::string_view name) {
      if (needed) lines += fmt::format("#extension GL_{} : require\n", name);
    };
    require(true, "EXT_buffer_reference");
    require(true, "EXT_control_flow_attributes");
    require(true, "EXT_shader_explicit_arithmetic_types_int64");
    require(true, "EXT_spirv_intrinsics");
    require(true, "KHR_memory_scope_semantics");
    require(usage.narrow_integers, "EXT_shader_8bit_storage");
    require(usage.narrow_integers, "EXT_shader_16bit_storage");
    require(usage.atomics64, "EXT_shader_atomic_int64");
    require(features_.atomic_add_float32 || features_.atomic_add_float64, "EXT_shader_atomic_float");
    require(usage.warp_operations, "KHR_shader_subgroup_ballot");
    require(usage.warp_operations, "KHR_shader_subgroup_shuffle");
    require(usage.opaque_fragments, "EXT_shader_explicit_arithmetic_types_float16");
    require(usage.opaque_fragments, "NV_cooperative_matrix");
    if (usage.opaque_fragments) lines += "#pragma use_vulkan_memory_model\n";

    const auto mode = [&](bool wanted, std::string_view name, int capability, int number, int width) {
      if (!wanted) return;
      lines += fmt::format("spirv_execution_mode(capabilities = [{}], {}, {});  // {}\n", capability, number,
                           width, name);
    };
    mode(features_.preserve_nan_float32, "SignedZeroInfNanPreserve", 4466, 4461, 32);
    mode(features_.preserve_nan_float64 && usage.float64, "SignedZeroInfNanPreserve", 4466, 4461, 64);
    mode(features_.preserve_subnormal_float32, "DenormPreserve", 4464, 4459, 32);
    mode(features_.preserve_subnormal_float64 && usage.float64, "DenormPreserve", 4464, 4459, 64);
    if (features_.reconverge_warps && usage.warp_operations)
      lines += "spirv_execution_mode(extensions = [\"SPV_KHR_subgroup_uniform_control_flow\"], 4421);\n";
    return lines;
  }

  GlslFeatures features_;
};

}  // namespace

std::unique_ptr<Dialect> make_glsl_dialect(const GlslFeatures& features) {
  return std::make_unique<GlslDialect>(features);
}

}  // namespace anywarp::codegen
