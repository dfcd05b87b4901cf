// The pipeline, which knows no arithmetic. A producer fills a ring of stages with slices of A and B, one line
// of 128 bytes deep, and consumers empty it. Blocks stay for many tiles, so the next tile's slices arrive
// while the last one's results leave. The blocks of a cluster lie above each other, and each loads its part
// of their slice of B for all.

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

template <class Visit>
DEVICE void for_each_tile(const Job& job, Visit visit) {
  for (uint number = blockIdx.x / cluster_size; number < job.tiles; number += gridDim.x / cluster_size) {
    const int slab = number / (job.row_tiles * job.column_tiles);
    const uint in_slab = number % (job.row_tiles * job.column_tiles);
    const uint band = in_slab / job.column_tiles / job.band * job.band;
    const uint height = min(job.row_tiles - band, job.band);
    const uint in_band = in_slab - band * job.column_tiles;
    const uint row_tile = band + in_band % height;
    const int begin = slab / job.matrices * job.length;
    Tile tile{slab % job.matrices,
              slab,
              int(row_tile * cluster_size * tile_rows),
              job.m,
              int(in_band / height * tile_columns),
              begin,
              begin + min(job.length, job.k - begin)};
    if (job.groups != 0) {
      const int4 entry = reinterpret_cast<const int4*>(job.groups)[row_tile];
      if (entry.x == entry.y) continue;
      tile = {entry.z, entry.z, entry.x, entry.y, tile.column, 0, job.k};
    }
    if (cluster_size > 1) tile.row += rank_in_cluster() * tile_rows;
    visit(tile);
  }
}

DEVICE void initialise_barriers(SharedMemory& shared) {
  for (int stage = 0; stage < stage_count; ++stage) {
    initialise(shared.full[stage], scaled ? 1 + 32 : 1);
    initialise(shared.empty[stage], consumer_warps * cluster_size);
  }
  publish_barriers();
}

/// Calls `fill(tile, k, stage)` for every slice, once its stage is free.
template <class Fill>
DEVICE void produce(const Job& job, SharedMemory& shared, Fill fill) {
  Cursor cursor;
  for_each_tile(job, [&](const Tile& tile) {
    for (int k = tile.begin; k < tile.end; k += depth, cursor.advance()) {
      wait(shared.empty[cursor.stage], cursor.parity ^ 1);
      fill(tile, k, cursor.stage);
    }
  });
  // A block must not leave while copies or other blocks' arrivals are on their way to it.
  for (int i = 0; i < stage_count; ++i, cursor.advance()) wait(shared.empty[cursor.stage], cursor.parity ^ 1);
}

/// For one thread. A factor that is dense along M or N comes in square boxes, since a line must be dense.
DEVICE void produce_slices(const Job& job, SharedMemory& shared) {
  constexpr int a_box = a_along_k ? tile_rows : depth;
  constexpr int b_box = b_along_k ? tile_columns / cluster_size : depth;
  const auto corner = [](bool along_k, int line, int k, int matrix) {
    return along_k ? Corner{k, line, matrix} : Corner{line, k, matrix};
  };
  produce(job, shared, [&](const Tile& tile, int k, uint stage) {
    Barrier& full = shared.full[stage];
    arrive_expecting(full, sizeof(Stage));
    for (int line = 0; line < tile_rows; line += a_box) {
      load_box(shared.stages[stage].a + line * line_bytes, job.a_map,
               corner(a_along_k, tile.row + line, k, tile.matrix * job.a_step), full);
    }
    for (int line = cluster_size > 1 ? rank_in_cluster() * b_box : 0; line < tile_columns;
         line += cluster_size * b_box) {
      uchar* to = shared.stages[stage].b + line * line_bytes;
      const Corner at = corner(b_along_k, tile.column + line, k, tile.matrix * job.b_step);
      cluster_size > 1 ? broadcast_box(to, job.b_map, at, full, (1 << cluster_size) - 1)
                       : load_box(to, job.b_map, at, full);
    }
  });
}

/// For one warp. A slice of FP8 is one scale block deep.
DEVICE void produce_scales(const Job& job, SharedMemory& shared) {
  produce(job, shared, [&](const Tile& tile, int k, uint stage) {
    const auto scale = [&](const Strided& scales, uint row) {
      return reinterpret_cast<const float*>(scales.address) + tile.matrix * scales.matrix_stride +
             row * scales.row_stride + k / depth * scales.column_stride;
    };
    for (int i = threadIdx.x % 32; i < tile_rows; i += 32)
      start_copy(&shared.scales[stage].rows[i],
                 scale(job.a_scales, uint(min(tile.row + i, job.m - 1)) / a_lines_per_scale));
    for (int i = threadIdx.x % 32; i < column_scales; i += 32) {
      const uint column = min(tile.column + i * columns_of_a_scale, job.n - 1);
      start_copy(&shared.scales[stage].columns[i], scale(job.b_scales, column / b_lines_per_scale));
    }
    arrive_after_copies(shared.full[stage]);
  });
}

/// A warp's end of the ring.
struct Consumer {
  SharedMemory& shared;
  /// Among the consumers.
  int warp;
  Cursor cursor{};

  /// Waits for the next slice, and gives its stage.
  __device__ __forceinline__ uint acquire() {
    const uint stage = cursor.stage;
    wait(shared.full[stage], cursor.parity);
    cursor.advance();
    return stage;
  }

  /// Every block of the cluster writes to a stage, so each is told.
  __device__ __forceinline__ void release(uint stage) const {
    const uint lane = threadIdx.x % 32;
    if (lane >= cluster_size) return;
    cluster_size > 1 ? arrive_at(shared.empty[stage], lane) : arrive(shared.empty[stage]);
  }
};

}  // namespace anywarp::ops::hopper
