#pragma once

#include "tma.cuh"
#include "wgmma.cuh"

// A whole product with warp specialisation. One thread feeds a ring of stages through TMA, two warpgroups
// multiply, and the two blocks of a cluster each multicast half of B. A block stays for several tiles.

namespace pipeline {

constexpr u32 side = 128;
constexpr u32 depth = 64;
constexpr u32 stages = 3;

struct Shared {
  __half a[stages][side * depth];
  __half b[stages][side * depth];
  /// Each warpgroup's results, as two boxes of 64 x 64.
  __half results[2][2][64 * 64];
  u64 full[stages];
  u64 empty[stages];
};

struct Problem {
  CUtensorMap a, b, c;
  u32 tiles, steps;
};

DEVICE void produce(Shared& shared, const Problem& problem) {
  for (u32 turn = 0; turn < problem.tiles * problem.steps; ++turn) {
    const u32 stage = turn % stages;
    const u32 k = turn % problem.steps * depth;
    wait(shared.empty[stage], turn / stages % 2 ^ 1);
    arrive_expecting(shared.full[stage], sizeof shared.a[0] + sizeof shared.b[0]);
    load_box(shared.a[stage], problem.a, k, blockIdx.x * side, shared.full[stage]);
    PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
        " [%0], [%1, {%2, %3}], [%4], %5;",
        "r"(shared_address(shared.b[stage] + blockIdx.x % 2 * 64 * depth)), "l"(&problem.b), "r"(k),
        "r"(turn / problem.steps * side + blockIdx.x % 2 * 64), "r"(shared_address(&shared.full[stage])),
        "h"(u16{3}));
  }
}

DEVICE void store(Shared& shared, const Problem& problem, u32 group, u32 tile, const u32 (&sums)[64]) {
  const u32 thread = threadIdx.x % 128;
  if (thread == 0) PTX("cp.async.bulk.wait_group.read 0;");
  PTX("bar.sync %0, 128;", "r"(group + 1));
#pragma unroll
  for (int i = 0; i < 8; ++i) {
    u32 pairs[4];
#pragma unroll
    for (int j = 0; j < 4; ++j)
      asm("cvt.rn.f16x2.f32 %0, %2, %1;"
          : "=r"(pairs[j])
          : "r"(sums[8 * i + 2 * j]), "r"(sums[8 * i + 2 * j + 1]));
    const u32 offset = (thread / 32 * 16 + thread % 16) * 128 + i % 4 * 32 + thread % 32 / 16 * 16;
    PTX("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};",
        "r"(shared_address(shared.results[group][i / 4]) + swizzled(offset, 128)), "r"(pairs[0]),
        "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]));
  }
  fence_proxy();
  PTX("bar.sync %0, 128;", "r"(group + 1));
  if (thread != 0) return;
  for (const u32 box : {0, 1})
    store_box(problem.c, tile * side + 64 * box, blockIdx.x * side + 64 * group, shared.results[group][box]);
  PTX("cp.async.bulk.commit_group;");
}

DEVICE void consume(Shared& shared, const Problem& problem, u32 group) {
  // One thread of the warpgroup tells each block that a stage is free.
  const auto release = [&](u32 turn) {
    if (threadIdx.x % 64 == 0) arrive_in_block(threadIdx.x / 64 % 2, shared.empty[turn % stages]);
  };
  for (u32 tile = 0, turn = 0; tile < problem.tiles; ++tile) {
    u32 sums[64] = {};
    for (u32 step = 0; step < problem.steps; ++step, ++turn) {
      const u32 stage = turn % stages;
      const u64 a = describe(shared_address(shared.a[stage] + group * 64 * depth), 16, 1024, 128);
      const u64 b = describe(shared_address(shared.b[stage]), 16, 1024, 128);
      wait(shared.full[stage], turn / stages % 2);
      pin(sums);
      fence_wgmma();
#pragma unroll
      for (int i = 0; i < 4; ++i) Halves::start(sums, a + 2 * i, b + 2 * i, true);
      commit_wgmma();
      wait_for_wgmma<1>();
      if (step != 0) release(turn - 1);
    }
    wait_for_wgmma<0>();
    pin(sums);
    release(turn - 1);
    store(shared, problem, group, tile, sums);
  }
  finish_stores();
}

__global__ void __launch_bounds__(384, 1) __cluster_dims__(2)
    product(const __grid_constant__ Problem problem) {
  extern __shared__ __align__(1024) u8 pipeline_bytes[];
  Shared& shared = *reinterpret_cast<Shared*>(pipeline_bytes);
  if (threadIdx.x < stages) {
    initialise(shared.full[threadIdx.x], 1);
    initialise(shared.empty[threadIdx.x], 4);
  }
  PTX("fence.mbarrier_init.release.cluster; barrier.cluster.arrive.relaxed; barrier.cluster.wait;");
  if (threadIdx.x < 128) {
    PTX("setmaxnreg.dec.sync.aligned.u32 40;");
    if (threadIdx.x < 32 && is_elected()) produce(shared, problem);
  } else {
    PTX("setmaxnreg.inc.sync.aligned.u32 232;");
    consume(shared, problem, threadIdx.x / 128 - 1);
  }
  sync_cluster();
}

inline void check() {
  const u32 m = 500, n = 296, k = 440;
  const Matrix a(f16, m, k);
  const Matrix b(f16, n, k);
  Matrix c(number<__half>(0, 0), m, n);
  u8* out = on_device(c.dense());
  const auto map = [](u8* data, u64 rows, u64 columns, u32 box_rows) {
    return Tensor{CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 2, {columns, rows}, {64, box_rows}, 128}.encode(data);
  };
  const Problem problem{map(on_device(a.dense()), m, k, side), map(on_device(b.dense()), n, k, 64),
                        map(out, m, n, 64), (n + side - 1) / side, (k + depth - 1) / depth};
  cudaFuncSetAttribute(product, cudaFuncAttributeMaxDynamicSharedMemorySize, sizeof(Shared));
  product<<<4, 384, sizeof(Shared)>>>(problem);
  c.add_product(a, b);
  report("a pipeline with multicast and warp specialisation", out, c.dense());
}

}  // namespace pipeline
