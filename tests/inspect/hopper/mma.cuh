#pragma once

#include "cases.cuh"

// A warp's products, its loads and stores of matrices, and the conversions to their types.

#define ONE(x, k) k(x[0])
#define TWO(x, k) k(x[0]), k(x[1])
#define FOUR(x, k) TWO(x, k), k(x[2]), k(x[3])
#define EIGHT(x, k) FOUR(x, k), k(x[4]), k(x[5]), k(x[6]), k(x[7])

/// Defines a kernel for one form of `mma`. The counts are those of each thread's registers.
#define MMA(name, Register, kind, form, operands, D, d_count, A, a_count, B, b_count)         \
  __global__ void name(const void* all_a, const void* all_b, void* all_d) {                   \
    const Register* a = (const Register*)all_a + threadIdx.x * a_count;                       \
    const Register* b = (const Register*)all_b + threadIdx.x * b_count;                       \
    Register* d = (Register*)all_d + threadIdx.x * d_count;                                   \
    asm("mma.sync.aligned." form " " operands ";" : D(d, "+" kind) : A(a, kind), B(b, kind)); \
  }
#define MMA_211(name, Register, kind, form) \
  MMA(name, Register, kind, form, "{%0,%1}, {%2}, {%3}, {%0,%1}", TWO, 2, ONE, 1, ONE, 1)
#define MMA_421(name, Register, kind, form) \
  MMA(name, Register, kind, form, "{%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3}", FOUR, 4, TWO, 2, ONE, 1)
#define MMA_442(name, Register, kind, form)                                                                 \
  MMA(name, Register, kind, form, "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3}", FOUR, 4, FOUR, 4, \
      TWO, 2)

MMA_421(mma_f16_k8, u32, "r", "m16n8k8.row.col.f32.f16.f16.f32")
MMA_442(mma_f16, u32, "r", "m16n8k16.row.col.f32.f16.f16.f32")
MMA_442(mma_bf16, u32, "r", "m16n8k16.row.col.f32.bf16.bf16.f32")
MMA_442(mma_tf32, u32, "r", "m16n8k8.row.col.f32.tf32.tf32.f32")
MMA_211(mma_s8_m8, u32, "r", "m8n8k16.row.col.s32.s8.s8.s32")
MMA_442(mma_s8_u8, u32, "r", "m16n8k32.row.col.s32.s8.u8.s32")
MMA_442(mma_fp8, u32, "r", "m16n8k32.row.col.f32.e4m3.e5m2.f32")
MMA_211(mma_f64_m8, double, "d", "m8n8k4.row.col.f64.f64.f64.f64")
MMA_421(mma_f64_k4, double, "d", "m16n8k4.row.col.f64.f64.f64.f64")
MMA_442(mma_f64_k8, double, "d", "m16n8k8.row.col.f64.f64.f64.f64")
MMA(mma_f64_k16, double, "d", "m16n8k16.row.col.f64.f64.f64.f64",
    "{%0,%1,%2,%3}, {%4,%5,%6,%7,%8,%9,%10,%11}, {%12,%13,%14,%15}, {%0,%1,%2,%3}", FOUR, 4, EIGHT, 8, FOUR,
    4)

inline void check_mma(const std::string& name, void (*kernel)(const void*, const void*, void*), int m, int k,
                      Number a_type, Number b_type, Number sum_type) {
  const Matrix a(a_type, m, k);
  const Matrix b(b_type, 8, k);
  Matrix sums(sum_type, m, 8);
  u8* out = on_device(sums.as_accumulator());
  kernel<<<1, 32>>>(on_device(a.as_operand()), on_device(b.as_operand()), out);
  sums.add_product(a, b);
  report("mma m" + std::to_string(m) + "n8k" + std::to_string(k) + " " + name, out, sums.as_accumulator());
}

/// Loads 1, 2 and 4 matrices, whose rows lie in reverse order, and stores them in the same way.
#define MOVE_MATRICES(name, trans)                                                               \
  __global__ void name(const uint4* in, u32* held, uint4* stored) {                              \
    __shared__ uint4 from[32], to[3][32];                                                        \
    const u32 lane = threadIdx.x;                                                                \
    from[lane] = in[lane];                                                                       \
    for (auto& rows : to) rows[lane] = {};                                                       \
    __syncwarp();                                                                                \
    u32 r[7];                                                                                    \
    asm volatile("ldmatrix.sync.aligned.m8n8.x1" trans                                           \
                 ".shared.b16 {%0}, [%7];"                                                       \
                 "ldmatrix.sync.aligned.m8n8.x2" trans                                           \
                 ".shared.b16 {%1,%2}, [%7];"                                                    \
                 "ldmatrix.sync.aligned.m8n8.x4" trans                                           \
                 ".shared.b16 {%3,%4,%5,%6}, [%7];"                                              \
                 "stmatrix.sync.aligned.m8n8.x1" trans                                           \
                 ".shared.b16 [%8], {%0};"                                                       \
                 "stmatrix.sync.aligned.m8n8.x2" trans                                           \
                 ".shared.b16 [%8+512], {%1,%2};"                                                \
                 "stmatrix.sync.aligned.m8n8.x4" trans ".shared.b16 [%8+1024], {%3,%4,%5,%6};"   \
                 : FOUR(r, "=r"), "=r"(r[4]), "=r"(r[5]), "=r"(r[6])                             \
                 : "r"(shared_address(&from[31 - lane])), "r"(shared_address(&to[0][31 - lane])) \
                 : "memory");                                                                    \
    __syncwarp();                                                                                \
    for (int i = 0; i < 7; ++i) held[32 * i + lane] = r[i];                                      \
    for (int i = 0; i < 3; ++i) stored[32 * i + lane] = to[i][lane];                             \
  }

