#pragma once

#include "tiles/ptx.hpp"

// The instructions that sm_90a adds, apart from wgmma and those that build tensor maps.

namespace anywarp::tiles {
namespace ptx {

/// For a statement that orders memory, and that only sm_90a has.
void emit_sm90(std::string text, const Pack& inputs = {});

/// True in one lane of a whole warp. The compiler then knows that this lane runs alone.
Value<bool> elect();
/// Among the first `threads` of the block.
void sync_threads(u32 threads);
/// It orders nothing but what `publish_mbarriers` has released.
void sync_cluster();
/// Lets the stream's next kernel start, and waits until the one before has ended and its writes are seen.
void follow_last_kernel();
/// All warps of a warpgroup call these.
void raise_registers(u32 count);
void lower_registers(u32 count);
/// Orders this thread's view of shared memory with that of TMA and wgmma.
void fence_async_proxy();

// An mbarrier's phase ends when it has had all its arrivals, and all the bytes that it was told to expect.

void mbarrier_init(const Address& mbarrier, u32 arrivals);
/// After the last `mbarrier_init`, for TMA and the other blocks of the cluster.
void publish_mbarriers();
/// For the end of the latest phase of that parity. At first, the odd one counts as ended.
void mbarrier_wait(const Address& mbarrier, const Value<u32>& parity);
void mbarrier_arrive(const Address& mbarrier);
/// A whole warp arrives once, in its own block or in both of a cluster. It has no branch, after which the
/// compiler would doubt that the lanes agree.
void mbarrier_arrive_for_warp(const Address& mbarrier, u32 blocks);
void mbarrier_arrive_expecting(const Address& mbarrier, u32 bytes);
/// Arrives once this thread's cp.async have. With `is_extra`, that is not one of the expected arrivals.
void mbarrier_arrive_after_cp_async(const Address& mbarrier, bool is_extra);

// TMA moves boxes. It loads zeros for what lies outside the tensor, and does not store it.

/// The position along a line, the line, and the matrix.
using BoxCorner = std::array<Value<u32>, 3>;

struct TmaBox {
  Pack corner;
  /// Only for the im2col mode, in which each line is the pixel at these offsets from the start of the next
  /// window.
  Pack offsets{};
};

struct TmaLoadOptions {
  /// To the same place and mbarrier in both blocks of the cluster.
  bool is_multicast;
  /// Such a box displaces nothing in the L2 cache. Others get no policy at all: with any, the cache no longer
  /// merges different blocks' requests for one line.
  bool is_read_once;
};

void tma_load(const Address& to, const Value<u64>& map, const TmaBox& box, const Address& mbarrier,
              TmaLoadOptions options);
void tma_store(const Value<u64>& map, const BoxCorner& at, const Address& from);
void commit_tma_stores();
/// Until all but this thread's latest commits have been read from shared memory.
void wait_for_tma_stores(u32 pending);

}  // namespace ptx

/// A matrix's number in its tensor map, which holds it once if all of the stack are the same memory.
Value<u32> tma_coordinate(const GlobalMatrix& matrix);

}  // namespace anywarp::tiles
