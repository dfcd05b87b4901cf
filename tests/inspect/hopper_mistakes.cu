// Each kernel runs twice: with a mistake in its asynchronous work, and mended. test_hopper.py has the faults.

#include "check.cuh"
#include "hopper/ptx.cuh"

#define T threadIdx.x
#define KERNEL(name)     \
  template <bool Mended> \
  __global__ void name(uint4* data, u32* out)
#define CLUSTER_KERNEL(name) KERNEL(__cluster_dims__(2) name)

WGMMA(Product, 4, "m64n8k16.f32.f16.f16", A_SHARED, ", 1, 1, 0, 0");
WGMMA(HeldProduct, 4, "m64n8k16.f32.f16.f16", A_HELD, ", 1, 1, 0");

/// It has an element for each thread of a warpgroup, and serves as both operands of a product.
__shared__ __align__(128) uint4 tile[128];
__shared__ u64 full, empty;

DEVICE u64 describe_tile() { return describe(shared_address(tile), 128, 256, 16); }

DEVICE void fill_tile(const uint4* data, bool fences = true) {
  tile[T] = data[T];
  if (fences) fence_proxy();
  __syncthreads();
}

DEVICE void start_product(u32 (&sums)[4]) {
  fence_wgmma();
  Product::start(sums, describe_tile(), describe_tile(), false);
  commit_wgmma();
}

DEVICE u32 finish_product(u32 (&sums)[4]) {
  wait_for_wgmma<0>();
  pin(sums);
  return sums[0];
}

// Copies.

KERNEL(reads_before_tma_lands) {
  initialise_for_all(full, 1);
  if (T == 0) arrive_expecting(full, sizeof tile);
  if (T == 0) load_bytes(tile, data, sizeof tile, full);
  __syncthreads();
  if (Mended) wait(full, 0);
  out[T] = tile[T].x;
  wait(full, 0);
}

KERNEL(expects_too_few_bytes) {
  initialise_for_all(full, 1);
  if (T == 0) {
    arrive_expecting(full, Mended ? 2048 : 1024);
    load_bytes(tile, data, 1024, full);
    load_bytes(tile + 64, data, 1024, full);
  }
  wait(full, 0);
  out[T] = tile[T].x;
}

KERNEL(waits_for_too_few_groups) {
  fill_tile(data);
  copy_async(&tile[T], data + T);
  PTX("cp.async.commit_group; cp.async.wait_group %0;", "n"(Mended ? 0 : 1));
  __syncthreads();
  out[T] = tile[127 - T].x;
}

KERNEL(loads_over_a_reader) {
  initialise_for_all(full, 1);
  fill_tile(data);
  out[T] = tile[T].x;
  if (Mended) __syncthreads();
  if (T == 127) arrive_expecting(full, sizeof tile);
  if (T == 127) load_bytes(tile, data, sizeof tile, full);
  wait(full, 0);
}

KERNEL(overwrites_a_tma_store) {
  fill_tile(data);
  if (T == 0) store_bytes(out, tile, sizeof tile);
  if (Mended) finish_stores();
  __syncthreads();
  tile[T] = {};
  finish_stores();
}

KERNEL(exits_before_a_tma_store) {
  fill_tile(data);
  if (T == 0) store_bytes(out, tile, sizeof tile);
  if (Mended) finish_stores();
}

KERNEL(stores_with_no_proxy_fence) {
  fill_tile(data, Mended);
  if (T == 0) store_bytes(out, tile, sizeof tile);
  finish_stores();
}

KERNEL(copies_to_a_misaligned_place) {
  initialise_for_all(full, 1);
  if (T == 0) arrive_expecting(full, 16);
  if (T == 0) load_bytes(&tile[0].x + (Mended ? 4 : 2), data, 16, full);
  wait(full, 0);
}

