// The product on Hopper. NVRTC gets one text: the traced epilogue as `hook`, the constants and
// `start_product` that variant.cpp prints, job.hpp, the .cuh files, and this.
//
// The first warpgroup produces, and each of the others consumes.

using namespace anywarp::ops::hopper;

extern "C" __global__ void __launch_bounds__(128 + 32 * consumer_warps, 1) CLUSTER_DIMENSIONS
    KERNEL_NAME(HOOK_PARAMETERS const __grid_constant__ Job job) {
  extern __shared__ __align__(1024) uchar dynamic_shared[];
  SharedMemory& shared = *reinterpret_cast<SharedMemory*>(dynamic_shared);
  // From a shuffle, the compiler knows that all lanes agree, and keeps descriptors in uniform registers.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  // Three warpgroups start with 168 registers a thread, and wide tiles need more.
  constexpr bool moves_registers = consumer_warps == 8 && tile_columns >= 128;

  if (threadIdx.x == 0) {
    prefetch(job.a_map);
    prefetch(job.b_map);
    if (job.c_has_map) prefetch(job.c_map);
    initialise_barriers(shared);
  }
  cluster_size > 1 ? sync_cluster() : __syncthreads();

  if (warp < 4) {
    if constexpr (moves_registers) give_up_registers<40>();
    if (threadIdx.x == 0) produce_slices(job, shared);
    if (scaled && warp == 1) produce_scales(job, shared);
  } else {
    if constexpr (moves_registers) take_registers<232>();
    Consumer consumer{shared, warp - 4};
    uint turn = 0;
    for_each_tile(job, [&](const Tile& tile) {
      float sums[sum_count];
      multiply(sums, consumer, tile);
      store_tile(job, consumer, tile, sums, turn, [&](float sum, uint matrix, uint row, uint column) {
        return hook(HOOK_ARGUMENTS sum, matrix, row, column);
      });
    });
    wait_for_stores<0>();
  }
}
