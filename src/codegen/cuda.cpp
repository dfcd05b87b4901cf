#include <fmt/core.h>

#include "codegen/ptx.hpp"
#include "codegen/targets.hpp"

namespace anywarp::codegen {
namespace {

using namespace types;

constexpr Spelling cuda_spellings[] = {
    {Op::bit_cast, float32, "__float_as_uint($0)"},
    {Op::bit_cast, uint32, "__uint_as_float($0)"},
    {Op::bit_cast, float64, "(ulong)__double_as_longlong($0)"},
    {Op::bit_cast, uint64, "__longlong_as_double($0)"},
    {Op::multiply_high, uint32, "__umulhi($0, $1)"},
    {Op::multiply_high, uint64, "__umul64hi($0, $1)"},
    {Op::popcount, uint32, "(uint)__popc($0)"},
    {Op::popcount, uint64, "(uint)__popcll($0)"},
    {Op::leading_zeros, uint32, "(uint)__clz($0)"},
    {Op::leading_zeros, uint64, "(uint)__clzll($0)"},
    {Op::bit_reverse, uint32, "__brev($0)"},
    {Op::bit_reverse, uint64, "__brevll($0)"},
    {Op::fast_minimum, float32, "fminf($0, $1)"},
    {Op::fast_maximum, float32, "fmaxf($0, $1)"},
    {Op::fast_divide, float32, "__fdividef($0, $1)"},
    {Op::pow, float32, "pow($0, $1)"},  // For doubles, and through OpenCL, it misses exact powers.
    {Op::fast_log2, float32, "__log2f($0)"},
    {Op::fast_sin, float32, "__sinf($0)"},
    {Op::fast_cos, float32, "__cosf($0)"},
    {Op::shuffle, any, "__shfl_sync(~0u, $0, $1)"},
    {Op::ballot, any, "__ballot_sync(~0u, $0)"},
    {Op::match, any, "__match_any_sync(~0u, $0)"},
    // The compiler may split a plain assignment into words.
    {Op::store_words, any, "__stwb(&$M, $V{$W})", {}, true},
    {Op::store_words, any, "$M = $V{$W}"},
    {Op::atomic_add, int64, "($T)atomicAdd(($U*)&$M, ($U)$1)"},
    {Op::atomic_add, any, "atomicAdd(&$M, $1)"},
    {Op::atomic_min, integers, "atomicMin(&$M, $1)"},
    {Op::atomic_max, integers, "atomicMax(&$M, $1)"},
    {Op::atomic_and, integers, "($T)atomicAnd(($U*)&$M, ($U)$1)"},
    {Op::atomic_or, integers, "($T)atomicOr(($U*)&$M, ($U)$1)"},
    {Op::atomic_xor, integers, "($T)atomicXor(($U*)&$M, ($U)$1)"},
    {Op::atomic_exchange, integers, "($T)atomicExch(($U*)&$M, ($U)$1)"},
    {Op::atomic_compare_exchange, integers, "($T)atomicCAS(($U*)&$M, ($U)$1, ($U)$2)"},
    {Op::block_barrier, any, "__syncthreads()"},
    {Op::warp_barrier, any, "__syncwarp()"},
};

constexpr std::string_view prelude = R"(#define DEVICE static __device__ __forceinline__
#define GLOBAL
#define SHARED_ADDRESS(p) (uint)__cvta_generic_to_shared(p)
#define SHARED_POINTER(address) __cvta_shared_to_generic(address)
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
#define ulong unsigned long long
)";

class CudaDialect : public Dialect {
 public:
  explicit CudaDialect(int architecture) {
    add(ptx_spellings(architecture));
    add(cuda_spellings);
    short_shared_addresses_ = true;
  }

  std::string_view type_name(DType type) const override {
    return type == DType::i64 ? "long long" : Dialect::type_name(type);
  }
  std::string_view wide_suffix() const override { return "ll"; }

  std::string assemble(const KernelText& text) const override {
    const ir::Program& program = text.program;
    std::string parameters;
    for (const ir::Slot& slot : text.usage.slots) {
      parameters += parameters.empty() ? "\n    " : ",\n    ";
      parameters += declare(program, slot);
    }
    const std::string residents = program.min_blocks == 0 ? "" : fmt::format(", {}", program.min_blocks);
    const std::string cluster =
        program.cluster == 1 ? "" : fmt::format(" __cluster_dims__({}, 1, 1)", program.cluster);
    return fmt::format(
        "{}{}{}{}\nextern \"C\" __global__ void __launch_bounds__({}{}){} {}({}) {{\n"
        "  const uint thread = threadIdx.x;\n  const uint3 block = blockIdx;\n"
        "  __builtin_assume(thread < {}u);\n{}{}{}}}\n",
        prelude,
        program.architecture_specific ? "struct __align__(128) TensorMap { uint words[32]; };\n" : "",
        declare_arrays(text, ir::Space::constant, "__constant__ "), text.helpers, program.block.volume(),
        residents, cluster, entry_name(program), parameters, program.block.volume(), declare_shared(text),
        declare_arrays(text, ir::Space::local, "  "), text.body);
  }

 private:
  std::string declare(const ir::Program& program, const ir::Slot& slot) const {
    if (slot.kind == Op::tensor_map) return "const __grid_constant__ TensorMap " + slot_name(program, slot);
    const std::string type(slot.is_pointer() ? pointer_type(program, slot, "__restrict__")
                                             : type_name(slot.type));
    return type + " " + slot_name(program, slot);
  }

  std::string declare_shared(const KernelText& text) const {
    // In a cluster the address depends on the block. The result of a shuffle is not worked out again in inner
    // loops.
    if (text.program.architecture_specific) {
      return fmt::format(
          "  extern __shared__ __align__({}) uchar dynamic_shared[];\n"
          "  uchar* const all_shared = (uchar*)SHARED_POINTER(__shfl_sync(~0u, "
          "SHARED_ADDRESS(dynamic_shared), 0));\n{}",
          swizzle_alignment, point_into_shared(text, "all_shared"));
    }
    if (has_dynamic_shared_memory(text.usage.shared_bytes, false))
      return "  extern __shared__ __align__(16) uchar dynamic_shared[];\n" +
             point_into_shared(text, "dynamic_shared");
    return declare_arrays(text, ir::Space::shared, "  __shared__ __align__(16) ");
  }
};

}  // namespace

std::unique_ptr<Dialect> make_cuda_dialect(int architecture) {
  return std::make_unique<CudaDialect>(architecture);
}

}  // namespace anywarp::codegen
