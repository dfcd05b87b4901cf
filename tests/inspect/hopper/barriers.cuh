#pragma once

#include <cooperative_groups.h>

#include <numeric>

#include "cases.cuh"

// mbarriers, named barriers and clusters, and the copies that they order.

DEVICE u32 has_ended(u64& barrier, u32 parity) {
  u32 ended;
  asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
               : "=r"(ended)
               : "r"(shared_address(&barrier)), "r"(parity)
               : "memory");
  return ended;
}

/// One thread takes an mbarrier through two phases, and notes after each step whether the phase has ended.
__global__ void count_phases(const uint4* in, u32* out) {
  __shared__ u64 barrier;
  __shared__ uint4 landed;
  const u32 address = shared_address(&barrier);
  initialise_for_all(barrier, 3);
  *out++ = has_ended(barrier, 1);
  PTX("mbarrier.arrive.shared.b64 _, [%0], 2;", "r"(address));
  *out++ = has_ended(barrier, 0);
  arrive(barrier);
  *out++ = has_ended(barrier, 0);
  PTX("mbarrier.expect_tx.shared.b64 [%0], 16; mbarrier.arrive.shared.b64 _, [%0], 3;", "r"(address));
  *out++ = has_ended(barrier, 1);
  load_bytes(&landed, in, 16, barrier);
  wait(barrier, 1);
  *out++ = landed.w;
  PTX("mbarrier.inval.shared.b64 [%0];", "r"(address));
}

/// Each of 64 threads copies 4, 8 and 16 bytes, and reads fewer of the last. The last come out reversed.
__global__ void copy_by_threads(const uint4* in, uint4* out) {
  __shared__ uint4 staged[2][64];
  __shared__ u64 barrier;
  const u32 t = threadIdx.x;
  initialise_for_all(barrier, 64);
  PTX("cp.async.ca.shared.global [%0], [%1], 4; cp.async.ca.shared.global [%0+4], [%1+4], 4; "
      "cp.async.commit_group;"
      "cp.async.ca.shared.global [%0+8], [%1+8], 8; cp.async.commit_group; cp.async.wait_group 1;",
      "r"(shared_address(&staged[0][t])), "l"(in + t));
  const u32 first = staged[0][t].x;
  PTX("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
      "cp.async.mbarrier.arrive.shared.b64 [%3]; cp.async.mbarrier.arrive.noinc.shared.b64 [%3];",
      "r"(shared_address(&staged[1][t])), "l"(in + t), "r"(t % 17), "r"(shared_address(&barrier)));
  wait(barrier, 0);
  out[t] = {first, staged[0][t].y, staged[0][t].z, staged[0][t].w};
  out[64 + t] = staged[1][63 - t];
}

/// Warp 0 hands four rounds of numbers to warp 1, through two named barriers.
__global__ void hand_over(u32* out) {
  __shared__ u32 slot[32];
  const u32 lane = threadIdx.x % 32;
  PTX("griddepcontrol.wait; griddepcontrol.launch_dependents;");
  for (u32 round = 0; round < 4; ++round) {
    if (threadIdx.x < 32) {
      slot[31 - lane] = 32 * round + 31 - lane;
      PTX("bar.arrive 1, 64; bar.sync 2, 64;");
    } else {
      PTX("bar.sync 1, 64;");
      out[32 * round + lane] = slot[lane];
      PTX("bar.arrive 2, 64;");
    }
  }
}

