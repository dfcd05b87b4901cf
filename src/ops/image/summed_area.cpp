// The summed-area table. A warp walks down a tile, keeping the sum of each column, and scans those along each
// row. A first walk sums each tile's rows and columns, and scans of those few numbers tell the second what
// lies above and to the left.

#include "anywarp/image.hpp"
#include "ops/axis/lines.hpp"
#include "ops/common/arguments.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/thresholds.hpp"
#include "ops/common/trial.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp {
namespace ops {
namespace {

struct Knobs {
  int block = 128;
  /// Rows of a tile, and those that a warp loads at once.
  int rows = 128;
  int batch = 8;
};

Trial trial(Stream& stream, std::size_t count) {
  const std::size_t side = std::size_t{1} << (std::bit_width(count) - 1) / 2;
  const View<u32> image = trial_array(stream, {side, side}, 1);
  const View<u32> table = trial_array(stream, {side, side}, 2);
  return {[=, &stream] { summed_area_table(stream, image, table); }, {table.raw()}};
}

const runtime::TuningTable<Knobs> tuning{
    "sat",
    {"summed_area_table"},
    trial,
    {{"block", &Knobs::block, 32, 1024, {64, 128, 256}},
     {"rows", &Knobs::rows, 8, 1024, {32, 64, 128, 256}},
     {"batch", &Knobs::batch, 1, 32, {2, 4, 8, 16}}},
    {{"software", {.block = 64, .rows = 32, .batch = 2}}},
};

/// Consecutive columns that a lane holds.
constexpr unsigned run = 4;
/// A lower image does without tiles.
constexpr std::size_t fewest_rows = 8;

/// The lengths of a side.
Thresholds::Sizes find_table_thresholds(const Call& call, DType /*type*/) {
  const std::size_t tile_columns = std::size_t{run} * call.capabilities().warp_size;
  return {fewest_rows, tile_columns / 2, tile_columns,
          static_cast<std::size_t>(tuning.for_device(call.device()).rows)};
}
const Thresholds table_thresholds{"sat", find_table_thresholds};

struct Plan {
  u32 tile_rows;
  u32 batch;
  /// The width is a multiple of `run`.
  u32 whole_runs;
};

Pack add(const Pack& a, const Pack& b) { return detail::combine_builtin(Builtin::plus, a, b); }

/// The tile of this warp. Warps past the last tile have one with no rows.
class WarpTile {
 public:
  /// `sizes` are the images, their height and their width.
  WarpTile(const Plan& plan, const Pack& sizes, const Pack& zero)
      : plan_(plan), zero_(zero), width_(sizes[2]) {
    const Value<u64> height = sizes[1];
    const unsigned tile_columns = run * warp_size();
    const Value<u64> across = (width_ + (tile_columns - 1)) / tile_columns;
    const Value<u64> down = (height + (plan.tile_rows - 1)) / plan.tile_rows;
    const Value<u64> warp = global_id() / warp_size();
    const Value<u64> band = warp / across;
    const Value<u64> image = band / down;
    const Value<u64> top = band % down * plan.tile_rows;
    const Value<u64> column = warp % across * tile_columns + lane_id() * run;
    rows_ = select(image < sizes[0], min(height - top, plan.tile_rows), 0);
    columns_ = select(rows_ > 0, min(max(width_, column) - column, run), 0);
    first_ = (image * height + top) * width_ + column;
    column_sums = band * width_ + column;
    row_sums = (image * across + warp % across) * height + top;
  }

  /// This lane's run at `index`, with zeros outside the image.
  std::vector<Pack> load(const Elements& from, const Value<u64>& index) const {
    PackVars items(run, zero_);
    if (plan_.whole_runs != 0) when(columns_ > 0, [&] { items.set(from.load_run(index, run)); });
    for (unsigned i = 0; i < run && plan_.whole_runs == 0; ++i)
      when(i < columns_, [&] { items[i].set(from.load(index + i)); });
    return items.get();
  }

  void store(const Elements& to, const Value<u64>& index, const std::vector<Pack>& items) const {
    if (plan_.whole_runs != 0) when(columns_ > 0, [&] { to.store_run(index, items); });
    for (unsigned i = 0; i < run && plan_.whole_runs == 0; ++i)
      when(i < columns_, [&] { to.store(index + i, items[i]); });
  }

  /// Adds each row to `sums`, and then calls `body(row, index, items, beside)`. The last is the row's entry
  /// in `left`, if there is one.
  template <class Body>
  void walk(const Elements& image, const Elements& left, PackVars& sums, Body body) const {
    const auto take = [&](const Value<u32>& first_row, unsigned count) {
      const auto index = [&](unsigned i) { return first_ + (first_row + i) * width_; };
      std::vector<std::pair<std::vector<Pack>, Pack>> loaded;
      for (unsigned i = 0; i < count; ++i)
        loaded.emplace_back(load(image, index(i)), left.load(row_sums + first_row + i));
      for (unsigned i = 0; i < count; ++i) {
        for (unsigned k = 0; k < run; ++k) sums[k].set(add(sums[k].get(), loaded[i].first[k]));
        body(first_row + i, index(i), loaded[i].first, loaded[i].second);
      }
    };
    const Value<u32> in_batches = rows_ / plan_.batch * plan_.batch;
    for_range(0U, in_batches, plan_.batch, [&](auto row) { take(row, plan_.batch); });
    for_range(in_batches, rows_, [&](auto row) { take(row, 1); });
  }

