// Each warp keeps a grid of fragments. It knows nothing of where their elements lie, so it serves mma and
// cooperative matrices alike.

#include "ops/gemm/tile_kernel.hpp"

namespace anywarp::ops {
namespace {

constexpr u32 side = fragment_size;

class FragmentArithmetic : public Arithmetic {
 public:
  FragmentArithmetic(const TilePlan& plan, bool scaled)
      : plan_(plan),
        down_(plan.rows.each / side),
        across_(plan.columns.each / side),
        row_(warp_id() / plan.columns.sharers * plan.rows.each),
        column_(warp_id() % plan.columns.sharers * plan.columns.each) {
    for (u32 i = 0; i < down_ * across_; ++i) {
      sums_.emplace_back(plan.staged());
      if (scaled) totals_.emplace_back(plan.staged());
    }
  }

  void add_product(const Slice& a, const Slice& b) override {
    const Layout a_layout = a.layout.along_k ? Layout::row_major : Layout::column_major;
    const Layout b_layout = b.layout.along_k ? Layout::column_major : Layout::row_major;
    for (u32 k = 0; k < plan_.depth; k += side) {
      std::vector<FragmentB<Dynamic>> right;
      for (u32 j = 0; j < across_; ++j)
        right.push_back({b.memory.from(b.layout.index(column_ + j * side, k)), b.layout.pitch, b_layout});
      for (u32 i = 0; i < down_; ++i) {
        const FragmentA<Dynamic> left(a.memory.from(a.layout.index(row_ + i * side, k)), a.layout.pitch,
                                      a_layout);
        for (u32 j = 0; j < across_; ++j) sums_[i * across_ + j].add_product(left, right[j]);
      }
    }
  }

  void promote(const Span<float>& row_scales, const Span<float>& column_scales) override {
    FragmentC<Dynamic> of_rows(plan_.staged());
    FragmentC<Dynamic> of_columns(plan_.staged());
    for (u32 i = 0; i < down_; ++i) {
      of_rows.load(In<Dynamic>(row_scales.from(row_ + i * side).region()), 0, Layout::column_major);
      for (u32 j = 0; j < across_; ++j) {
        of_columns.load(In<Dynamic>(column_scales.from(column_ + j * side).region()), 0, Layout::row_major);
        totals_[i * across_ + j].update(
            [](auto total, auto sum, auto a, auto b) { return fma(sum, a * b, total); },
            sums_[i * across_ + j], of_rows, of_columns);
        sums_[i * across_ + j].update([](auto /*sum*/) { return 0; });
      }
    }
  }

  /// A fragment at a time goes through shared memory, from which each lane takes runs of a row.
  void finish(u32 vector, const StoreSums& store) override {
    const u32 run = std::min(side * side / warp_size(), std::clamp(vector, 4U, 8U));
    const Shared<Dynamic> exchange(detail::at_least_float32(plan_.staged()),
                                   block_threads() / warp_size() * exchange_size);
    const Span<Dynamic> mine = exchange.from(warp_id() * exchange_size);
    for (u32 i = 0; i < down_ * across_; ++i) {
      (totals_.empty() ? sums_ : totals_)[i].store(mine, exchange_pitch);
      sync_warp();
      const auto store_run = [&](const Value<u32>& first) {
        store(row_ + i / across_ * side + first / side, column_ + i % across_ * side + first % side,
              mine.region().load_vector(first / side * exchange_pitch + first % side, run));
      };
      for_range(0U, side * side, run * warp_size(), [&](auto start) { store_run(start + lane_id() * run); },
                {.unroll = true});
      sync_warp();
    }
  }

 private:
  TilePlan plan_;
  u32 down_;
  u32 across_;
  Value<u32> row_;
  Value<u32> column_;
  std::vector<FragmentC<Dynamic>> sums_;
  /// Only for scaled factors.
  std::vector<FragmentC<Dynamic>> totals_;
};

}  // namespace

std::unique_ptr<Arithmetic> make_fragment_arithmetic(const TilePlan& plan, bool scaled) {
  return std::make_unique<FragmentArithmetic>(plan, scaled);
}

}  // namespace anywarp::ops
