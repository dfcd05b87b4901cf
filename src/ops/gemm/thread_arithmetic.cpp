// Each thread keeps a small matrix of sums in registers, and adds an outer product for each k. Its lines come
// in runs of 16 bytes, which neighbouring threads take in turn, so that reading a slice has no bank conflict.
//
// Rows of doubles come one by one, and make the inner loop. NVIDIA's compilers order a product's operands by
// their places in their vectors, and an operand that changes sides misses the reuse cache.

#include "ops/gemm/tile_kernel.hpp"

namespace anywarp::ops {
namespace {

/// A thread's rows or columns.
struct OwnLines {
  Side side;
  /// So many are neighbours.
  u32 run;

  /// From the first to the `i`th.
  u32 offset(u32 i) const { return i / run * side.sharers * run + i % run; }

  Pack load(const detail::Region& first, u32 start = 0) const {
    Pack lines;
    for (u32 i = 0; i < side.each; i += run)
      std::ranges::copy(first.load_vector(start + offset(i), run), std::back_inserter(lines));
    return lines;
  }
};

class ThreadArithmetic : public Arithmetic {
 public:
  ThreadArithmetic(const TilePlan& plan, bool scaled)
      : plan_(plan),
        of_doubles_(plan.staged() == DType::f64),
        rows_{plan.rows, of_doubles_ ? 1U : 4U},
        columns_{plan.columns, of_doubles_ ? 2U : 4U},
        sums_(zeros()) {
    // 32 threads form a patch of 4 x 8. Pairs of them read one address, which shared memory serves as one.
    const Value<u32> patch = thread_id() / 32;
    const u32 patches_across = plan.columns.sharers / 8;
    row_ = (patch / patches_across * 4 + thread_id() / 16 % 2 * 2 + thread_id() % 2) * rows_.run;
    column_ = (patch % patches_across * 8 + thread_id() / 2 % 8) * columns_.run;
    if (scaled) totals_.emplace(zeros());
  }

  void add_product(const Slice& a, const Slice& b) override {
    Pack sums = sums_.get();
    const detail::Region rows = a.memory.region().from(row_);
    const detail::Region columns = b.memory.region().from(column_);
    for (u32 k = 0; k < plan_.depth; ++k) {
      const Pack down = rows_.load(rows, a.layout.index(0U, k));
      const Pack across = columns_.load(columns, b.layout.index(0U, k));
      for_each_sum([&](u32 sum, u32 i, u32 j) { sums[sum] = fma(down[i], across[j], sums[sum]); });
    }
    sums_.set(sums);
  }

  void promote(const Span<float>& row_scales, const Span<float>& column_scales) override {
    const Pack down = rows_.load(row_scales.region().from(row_));
    const Pack across = columns_.load(column_scales.region().from(column_));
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
      for (u32 j = 0; j < plan_.columns.each; j += columns_.run) {
        const auto first = sums.begin() + i * plan_.columns.each + j;
        store(row_ + rows_.offset(i), column_ + columns_.offset(j), {first, first + columns_.run});
      }
    }
  }

 private:
  Pack zeros() const {
    return Pack(std::size_t{plan_.rows.each} * plan_.columns.each, cast(0, plan_.staged()));
  }

  /// Back and forth, so that each product shares an operand with the one before.
  template <class Visit>
  void for_each_sum(Visit visit) const {
    const u32 outer_count = (of_doubles_ ? plan_.columns : plan_.rows).each;
    const u32 inner_count = (of_doubles_ ? plan_.rows : plan_.columns).each;
    for (u32 outer = 0; outer < outer_count; ++outer) {
      for (u32 step = 0; step < inner_count; ++step) {
        const u32 inner = outer % 2 == 0 ? step : inner_count - 1 - step;
        const auto [i, j] = of_doubles_ ? std::pair(inner, outer) : std::pair(outer, inner);
        visit(i * plan_.columns.each + j, i, j);
      }
    }
  }

  TilePlan plan_;
  bool of_doubles_;
  OwnLines rows_;
  OwnLines columns_;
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
