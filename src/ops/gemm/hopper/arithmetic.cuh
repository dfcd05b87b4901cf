// The arithmetic. A warpgroup has 64 rows of the tile. Of each 8 columns, a thread has four sums: two side by
// side in row `lane / 4` of its warp's 16, and two that lie 8 rows below.

namespace anywarp::ops::hopper {

constexpr int sum_count = tile_columns / 2;

/// A stage that has arrived, with the descriptors of this warpgroup's operands in it.
struct Slice {
  uint stage;
  uint a;
  uint b;
};

DEVICE Slice next_slice(Consumer& consumer) {
  constexpr int box_bytes = depth * line_bytes;
  const Stage& first = consumer.shared.stages[0];
  const uint stage = consumer.acquire();
  const uint offset = stage * (sizeof(Stage) / descriptor_unit);
  return {stage, describe(first.a + consumer.warp / 4 * 64 * line_bytes, a_along_k ? 16 : box_bytes) + offset,
          describe(first.b, b_along_k ? 16 : box_bytes) + offset};
}

/// Starts `sums = a * b`, or `+=`, for the `product_columns` from `column` on.
template <int Count>
DEVICE void start_slice(float (&sums)[Count], const Slice& slice, int column, bool add) {
  // A product moves on by 32 bytes of each line, or by 16 lines.
  constexpr int a_step = (a_along_k ? 32 : 16 * line_bytes) / descriptor_unit;
  constexpr int b_step = (b_along_k ? 32 : 16 * line_bytes) / descriptor_unit;
  pin(sums);
  begin_products();
#pragma unroll
  for (int i = 0; i < line_bytes / 32; ++i) {
    start_product(sums, swizzled_operand(slice.a + i * a_step),
                  swizzled_operand(slice.b + i * b_step + column * line_bytes / descriptor_unit),
                  add || i > 0);
  }
  commit_products();
}

/// One slice is always under way, so the tensor cores never wait for a thread.
template <int Count>
DEVICE void accumulate(float (&sums)[Count], Consumer& consumer, const Tile& tile) {
  Slice previous = next_slice(consumer);
  start_slice(sums, previous, 0, false);
#pragma unroll 1
  for (int k = tile.begin + depth; k < tile.end; k += depth) {
    const Slice slice = next_slice(consumer);
    start_slice(sums, slice, 0, true);
    wait_for_products<1>();
    consumer.release(previous.stage);
    previous = slice;
  }
  wait_for_products<0>();
  pin(sums);
  consumer.release(previous.stage);
}

/// A thread's scales in one slice. Where each column has its own, those stay in shared memory.
struct ScaledSlice : Slice {
  float of_rows[2];
  float of_blocks[columns_of_a_scale > 1 ? column_scales : 1];
};

DEVICE ScaledSlice next_scaled_slice(Consumer& consumer) {
  ScaledSlice slice{next_slice(consumer)};
  const Scales& scales = consumer.shared.scales[scaled ? slice.stage : 0];
  const auto read = [](const float& scale) { return scaled ? scale : 1.0f; };
  const int row = consumer.warp * warp_rows + threadIdx.x % 32 / 4;
  slice.of_rows[0] = read(scales.rows[row]);
  slice.of_rows[1] = read(scales.rows[row + 8]);
#pragma unroll
  for (int i = 0; i < column_scales && columns_of_a_scale > 1; ++i)
    slice.of_blocks[i] = read(scales.columns[i]);
  return slice;
}

/// The tensor cores keep only about 14 bits of a sum of FP8 products. So each slice starts from zero, and the
/// threads add it to their floats, with its scales. The last part of a slice frees its stage.
template <int Count, int Part>
DEVICE void promote(float (&totals)[Count], float (&sums)[Part], const Consumer& consumer,
                    const ScaledSlice& slice, int first_column) {
  const bool last = first_column + product_columns == tile_columns;
  pin(sums);
  if (last && columns_of_a_scale > 1) consumer.release(slice.stage);
#pragma unroll
  for (int i = 0; i < Part; ++i) {
    const int column = first_column + i / 4 * 8 + i % 2;
    const float of_column = columns_of_a_scale > 1
                                ? slice.of_blocks[column / columns_of_a_scale]
                                : consumer.shared.scales[slice.stage].columns[column + threadIdx.x % 4 * 2];
    float& total = totals[first_column / 2 + i];
    total = fmaf(sums[i], slice.of_rows[i / 2 % 2] * of_column, total);
  }
  if (last && columns_of_a_scale == 1) consumer.release(slice.stage);
}

/// For wide tiles, with room for one set of sums. While a warpgroup promotes, the other has the tensor cores,
/// but not for long: all else is done while its own products run.
template <int Count>
DEVICE void promote_in_turns(float (&totals)[Count], Consumer& consumer, const Tile& tile) {
  float sums[product_columns / 2];
  ScaledSlice next = next_scaled_slice(consumer);
#pragma unroll 1
  for (int k = tile.begin; k < tile.end; k += depth) {
    const ScaledSlice slice = next;
#pragma unroll
    for (int first = 0; first < tile_columns; first += product_columns) {
      start_slice(sums, slice, first, false);
      if (first + product_columns == tile_columns && k + depth < tile.end) next = next_scaled_slice(consumer);
      wait_for_products<0>();
      promote(totals, sums, consumer, slice, first);
    }
  }
}

/// For narrow tiles, with room for two: one slice is multiplied while the one before is promoted.
template <int Count>
DEVICE void promote_behind(float (&totals)[Count], Consumer& consumer, const Tile& tile) {
  float even[Count];
  float odd[Count];
  ScaledSlice slice = next_scaled_slice(consumer);
  const auto step = [&](float(&running)[Count], float(&spare)[Count]) {
    const ScaledSlice next = next_scaled_slice(consumer);
    start_slice(spare, next, 0, false);
    wait_for_products<1>();
    promote(totals, running, consumer, slice, 0);
    slice = next;
  };
  const auto finish = [&](float(&running)[Count]) {
    wait_for_products<0>();
    promote(totals, running, consumer, slice, 0);
  };
  start_slice(even, slice, 0, false);
  int k = tile.begin + depth;
#pragma unroll 1
  for (; k + depth < tile.end; k += 2 * depth) {
    step(even, odd);
    step(odd, even);
  }
  if (k >= tile.end) return finish(even);
  step(even, odd);
  finish(odd);
}

/// wgmma takes no doubles, so each warp reads its operands itself. The order within K is free: a lane takes
/// four neighbours, which puts eight lanes' vectors into different banks.
template <int Count>
DEVICE void accumulate(double (&sums)[Count], Consumer& consumer, const Tile& tile) {
  const uint lane = threadIdx.x % 32;
  const auto read = [&](double(&to)[4], const uchar* lines) {
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      const double2 pair =
          *reinterpret_cast<const double2*>(lines + swizzled(lane / 4, (lane % 4 * 4 + i) * 8));
      to[i] = pair.x;
      to[i + 1] = pair.y;
    }
  };
#pragma unroll 1
  for (int k = tile.begin; k < tile.end; k += depth) {
    const uint stage = consumer.acquire();
    const Stage& slices = consumer.shared.stages[stage];
    double upper[4], lower[4], b[4];
    read(upper, slices.a + consumer.warp * warp_rows * line_bytes);
    read(lower, slices.a + (consumer.warp * warp_rows + 8) * line_bytes);
#pragma unroll
    for (int column = 0; column < tile_columns; column += 8) {
      read(b, slices.b + column * line_bytes);
      add_product(sums + column / 2, upper, lower, b);
    }
    __syncwarp();
    consumer.release(stage);
  }
}

template <class Number, int Count>
DEVICE void multiply(Number (&sums)[Count], Consumer& consumer, const Tile& tile) {
#pragma unroll
  for (int i = 0; i < Count && (promotes || factor_bytes == 8); ++i) sums[i] = 0;
  if constexpr (!promotes) {
    accumulate(sums, consumer, tile);
  } else if constexpr (tile_columns <= 128) {
    promote_behind(sums, consumer, tile);
  } else {
    promote_in_turns(sums, consumer, tile);
  }
}

}  // namespace anywarp::ops::hopper
