// The pipeline. While one slice is multiplied, the next is on its way from memory to registers, and goes from
// there into the other of two buffers. So a step needs one barrier.

#include "ops/gemm/tile_kernel.hpp"

namespace anywarp::ops {
namespace {

/// One factor's part in a tile: some lines, which are rows of A or columns of B.
struct Lines {
  Value<u32> matrix;
  Value<u32> first;
  /// The factor's last line. Lines past it repeat it, and their sums are never stored.
  Value<u32> last;
  u32 count;
};

/// Moves slices of one factor, a vector for each thread at a time.
class Stager {
 public:
  Stager(const TilePlan& plan, const TracedFactor& factor, const Lines& lines, const Value<u32>& k)
      : factor_(factor),
        lines_(lines),
        k_(k),
        depth_(plan.depth),
        ragged_(plan.ragged != 0),
        run_(static_cast<u32>(16 / size_of(factor.values.memory.dtype()))),
        layout_(plan, lines.count, factor.values.inner),
        slices_(plan.staged(), std::size_t{2} * layout_.size) {
    if (factor.scales) scales_.emplace(std::size_t{2} * lines.count);
  }

  /// Starts to load the slice at `k`, which may lie past the end unless it `exists`. It gives the vectors'
  /// words, and then any scales.
  Pack fetch(const Value<u32>& k, bool exists = false) const {
    const Matrices& source = factor_.values;
    const u32 line_step = source.inner == 1 ? run_ : 1;
    const u32 k_step = run_ / line_step;
    Pack fetched;
    for (u32 start = 0; start < vectors(); start += block_threads()) {
      const Place at = place_of(start);
      const Value<u32> line = min(lines_.first + at.row, lines_.last / line_step * line_step);
      const Value<u32> within = ragged_ ? min(k + at.column, (k_ - 1) / k_step * k_step)
                                        : (exists ? k : min(k, k_ - depth_)) + at.column;
      std::ranges::copy(source.memory.load_words(source.index({lines_.matrix, line, within}), 4),
                        std::back_inserter(fetched));
    }
    for (u32 start = 0; scales_ && start < lines_.count; start += block_threads()) {
      const Value<u32> line = min(lines_.first + start + thread_id() % lines_.count, lines_.last);
      fetched.emplace_back(factor_.scale({lines_.matrix, line, min(k, k_ - 1)}));
    }
    return fetched;
  }

  void stage(const Pack& fetched, const Value<u32>& k, const Value<u32>& buffer) const {
    auto next = fetched.begin();
    for (u32 start = 0; start < vectors(); start += block_threads()) {
      const Place at = place_of(start);
      Pack words;
      for (; words.size() < 4; ++next)
        words.push_back(ragged_ ? select(k + at.column < k_, *next, 0U) : *next);
      for_threads_below(vectors(), [&] {
        store_vector(slice(buffer).memory.from(layout_.index(at.row, at.column)), words);
      });
    }
    for (u32 start = 0; next != fetched.end(); start += block_threads(), ++next)
      for_threads_below(lines_.count, [&] { scales(buffer)[start + thread_id()] = *next; });
  }

  Slice slice(const Value<u32>& buffer) const { return {slices_.from(buffer * layout_.size), layout_}; }
  Span<float> scales(const Value<u32>& buffer) const { return scales_.value().from(buffer * lines_.count); }

 private:
  u32 vectors() const { return lines_.count * depth_ / run_; }
  bool transposes() const { return factor_.values.inner == 2 && !layout_.along_k; }

  template <class Body>
  static void for_threads_below(u32 count, Body body) {
    count >= block_threads() ? body() : void(when(thread_id() < count, body));
  }

  /// Where in a slice this thread's vector lies, among those from `start` on.
  Place place_of(u32 start) const {
    const Value<u32> vector = thread_id() % vectors() + start;
    if (factor_.values.inner == 1)
      return {0, vector % (lines_.count / run_) * run_, vector / (lines_.count / run_)};
    // Two vectors are a sector of memory. More of one line would meet in a bank as they are transposed.
    const u32 together = transposes() ? std::min(depth_ / run_, 2U) : depth_ / run_;
    Value<u32> line = vector / together % lines_.count;
    // Eight threads store at once. Of lines with a vector of padding, those `together` apart share no bank.
    if (const u32 at_once = 8 / together; layout_.along_k && together > 1 && at_once > 1)
      line = line / 8 * 8 + line % at_once * together + line % 8 / at_once;
    return {0, line, (vector % together + vector / (together * lines_.count) * together) * run_};
  }

  void store_vector(const Span<Dynamic>& to, const Pack& words) const {
    const DType type = factor_.values.memory.dtype();
    if (type == to.region().dtype() && size_of(type) <= 4 && !transposes())
      return to.region().store_words(0, words);
    const Pack elements = lang::split_words(words, type);
    if (!transposes()) return to.region().store_vector(0, elements);
    for (u32 i = 0; i < run_; ++i) to[i * layout_.pitch] = elements[i];
  }

