// A block takes a tile of 128 columns. Each thread holds eight of them in several rows, so the input is read
// once.

#include "anywarp/quantise.hpp"

#include "ops/common/arguments.hpp"
#include "ops/elementwise/transform.hpp"
#include "ops/gemm/arguments.hpp"

namespace anywarp {
namespace ops {
namespace {

constexpr u32 side = scale_block_size;
constexpr u32 run = 8;
constexpr u32 threads_across = side / run;

struct Plan {
  /// The rows and columns that share a scale.
  u32 scale_rows;
  u32 scale_columns;
  u32 tile_rows;
  /// Whether runs are aligned vectors, in the numbers and in the FP8 values.
  u32 aligned;
};

/// A thread's part of a tile.
class Share {
 public:
  Share(const Plan& plan, const Value<u32>& rows, const Value<u32>& columns)
      : count(plan.tile_rows * threads_across / block_threads()),
        plan_(plan),
        rows_(rows),
        columns_(columns) {
    const Value<u32> across = (columns + (side - 1)) / side;
    const Value<u32> down = (rows + (plan.tile_rows - 1)) / plan.tile_rows;
    corner = {block_id() / across / down, block_id() / across % down * plan.tile_rows,
              block_id() % across * side};
  }

  /// Within the tile.
  static Value<u32> row(u32 i) {
    return thread_id() / threads_across + i * (block_threads() / threads_across);
  }
  static Value<u32> column(u32 j) { return thread_id() % threads_across * run + j; }

  /// Past an edge, it is the nearest place inside, which has the same scale or none that is stored.
  Place nearest(u32 i, u32 j) const {
    return {corner.matrix, min(corner.row + row(i), rows_ - 1), min(corner.column + column(j), columns_ - 1)};
  }

  Pack load(const Matrices& from, u32 i) const {
    Place first = nearest(i, 0);
    first.column = first.column / run * run;
    if (plan_.aligned != 0) return from.memory.load_vector(from.index(first), run);
    Pack elements;
    for (u32 j = 0; j < run; ++j) elements.push_back(from.load(nearest(i, j)));
    return elements;
  }

  void store(const Matrices& to, u32 i, const Pack& elements) const {
    const u32 step = plan_.aligned != 0 ? run : 1;
    for (u32 j = 0; j < run; j += step) {
      const Place at{corner.matrix, corner.row + row(i), corner.column + column(j)};
      when(at.row < rows_ && at.column < columns_, [&] {
        to.memory.store_vector(to.index(at), {elements.begin() + j, elements.begin() + j + step});
      });
    }
  }

  const u32 count;
  Place corner;