/// Makes a map whose box is one row of so many bytes, and loads that.
DEVICE void load_by_own_map(void* place, const void* tensor, u32 row_bytes, bool acquires) {
  initialise_for_all(full, 1);
  if (T == 0) {
    PTX("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;"
        "tensormap.replace.tile.rank.global.b1024.b32 [%0], 1;"
        "tensormap.replace.tile.box_dim.global.b1024.b32 [%0], 0, %2;"
        "fence.proxy.tensormap::generic.release.gpu;",
        "l"(place), "l"(tensor), "r"(row_bytes));
    if (acquires) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(place));
    arrive_expecting(full, row_bytes);
    load_box(tile, *static_cast<CUtensorMap*>(place), 0, 0, full);
  }
  wait(full, 0);
}

KERNEL(makes_a_bad_tensor_map) { load_by_own_map(data, out, Mended ? 32 : 24, true); }
KERNEL(does_not_acquire_its_tensor_map) { load_by_own_map(data, out, 32, Mended); }

// Products.

/// A fifth warp is the producer.
KERNEL(releases_a_stage_early) {
  initialise_for_all(full, 1);
  initialise_for_all(empty, 4);
  u32 sums[4] = {};
  for (u32 turn = 0; turn < 2; ++turn) {
    if (T == 128) {
      wait(empty, turn ^ 1);
      arrive_expecting(full, sizeof tile);
      load_bytes(tile, data, sizeof tile, full);
    }
    if (T >= 128) continue;
    wait(full, turn);
    start_product(sums);
    if (!Mended && T % 32 == 0) arrive(empty);
    out[T] = finish_product(sums);
    if (Mended && T % 32 == 0) arrive(empty);
  }
}

KERNEL(overwrites_an_operand) {
  u32 sums[4] = {};
  fill_tile(data);
  start_product(sums);
  if (Mended) wait_for_wgmma<0>();
  __syncthreads();
  tile[T] = {};
  out[T] = finish_product(sums);
}

KERNEL(reads_an_accumulator) {
  u32 sums[4] = {};
  fill_tile(data);
  start_product(sums);
  wait_for_wgmma<Mended ? 0 : 1>();
  pin(sums);
  out[T] = sums[1];
  wait_for_wgmma<0>();
}

KERNEL(reloads_the_registers_of_a) {
  u32 sums[4] = {};
  fill_tile(data);
#pragma unroll 1
  for (u32 step = 0; step < blockDim.x / 64; ++step) {
    const uint4 held = data[T + step];
    fence_wgmma();
    HeldProduct::start(sums, 0, describe_tile(), true, held);
    commit_wgmma();
    wait_for_wgmma<Mended ? 0 : 1>();
  }
  out[T] = finish_product(sums);
}

KERNEL(multiplies_with_no_proxy_fence) {
  u32 sums[4] = {};
  copy_async(&tile[T], data + T);
  PTX("cp.async.wait_all;");
  __syncthreads();
  if (Mended) fence_proxy();
  start_product(sums);
  out[T] = finish_product(sums);
}

KERNEL(multiplies_with_no_wgmma_fence) {
  u32 sums[4] = {};
  fill_tile(data);
  if (Mended) fence_wgmma();
  Product::start(sums, describe_tile(), describe_tile(), false);
  commit_wgmma();
  out[T] = finish_product(sums);
}

KERNEL(__launch_bounds__(384, 1) takes_too_many_registers) {
  if (T < 128) {
    PTX("setmaxnreg.dec.sync.aligned.u32 %0;", "n"(Mended ? 40 : 56));
  } else {
    PTX("setmaxnreg.inc.sync.aligned.u32 232;");
  }
  __syncthreads();
}

// Clusters.

DEVICE void write_to_peer() {
  PTX("st.shared::cluster.u32 [%0], 1;", "r"(in_block(blockIdx.x ^ 1, &tile[T])));
}

CLUSTER_KERNEL(writes_before_the_peer_starts) {
  if (Mended) sync_cluster();
  write_to_peer();
  sync_cluster();
}

