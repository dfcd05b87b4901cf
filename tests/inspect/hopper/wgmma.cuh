#pragma once

#include "cases.cuh"

// A warpgroup's products, in each layout of shared memory. Each case takes two steps along K.

WGMMA(Halves, 64, "m64n128k16.f32.f16.f16", A_SHARED, ", 1, 1, 0, 0");
WGMMA(HalvesTransposedA, 64, "m64n128k16.f32.f16.f16", A_SHARED, ", 1, 1, 1, 0");
WGMMA(HalvesTransposedB, 64, "m64n128k16.f32.f16.f16", A_SHARED, ", 1, 1, 0, 1");
WGMMA(BfloatsTransposed, 64, "m64n128k16.f32.bf16.bf16", A_SHARED, ", 1, 1, 1, 1");
WGMMA(HeldBfloats, 64, "m64n128k16.f32.bf16.bf16", A_HELD, ", 1, 1, 1");
WGMMA(NegatedHalves, 4, "m64n8k16.f32.f16.f16", A_SHARED, ", 1, -1, 0, 0");
WGMMA(HalfSums, 12, "m64n48k16.f16.f16.f16", A_SHARED, ", 1, 1, 0, 0");
WGMMA(Tf32, 12, "m64n24k8.f32.tf32.tf32", A_SHARED, ", 1, 1");
WGMMA(HeldTf32, 12, "m64n24k8.f32.tf32.tf32", A_HELD, ", 1, 1");
WGMMA(Fp8, 12, "m64n24k32.f32.e4m3.e5m2", A_SHARED, ", 1, 1");
WGMMA(HeldFp8, 12, "m64n24k32.f32.e5m2.e4m3", A_HELD, ", 1, 1");
WGMMA(Integers, 12, "m64n24k32.s32.s8.u8", A_SHARED, "");
WGMMA(HeldIntegers, 12, "m64n24k32.s32.u8.s8", A_HELD, "");

/// An operand in shared memory, and its descriptor for each step.
struct Staged {
  static constexpr u32 bytes = 20 << 10;
  uint4 image[bytes / 16];
  u64 steps[2];
};

/// The offsets between core matrices have padding, so that no two are alike.
inline Staged* stage(const Matrix& matrix, u32 swizzle, bool transposed) {
  Staged* staged = managed<Staged>(1);
  const u32 atom = 8 * swizzle;
  const u32 apart = 5 * atom;
  const auto offset_of = [&](u32 line, u32 k) {
    const u32 along = (transposed ? line : k) * matrix.type.bytes;
    const u32 across = transposed ? k : line;
    const u32 within = across % 8 * swizzle + along % swizzle;
    if (transposed) return along / swizzle * apart + across / 8 * atom + within;
    return across / 8 *
               (swizzle == 128  ? atom
                : swizzle == 64 ? 2 * atom
                                : apart) +
           along / swizzle * atom + within;
  };
  for (int line = 0; line < matrix.rows; ++line) {
    for (int k = 0; k < matrix.columns; ++k)
      matrix.type.put(matrix.at(line, k), (u8*)staged->image + swizzled(offset_of(line, k), swizzle));
  }
  const bool swaps = transposed && swizzle != 16;
  const u32 leading = swaps ? apart : atom;
  const u32 stride = swaps ? atom : offset_of(8, 0);
  for (const int step : {0, 1})
    staged->steps[step] = describe(offset_of(0, step * matrix.columns / 2), leading, stride, swizzle);
  return staged;
}

template <class Form>
__global__ void multiply(const Staged* a, const Staged* b, const uint4* held, u32* out, bool adds) {
  __shared__ __align__(1024) uint4 images[2][Staged::bytes / 16];
  for (u32 i = threadIdx.x; i < Staged::bytes / 16; i += blockDim.x) {
    images[0][i] = a->image[i];
    images[1][i] = b->image[i];
  }
  fence_proxy();
  __syncthreads();
  u32 sums[Form::registers];
  out += threadIdx.x * Form::registers;
#pragma unroll
  for (int i = 0; i < Form::registers; ++i) sums[i] = out[i];
  const uint4 rows[2] = {held[2 * threadIdx.x], held[2 * threadIdx.x + 1]};
  const auto start_of = [](const void* image) { return describe(shared_address(image), 0, 0, 16); };
  const u64 left[2] = {a->steps[0] + start_of(images[0]), a->steps[1] + start_of(images[0])};
  const u64 right[2] = {b->steps[0] + start_of(images[1]), b->steps[1] + start_of(images[1])};
  pin(sums);
  fence_wgmma();
  Form::start(sums, left[0], right[0], adds, rows[0]);
  Form::start(sums, left[1], right[1], true, rows[1]);
  commit_wgmma();
  wait_for_wgmma<0>();
  pin(sums);
#pragma unroll
  for (int i = 0; i < Form::registers; ++i) out[i] = sums[i];
}

struct Operands {
  Number a;
  Number b;
  Number sum = f32;
  bool a_transposed = false;
  bool b_transposed = false;
  int sign = 1;
};

/// The narrower swizzles add to the accumulators, and the wider ones replace them.
template <class Form>
void check_wgmma(const std::string& name, const Operands& types) {
  for (const u32 swizzle : {16, 32, 64, 128}) {
    const Matrix a(types.a, 64, 64 / types.a.bytes);
    const Matrix b(types.b, 8 * Form::registers / types.sum.bytes, a.columns);
    Matrix sums(types.sum, 64, b.rows);
    const bool adds = swizzle < 64;
    u8* out = on_device(sums.as_accumulator());
    multiply<Form><<<1, 128>>>(stage(a, swizzle, types.a_transposed), stage(b, swizzle, types.b_transposed),
                               (uint4*)on_device(a.as_operand()), (u32*)out, adds);
    if (!adds) sums.values.assign(sums.values.size(), 0);
    sums.add_product(a, b, types.sign);
    report("wgmma n" + std::to_string(b.rows) + " " + name + ", swizzle " + std::to_string(swizzle), out,
           sums.as_accumulator());
  }
}

inline void check_warpgroup_products() {
  check_wgmma<Halves>("f16", {f16, f16});
  check_wgmma<HalvesTransposedA>("f16, A transposed", {f16, f16, f32, true, false});
  check_wgmma<HalvesTransposedB>("f16, B transposed", {f16, f16, f32, false, true});
  check_wgmma<BfloatsTransposed>("bf16, both transposed", {bf16, bf16, f32, true, true});
  check_wgmma<HeldBfloats>("bf16, A in registers, B transposed", {bf16, bf16, f32, false, true});
  check_wgmma<NegatedHalves>("f16, negated", {f16, f16, f32, false, false, -1});
  check_wgmma<HalfSums>("f16 into f16", {f16, f16, f16});
  check_wgmma<Tf32>("tf32", {tf32, tf32});
  check_wgmma<HeldTf32>("tf32, A in registers", {tf32, tf32});
  check_wgmma<Fp8>("e4m3 e5m2", {e4m3, e5m2});
  check_wgmma<HeldFp8>("e5m2 e4m3, A in registers", {e5m2, e4m3});
  check_wgmma<Integers>("s8 u8", {int8, uint8, int32});
  check_wgmma<HeldIntegers>("u8 s8, A in registers", {uint8, int8, int32});
}
