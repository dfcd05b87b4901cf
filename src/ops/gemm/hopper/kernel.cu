// The product on Hopper. NVRTC gets one text: the traced epilogue as `hook`, the constants and
// `start_product` that variant.cpp prints, job.hpp, the .cuh files, and this.
//
// The first warpgroup produces, and each of the others consumes.

using namespace anywarp::ops::hopper;

extern "C" __global__ void __launch_bounds__(128 + 32 * consumer_warps, 1) CLUSTER_DIMENSIONS
    KERNEL_NAME(HOOK_PARAMETERS const __grid_constant__ Job job) {
  extern __shared__ __align__(1024) uchar dynamic_shared[];
  // The result of a shuffle is known to be uniform, and is not worked out again in the inner loop.
  const int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);
  SharedMemory& shared = *static_cast<SharedMemory*>(
      __cvta_shared_to_generic(__shfl_sync(~0u, shared_address(dynamic_shared), 0)));
  // Three warpgroups start with 168 registers a thread, and wide tiles need more.
  constexpr bool moves_registers = consumer_warps == 8 && tile_columns >= 128;

  if (threadIdx.x == 0) {
    prefetch(job.b_map);
    prefetch(job.a_map);
    if (c_has_map) prefetch(job.c_map);
  }
  if (warp == 1 && is_elected()) initialise_barriers(shared);
  if (cluster_size > 1) sync_cluster();
  __syncthreads();

  if (warp >= 4) {
    if constexpr (moves_registers) take_registers<224>();
    Consumer consumer{shared, warp - 4};
    for_each_tile(job, [&](const Tile& tile) {
      Sum sums[sum_count];
      multiply(sums, consumer, tile);
      store_tile(job, consumer, tile, sums, [&](Sum sum, uint matrix, uint row, uint column) {
        return hook(HOOK_ARGUMENTS sum, matrix, row, column);
      });
    });
    wait_for_stores<0>();
  } else {
    if constexpr (moves_registers) give_up_registers<56>();
    if (warp == 0 && is_elected()) produce_slices(job, {shared});
    if (scaled && warp == 1) produce_scales(job, {shared});
  }
}
