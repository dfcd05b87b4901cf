// Kernels with one mistake each, or none. A comment names what the inspector must say of its line.

#include <cassert>

#define KERNEL(name) extern "C" __global__ void name(float* in, float* out, int count)
#define T threadIdx.x
#define GLOBAL_ID (blockIdx.x * blockDim.x + threadIdx.x)

// The classics.

KERNEL(maximum_without_barrier) {
  __shared__ float best[256];
  best[T] = in[GLOBAL_ID];
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (T < half) best[T] = max(best[T], best[T + half]);  // race
  }
  if (T == 0) out[blockIdx.x] = best[0];
}

KERNEL(one_thread_per_block) { out[blockIdx.x] = 2 * in[blockIdx.x]; }  // idle-lanes

KERNEL(float3_stores) {
  reinterpret_cast<float3*>(out)[GLOBAL_ID] = {1, 2, 3};  // uncoalesced
}

KERNEL(resample_past_the_end) {
  const float x = GLOBAL_ID * (count - 1.0f) / (gridDim.x * blockDim.x - 1);
  const int left = x;
  const float next = in[left + 1];  // out-of-bounds
  out[GLOBAL_ID] = in[left] + (x - left) * (next - in[left]);
}

KERNEL(nested_branches) {
  const float x = in[GLOBAL_ID];
  float y = 0;
  if (T % 2 == 0) {    // divergence
    if (T % 4 == 0) {  // divergence
      y = sinf(x);
    } else {
      y = powf(x, 1.5f);
    }
  } else {
    y = tanf(x);
  }
  out[GLOBAL_ID] = y;
}

// The other faults.

KERNEL(race_between_warps) {
  __shared__ float staged[256];
  staged[T] = in[T];
  __syncthreads();
  const float mirrored = staged[255 - T];  // race
  staged[T] = 2 * mirrored;                // race
  __syncthreads();
  out[T] = staged[T ^ 1];
}

KERNEL(race_within_a_warp) {
  volatile __shared__ float staged[256];
  staged[T] = in[T];       // race
  out[T] = staged[T ^ 1];  // race
}

KERNEL(counts_without_atomics) {
  __shared__ int total;
  if (T == 0) total = 0;
  __syncthreads();
  total += T;  // race
  __syncthreads();
  out[T] = total;
}

KERNEL(clears_without_barrier) {
  __shared__ float bins[64];
  if (T < 64) bins[T] = 0;          // race
  atomicAdd(&bins[T % 64], in[T]);  // race
  __syncthreads();
  out[T] = bins[T % 64];
}

KERNEL(reads_a_total_too_early) {
  __shared__ int total;
  if (T == 0) total = 0;
  __syncthreads();
  atomicAdd(&total, count);      // race
  if (T == 255) out[0] = total;  // race
}

KERNEL(reads_unwritten) {
  __shared__ float staged[256];
  if (T < 128) staged[T] = in[T];
  __syncthreads();
  out[T] = staged[T];  // unwritten-read
}

KERNEL(copy_without_wait) {
  __shared__ float staged[256];
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4;"
               :
               : "r"((unsigned)__cvta_generic_to_shared(staged + T)), "l"(in + T)  // race
               : "memory");
  __syncthreads();
  out[T] = staged[255 - T];  // race
}

KERNEL(overruns_shared) {
  __shared__ float first[256], second[256];
  second[T] = first[T + 1] = in[T];  // out-of-bounds
  __syncthreads();
  out[T] = first[256 - T / 2 - 1] + second[255 - T];
}

KERNEL(overruns_local) {
  volatile float own[4];
  own[T % 4 + count] = 1;  // out-of-bounds
  out[T] = own[T % 4];
}

KERNEL(null_pointer) {
  reinterpret_cast<float*>(size_t(count - 1000))[T] = 1;  // out-of-bounds
}

KERNEL(misaligned) {
  out[T] = reinterpret_cast<float2*>(in + 1)[T].y * reinterpret_cast<float2*>(in + 1)[T].x;  // misaligned
}

KERNEL(barrier_in_a_branch) {
  if (T < 100) __syncthreads();  // divergent-barrier
  out[T] = in[T];                // divergent-barrier
}

KERNEL(barrier_inside_a_reductions_branch) {
  __shared__ float sums[256];
  sums[T] = in[T];
  __syncthreads();
#pragma unroll 1
  for (unsigned half = blockDim.x / 2; half > 0; half /= 2) {
    if (T < half) {
      sums[T] += sums[T + half];
      __syncthreads();  // divergent-barrier
    }
  }
  if (T == 0) out[0] = sums[0];  // divergent-barrier
}

KERNEL(outside_its_mask) {
  out[T] = __shfl_down_sync(0xFFFF, in[T], 1);  // divergent-barrier
}

KERNEL(two_barriers) {
  if (T < 64) {
    out[T] = 1;
    __syncthreads();  // divergent-barrier
    out[T + 256] = in[T];
  } else {
    in[T] = 2;
    __syncthreads();  // divergent-barrier
  }
}

KERNEL(shuffle_with_absent_lanes) {
  float x = in[T];
  if (T < 16) x = __shfl_down_sync(~0u, x, 1);  // deadlock
  __syncthreads();                              // deadlock
  out[T] = x;
}

KERNEL(waits_for_nobody) {
  while (*static_cast<volatile float*>(out) == 0) continue;  // deadlock
}

KERNEL(never_ends) {
  for (unsigned i = T; i != count + 1; i += 2) out[i % 256] = i;  // step-limit
}

KERNEL(asserts) {
  assert(T != 77);  // assert
}

// Correct kernels that look like some of those.

KERNEL(returns_early) {
  __shared__ float staged[100];
  in[T + 256] = 0;
  if (T >= 100) return;
  staged[T] = in[T];
  __syncthreads();
  out[T] = staged[99 - T];
}

KERNEL(reads_on_through_volatile_memory) {
  float sum = 0;
#pragma unroll 1
  for (unsigned i = 0; i < 20 * count; ++i) sum += static_cast<volatile float*>(in)[(T + i) % 512];
  out[T] = sum;
}

KERNEL(syncs_its_warp) {
  __shared__ float staged[256];
  staged[T] = in[T];
  __syncwarp(T % 32 < 16 ? 0xFFFF : 0xFFFF0000);
  out[T] = staged[T ^ 1];
}

KERNEL(shares_words_by_bytes) {
  __shared__ unsigned char bytes[256];
  __shared__ int flag;
  bytes[T] = T;
  flag = 7;
  __syncthreads();
  out[T] = bytes[255 - T] + flag;
}

KERNEL(takes_a_lock) {
  __shared__ int lock;
  __shared__ float total;
  if (T == 0) total = lock = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1) != 0) continue;
  __threadfence_block();
  total += in[T];
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  out[T] = total;
}

KERNEL(hands_over_at_a_named_barrier) {
  __shared__ float staged[32];
  if (T < 32) {
    staged[T] = in[T];
    asm volatile("bar.arrive 1, 64;" : : : "memory");
  } else if (T < 64) {
    asm volatile("bar.sync 1, 64;" : : : "memory");
    out[T] = staged[63 - T];
  }
}
