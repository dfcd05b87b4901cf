#include "codegen/ptx.hpp"

namespace anywarp::codegen {
namespace {

using namespace types;

constexpr Spelling since_volta[] = {
    {Op::operand_list, any, ""},
    {Op::from_half, any, "from_half($0)", R"(DEVICE float from_half(int bits) {
  float v;
  asm("cvt.f32.f16 %0, %1;" : "=f"(v) : "h"((ushort)bits));
  return v;
})"},
    {Op::to_half, any, "to_half($0)", R"(DEVICE int to_half(float v) {
  ushort bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(v));
  return bits;
})"},
    // With subnormals, which Vulkan's lack too, each of these two takes three instructions more.
    {Op::fast_exp2, float32, "fast_exp2($0)", R"(DEVICE float fast_exp2(float v) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(v));
  return v;
})"},
    {Op::fast_rsqrt, float32, "fast_rsqrt($0)", R"(DEVICE float fast_rsqrt(float v) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(v));
  return v;
})"},
    // Written in C, the test of each bit is done twice, and a radix sort's ranking takes twice as long.
    {Op::match_bit, uint32, "match_bit($0, $1)", R"(DEVICE uint match_bit(uint v, uint bit) {
  asm volatile("{ .reg .pred set; and.b32 %0, %0, %1; setp.ne.u32 set, %0, 0;"
               "  vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }" : "+r"(v) : "r"(bit));
  return v;
})"},
    {Op::atomic_load, integers32, "($T)load_relaxed32((GLOBAL uint*)&$M)",
     R"(DEVICE uint load_relaxed32(GLOBAL uint* p) {
  uint v;
  asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(v) : "l"(p) : "memory");
  return v;
})",
     true},
    {Op::atomic_load, integers64, "($T)load_relaxed64((GLOBAL ulong*)&$M)",
     R"(DEVICE ulong load_relaxed64(GLOBAL ulong* p) {
  ulong v;
  asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(v) : "l"(p) : "memory");
  return v;
})",
     true},
    {Op::atomic_store, integers32, "store_relaxed32((GLOBAL uint*)&$M, $1)",
     R"(DEVICE void store_relaxed32(GLOBAL uint* p, uint v) {
  asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" : : "l"(p), "r"(v) : "memory");
})",
     true},
    {Op::atomic_store, integers64, "store_relaxed64((GLOBAL ulong*)&$M, $1)",
     R"(DEVICE void store_relaxed64(GLOBAL ulong* p, ulong v) {
  asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" : : "l"(p), "l"(v) : "memory");
})",
     true},
    {Op::prefetch, any, R"(asm volatile("prefetch.global.L2 [%0];" : : "l"(&$M)))", {}, true},
    {Op::block_fence, any, R"(asm volatile("fence.acq_rel.cta;" : : : "memory"))"},
    {Op::device_fence, any, R"(asm volatile("fence.acq_rel.gpu;" : : : "memory"))"},
};

constexpr Spelling since_ampere[] = {
    {Op::to_bfloat16, any, "to_bfloat16($0)", R"(DEVICE int to_bfloat16(float v) {
  ushort bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(v));
  return bits;
})"},
    {Op::minimum, float32, "min_or_nan($0, $1)", R"(DEVICE float min_or_nan(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
})"},
    {Op::maximum, float32, "max_or_nan($0, $1)", R"(DEVICE float max_or_nan(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
})"},
};

// These came with sm_89, but need a newer PTX there than CUDA 12.0 has.
constexpr Spelling since_hopper[] = {
    {Op::e4m3_to_halves, any, "e4m3_to_halves($0)", R"(DEVICE uint e4m3_to_halves(uint pair) {
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"((ushort)pair));
  return pair;
})"},
    {Op::to_e4m3, any, "to_e4m3($0)", R"(DEVICE int to_e4m3(float v) {
  ushort bits;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %2, %1;" : "=h"(bits) : "f"(v), "f"(0.0f));
  return bits;
})"},
};

}  // namespace

std::vector<Spelling> ptx_spellings(int architecture) {
  std::vector<Spelling> spellings = ptx_matrix_spellings(architecture);
  spellings.insert(spellings.end(), std::begin(since_volta), std::end(since_volta));
  if (architecture >= 80) spellings.insert(spellings.end(), std::begin(since_ampere), std::end(since_ampere));
  if (architecture >= 90) spellings.insert(spellings.end(), std::begin(since_hopper), std::end(since_hopper));
  return spellings;
}

}  // namespace anywarp::codegen
