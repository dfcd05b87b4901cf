// Results leave through shared memory, each warp by itself: in boxes of 16 lines, which the copy engine
// stores while the warp goes on.

namespace anywarp::ops::hopper {

constexpr int result_bytes = sizeof(ResultBits);
constexpr int box_columns =
    line_bytes / result_bytes < tile_columns ? line_bytes / result_bytes : tile_columns;

/// Where the copy engine's swizzle puts an element of a box.
DEVICE int swizzled(int row, int column) { return row * line_bytes + (column * result_bytes ^ row % 8 * 16); }

DEVICE void put_pair(uchar* to, float left, float right) {
  if (result_bytes == 4) {
    *reinterpret_cast<float2*>(to) = {left, right};
  } else {
    *reinterpret_cast<uint*>(to) = results_are_halves ? to_halves(left, right) : to_bfloat16s(left, right);
  }
}

/// For what the engine cannot store: a C that is not aligned, a narrow tile, and the end of a group.
DEVICE void store_by_lanes(const Job& job, Corner corner, int end_row, const uchar* box) {
  ResultBits* first = reinterpret_cast<ResultBits*>(job.c.address) + corner.matrix * job.c.matrix_stride +
                      corner.row * job.c.row_stride + corner.column * job.c.column_stride;
#pragma unroll 4
  for (int i = threadIdx.x % 32; i < warp_rows * box_columns; i += 32) {
    const int row = i / box_columns;
    const int column = i % box_columns;
    if (corner.row + row < end_row && corner.column + column < job.n) {
      first[row * job.c.row_stride + column * job.c.column_stride] =
          *reinterpret_cast<const ResultBits*>(box + swizzled(row, column));
    }
  }
}

/// `result(sum, matrix, row, column)` gives what to store. `turn` counts the warp's boxes.
template <class Result>
DEVICE void store_tile(const Job& job, const Consumer& consumer, const Tile& tile,
                       const float (&sums)[sum_count], uint& turn, Result result) {
  const int lane = threadIdx.x % 32;
  const int first_row = tile.row + consumer.warp * warp_rows;
  const bool by_engine = box_columns * result_bytes == line_bytes && job.c_has_map &&
                         (first_row + warp_rows <= tile.end_row || tile.end_row == job.m);
#pragma unroll
  for (int first = 0; first < tile_columns; first += box_columns) {
    const Corner corner{tile.column + first, first_row, tile.output_matrix * job.c_step};
    if (corner.row >= tile.end_row || corner.column >= job.n) return;
    uchar* box = consumer.shared.boxes[consumer.warp][turn++ % boxes_of_a_warp];
    if (lane == 0) wait_for_stores<boxes_of_a_warp - 1>();
    __syncwarp();
#pragma unroll
    for (int i = 0; i < box_columns / 2; i += 2) {
      const int row = lane / 4 + i / 2 % 2 * 8;
      const int column = i / 4 * 8 + lane % 4 * 2;
      // Places outside C are never stored, but the epilogue must not read there.
      const auto result_at = [&](int side) {
        return result(sums[first / 2 + i + side], tile.output_matrix, min(corner.row + row, tile.end_row - 1),
                      min(corner.column + column + side, job.n - 1));
      };
      put_pair(box + swizzled(row, column), result_at(0), result_at(1));
    }
    publish_writes();
    __syncwarp();
    if (!by_engine) store_by_lanes(job, corner, tile.end_row, box);
    if (lane == 0) {
      if (by_engine) store_box(job.c_map, corner, box);
      commit_stores();
    }
  }
}

}  // namespace anywarp::ops::hopper