 private:
  Plan plan_;
  Value<u32> rows_;
  Value<u32> columns_;
};

/// The bits of the largest magnitude in each of a tile's scale blocks. A NaN's are above all others.
Shared<u32> find_peaks(const Plan& plan, const std::vector<Pack>& numbers, u32 blocks) {
  Shared<u32> peaks(blocks);
  for_each_in_block(blocks, [&](auto i) { peaks[i] = 0; });
  sync_block();
  const bool by_row = plan.scale_rows == 1;
  const bool by_column = plan.scale_columns == 1;
  std::vector<Value<u32>> own(by_row ? numbers.size() : by_column ? run : 1, 0);
  for (u32 i = 0; i < numbers.size(); ++i) {
    for (u32 j = 0; j < run; ++j) {
      Value<u32>& peak = own[by_row ? i : by_column ? j : 0];
      peak = max(peak, bit_cast<u32>(numbers[i][j]) & 0x7FFFFFFFU);
    }
  }
  const u32 team = by_column ? 1 : std::min(warp_size(), threads_across);
  for (u32 i = 0; i < own.size(); ++i) {
    for (u32 distance = 1; distance < team; distance *= 2)
      own[i] = max(own[i], shuffle_xor(own[i], distance));
    const Value<u32> block = by_row ? Share::row(i) : by_column ? Share::column(i) : Value<u32>(0);
    when(thread_id() % team == 0, [&] { atomic_max(peaks[block], own[i]); });
  }
  sync_block();
  return peaks;
}

void quantise_kernel(Plan plan, const Matrices& input, const Matrices& values, const Matrices& scales,
                     const Value<u32>& rows, const Value<u32>& columns) {
  const Share share(plan, rows, columns);
  std::vector<Pack> numbers;
  for (u32 i = 0; i < share.count; ++i)
    numbers.push_back(detail::convert_like(share.load(input, i), Pack(run, 0.0F)));
  const u32 blocks_across = side / plan.scale_columns;
  const u32 blocks = plan.tile_rows / plan.scale_rows * blocks_across;
  const Shared<u32> peaks = find_peaks(plan, numbers, blocks);

  const Shared<float> reciprocals(blocks);
  const float largest = values.memory.dtype() == DType::f8_e4m3 ? float{std::numeric_limits<e4m3>::max()}
                                                                : float{std::numeric_limits<e5m2>::max()};
  for_each_in_block(blocks, [&](auto block) {
    const Value<float> scale = bit_cast<float>(peaks[block]) / largest;
    reciprocals[block] = select(scale >= std::numeric_limits<float>::min(), 1 / scale, 0);
    const Place at{share.corner.matrix, share.corner.row + block / blocks_across,
                   share.corner.column + block % blocks_across};
    when(at.row < rows && at.column < columns, [&] {
      scales.memory.store(scales.index({at.matrix, at.row / plan.scale_rows, at.column / plan.scale_columns}),
                          {scale});
    });
  });
  sync_block();

  for (u32 i = 0; i < share.count; ++i) {
    for (u32 j = 0; j < run; ++j) {
      const Value<u32> block = plan.scale_rows == 1      ? Share::row(i)
                               : plan.scale_columns == 1 ? Share::column(j)
                                                         : Value<u32>(0);
      numbers[i][j] *= reciprocals[block];
    }
    share.store(values, i, numbers[i]);
  }
}

void dequantise_kernel(Plan plan, const Matrices& output, const Matrices& values, const Matrices& scales,
                       const Value<u32>& rows, const Value<u32>& columns) {
  const Share share(plan, rows, columns);
  std::vector<Pack> numbers;
  for (u32 i = 0; i < share.count; ++i) {
    Pack& line = numbers.emplace_back(share.load(values, i));
    for (u32 j = 0; j < run; ++j) {
      const Place at = share.nearest(i, plan.scale_columns == 1 ? j : 0);
      const Any scale = scales.load({at.matrix, at.row / plan.scale_rows, at.column / plan.scale_columns});
      line[j] = (output.memory.dtype() == DType::f64 ? cast(scale, DType::f64) : scale) * line[j];
    }
  }
  for (u32 i = 0; i < share.count; ++i) share.store(output, i, numbers[i]);
}

/// `numbers` is the input of `quantise`, or the output of `dequantise`.
void convert(const Call& call, RawView numbers, const detail::RawMatrices& scaled, bool quantises) {
  constexpr u32 short_tile = 64;
  const std::string_view name = quantises ? "the output" : "the input";
  RawView values = scaled.values;
  RawView scales = scaled.scales.value();
  require_matrices(call, quantises ? numbers : values);
  require_inputs(call, "the output", {quantises ? values : numbers}, (quantises ? numbers : values).shape,
                 "the input");
  std::array<u32, 2> block = require_scale_block(call, name, scaled);
  const Columns written = quantises ? Columns{values, scales} : Columns{numbers};
  for (const RawView& view : written) require_outputs(call, "the output", {view}, view.shape, "itself");
  require_apart(call, "the output", written, "the input",
                quantises ? Columns{numbers} : Columns{values, scales}, InPlace::never);
  if (quantises) require_apart(call, "the output", {values}, "its scales", {scales}, InPlace::never);
  call.moves(numbers, values, scales);
  if (numbers.size() == 0) return;
  if (std::max(numbers.shape.end()[-1], numbers.shape.end()[-2]) > longest_side)
    reject("{}: expected at most 2,000,000,000 rows and columns, but the shape is {}", call.op,
           to_string(numbers.shape));

  for_each_stack({&numbers, &values, &scales}, [&] {
    std::array<u32, 2> sides = block;
    if (inner_axis(quantises ? values : numbers) == 1) {
      for (RawView* view : {&numbers, &values, &scales}) *view = view->matrix_transpose();
      std::swap(sides[0], sides[1]);
    }
    RawView& source = quantises ? numbers : values;
    if (inner_axis(source) == 1 && source.shape[2] > 1)
      source = make_contiguous(call, source);  // It transposes by tiles.

    const auto rows = static_cast<u32>(numbers.shape[1]);
    const auto columns = static_cast<u32>(numbers.shape[2]);
    const Plan plan{sides[0], sides[1], quantises && sides[0] > 1 ? side : short_tile,
                    has_whole_vectors(numbers, 2) && has_whole_vectors(values, 2)};
    const std::size_t tiles = numbers.shape[0] * ceil_div(rows, plan.tile_rows) * ceil_div(columns, side);
    launch(call,
           {quantises ? "quantise" : "dequantise", std::bit_floor(fit_block(call, 256)),
            require_blocks(call, tiles)},
           quantises ? quantise_kernel : dequantise_kernel, Fixed<Plan>{plan}, Stack{numbers, !quantises},
           Stack{values, quantises}, Stack{scales, quantises}, Passed<u32>{rows}, Passed<u32>{columns});
  });
}

}  // namespace
}  // namespace ops

// A product reads the scales of many rows at one K, so those lie side by side.
detail::RawView detail::allocate_scales(Stream& stream, const Shape& values, ScaleBlock block) {
  if (values.rank() < 2)
    reject("quantise: expected the input to have two axes or more, but the shape is {}", to_string(values));
  std::vector<std::size_t> extents(values.begin(), values.end());
  std::size_t& rows = extents.rbegin()[1];
  std::size_t& columns = extents.back();
  if (block != ScaleBlock::row) rows = ceil_div(rows, scale_block_size);
  if (block != ScaleBlock::column) columns = ceil_div(columns, scale_block_size);
  if (block == ScaleBlock::row) std::swap(rows, columns);
  const RawView scales = allocate(stream, Shape(extents), sizeof(float), DType::f32);
  return block == ScaleBlock::row ? scales.matrix_transpose() : scales;
}

void detail::quantise(Stream& stream, const RawView& input, const RawMatrices& output) {
  ops::convert(runtime::Call(stream, "quantise"), input, output, true);
}

void detail::dequantise(Stream& stream, const RawMatrices& input, const RawView& output) {
  ops::convert(runtime::Call(stream, "dequantise"), output, input, false);
}

}  // namespace anywarp
