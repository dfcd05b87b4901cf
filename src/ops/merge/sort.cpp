// The merge sort's launches.

#include "anywarp/merge.hpp"
#include "ops/common/arguments.hpp"
#include "ops/merge/sort_kernels.hpp"

namespace anywarp {
namespace ops {
namespace {

class MergeSort {
 public:
  MergeSort(const Call& call, const Comparison& order, const Columns& from, const Columns& to)
      : call_(call),
        order_(order),
        from_(from),
        to_(to),
        count_(to.front().size()),
        tuned_(MergeTuning::choose(call, from)) {}

  void sort(const Segments& segments) {
    const bool rows = segments.offsets.empty();
    if (rows && segments.count == 1 && count_ <= tuned_.most_ranked * tuned_.small_tile.size())
      return sort_short_sequence();
    if (rows && (segments.count == 1 || segments.length > tuned_.tile.size() / 2)) return sort_rows(segments);
    sort_windows(segments);
  }

 private:
  static unsigned passes_for(std::size_t length, std::size_t first_run) {
    return std::bit_width((length - 1) / first_run);
  }

  static Pieces pieces_of(const Segments& rows, std::size_t size, std::size_t first_run) {
    return {static_cast<u32>(size), static_cast<u32>(first_run), rows.count * ceil_div(rows.length, size),
            rows.length};
  }

  void allocate_spare() {
    for (const RawView& column : from_) spare_.push_back(call_.scratch(column.dtype, count_));
  }

  std::size_t blocks_for(const Pieces& pieces, unsigned block) const {
    return pieces.list.empty() ? pieces.count : resident_blocks(call_, block, pieces.count);
  }

  void sort_pieces(const StagedTiling& tile, const Pieces& pieces, const Columns& to,
                   const Columns& spare) const {
    launch(call_, {"sort_pieces", tile.block, blocks_for(pieces, tile.block), tuned_.sort_min_blocks},
           sort_pieces_kernel, Fixed<unsigned>{tile.items}, order_, pieces, scalar_inputs(from_),
           scalar_outputs(to), scalar_outputs(spare));
  }

  void merge_passes(const Pieces& pieces, unsigned passes) const {
    if (passes == 0) return;
    const bool listed = !pieces.list.empty();
    const RawView path = call_.scratch(DType::u64, (listed ? 2 : 1) * pieces.count);
    const StagedTiling& tile = tuned_.tile;
    const Fixed<unsigned> items{tile.items};
    const Fixed<unsigned> ways{tuned_.ways};
    const Launch merges{"merge_pass", tile.block, blocks_for(pieces, tile.block)};
    for (u32 left = passes; left > 0; --left) {
      const Operands from = scalar_inputs(left % 2 == 1 ? spare_ : to_);
      const Operands to = scalar_outputs(left % 2 == 1 ? to_ : spare_);
      if (listed) {
        launch(call_, merges, listed_pass_kernel, items, ways, order_, pieces, Passed<u32>{left}, from, to,
               Typed<u64>{path});
        continue;
      }
      launch(call_, each_element(call_, "split_pass", pieces.count, 32), split_pass_kernel, ways, order_,
             pieces, Passed<u32>{left}, from, Typed<u64>{path});
      launch(call_, merges, merge_pass_kernel, items, order_, pieces, Passed<u32>{left}, from, to,
             Typed<const u64>{path});
    }
  }

  void sort_short_sequence() {
    const StagedTiling& tile = tuned_.small_tile;
    const Pieces pieces = pieces_of(Segments::rows(1, count_), tile.size(), tile.size());
    if (pieces.count == 1) return sort_pieces(tile, pieces, to_, {});
    allocate_spare();
    sort_pieces(tile, pieces, spare_, {});
    launch(call_, {"merge_by_rank", fit_block(call_, 128), ceil_div(count_, ranked_rows)},
           merge_by_rank_kernel, Fixed<u32>{pieces.size}, order_, scalar_inputs(spare_), scalar_outputs(to_),
           Passed<u32>{static_cast<u32>(count_)});
  }

  void sort_rows(const Segments& rows) {
    StagedTiling first = tuned_.first_tile;
    // Of the tiles that need the fewest passes, the smallest.
    const unsigned passes = passes_for(rows.length, first.size());
    while (first.block > tuned_.tile.block &&
           passes_for(rows.length, first.size() - tuned_.tile.size()) == passes)
      first.block -= tuned_.tile.block;
    if (passes > 0) allocate_spare();
    sort_pieces(first, pieces_of(rows, first.size(), first.size()), passes % 2 == 0 ? to_ : spare_, {});
    merge_passes(pieces_of(rows, tuned_.tile.size(), first.size()), passes);
  }

  /// A window leaves room in its tile for what its first segment has before it. For rows that is always
  /// enough.
  void sort_windows(const Segments& segments) {
    const StagedTiling& tile = tuned_.tile;
    const bool rows = segments.offsets.empty();
    const Windows windows =
        cut_into_windows(call_, segments, tile.size() - (rows ? segments.length : tile.size() / 4));
    const auto size = static_cast<u32>(tile.size());
    const std::size_t most_pieces = rows || count_ <= size ? 0 : count_ / size + windows.count;
    const Pieces pieces{size,
                        size,
                        most_pieces,
                        0,
                        {call_.scratch(DType::u64, 3 * most_pieces)},
                        {call_.scratch(DType::u32, +list_header_words)}};
    if (most_pieces != 0) call_.state.zero(pieces.header[0]);
    launch(call_, {"sort_windows", tile.block, windows.count}, sort_windows_kernel,
           Fixed<unsigned>{tile.items}, order_, Typed<const u64>{windows.cuts}, segments,
           scalar_inputs(from_), scalar_outputs(to_), Typed<u64>{pieces.list[0]},
           Typed<u32>{pieces.header[0]});
    if (most_pieces == 0) return;
    allocate_spare();
    sort_pieces(tile, pieces, to_, spare_);
    merge_passes(pieces, passes_for(count_, size));
  }

  const Call& call_;
  const Comparison& order_;
  const Columns& from_;
  const Columns& to_;
  std::size_t count_;
  MergeTuning tuned_;
  Columns spare_;
};

}  // namespace

void merge_sort_segments(const Call& call, const Segments& segments, const Comparison& order,
                         const Columns& from, const Columns& to) {
  if (segments.elements == 0 && segments.offsets.empty()) return;
  for_each_move(call, order.keys.size(), to, [&](const auto& pick, const Columns& output) {
    MergeSort(call, order, pick(from), output).sort(segments);
  });
}

}  // namespace ops

void detail::merge_sort(Stream& stream, const Pairs& input, const Pairs& sorted, const Ordering& ordering) {
  using namespace ops;
  const Call call(stream, input.values.empty() ? "merge_sort" : "merge_sort_pairs");
  call.moves(input.keys, input.values, sorted.keys, sorted.values);
  const std::size_t count = require_sequence(call, "the keys", input.keys);
  require_sortable(call, input, sorted);
  merge_sort_segments(call, Segments::rows(1, count), Comparison::checked(call, ordering, input.keys),
                      rows_of(input), rows_of(sorted));
}

}  // namespace anywarp
