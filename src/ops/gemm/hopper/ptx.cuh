// The instructions of sm_90a that the kernel needs, one function each.

namespace anywarp::ops::hopper {

DEVICE uint shared_address(const void* pointer) { return (uint)__cvta_generic_to_shared(pointer); }

DEVICE uint rank_in_cluster() {
  uint rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

DEVICE void sync_cluster() {
  asm volatile("barrier.cluster.arrive.release; barrier.cluster.wait.acquire;" : : : "memory");
}

template <int Registers>
DEVICE void give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" : : "n"(Registers));
}

template <int Registers>
DEVICE void take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" : : "n"(Registers));
}

// A barrier's phase ends when it has had all its arrivals, and all the bytes that it was told to expect.

struct Barrier {
  ulong state;
};

DEVICE void initialise(Barrier& barrier, uint arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;"
               :
               : "r"(shared_address(&barrier)), "r"(arrivals)
               : "memory");
}

/// After the last `initialise`, for the copy engine and the other blocks of the cluster.
DEVICE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" : : : "memory");
}

/// For the end of the latest phase of that parity. At first, the odd one counts as ended.
DEVICE void wait(Barrier& barrier, uint parity) {
  asm volatile(
      "{ .reg .pred ended;\n"
      "again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;\n"
      "  @!ended bra again; }"
      :
      : "r"(shared_address(&barrier)), "r"(parity)
      : "memory");
}

DEVICE void arrive(Barrier& barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" : : "r"(shared_address(&barrier)) : "memory");
}

/// At the same barrier in block `rank` of the cluster.
DEVICE void arrive_at(Barrier& barrier, uint rank) {
  asm volatile(
      "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1;"
      "  mbarrier.arrive.shared::cluster.b64 _, [remote]; }"
      :
      : "r"(shared_address(&barrier)), "r"(rank)
      : "memory");
}

DEVICE void arrive_expecting(Barrier& barrier, uint bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :
               : "r"(shared_address(&barrier)), "r"(bytes)
               : "memory");
}

DEVICE void start_copy(float* to, const float* from) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;" : : "r"(shared_address(to)), "l"(from) : "memory");
}

/// Arrives once this thread's `start_copy`s have landed.
DEVICE void arrive_after_copies(Barrier& barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];"
               :
               : "r"(shared_address(&barrier))
               : "memory");
}

// The copy engine moves boxes. It loads zeros for what lies outside the tensor, and does not store it.

struct Corner {
  int column;
  int row;
  int matrix;
};

DEVICE void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" : : "l"(&map) : "memory");
}

DEVICE void load_box(void* to, const TensorMap& map, Corner at, Barrier& barrier) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3, %4}], "
      "[%5];"
      :
      : "r"(shared_address(to)), "l"(&map), "r"(at.column), "r"(at.row), "r"(at.matrix),
        "r"(shared_address(&barrier))
      : "memory");
}

/// To the same place and barrier in each block of the cluster that has a bit in `blocks`.
DEVICE void broadcast_box(void* to, const TensorMap& map, Corner at, Barrier& barrier, ushort blocks) {
  asm volatile(
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
      " [%0], [%1, {%2, %3, %4}], [%5], %6;"
      :
      : "r"(shared_address(to)), "l"(&map), "r"(at.column), "r"(at.row), "r"(at.matrix),
        "r"(shared_address(&barrier)), "h"(blocks)
      : "memory");
}

/// Shows this thread's writes to shared memory to the copy engine.
DEVICE void publish_writes() { asm volatile("fence.proxy.async.shared::cta;" : : : "memory"); }

DEVICE void store_box(const TensorMap& map, Corner at, const void* from) {
  asm volatile("cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
               :
               : "l"(&map), "r"(at.column), "r"(at.row), "r"(at.matrix), "r"(shared_address(from))
               : "memory");
}

DEVICE void commit_stores() { asm volatile("cp.async.bulk.commit_group;" : : : "memory"); }

/// Until all but this thread's latest commits have been read from shared memory.
template <int Pending>
DEVICE void wait_for_stores() {
  asm volatile("cp.async.bulk.wait_group.read %0;" : : "n"(Pending) : "memory");
}

// Products of a warpgroup run behind its threads' backs, from `begin_products` to `wait_for_products`.

/// Tells wgmma of an operand in shared memory, whose lines are swizzled in atoms of eight. `box_bytes` counts
/// only if lines do not run along K.
DEVICE ulong describe(const void* first, uint box_bytes) {
  constexpr ulong swizzle_128_bytes = 1;
  constexpr ulong atom_bytes = 8 * line_bytes;
  return (shared_address(first) & 0x3FFFF) >> 4 | (ulong)(box_bytes >> 4) << 16 | atom_bytes >> 4 << 32 |
         swizzle_128_bytes << 62;
}

/// Keeps the compiler from moving its own use of the registers past this point.
template <int Count>
DEVICE void pin(float (&sums)[Count]) {
#pragma unroll
  for (int i = 0; i < Count; ++i) asm volatile("" : "+f"(sums[i]) : : "memory");
}

DEVICE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" : : : "memory"); }
DEVICE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" : : : "memory"); }

template <int Pending>
DEVICE void wait_for_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(Pending) : "memory");
}

DEVICE uint to_halves(float low, float high) {
  uint pair;
  asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
}

DEVICE uint to_bfloat16s(float low, float high) {
  uint pair;
  asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
  return pair;
}

}  // namespace anywarp::ops::hopper