CLUSTER_KERNEL(arrives_after_the_peer_exits) {
  initialise_for_all(empty, 1);
  sync_cluster();
  if (T == 0) arrive_in_block(blockIdx.x ^ 1, empty);
  if (Mended) wait(empty, 0);
}

CLUSTER_KERNEL(reads_what_the_peer_writes) {
  fill_tile(data);
  sync_cluster();
  write_to_peer();
  Mended ? sync_cluster() : __syncthreads();
  out[T] = tile[T].x;
  sync_cluster();
}

CLUSTER_KERNEL(multicasts_over_the_peers_reader) {
  initialise_for_all(full, 1);
  fill_tile(data);
  if (T == 0) arrive_expecting(full, sizeof tile);
  sync_cluster();
  out[T] = tile[T].x;
  Mended ? sync_cluster() : __syncthreads();
  if (blockIdx.x == 0 && T == 0) {
    PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], "
        "2048, [%2], %3;",
        "r"(shared_address(tile)), "l"(data), "r"(shared_address(&full)), "h"(u16{3}));
  }
  wait(full, 0);
  sync_cluster();
}

// mbarriers.

KERNEL(forgets_to_initialise) {
  if (Mended) initialise_for_all(full, 128);
  arrive(full);
  wait(full, 0);
}

KERNEL(arrives_before_the_initialisation_shows) {
  if (T == 0) initialise(full, 128);
  Mended ? __syncthreads() : __syncwarp();
  arrive(full);
}

KERNEL(overwrites_an_mbarrier) {
  initialise_for_all(full, 128);
  if (T == 0) (Mended ? empty : full) = 0;
  __syncthreads();
  arrive(full);
}

KERNEL(arrives_too_often) {
  initialise_for_all(full, 4);
  if (!Mended || T % 32 == 0) arrive(full);
}

KERNEL(waits_for_too_many_bytes) {
  initialise_for_all(full, 1);
  if (T == 0) arrive_expecting(full, Mended ? 1024 : 2048);
  if (T == 0) load_bytes(tile, data, 1024, full);
  if (T < 32) wait(full, 0);
  __syncthreads();
}

using Kernel = void (*)(uint4*, u32*);

void run(Kernel faulty, Kernel mended, int blocks = 1, int threads = 128) {
  for (const Kernel kernel : {faulty, mended}) {
    kernel<<<blocks, threads>>>(managed<uint4>(256), managed<u32>(512));
    cudaDeviceReset();
  }
}

#define BOTH(name) name<false>, name<true>

int main() {
  run(BOTH(reads_before_tma_lands));
  run(BOTH(expects_too_few_bytes));
  run(BOTH(waits_for_too_few_groups));
  run(BOTH(loads_over_a_reader));
  run(BOTH(overwrites_a_tma_store));
  run(BOTH(exits_before_a_tma_store));
  run(BOTH(stores_with_no_proxy_fence));
  run(BOTH(copies_to_a_misaligned_place));
  run(BOTH(makes_a_bad_tensor_map));
  run(BOTH(does_not_acquire_its_tensor_map));
  run(BOTH(releases_a_stage_early), 1, 160);
  run(BOTH(overwrites_an_operand));
  run(BOTH(reads_an_accumulator));
  run(BOTH(reloads_the_registers_of_a));
  run(BOTH(multiplies_with_no_proxy_fence));
  run(BOTH(multiplies_with_no_wgmma_fence));
  run(BOTH(takes_too_many_registers), 1, 384);
  run(BOTH(writes_before_the_peer_starts), 2);
  run(BOTH(arrives_after_the_peer_exits), 2);
  run(BOTH(reads_what_the_peer_writes), 2);
  run(BOTH(multicasts_over_the_peers_reader), 2);
  run(BOTH(forgets_to_initialise));
  run(BOTH(arrives_before_the_initialisation_shows));
  run(BOTH(overwrites_an_mbarrier));
  run(BOTH(arrives_too_often));
  run(BOTH(waits_for_too_many_bytes));
}