MOVE_MATRICES(move_matrices, "")
MOVE_MATRICES(move_transposed_matrices, ".trans")

inline void check_matrix_moves(bool transposes) {
  const Bytes in = random_bytes(512);
  Bytes held;
  Bytes stored;
  for (const int count : {1, 2, 4}) {
    for (int i = 0; i < 64 * count; ++i) {
      const int row = i / 64 * 8 + (transposes ? i % 8 : i / 8 % 8);
      const u8* element = &in[(31 - row) * 16 + 2 * (transposes ? i / 8 % 8 : i % 8)];
      held.insert(held.end(), element, element + 2);
    }
    stored.resize(stored.size() + 512 - 128 * count);
    stored.insert(stored.end(), in.end() - 128 * count, in.end());
  }
  u32* registers = managed<u32>(7 * 32);
  uint4* rows = managed<uint4>(3 * 32);
  (transposes ? move_transposed_matrices : move_matrices)<<<1, 32>>>((uint4*)on_device(in), registers, rows);
  report(transposes ? "ldmatrix.trans x1, x2, x4" : "ldmatrix x1, x2, x4", registers, held);
  report(transposes ? "stmatrix.trans x1, x2, x4" : "stmatrix x1, x2, x4", rows, stored);
}

struct Conversions {
  u32 halves, bfloats, tf32, from_e4m3, from_e5m2;
  u16 e4m3s, e5m2s;
};

__global__ void convert_pairs(const float2* in, Conversions* out) {
  const float2 pair = in[threadIdx.x];
  Conversions& to = out[threadIdx.x];
  asm("cvt.rn.f16x2.f32 %0, %8, %7; cvt.rn.bf16x2.f32 %1, %8, %7; cvt.rna.tf32.f32 %2, %7;"
      "cvt.rn.satfinite.e4m3x2.f32 %5, %8, %7; cvt.rn.satfinite.e5m2x2.f32 %6, %8, %7;"
      "cvt.rn.f16x2.e4m3x2 %3, %5; cvt.rn.f16x2.e5m2x2 %4, %6; and.b32 %2, %2, 0xFFFFE000;"
      : "=r"(to.halves), "=r"(to.bfloats), "=r"(to.tf32), "=r"(to.from_e4m3), "=r"(to.from_e5m2),
        "=h"(to.e4m3s), "=h"(to.e5m2s)
      : "f"(pair.x), "f"(pair.y));
}

/// The numbers have 12 bits and lie between 2^-24 and 2^18, so some are ties, subnormal or too large.
inline void check_conversions() {
  std::vector<float2> pairs(1024);
  std::vector<Conversions> expected;
  const auto pick = [] {
    const int digits = int(random_bits() % 8192) - 4096;
    return std::ldexp(float(digits), int(random_bits() % 31) - 24);
  };
  const auto bits = [](const auto& value) {
    u32 word = 0;
    return std::memcpy(&word, &value, sizeof word), word;
  };
  for (float2& pair : pairs) {
    pair = {pick(), pick()};
    const u16 e4m3s = __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, __NV_E4M3);
    const u16 e5m2s = __nv_cvt_float2_to_fp8x2(pair, __NV_SATFINITE, __NV_E5M2);
    expected.push_back({bits(__float22half2_rn(pair)), bits(__float22bfloat162_rn(pair)),
                        (bits(pair.x) + 0x1000) & 0xFFFFE000,
                        bits(__nv_cvt_fp8x2_to_halfraw2(e4m3s, __NV_E4M3)),
                        bits(__nv_cvt_fp8x2_to_halfraw2(e5m2s, __NV_E5M2)), e4m3s, e5m2s});
  }
  Conversions* out = managed<Conversions>(pairs.size());
  convert_pairs<<<1, pairs.size()>>>(on_device(pairs), out);
  report("cvt of pairs, and to tf32", out, expected);
}

inline void check_warp_instructions() {
  check_mma("f16", mma_f16_k8, 16, 8, f16, f16, f32);
  check_mma("f16", mma_f16, 16, 16, f16, f16, f32);
  check_mma("bf16", mma_bf16, 16, 16, bf16, bf16, f32);
  check_mma("tf32", mma_tf32, 16, 8, tf32, tf32, f32);
  check_mma("s8", mma_s8_m8, 8, 16, int8, int8, int32);
  check_mma("s8 u8", mma_s8_u8, 16, 32, int8, uint8, int32);
  check_mma("e4m3 e5m2", mma_fp8, 16, 32, e4m3, e5m2, f32);
  check_mma("f64", mma_f64_m8, 8, 4, f64, f64, f64);
  check_mma("f64", mma_f64_k4, 16, 4, f64, f64, f64);
  check_mma("f64", mma_f64_k8, 16, 8, f64, f64, f64);
  check_mma("f64", mma_f64_k16, 16, 16, f64, f64, f64);
  check_matrix_moves(false);
  check_matrix_moves(true);
  check_conversions();
}