  const TracedFactor& factor_;
  Lines lines_;
  Value<u32> k_;
  u32 depth_;
  bool ragged_;
  u32 run_;
  SliceLayout layout_;
  Shared<Dynamic> slices_;
  std::optional<Shared<float>> scales_;
};

/// What one block does.
struct Work {
  Value<u32> matrix;
  Value<u32> output_matrix;
  Value<u32> row;
  Value<u32> end_row;
  Value<u32> column;
  Value<u32> begin;
  Value<u32> end;
};

Work find_work(const TilePlan& plan, const Extents& sizes, const std::optional<Matrices>& groups,
               const Value<u32>& row_tiles) {
  const Value<u32> column_tiles = (sizes.n + (plan.columns.lines() - 1)) / plan.columns.lines();
  const Value<u32> slab = block_id() / (row_tiles * column_tiles);
  const Value<u32> tile = block_id() % (row_tiles * column_tiles);
  const Value<u32> band = tile / column_tiles / plan.band * plan.band;
  const Value<u32> height = min(row_tiles - band, plan.band);
  const Value<u32> in_band = tile - band * column_tiles;
  const Value<u32> row_tile = band + in_band % height;
  const Value<u32> column = in_band / height * plan.columns.lines();
  if (groups) {
    const auto word = [&](u32 which) { return Value<u32>(groups->load({0, row_tile, which})); };
    return {word(2), word(2), word(0), word(1), column, 0, select(word(0) < word(1), sizes.k, 0U)};
  }
  const Value<u32> begin = slab / sizes.matrices * sizes.length;
  return {slab % sizes.matrices,
          slab,
          row_tile * plan.rows.lines(),
          sizes.m,
          column,
          begin,
          min(begin + sizes.length, sizes.k)};
}

}  // namespace

// The padding keeps the lines that a warp reads or writes together in different banks.
SliceLayout::SliceLayout(const TilePlan& plan, u32 line_count, std::size_t inner)
    : along_k(plan.fragments != 0 && inner == 2) {
  const std::size_t width = size_of(plan.staged());
  u32 padding = width == 2 || (width == 4 && !along_k) ? 8 : 4;
  if (plan.fragments == 0) padding = inner == 2 ? 16 / width : 0;
  pitch = (along_k ? plan.depth : line_count) + padding;
  size = (along_k ? line_count : plan.depth) * pitch;
}

void tile_kernel(TilePlan plan, const TracedFactor& a, const TracedFactor& b, const Output& output,
                 const Extents& sizes, const std::optional<Matrices>& groups, const Value<u32>& row_tiles) {
  const Work work = find_work(plan, sizes, groups, row_tiles);
  const Stager rows(plan, a, {work.matrix, work.row, sizes.m - 1, plan.rows.lines()}, sizes.k);
  const Stager columns(plan, b, {work.matrix, work.column, sizes.n - 1, plan.columns.lines()}, sizes.k);
  const bool scaled = a.scales.has_value();
  const auto sums = (plan.fragments != 0 ? make_fragment_arithmetic : make_thread_arithmetic)(plan, scaled);

  rows.stage(rows.fetch(work.begin), work.begin, 0);
  columns.stage(columns.fetch(work.begin), work.begin, 0);
  PackVar of_a(rows.fetch(work.begin + plan.depth));
  PackVar of_b(columns.fetch(work.begin + plan.depth));
  Var<u32> buffer;
  // A test before each fetch saves registers, which fragments need. Among threads' products it costs time.
  const bool tests = plan.fragments != 0;
  for_range(work.begin, work.end, plan.depth, [&](auto k) {
    const Value<u32> next = k + plan.depth;
    sync_block();
    sums->add_product(rows.slice(buffer), columns.slice(buffer));
    if (scaled) {
      when(next % u32{scale_block_size} == 0 || next >= work.end,
           [&] { sums->promote(rows.scales(buffer), columns.scales(buffer)); });
    }
    buffer ^= 1;
    rows.stage(of_a.get(), next, buffer);
    columns.stage(of_b.get(), next, buffer);
    // From any earlier place, the compiler would move these loads down to where they are needed.
    const auto fetch = [&] {
      of_a.set(rows.fetch(next + plan.depth, tests));
      of_b.set(columns.fetch(next + plan.depth, tests));
    };
    tests ? void(when(next + plan.depth < work.end, fetch)) : fetch();
  });

  sums->finish(output.run, [&](const Value<u32>& row, const Value<u32>& column, const Pack& run) {
    when(work.row + row < work.end_row,
         [&] { output.store({work.output_matrix, work.row + row, work.column + column}, run, sizes.n); });
  });
}

}  // namespace anywarp::ops
