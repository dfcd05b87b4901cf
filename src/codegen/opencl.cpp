#include <fmt/core.h>

#include "base/fail.hpp"
#include "codegen/ptx.hpp"
#include "codegen/targets.hpp"

namespace anywarp::codegen {
namespace {

using namespace types;

constexpr Spelling opencl_spellings[] = {
    {Op::bit_cast, float32, "as_uint($0)"},
    {Op::bit_cast, uint32, "as_float($0)"},
    {Op::bit_cast, float64, "as_ulong($0)"},
    {Op::bit_cast, uint64, "as_double($0)"},
    {Op::multiply_high, unsigned_integers, "mul_hi($0, $1)"},
    {Op::popcount, unsigned_integers, "(uint)popcount($0)"},
    {Op::leading_zeros, unsigned_integers, "(uint)clz($0)"},
    {Op::fast_minimum, float32, "fmin($0, $1)"},
    {Op::fast_maximum, float32, "fmax($0, $1)"},
    {Op::fast_divide, float32, "native_divide($0, $1)"},
    {Op::fast_rsqrt, float32, "native_rsqrt($0)"},
    {Op::fast_exp2, float32, "native_exp2($0)"},
    {Op::fast_log2, float32, "native_log2($0)"},
    {Op::fast_sin, float32, "native_sin($0)"},
    {Op::fast_cos, float32, "native_cos($0)"},
    {Op::store_words, any, "$M = ($V)($W)"},
    {Op::atomic_add, integers32, "atomic_add(&$M, $1)"},
    {Op::atomic_min, integers32, "atomic_min(&$M, $1)"},
    {Op::atomic_max, integers32, "atomic_max(&$M, $1)"},
    {Op::atomic_and, integers32, "atomic_and(&$M, $1)"},
    {Op::atomic_or, integers32, "atomic_or(&$M, $1)"},
    {Op::atomic_xor, integers32, "atomic_xor(&$M, $1)"},
    {Op::atomic_exchange, integers32, "atomic_xchg(&$M, $1)"},
    {Op::atomic_compare_exchange, integers32, "atomic_cmpxchg(&$M, $1, $2)"},
    {Op::atomic_add, integers64, "atom_add(&$M, $1)"},
    {Op::atomic_min, integers64, "atom_min(&$M, $1)"},
    {Op::atomic_max, integers64, "atom_max(&$M, $1)"},
    {Op::atomic_and, integers64, "atom_and(&$M, $1)"},
    {Op::atomic_or, integers64, "atom_or(&$M, $1)"},
    {Op::atomic_xor, integers64, "atom_xor(&$M, $1)"},
    {Op::atomic_exchange, integers64, "atom_xchg(&$M, $1)"},
    {Op::atomic_compare_exchange, integers64, "atom_cmpxchg(&$M, $1, $2)"},
    {Op::block_barrier, any, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"},
    {Op::block_fence, any, "mem_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)"},
    // It needs OpenCL C 2.0 or later. That of 1.2 orders nothing between groups.
    {Op::device_fence, any,
     "atomic_work_item_fence(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, "
     "memory_scope_device)"},
};

// NVIDIA's OpenCL reports no subgroups, but takes inline PTX.
constexpr Spelling nvidia_spellings[] = {
    {Op::shuffle, any, "warp_shuffle($0, $1)", R"(DEVICE uint warp_shuffle(uint v, uint lane) {
  asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(v) : "r"(lane));
  return v;
})"},
    {Op::ballot, any, "warp_ballot($0)", R"(DEVICE uint warp_ballot(uint vote) {
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %0, 0; vote.sync.ballot.b32 %0, p, -1; }" : "+r"(vote));
  return vote;
})"},
    {Op::match, any, "warp_match($0)", R"(DEVICE uint warp_match(uint v) {
  asm volatile("match.any.sync.b32 %0, %0, -1;" : "+r"(v));
  return v;
})"},
    {Op::warp_barrier, any, R"(asm volatile("bar.warp.sync -1;" : : : "memory"))"},
    {Op::atomic_add, float32, "add_float(&$M, $1)", R"(DEVICE float add_float(GLOBAL float* p, float v) {
  asm volatile("atom.global.add.f32 %0, [%1], %0;" : "+f"(v) : "l"(p) : "memory");
  return v;
})",
     true},
    {Op::atomic_add, float64, "add_double(&$M, $1)", R"(DEVICE double add_double(GLOBAL double* p, double v) {
  asm volatile("atom.global.add.f64 %0, [%1], %0;" : "+d"(v) : "l"(p) : "memory");
  return v;
})",
     true},
};

constexpr std::string_view hidden_from = "/*sm_90a ";
constexpr std::string_view hidden_to = " sm_90a*/";

/// Whether the text had it.
bool replace_all(std::string& text, std::string_view old, std::string_view replacement) {
  std::string result;
  std::size_t from = 0;
  for (std::size_t at = 0; (at = text.find(old, from)) != std::string::npos; from = at + old.size())
    result.append(text, from, at - from).append(replacement);
  text = result.append(text, from);
  return from != 0;
}

class OpenClDialect : public Dialect {
 public:
  explicit OpenClDialect(const OpenClFeatures& features) : features_(features) {
    if (features.ptx_architecture != 0) {
      add(ptx_spellings(features.ptx_architecture));
      short_shared_addresses_ = true;
      add(nvidia_spellings);
    }
    add(opencl_spellings);
  }