/// A grid of 4 x 4 blocks, in clusters of 2 x 2. Each block reads from, writes to and counts in others.
__global__ void meet_in_clusters(u32* out) {
  const auto cluster = cooperative_groups::this_cluster();
  __shared__ u32 own, given, total;
  const u32 number = blockIdx.y * 4 + blockIdx.x;
  const u32 rank = cluster.block_rank();
  own = number;
  total = 0;
  cluster.sync();
  const u32 next = *cluster.map_shared_rank(&own, (rank + 1) % 4);
  PTX("st.shared::cluster.u32 [%0], %1;", "r"(in_block(rank ^ 2, &given)), "r"(number));
  atomicAdd(cluster.map_shared_rank(&total, 0), 1);
  cluster.sync();
  const u32 facts[] = {rank,
                       cluster.num_blocks(),
                       cluster.block_index().y,
                       cluster.dim_blocks().x,
                       __clusterIdx().x,
                       __clusterGridDimInClusters().y,
                       cluster.query_shared_rank(cluster.map_shared_rank(&own, 3)),
                       next,
                       given,
                       total};
  std::memcpy(out + 10 * number, facts, sizeof facts);
}

/// Bytes go to block 0, from there to the far end of block 1's dynamic shared memory, and out again.
__global__ void __cluster_dims__(2) relay_bytes(const u8* in, u8* out, u32 count, u32 offset) {
  extern __shared__ __align__(16) u8 dynamic[];
  u64& barrier = *reinterpret_cast<u64*>(dynamic);
  u8* staged = dynamic + offset;
  initialise_for_all(barrier, 1);
  arrive_expecting(barrier, count);
  sync_cluster();
  if (blockIdx.x == 0) load_bytes(staged, in, count, barrier);
  wait(barrier, 0);
  if (blockIdx.x == 0) {
    PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];",
        "r"(in_block(1, staged)), "r"(shared_address(staged)), "r"(count), "r"(in_block(1, &barrier)));
  } else {
    store_bytes(out, staged, count);
    finish_stores();
  }
  sync_cluster();
}

inline void check_clusters() {
  std::vector<u32> facts;
  for (u32 block = 0; block < 16; ++block) {
    const u32 rank = block % 2 + block / 4 % 2 * 2;
    const auto peer = [&](u32 other) { return (block & ~5) + other % 2 + other / 2 * 4; };
    facts.insert(facts.end(), {rank, 4, rank / 2, 2, block % 4 / 2, 2, 3, peer((rank + 1) % 4),
                               peer(rank ^ 2), rank == 0 ? 4U : 0U});
  }
  u32* out = managed<u32>(facts.size());
  cudaLaunchAttribute size{};
  size.id = cudaLaunchAttributeClusterDimension;
  size.val.clusterDim = {2, 2, 1};
  const cudaLaunchConfig_t launch{dim3(4, 4), dim3(1), 0, nullptr, &size, 1};
  cudaLaunchKernelEx(&launch, meet_in_clusters, out);
  report("clusters and distributed shared memory", out, facts);

  constexpr u32 most_shared = 227 << 10;
  const Bytes bytes = random_bytes(4000);
  u8* relayed = managed<u8>(bytes.size());
  cudaFuncSetAttribute(relay_bytes, cudaFuncAttributeMaxDynamicSharedMemorySize, most_shared);
  relay_bytes<<<2, 1, most_shared>>>(on_device(bytes), relayed, bytes.size(), most_shared - bytes.size());
  report("bulk copies, in 227 KiB of shared memory", relayed, bytes);
}

inline void check_barriers() {
  u32* out = managed<u32>(512);
  count_phases<<<1, 1>>>(on_device(std::vector<uint4>{{0, 0, 0, 77}}), out);
  report("the phases of an mbarrier", out, std::vector<u32>{1, 0, 1, 0, 77});

  Bytes bytes = random_bytes(1024);
  copy_by_threads<<<1, 64>>>((uint4*)on_device(bytes), (uint4*)out);
  for (int i = 0; i < 1024; ++i) {
    const int thread = 63 - i / 16;
    bytes.push_back(i % 16 < thread % 17 ? bytes[16 * thread + i % 16] : 0);
  }
  report("cp.async with groups, zero fill and an mbarrier", out, bytes);

  std::vector<u32> numbers(128);
  std::iota(numbers.begin(), numbers.end(), 0);
  hand_over<<<1, 64>>>(out);
  report("named barriers", out, numbers);
}
