// Each thread keeps a small matrix of sums in registers, and adds an outer product for each k. Its lines come
// in runs of 16 bytes, which neighbouring threads take in turn, so that reading a slice has no bank conflict.

#include "ops/gemm/tile_kernel.hpp"

namespace anywarp::ops {
namespace {

class ThreadArithmetic : public Arithmetic {
 public:
  ThreadArithmetic(const TilePlan& plan, bool scaled)
      : plan_(plan), run_(static_cast<u32>(16 / size_of(plan.staged()))), sums_(zeros()) {
    // 32 threads form a patch of 4 x 8. Pairs of them read one address, which shared memory serves as one.
    const Value<u32> patch = thread_id() / 32;
    const u32 patches_across = plan.columns.sharers / 8;
    row_ = (patch / patches_across * 4 + thread_id() / 16 % 2 * 2 + thread_id() % 2) * run_;
    column_ = (patch % patches_across * 8 + thread_id() / 2 % 8) * run_;
    if (scaled) totals_.emplace(zeros());
  }

  void add_product(const Slice& a, const Slice& b) override {
    Pack sums = sums_.get();
    const detail::Region rows = a.memory.region().from(row_);
    const detail::Region columns = b.memory.region().from(column_);
    for (u32 k = 0; k < plan_.depth; ++k) {
      const Pack down = own_lines(rows, plan_.rows, a.layout.index(0U, k));
      const Pack across = own_lines(columns, plan_.columns, b.layout.index(0U, k));
      for_each_sum([&](u32 sum, u32 i, u32 j) { sums[sum] = fma(down[i], across[j], sums[sum]); });
    }
    sums_.set(sums);
  }

  void promote(const Span<float>& row_scales, const Span<float>& column_scales) override {
    const Pack down = own_lines(row_scales.region().from(row_), plan_.rows);
    const Pack across = own_lines(column_scales.region().from(column_), plan_.columns);
    const Pack sums = sums_.get();
    Pack totals = totals_.value().get();
    for_each_sum(
        [&](u32 sum, u32 i, u32 j) { totals[sum] = fma(sums[sum], down[i] * across[j], totals[sum]); });
    totals_.value().set(totals);
    sums_.set(zeros());
  }

  void finish(u32 /*vector*/, const StoreSums& store) override {
    const Pack sums = totals_ ? totals_->get() : sums_.get();
    for (u32 i = 0; i < plan_.rows.each; ++i) {
      for (u32 j = 0; j < plan_.columns.each; j += run_) {
        const auto first = sums.begin() + i * plan_.columns.each + j;
        store(row_ + offset(plan_.rows, i), column_ + offset(plan_.columns, j), {first, first + run_});
      }
    }
  }

 private:
  Pack zeros() const {
    return Pack(std::size_t{plan_.rows.each} * plan_.columns.each, cast(0, plan_.staged()));
  }

  /// From a thread's first line to its `i`th.
  u32 offset(const Side& side, u32 i) const { return i / run_ * side.sharers * run_ + i % run_; }

  Pack own_lines(const detail::Region& first, const Side& side, u32 start = 0) const {
    Pack lines;
    for (u32 i = 0; i < side.each; i += run_) {
      const Pack run = first.load_vector(start + offset(side, i), run_);
      lines.insert(lines.end(), run.begin(), run.end());
    }
    return lines;
  }

  /// Back and forth, so that each product shares an operand with the one before.
  template <class Visit>
  void for_each_sum(Visit visit) const {
    const u32 columns = plan_.columns.each;
    for (u32 i = 0; i < plan_.rows.each; ++i) {
      for (u32 step = 0; step < columns; ++step) {
        const u32 j = i % 2 == 0 ? step : columns - 1 - step;
        visit(i * columns + j, i, j);
      }
    }
  }

  TilePlan plan_;
  u32 run_;
  Value<u32> row_;
  Value<u32> column_;
  PackVar sums_;
  std::optional<PackVar> totals_;
};

}  // namespace

std::unique_ptr<Arithmetic> make_thread_arithmetic(const TilePlan& plan, bool scaled) {
  return std::make_unique<ThreadArithmetic>(plan, scaled);
}

}  // namespace anywarp::ops