  /// Where this lane's columns, and the tile's first row, stand among the sums.
  Value<u64> column_sums;
  Value<u64> row_sums;

 private:
  Plan plan_;
  Pack zero_;
  Value<u64> width_;
  Value<u64> first_;
  Value<u32> rows_;
  Value<u32> columns_;
};

void sum_tiles_kernel(Plan plan, const Pack& sizes, const Elements& image, const Elements& column_sums,
                      const Elements& row_sums) {
  const WarpTile tile(plan, sizes, row_sums.zeros());
  PackVars sums(run, row_sums.zeros());
  tile.walk(image, {}, sums,
            [&](const Value<u32>& row, const auto& /*index*/, const std::vector<Pack>& items,
                const Pack& /*beside*/) {
              const Pack total = detail::warp_reduce(collectives::fold(items, add), add);
              when(lane_id() == 0, [&] { row_sums.store(tile.row_sums + row, total); });
            });
  tile.store(column_sums, tile.column_sums, sums.get());
}

/// `above` has each column's sum over the tiles above, and `left` the table's column just left of each tile.
void table_kernel(Plan plan, const Pack& sizes, const Elements& image, const Elements& above,
                  const Elements& left, const Elements& table) {
  const WarpTile tile(plan, sizes, table.zeros());
  PackVars sums(run, table.zeros());
  sums.set(tile.load(above, tile.column_sums));
  tile.walk(image, left, sums,
            [&](const auto& /*row*/, const Value<u64>& index, const auto& /*items*/, const Pack& beside) {
              std::vector<Pack> row = sums.get();
              for (unsigned i = 1; i < run; ++i) row[i] = add(row[i - 1], row[i]);
              const Pack before = add(beside, detail::warp_exclusive_scan(row.back(), add, table.zeros()));
              for (Pack& item : row) item = add(before, item);
              tile.store(table, index, row);
            });
}

}  // namespace
}  // namespace ops

void detail::summed_area_table(Stream& stream, const RawView& input, const RawView& table) {
  using namespace ops;
  const Call call(stream, "summed_area_table");
  call.moves(input, table);
  const Columns from{input};
  const Columns to{table};
  require_matrices(call, input);
  require_outputs(call, "the table", to, input.shape, "the input");
  require_apart(call, "the table", to, "the input", from, InPlace::never);
  if (input.size() == 0) return;
  if (is_small_float(table.dtype)) {
    const Columns wide{call.scratch(DType::f32, table.shape)};
    detail::summed_area_table(stream, input, wide[0]);
    return run_transform(call, wide, to, nullptr);
  }

  const Lines columns = Lines::along(input.shape, input.shape.rank() - 2);
  const auto [images, height, width] = columns;
  const Monoid sum = make_monoid(Builtin::plus, {table.dtype});
  const std::size_t tile_columns = std::size_t{run} * call.capabilities().warp_size;
  if (width < tile_columns / 2 || height < fewest_rows) {  // Tiles would be mostly empty.
    scan_lines(call, ScanKind::inclusive, {images * height, width, 1}, from, to, sum);
    return scan_lines(call, ScanKind::inclusive, columns, to, to, sum);
  }

  const Knobs& knobs = tuning.for_device(call.device());
  const std::size_t across = ceil_div(width, tile_columns);
  const std::size_t down = ceil_div(height, knobs.rows);
  const Columns above{call.scratch(table.dtype, images * down * width)};
  const Columns left{call.scratch(table.dtype, images * across * height)};
  const Fixed<Plan> plan{{static_cast<u32>(knobs.rows), static_cast<u32>(knobs.batch), width % run == 0}};
  const PassedScalars sizes{DType::u64, {images, height, width}};
  const unsigned block = fit_block(call, knobs.block);
  const std::size_t blocks = ceil_div(images * down * across, block / call.capabilities().warp_size);
  launch(call, {"sat_sum_tiles", block, blocks}, sum_tiles_kernel, plan, sizes, inputs(from), outputs(above),
         outputs(left));
  scan_lines(call, ScanKind::exclusive, {images, down, width}, above, above, sum);
  scan_lines(call, ScanKind::exclusive, {images, across, height}, left, left, sum);
  scan_lines(call, ScanKind::inclusive, {images * across, height, 1}, left, left, sum);
  launch(call, {"sat_table", block, blocks}, table_kernel, plan, sizes, inputs(from), inputs(above),
         inputs(left), outputs(to));
}

}  // namespace anywarp
