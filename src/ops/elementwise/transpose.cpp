// Copies that change which axis is dense. A block reads a tile along one axis, and writes it along the other.

#include "anywarp/image.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/common/views.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 256;
  /// Words in a tile.
  int words = 4096;

  /// The most words in one access.
  int run = 4;
};

Trial trial(Stream& stream, std::size_t count) {
  const std::size_t side = std::size_t{1} << (std::bit_width(count) - 1) / 2;
  const View<u32> matrix = trial_array(stream, {side, side}, 1);
  const View<u32> transposed = trial_array(stream, {side, side}, 2);
  return {[=, &stream] { matrix_transpose(stream, matrix, transposed); }, {transposed.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "transpose",
    {"matrix_transpose"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {128, 256, 512, 1024}},
     {"words", &Knobs::words, 256, 16384, {1024, 2048, 4096, 8192}},

     {"run", &Knobs::run, 1, 4, {1, 2, 4}}},
    {{"software", {.block = 64, .words = 1024}}},
};

/// So small a matrix is read whole by neighbouring threads anyway.
constexpr u64 cached_elements = 256;

Thresholds::Sizes find_thresholds(const Call& call, DType /*type*/) {
  return {cached_elements, static_cast<std::size_t>(tuning.for_device(call.device()).words)};
}
const Thresholds thresholds{"transpose", find_thresholds};

/// Strides are in words.
template <class T>
struct AxisOf {
  T extent;
  T from;
  T to;
};
using CopyAxis = AxisOf<u64>;

struct TileShape {
  /// The source is dense along a row, and the destination along a column.
  u32 rows;
  u32 columns;
  /// Of one element.
  u32 words;
  u32 run;
};

/// Calls `body(line, word)` for this thread's runs in `lines` lines of `length` words, which neighbouring
/// threads take in turn.
template <class Body>
void for_each_run(u32 lines, u32 length, u32 run, const Value<u32>& lines_here, const Value<u32>& length_here,
                  Body body) {
  const auto each = [&](bool tested) {
    for (u32 start = 0, number = 0; start < lines * length; start += block_size() * run, ++number) {
      // Split so, a thread visibly keeps its column wherever the block covers whole lines.
      const Value<u32> place = thread_id() * run + start % length;
      const Value<u32> line = place / length + start / length;
      const Value<u32> word = place % length;
      const bool may_overrun = tested || start + block_size() * run > lines * length;
      when(may_overrun ? line < lines_here && word < length_here : true, [&] { body(number, line, word); });
    }
  };
  when(lines_here == lines && length_here == length, [&] { each(false); }).otherwise([&] { each(true); });
}

/// Where a block's tile starts in both views, and how many of its rows and columns exist.
struct TilePlace {
  Value<u64> from;
  Value<u64> to;
  std::vector<AxisOf<Value<u64>>> axis;
  std::vector<Value<u32>> here;
};

/// `axes` has the rows, the columns, and then the axes of the batch. So consecutive blocks write side by
/// side, and the cache soon has both parts of a sector that they share.
TilePlace place_tile(const TileShape& tile, const Pack& axes) {
  Value<u32> rest = block_id();
  Value<u64> from = 0;
  Value<u64> to = 0;
  std::vector<AxisOf<Value<u64>>> axis;
  std::vector<Value<u32>> here;
  for (auto next = axes.cbegin(); next != axes.end();) {
    const u32 step = axis.size() < 2 ? std::array{tile.rows, tile.columns}[axis.size()] : 1;
    const auto& [extent, from_stride, to_stride] =
        axis.emplace_back(detail::unpack_next<AxisOf<Value<u64>>>(next));
    const Value<u32> steps = (extent + (step - 1)) / step;
    const Value<u64> position = cast<u64>(next == axes.end() ? rest : rest % steps) * step;
    rest = rest / steps;
    from += position * from_stride;
    to += position * to_stride;
    here.emplace_back(min(extent - position, step));
  }
  return {from, to, axis, here};
}

/// On a processor's core, the cache stages the tile. A block is one warp.
void transpose_in_cache_kernel(TileShape tile, const In<Dynamic>& source, const Out<Dynamic>& destination,
                               const Pack& axes) {
  const TilePlace place = place_tile(tile, axes);
  for_range(0U, place.here[1], [&](const Value<u32>& column) {
    for_each_in_block(place.here[0], [&](const Value<u32>& row) {
      destination[place.to + column * place.axis[1].to + row] =
          source[place.from + row * place.axis[0].from + column];
    });
  });
}

void transpose_kernel(TileShape tile, const In<Dynamic>& source, const Out<Dynamic>& destination,
                      const Pack& axes) {
  const TilePlace place = place_tile(tile, axes);
  const Value<u64>& from = place.from;
  const Value<u64>& to = place.to;
  const auto& axis = place.axis;
  const auto& here = place.here;
  const u32 row_words = tile.columns * tile.words;
  const u32 pitch = row_words + 1;  // So that a column's words lie in different banks.
  const Shared<Dynamic> staged(source.region().dtype(), std::size_t{tile.rows} * pitch);
  const auto along_rows = [&](auto body) {
    for_each_run(tile.rows, row_words, tile.run, here[0], here[1] * tile.words, body);
  };
  PackVars loaded(ceil_div(tile.rows * row_words, block_size() * tile.run),
                  Pack(tile.run, cast(0, source.region().dtype())));
  along_rows([&](u32 number, auto row, auto word) {
    loaded[number].set(source.region().load_vector(from + row * axis[0].from + word, tile.run));
  });
  along_rows([&](u32 number, auto row, auto word) {
    const Pack run = loaded[number].get();
    for (u32 i = 0; i < tile.run; ++i) staged[row * pitch + word + i] = run[i];
  });
  sync_block();
  for_each_run(tile.columns, tile.rows * tile.words, tile.run, here[1], here[0] * tile.words,
               [&](u32 /*number*/, auto column, auto word) {
                 const Value<u32> first = word / tile.words * pitch + column * tile.words + word % tile.words;
                 Pack run;
                 for (u32 i = 0; i < tile.run; ++i) run.emplace_back(staged[first + i * pitch]);
                 destination.region().store_vector(to + column * axis[1].to + word, run);
               });
}

/// The axes, merged where they continue each other in both views, in the kernel's order. None if it does not
/// apply.
std::vector<CopyAxis> find_axes(const RawView& source, const RawView& destination, std::size_t word_bytes) {
  std::vector<CopyAxis> axes;
  for (std::size_t i = 0; i < source.shape.rank(); ++i) {
    if (source.strides[i] < 0 || destination.strides[i] < 0) return {};
    if (source.shape[i] > 1)
      axes.push_back({source.shape[i], source.strides[i] / word_bytes, destination.strides[i] / word_bytes});
  }
  std::ranges::sort(axes, {}, &CopyAxis::to);
  for (std::size_t i = axes.size(); i-- > 1;) {
    CopyAxis& inner = axes[i - 1];
    if (axes[i].from != inner.from * inner.extent || axes[i].to != inner.to * inner.extent) continue;
    inner.extent *= axes[i].extent;
    axes.erase(axes.begin() + static_cast<i64>(i));
  }
  const u64 words = source.width / word_bytes;
  const auto columns = std::ranges::find(axes, words, &CopyAxis::from);
  if (columns == axes.end() || columns == axes.begin() || axes.front().to != words) return {};
  std::rotate(axes.begin() + 1, columns, columns + 1);
  return axes;
}

/// As square as the matrix allows. If writes are `ragged` it is tall, since each ends in a part of a sector,
/// which is slow.
TileShape choose_tile(std::size_t most_elements, bool ragged, u64 rows, u64 columns) {
  const u64 area = std::bit_floor(most_elements);
  const u64 side = (u64{1} << std::bit_width(area) / 2) / (ragged ? 2 : 1);
  const u64 tile_columns = std::min(std::bit_ceil(columns), std::max(side, area / std::bit_ceil(rows)));
  return {static_cast<u32>(std::min(std::bit_ceil(rows), area / tile_columns)),
          static_cast<u32>(tile_columns), 1, 1};
}

RawView words_within(const RawView& view, std::size_t word_bytes) {
  const runtime::Extent extent = runtime::extent_of(view);
  RawView words = detail::dense_view(view.buffer, (extent.end - extent.begin) / word_bytes, word_bytes,
                                     detail::integer_type(word_bytes, false));
  words.offset = extent.begin;
  return words;
}

}  // namespace

