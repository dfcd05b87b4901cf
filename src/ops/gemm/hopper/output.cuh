// Results leave through shared memory, each warp by itself: in boxes of 16 lines, which the copy engine
// stores while the warp goes on.

namespace anywarp::ops::hopper {

constexpr int result_bytes = sizeof(ResultBits);
constexpr int box_columns =
    line_bytes / result_bytes < tile_columns ? line_bytes / result_bytes : tile_columns;

DEVICE int in_box(int row, int column) { return swizzled(row, column * result_bytes); }

/// Puts a thread's results for the 16 columns from `column` on into a box.
DEVICE void put_square(uchar* box, int column, const Sum (&results)[8]) {
  struct alignas(2 * sizeof(Sum)) Pair {
    Sum left, right;
  };
  const uint lane = threadIdx.x % 32;
  uint packed[4];
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Pair pair{results[2 * i], results[2 * i + 1]};
    if constexpr (result_bytes == 2) {
      packed[i] = results_are_halves ? to_halves(pair.left, pair.right) : to_bfloat16s(pair.left, pair.right);
    } else {
      *reinterpret_cast<Pair*>(box + in_box(lane / 4 + i % 2 * 8, column + i / 2 * 8 + lane % 4 * 2)) = pair;
    }
  }
  if constexpr (result_bytes == 2) store_square(box + in_box(lane % 16, column + lane / 16 * 8), packed);
}

/// For what the engine cannot store: a C that is not aligned, a narrow tile, and the end of a group.
DEVICE void store_by_lanes(const Job& job, Corner corner, int end_row, const uchar* box) {
#pragma unroll 1
  for (int column = threadIdx.x % 32; column < min(box_columns, job.n - corner.column); column += 32) {
    ResultBits* to = reinterpret_cast<ResultBits*>(job.c.address) + corner.matrix * job.c.matrix_stride +
                     corner.row * job.c.row_stride + (corner.column + column) * job.c.column_stride;
    ResultBits results[warp_rows];
#pragma unroll
    for (int row = 0; row < warp_rows; ++row)
      results[row] = *reinterpret_cast<const ResultBits*>(box + in_box(row, column));
#pragma unroll
    for (int row = 0; row < warp_rows; ++row, to += job.c.row_stride) {
      if (row < end_row - corner.row) *to = results[row];
    }
  }
}

/// `result(sum, matrix, row, column)` gives what to store.
template <class Result>
DEVICE void store_tile(const Job& job, const Consumer& consumer, const Tile& tile,
                       const Sum (&sums)[sum_count], Result result) {
  const int lane = threadIdx.x % 32;
  const int first_row = tile.row + consumer.warp * warp_rows;
  const bool by_engine = c_has_map && (!grouped || first_row + warp_rows <= tile.end_row);

#pragma unroll
  for (int number = 0; number < tile_columns / box_columns; ++number) {
    const Corner corner{tile.column + number * box_columns, first_row, tile.output_matrix * job.c_step};
    uchar* box = consumer.shared.boxes[consumer.warp][number % boxes_of_a_warp];
    if (number == 0) wait_for_stores<0>();
    if (number >= boxes_of_a_warp) wait_for_stores<boxes_of_a_warp - 1>();
    __syncwarp();
#pragma unroll
    for (int square = 0; square < box_columns; square += 16) {
      Sum results[8];
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int row = corner.row + lane / 4 + i / 2 % 2 * 8;
        const int column = corner.column + square + i / 4 * 8 + lane % 4 * 2 + i % 2;
        // Places outside C are never stored, but the epilogue must not read there.
        results[i] = result(sums[(number * box_columns + square) / 2 + i], tile.output_matrix,
                            min(row, tile.end_row - 1), min(column, job.n - 1));
      }
      put_square(box, square, results);
    }
    if (c_has_map) publish_writes();
    __syncwarp();
    if (!by_engine) store_by_lanes(job, corner, tile.end_row, box);
    if (by_engine && lane == 0) store_box(job.c_map, corner, box);
    commit_stores();
  }
}

}  // namespace anywarp::ops::hopper
