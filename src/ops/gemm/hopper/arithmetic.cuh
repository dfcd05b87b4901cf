// The arithmetic. A warpgroup has 64 rows of the tile. Of each 8 columns, a thread has four sums: two side by
// side in row `lane / 4` of its warp's 16, and two that lie 8 rows below.

namespace anywarp::ops::hopper {

constexpr int sum_count = tile_columns / 2;

/// Starts `sums = a * b`, or `+=`, for a slice and the `product_columns` from `column` on.
DEVICE void start_slice(float (&sums)[product_columns / 2], const Consumer& consumer, uint stage, int column,
                        bool add) {
  constexpr int products = line_bytes / 32;
  constexpr int box_bytes = depth * line_bytes;
  // In a descriptor's units of 16 bytes, a product moves on by 32 bytes of each line, or by 16 lines.
  constexpr int along_lines = 32 / 16;
  constexpr int across_lines = 16 * line_bytes / 16;
  const Stage& slices = consumer.shared.stages[stage];
  const ulong a = describe(slices.a + consumer.warp / 4 * 64 * line_bytes, a_along_k ? 16 : box_bytes);
  const ulong b = describe(slices.b + column * line_bytes, b_along_k ? 16 : box_bytes);
  pin(sums);
  begin_products();
#pragma unroll
  for (int i = 0; i < products; ++i) {
    start_product(sums, a + i * (a_along_k ? along_lines : across_lines),
                  b + i * (b_along_k ? along_lines : across_lines), add || i > 0);
  }
  commit_products();
}

/// One slice is always under way, so the tensor cores never wait for a thread.
template <int Count>
DEVICE void accumulate(float (&sums)[Count], Consumer& consumer, const Tile& tile) {
  uint previous = 0;
  for (int k = tile.begin; k < tile.end; k += depth) {
    const uint stage = consumer.acquire();
    start_slice(sums, consumer, stage, 0, k != tile.begin);
    wait_for_products<1>();
    if (k != tile.begin) consumer.release(previous);
    previous = stage;
  }
  wait_for_products<0>();
  pin(sums);
  consumer.release(previous);
}

/// The tensor cores keep only about 14 bits of a sum of FP8 products. So each slice starts from zero, and the
/// threads add it to their floats, with its scales. Meanwhile the other warpgroup has the tensor cores.
template <int Count>
DEVICE void accumulate_promoting(float (&totals)[Count], Consumer& consumer, const Tile& tile) {
  const int lane = threadIdx.x % 32;
  float sums[product_columns / 2];
#pragma unroll
  for (float& total : totals) total = 0;

  for (int k = tile.begin; k < tile.end; k += depth) {
    const uint stage = consumer.acquire();
    const Scales& scales = consumer.shared.scales[scaled ? stage : 0];
    const auto read = [](const float& scale) { return scaled ? scale : 1.0f; };
    const int row = consumer.warp * warp_rows + lane / 4;
    const float of_rows[2] = {read(scales.rows[row]), read(scales.rows[row + 8])};
    float of_blocks[column_scales];  // Read early, unless each column has its own.
#pragma unroll
    for (int i = 0; i < column_scales && columns_of_a_scale > 1; ++i) of_blocks[i] = read(scales.columns[i]);

#pragma unroll
    for (int first = 0; first < tile_columns; first += product_columns) {
      start_slice(sums, consumer, stage, first, false);
      wait_for_products<0>();
      pin(sums);
      if (columns_of_a_scale > 1 && first + product_columns == tile_columns) consumer.release(stage);
#pragma unroll
      for (int i = 0; i < product_columns / 2; ++i) {
        const int column = first + i / 4 * 8 + i % 2;
        const float of_column = columns_of_a_scale > 1 ? of_blocks[column / columns_of_a_scale]
                                                       : scales.columns[column + lane % 4 * 2];
        totals[first / 2 + i] = fmaf(sums[i], of_rows[i / 2 % 2] * of_column, totals[first / 2 + i]);
      }
    }
    if (columns_of_a_scale == 1) {
      __syncwarp();
      consumer.release(stage);
    }
  }
}

template <int Count>
DEVICE void multiply(float (&sums)[Count], Consumer& consumer, const Tile& tile) {
  if constexpr (promotes) {
    accumulate_promoting(sums, consumer, tile);
  } else {
    accumulate(sums, consumer, tile);
  }
}

}  // namespace anywarp::ops::hopper
