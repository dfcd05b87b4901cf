// The pipeline, which knows no arithmetic. A producer fills a ring of stages with slices of A and B, one line
// of 128 bytes deep, and consumers empty it. Blocks stay for many tiles, so the next tile's slices arrive
// while the last one's results leave.
//
// The blocks of a cluster lie above each other, and each loads its part of their slice of B for all.

namespace anywarp::ops::hopper {

constexpr int depth = line_bytes / factor_bytes;
constexpr int consumer_warps = tile_rows / warp_rows;
constexpr int column_scales = tile_columns / columns_of_a_scale;

struct Stage {
  uchar a[tile_rows * line_bytes];
  uchar b[tile_columns * line_bytes];
};

struct Scales {
  float rows[tile_rows];
  float columns[(column_scales + 1) / 2 * 2];
};

/// All that the copy engine touches starts at a multiple of 1024 bytes, where a swizzle repeats.
struct SharedMemory {
  Stage stages[stage_count];
  uchar boxes[consumer_warps][boxes_of_a_warp][warp_rows * line_bytes];
  Barrier full[stage_count];
  Barrier empty[stage_count];
  Scales scales[scaled ? stage_count : 1];
};
static_assert(sizeof(SharedMemory) <= shared_bytes);

/// Where the copy engine's swizzle puts a byte of a line.
DEVICE int swizzled(int line, int byte) { return line * line_bytes + (byte ^ line % 8 * 16); }

/// A place in the ring. Each role keeps its own.
struct Cursor {
  uint stage = 0;
  uint parity = 0;

  __device__ __forceinline__ void advance() {
    if (++stage != stage_count) return;
    stage = 0;
    parity ^= 1;
  }
};

DEVICE uint rank_in_cluster() { return blockIdx.x % cluster_size; }

/// One block's part of a cluster's tile.
struct Tile {
  int matrix;
  int output_matrix;
  int row;
  int end_row;
  int column;
  int begin;
  int end;
};

/// Leaves the remainder in `number`.
DEVICE uint divide(uint& number, Divisor by) {
  const uint quotient = (number + __umulhi(number, by.multiplier)) >> by.shift;
  number -= quotient * by.value;
  return quotient;
}

template <class Visit>
DEVICE void for_each_tile(const Job& job, Visit visit) {
  for (uint number = blockIdx.x / cluster_size; number < job.tiles; number += gridDim.x / cluster_size) {
    uint rest = number;
    const uint slab = divide(rest, job.tiles_of_a_matrix);
    const uint band = divide(rest, job.tiles_of_a_band) * job.band_height.value;
    const bool is_last = band + job.band_height.value > job.row_tiles;
    const uint column_tile = divide(rest, is_last ? job.last_band_height : job.band_height);
    const uint row_tile = band + rest;
    uint matrix = slab;
    const int begin = divide(matrix, job.matrices) * job.length;
    Tile tile{int(matrix),
              int(slab),
              int(row_tile * cluster_size * tile_rows),
              job.m,
              int(column_tile * tile_columns),
              begin,
              begin + min(job.length, job.k - begin)};
    if constexpr (grouped) {
      const int4 entry = reinterpret_cast<const int4*>(job.groups)[row_tile];
      if (entry.x == entry.y) continue;
      tile = {entry.z, entry.z, entry.x, entry.y, tile.column, 0, job.k};
    }
    tile.row += rank_in_cluster() * tile_rows;
    visit(tile);
  }
}

DEVICE void initialise_barriers(SharedMemory& shared) {
#pragma unroll
  for (int stage = 0; stage < stage_count; ++stage) {
    initialise(shared.full[stage], scaled ? 1 + 32 : 1);
    initialise(shared.empty[stage], consumer_warps * cluster_size * (scaled ? 32 : 1));
  }
  publish_barriers();
}

/// A producer's end of the ring.
struct Producer {
  SharedMemory& shared;
  Cursor cursor{};

  /// Waits until the next stage is free.
  __device__ __forceinline__ uint acquire() {
    const uint stage = cursor.stage;
    wait(shared.empty[stage], cursor.parity ^ 1);
    cursor.advance();
    return stage;
  }
};

/// A warp's end of the ring.
struct Consumer {
  SharedMemory& shared;
  /// Among the consumers.
  int warp;
  Cursor cursor{};

  /// Waits for the next stage.
  __device__ __forceinline__ uint acquire() {
    const uint stage = cursor.stage;
    wait(shared.full[stage], cursor.parity);
    cursor.advance();
    return stage;
  }

  /// Every block of the cluster writes to a stage, so each is told. An arrival orders only its own lane's
  /// accesses, so where all lanes read scales, all arrive.
  __device__ __forceinline__ void release(uint stage) const {
    const auto tell = [&](uint rank) {
      cluster_size > 1 ? arrive_at(shared.empty[stage], rank) : arrive(shared.empty[stage]);
    };
#pragma unroll
    for (uint rank = 0; rank < cluster_size && scaled; ++rank) tell(rank);
    if (!scaled && threadIdx.x % 32 < cluster_size) tell(threadIdx.x % 32);
  }
};

}  // namespace anywarp::ops::hopper
