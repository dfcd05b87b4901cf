// What fills the ring: one thread drives the copy engine, and one warp brings the scales of FP8.

namespace anywarp::ops::hopper {

/// Loads this block's part of a slice that `Sharers` blocks need. A factor that is dense along M or N comes
/// in square boxes, since a line must be dense.
template <int Lines, bool AlongK, int Sharers>
DEVICE void load_slice(uchar* slice, const TensorMap& map, int first_line, int k, int matrix, Barrier& full,
                       bool passes_once) {
  constexpr int box_lines = AlongK ? Lines / Sharers : depth;
#pragma unroll
  for (int round = 0; round < Lines; round += Sharers * box_lines) {
    const int line = round + rank_in_cluster() % Sharers * box_lines;
    if (line >= Lines) return;
    const Corner at = AlongK ? Corner{k, first_line + line, matrix} : Corner{first_line + line, k, matrix};
    load_box<Sharers>(slice + line * line_bytes, map, at, full, passes_once);
  }
}

DEVICE void produce_slices(const Job& job, Producer producer) {
  for_each_tile(job, [&](const Tile& tile) {
#pragma unroll 1
    for (int k = tile.begin; k < tile.end; k += depth) {
      const uint stage = producer.acquire();
      Stage& slices = producer.shared.stages[stage];
      Barrier& full = producer.shared.full[stage];
      arrive_expecting(full, sizeof(Stage));
      load_slice<tile_columns, b_along_k, cluster_size>(slices.b, job.b_map, tile.column, k,
                                                        tile.matrix * job.b_step, full, job.b_passes_once);
      load_slice<tile_rows, a_along_k, 1>(slices.a, job.a_map, tile.row, k, tile.matrix * job.a_step, full,
                                          job.a_passes_once);
    }
  });
  // A block must not leave while copies or other blocks' arrivals are on their way to it.
#pragma unroll 1
  for (int i = 0; i < stage_count && cluster_size > 1; ++i) producer.acquire();
}

/// A lane's share of one factor's `Count` scales in a tile, as it moves along K. A slice of FP8 is one scale
/// block deep.
template <int Count, int LinesApart, int LinesPerScale>
struct ScaleReader {
  static constexpr int share = (Count + 31) / 32;
  const float* next[share];
  long long step;

  __device__ __forceinline__ ScaleReader(const Strided& scales, const Tile& tile, int first_line, int lines)
      : step(scales.column_stride) {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      const uint line = min(first_line + min(place(i), Count - 1) * LinesApart, lines - 1);
      next[i] = reinterpret_cast<const float*>(scales.address) + tile.matrix * scales.matrix_stride +
                line / LinesPerScale * scales.row_stride + uint(tile.begin) / depth * step;
    }
  }

  DEVICE int place(int i) { return 32 * i + threadIdx.x % 32; }

  __device__ __forceinline__ void load(float (&mine)[share], bool exists) {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      mine[i] = exists ? __ldg(next[i]) : 0;
      next[i] += step;
      asm(""
          : "+l"(next[i]));  // Or the compiler works out all addresses of a batch at once, and spills them.
    }
  }

  DEVICE void store(const float (&mine)[share], float* all) {
#pragma unroll
    for (int i = 0; i < share; ++i) {
      if (place(i) < Count) all[place(i)] = mine[i];
    }
  }
};

/// Scales pass through registers, a batch of slices at a time, since a load takes longer than a slice.
DEVICE void produce_scales(const Job& job, Producer producer) {
  for_each_tile(job, [&](const Tile& tile) {
    ScaleReader<tile_rows, 1, a_lines_per_scale> rows(job.a_scales, tile, tile.row, job.m);
    ScaleReader<column_scales, columns_of_a_scale, b_lines_per_scale> columns(job.b_scales, tile, tile.column,
                                                                              job.n);
    constexpr int batch = rows.share + columns.share > 8 ? 1 : 24 / (rows.share + columns.share);
#pragma unroll 1
    for (int k = tile.begin; k < tile.end; k += batch * depth) {
      float of_rows[batch][rows.share];
      float of_columns[batch][columns.share];
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        rows.load(of_rows[i], k + i * depth < tile.end);
        columns.load(of_columns[i], k + i * depth < tile.end);
      }
#pragma unroll
      for (int i = 0; i < batch; ++i) {
        if (k + i * depth >= tile.end) break;
        const uint stage = producer.acquire();
        Scales& scales = producer.shared.scales[scaled ? stage : 0];
        rows.store(of_rows[i], scales.rows);
        columns.store(of_columns[i], scales.columns);
        arrive(producer.shared.full[stage]);
      }
    }
  });
}

}  // namespace anywarp::ops::hopper
