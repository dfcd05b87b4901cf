// The instructions of sm_90a that the kernel needs, one function each.

namespace anywarp::ops::hopper {

DEVICE uint shared_address(const void* pointer) { return (uint)__cvta_generic_to_shared(pointer); }

/// True in one lane of a whole warp. The compiler then knows that this lane runs alone.
DEVICE bool is_elected() {
  uint elected;
  asm volatile("{ .reg .pred p; elect.sync _|p, 0xFFFFFFFF; selp.u32 %0, 1, 0, p; }" : "=r"(elected));
  return elected != 0;
}

/// It orders nothing but what `publish_barriers` has released.
DEVICE void sync_cluster() {
  asm volatile("barrier.cluster.arrive.relaxed; barrier.cluster.wait;" : : : "memory");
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

// The copy engine moves boxes. It loads zeros for what lies outside the tensor, and does not store it.

struct Corner {
  int column;
  int row;
  int matrix;
};

DEVICE void prefetch(const TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" : : "l"(&map) : "memory");
}

#define LOAD_BOX(modifiers, more_operands)                                                    \
  asm volatile(                                                                               \
      "{ .reg .b64 passing; createpolicy.fractional.L2::evict_first.b64 passing;"             \
      "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes" modifiers \
      " [%0], [%1, {%2, %3, %4}], [%5]" more_operands "; }"                                   \
      :                                                                                       \
      : "r"(shared_address(to)), "l"(&map), "r"(at.column), "r"(at.row), "r"(at.matrix),      \
        "r"(shared_address(&barrier)), "h"(blocks)                                            \
      : "memory")

/// To the same place and barrier in the first `Blocks` of the cluster, or else in this block. A box that
/// `passes_once` displaces nothing in the L2 cache. Others get no policy at all: with any, the cache no
/// longer merges different blocks' requests for one line.
template <int Blocks>
DEVICE void load_box(void* to, const TensorMap& map, Corner at, Barrier& barrier, bool passes_once) {
  constexpr ushort blocks = (1 << Blocks) - 1;
  if (Blocks > 1 && passes_once) LOAD_BOX(".multicast::cluster.L2::cache_hint", ", %6, passing");
  if (Blocks > 1 && !passes_once) LOAD_BOX(".multicast::cluster", ", %6");
  if (Blocks == 1 && passes_once) LOAD_BOX(".L2::cache_hint", ", passing");
  if (Blocks == 1 && !passes_once) LOAD_BOX("", "");
}

#undef LOAD_BOX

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

constexpr int descriptor_unit = 16;

/// The low half of what tells wgmma of an operand in shared memory. Adding to it moves the operand.
/// `box_bytes` counts only if lines do not run along K.
DEVICE uint describe(const void* first, uint box_bytes) {
  return (shared_address(first) & 0x3FFFF) / descriptor_unit | box_bytes / descriptor_unit << 16;
}

/// The whole descriptor, for lines that are swizzled in atoms of eight.
DEVICE ulong swizzled_operand(uint low_half) {
  constexpr ulong swizzle_128_bytes = 1;
  constexpr ulong atom_bytes = 8 * line_bytes;
  return low_half | atom_bytes / descriptor_unit << 32 | swizzle_128_bytes << 62;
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

/// For one warp: 16 x 8 sums, from 16 of K. A lane has four of them, in two rows of A and one column of B.
DEVICE void add_product(double* sums, const double (&upper)[4], const double (&lower)[4],
                        const double (&b)[4]) {
  asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0, %1, %2, %3},"
      " {%4, %5, %6, %7, %8, %9, %10, %11}, {%12, %13, %14, %15}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(upper[0]), "d"(lower[0]), "d"(upper[1]), "d"(lower[1]), "d"(upper[2]), "d"(lower[2]),
        "d"(upper[3]), "d"(lower[3]), "d"(b[0]), "d"(b[1]), "d"(b[2]), "d"(b[3]));
}

/// Stores 16 x 16 numbers of 16 bits from the layout of sums. Each lane names 8 numbers of one row.
DEVICE void store_square(void* row, const uint (&pairs)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};"
               :
               : "r"(shared_address(row)), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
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
