#pragma once

#include <cuda.h>

#include <cstdint>

// The instructions of sm_90a that several tests use.

using u8 = std::uint8_t;
using u16 = std::uint16_t;
using u32 = std::uint32_t;
using u64 = std::uint64_t;

#define DEVICE __device__ __forceinline__
/// An instruction with no result, which the compiler keeps in its place among accesses to memory.
#define PTX(text, ...) asm volatile(text : : __VA_ARGS__ : "memory")

DEVICE u32 shared_address(const void* pointer) { return (u32)__cvta_generic_to_shared(pointer); }

DEVICE u32 in_block(u32 rank, const void* pointer) {
  u32 address;
  asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(address) : "r"(shared_address(pointer)), "r"(rank));
  return address;
}

DEVICE bool is_elected() {
  u32 elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

DEVICE void sync_cluster() { PTX("barrier.cluster.arrive; barrier.cluster.wait;"); }
DEVICE void fence_proxy() { PTX("fence.proxy.async.shared::cta;"); }

DEVICE void initialise(u64& barrier, u32 arrivals) {
  PTX("mbarrier.init.shared.b64 [%0], %1;", "r"(shared_address(&barrier)), "r"(arrivals));
}

/// Thread 0 initialises it for the whole block.
DEVICE void initialise_for_all(u64& barrier, u32 arrivals) {
  if (threadIdx.x == 0) initialise(barrier, arrivals);
  fence_proxy();
  __syncthreads();
}

DEVICE void arrive(u64& barrier) {
  PTX("mbarrier.arrive.shared.b64 _, [%0];", "r"(shared_address(&barrier)));
}

DEVICE void arrive_in_block(u32 rank, u64& barrier) {
  PTX("mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%0];", "r"(in_block(rank, &barrier)));
}

DEVICE void arrive_expecting(u64& barrier, u32 bytes) {
  PTX("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;", "r"(shared_address(&barrier)), "r"(bytes));
}

DEVICE void wait(u64& barrier, u32 parity) {
  PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 p, [%0], %1; @!p bra "
      "again; }",
      "r"(shared_address(&barrier)), "r"(parity));
}

DEVICE void copy_async(void* to, const void* from) {
  PTX("cp.async.cg.shared.global [%0], [%1], 16;", "r"(shared_address(to)), "l"(from));
}

DEVICE void load_bytes(void* to, const void* from, u32 bytes, u64& barrier) {
  PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];",
      "r"(shared_address(to)), "l"(from), "r"(bytes), "r"(shared_address(&barrier)));
}

DEVICE void store_bytes(void* to, const void* from, u32 bytes) {
  PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to), "r"(shared_address(from)),
      "r"(bytes));
}

DEVICE void load_box(void* to, const CUtensorMap& map, int x, int y, u64& barrier) {
  PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
      "[%4];",
      "r"(shared_address(to)), "l"(&map), "r"(x), "r"(y), "r"(shared_address(&barrier)));
}

DEVICE void store_box(const CUtensorMap& map, int x, int y, const void* from) {
  PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%1, %2}], [%3];", "l"(&map), "r"(x),
      "r"(y), "r"(shared_address(from)));
}

DEVICE void finish_stores() { PTX("cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"); }

DEVICE void fence_wgmma() { PTX("wgmma.fence.sync.aligned;"); }
DEVICE void commit_wgmma() { PTX("wgmma.commit_group.sync.aligned;"); }

template <int Pending>
DEVICE void wait_for_wgmma() {
  PTX("wgmma.wait_group.sync.aligned %0;", "n"(Pending));
}

/// Keeps the compiler from moving its own use of the registers past this point.
template <int Count>
DEVICE void pin(u32 (&registers)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+r"(registers[i]) : : "memory");
}

/// A matrix descriptor. `swizzle` is in bytes, and is 16 for none.
constexpr __host__ DEVICE u64 describe(u32 start, u32 leading, u32 stride, u32 swizzle) {
  const u64 mode = swizzle == 128 ? 1 : swizzle == 64 ? 2 : swizzle == 32 ? 3 : 0;
  return (start & 0x3FFFF) / 16 | leading / 16 << 16 | u64{stride} / 16 << 32 | mode << 62;
}

#define BIND_2(i) "+r"(d[i]), "+r"(d[i + 1])
#define BIND_4(i) BIND_2(i), BIND_2(i + 2)
#define BIND_12(i) BIND_4(i), BIND_4(i + 4), BIND_4(i + 8)
#define BIND_64(i) BIND_12(0), BIND_12(12), BIND_12(24), BIND_12(36), BIND_12(48), BIND_4(60)
#define NAMES_4 "%7,%8,%9,%10"
#define NAMES_12 NAMES_4 ",%11,%12,%13,%14,%15,%16,%17,%18"
#define NAMES_64                                                                                 \
  NAMES_12                                                                                       \
  ",%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41" \
  ",%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63,%64" \
  ",%65,%66,%67,%68,%69,%70"
#define A_SHARED "%0"
#define A_HELD "{%3,%4,%5,%6}"

/// Defines a form of wgmma with `count` accumulator registers. A is `A_SHARED` or `A_HELD`.
#define WGMMA(Name, count, form, a_operand, flags)                                                         \
  struct Name {                                                                                            \
    static constexpr int registers = count;                                                                \
    static DEVICE void start(u32 (&d)[count], u64 a, u64 b, u32 adds, uint4 held = {}) {                   \
      asm volatile("{ .reg .pred p; setp.ne.u32 p, %2, 0; wgmma.mma_async.sync.aligned." form              \
                   " {" NAMES_##count "}, " a_operand ", %1, p" flags "; }"                                \
                   : "+l"(a), "+l"(b), "+r"(adds), "+r"(held.x), "+r"(held.y), "+r"(held.z), "+r"(held.w), \
                     BIND_##count(0)                                                                       \
                   :                                                                                       \
                   : "memory");                                                                            \
    }                                                                                                      \
  }