  std::string_view wide_suffix() const override { return "l"; }
  std::string_view unroll_hint() const override { return features_.unroll ? Dialect::unroll_hint() : ""; }
  std::string_view address_space(ir::Space space) const override {
    if (space == ir::Space::global) return "global ";
    return space == ir::Space::shared ? "local " : "";
  }

  std::string for_sm_90a(const std::string& text) const override {
    return fmt::format("{}{}{}", hidden_from, text, hidden_to);
  }

  // A pointer arrives as a buffer and a byte offset, since a sub-buffer cannot start just anywhere.
  // The buffers are not `restrict`: two views may share one.
  std::string assemble(const KernelText& text) const override {
    const ir::Program& program = text.program;
    std::string parameters;
    std::string pointers;
    for (const ir::Slot& slot : text.usage.slots) {
      const std::string name = slot_name(program, slot);
      parameters += parameters.empty() ? "\n    " : ",\n    ";
      if (!slot.is_pointer()) {
        parameters += fmt::format("{} {}", type_name(slot.type), name);
        continue;
      }
      parameters += fmt::format("global uchar* {0}_buffer, ulong {0}_offset", name);
      pointers += fmt::format("  {0} {1} = (global void*)({1}_buffer + {1}_offset);\n",
                              pointer_type(program, slot, "restrict"), name);
    }
    return fmt::format(
        "{}{}{}\nkernel __attribute__((reqd_work_group_size({}, 1, 1))) void {}({}) {{\n"
        "  const uint thread = get_local_id(0);\n"
        "  const uint3 block = (uint3)((uint)get_group_id(0), (uint)get_group_id(1), "
        "(uint)get_group_id(2));\n"
        "{}{}{}{}}}\n",
        prelude(text) + declare_pointees(pointers + text.body),
        declare_arrays(text, ir::Space::constant, "constant "), text.helpers, program.block.volume(),
        entry_name(program), parameters, pointers, declare_shared(text),
        declare_arrays(text, ir::Space::local, "  "), text.body);
  }

 protected:
  std::string pointee(std::string_view type) const override {
    return fmt::format("{}{}", infers_aliasing_from_types() ? "aliased_" : "", type);
  }

 private:
  // Clang, which the other vendors build on, takes accesses of different types to be of different places.
  bool infers_aliasing_from_types() const { return features_.ptx_architecture == 0; }

  std::string_view memory_qualifier() const { return features_.volatile_memory ? "volatile " : ""; }

  std::string declare_shared(const KernelText& text) const {
    if (!text.program.architecture_specific) {
      return declare_arrays(text, ir::Space::shared,
                            fmt::format("  local {}__attribute__((aligned(16))) ", memory_qualifier()));
    }
    // The compiler must not know that the accesses are to this array, whose size is not yet the true one.
    return fmt::format(
        "  local __attribute__((aligned({0}))) uchar all_shared[{0}];  // {1} bytes\n"
        "  uint shared_start = SHARED_ADDRESS(all_shared);\n  asm volatile(\"\" : \"+r\"(shared_start) : : "
        "\"memory\");\n{2}",
        swizzle_alignment, text.usage.shared_bytes, point_into_shared(text, "(size_t)shared_start"));
  }

  std::string declare_pointees(std::string_view code) const {
    std::string lines;
    for (const char* type :
         {"uchar", "ushort", "int", "uint", "uint2", "uint4", "long", "ulong", "float", "double"}) {
      if (infers_aliasing_from_types() && code.find(pointee(type)) != std::string_view::npos)
        lines += fmt::format("typedef {}{} __attribute__((may_alias)) {};\n", memory_qualifier(), type,
                             pointee(type));
    }
    return lines;
  }

  std::string prelude(const KernelText& text) const {
    std::string lines = "#define DEVICE static inline\n#define GLOBAL global\n";
    if (short_shared_addresses_)
      lines +=
          "#define SHARED_ADDRESS(p) (uint)(size_t)(p)\n#define SHARED_POINTER(address) (size_t)(address)\n";
    if (!text.program.fuse_multiply_add) lines += "#pragma OPENCL FP_CONTRACT OFF\n";
    if (text.usage.float64) lines += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
    if (text.usage.atomics64) {
      lines +=
          "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
          "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n";
    }
    return lines;
  }

  OpenClFeatures features_;
};

}  // namespace

std::unique_ptr<Dialect> make_opencl_dialect(const OpenClFeatures& features) {
  return std::make_unique<OpenClDialect>(features);
}

std::string ptx_for_sm_90a(std::string ptx, std::size_t shared_bytes) {
  const bool is_as_expected = replace_all(ptx, hidden_from, "") && replace_all(ptx, hidden_to, "") &&
                              replace_all(ptx, ".target sm_90", ".target sm_90a") &&
                              replace_all(ptx, fmt::format("all_shared[{}]", swizzle_alignment),
                                          fmt::format("all_shared[{}]", shared_bytes)) &&
                              replace_all(ptx, ".reqntid", ".minnctapersm 1\n.reqntid");
  if (!is_as_expected) fail(ErrorCode::unsupported, "the OpenCL driver's binary is not PTX for sm_90");
  return ptx;
}

}  // namespace anywarp::codegen