bool copy_by_tiles(const Call& call, const RawView& source, const RawView& destination,
                   std::size_t word_bytes) {
  const std::vector<CopyAxis> axes = find_axes(source, destination, word_bytes);
  const Knobs& knobs = tuning.for_device(call.device());
  const std::size_t words = source.width / word_bytes;
  const std::size_t room = std::min<std::size_t>(
      knobs.words, call.capabilities().shared_memory * 2 / 3 / std::max<std::size_t>(word_bytes, 4));
  if (axes.empty() || axes[1].extent * axes[0].extent <= cached_elements || room / words < 4) return false;

  // A short side stays in a core's cache anyway.
  const bool in_cache = call.runs_on_cores();
  const unsigned lanes = call.capabilities().warp_size;
  if (in_cache && (words > 1 || axes[0].extent < lanes || axes[1].extent <= 4)) return false;

  constexpr u64 sector_bytes = 32;
  const bool ragged = (runtime::address_of(destination) | axes[1].to * word_bytes) % sector_bytes != 0;
  TileShape tile = choose_tile(room / words, ragged, axes[0].extent, axes[1].extent);
  tile.words = static_cast<u32>(words);
  u64 multiples = (runtime::address_of(source) | runtime::address_of(destination) | 16) / word_bytes |
                  std::bit_floor<u64>(knobs.run);
  multiples |= axes[1].extent | axes[0].extent | axes[0].from | axes[1].to | tile.rows | tile.columns;
  PassedScalars passed{DType::u64, {}};
  std::size_t blocks = ceil_div(axes[1].extent, tile.columns) * ceil_div(axes[0].extent, tile.rows);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    passed.bits.insert(passed.bits.end(), {axes[i].extent, axes[i].from, axes[i].to});
    if (i < 2) continue;
    blocks *= axes[i].extent;
    multiples |= axes[i].from | axes[i].to;
  }
  if (words == 1 && !in_cache) tile.run = 1U << std::countr_zero(multiples);
  launch(call, {"transpose", in_cache ? lanes : fit_block(call, knobs.block), blocks},
         in_cache ? transpose_in_cache_kernel : transpose_kernel, Fixed<TileShape>{tile},
         Reads{words_within(source, word_bytes)}, Writes{words_within(destination, word_bytes)}, passed);
  return true;
}

}  // namespace ops

void detail::matrix_transpose(Stream& stream, const RawView& input, const RawView& output) {
  using namespace ops;
  const Call call(stream, "matrix_transpose");
  call.moves(input, output);
  require_matrices(call, input);
  const RawView transposed = with_axis_last(input, input.shape.rank() - 2);
  require_outputs(call, "the output", {output}, transposed.shape, "the transposed input");
  require_apart(call, "the output", {output}, "the input", {input}, InPlace::never);
  run_copy(call, transposed, output);
}

}  // namespace anywarp
