// Each thread keeps a small matrix of sums in registers, and adds an outer product for each k. Its lines come
// in runs of 16 bytes, which neighbouring threads take in turn, so that reading a tile has no bank conflict.
//
// Rows of doubles come one by one, and make the inner loop. NVIDIA's compilers order a product's operands by
// their places in their vectors, and an operand that changes sides misses the reuse cache.

#include "tiles/engines/engine.hpp"

#include <numeric>

namespace anywarp::tiles {
namespace {

bool multiplies_doubles(const Survey& survey) {
  return std::ranges::any_of(survey.products, [&](Id product) {
    return survey.storage_of(survey.at(product).operands[0]).element == DType::f64;
  });
}

/// A thread's rows or columns.
struct Runs {
  Runs(const AxisSharing& axis, u32 extent, u32 longest, const Value<u32>& sharer)
      : count(std::max(axis.fragments(extent), 1U)),
        run(std::gcd(count, longest)),
        sharers(axis.sharers),
        first(extent == 1 ? Value<u32>(0) : sharer * run) {}

  u32 offset(u32 i) const { return i / run * sharers * run + i % run; }

  std::vector<Value<u32>> positions() const {
    std::vector<Value<u32>> all;
    for (u32 i = 0; i < count; ++i) all.push_back(first + offset(i));
    return all;
  }

  /// Their elements in one column of an operand.
  Pack load(const StagedTile& operand, const Value<u32>& k) const {
    const u32 together = operand.layout.column_major && operand.layout.pitch % run == 0 ? run : 1;
    Pack elements;
    for (u32 i = 0; i < count; i += together) {
      for (const Any& element : operand.memory.load_vector(operand.index(first + offset(i), k), together))
        elements.push_back(element);
    }
    return elements;
  }

  u32 count;
  u32 run;
  u32 sharers;
  Value<u32> first;
};

class ThreadEngine : public ProductEngine {
 public:
  explicit ThreadEngine(const Plan& chosen)
      : ProductEngine(chosen), of_doubles_(multiplies_doubles(chosen.survey)), place_(place_of_thread()) {}

  OwnLines lines(TileShape shape) const override {
    return {rows(shape).positions(), columns(shape).positions()};
  }

  Value<bool> is_needed() const override {
    return sharers() == plan.threads() ? Value<bool>(true) : thread_rank() < sharers();
  }

  u32 column_run(TileShape shape) const override { return columns(shape).run; }

 protected:
  void accumulate(const TileProduct& product) override {
    constexpr u32 most_unrolled = 1024;
    const Runs down = rows(product.sum.shape);
    const Runs across = columns(product.sum.shape);
    u32 steps = std::clamp(most_unrolled / (down.count * across.count), 1U, product.depth());
    while (product.depth() % steps != 0) --steps;
    const auto multiply_from = [&](const Value<u32>& first) {
      const std::vector<Slot> slots = back_and_forth(down.count, across.count);
      Pack sums;
      for (const Slot slot : slots) sums.push_back(product.sum.get(slot));
      for (u32 k = 0; k < steps; ++k) {
        const Pack left = down.load(product.left.value(), first + k);
        const Pack right = across.load(product.right, first + k);
        for (u32 i = 0; i < slots.size(); ++i)
          sums[i] = fma(left[slots[i].row], right[slots[i].column], sums[i]);
      }
      for (u32 i = 0; i < slots.size(); ++i) product.sum.set(slots[i], sums[i]);
    };
    if (steps == product.depth()) return multiply_from(0);
    for_range(0U, product.depth(), steps, multiply_from);
  }

 private:
  u32 sharers() const { return arrangement.rows.sharers * arrangement.columns.sharers; }
  Runs rows(TileShape shape) const {
    return {arrangement.rows, shape.rows, of_doubles_ ? 1U : 4U, place_.row};
  }
  Runs columns(TileShape shape) const {
    return {arrangement.columns, shape.columns, of_doubles_ ? 2U : 4U, place_.column};
  }

  /// 32 threads form a patch of 4 x 8 where they can. Pairs of them read one address, which shared memory
  /// serves as one.
  Point place_of_thread() const {
    const u32 across = arrangement.columns.sharers;
    const Value<u32> thread = sharers() == plan.threads() ? thread_rank() : thread_rank() % sharers();
    if (arrangement.rows.sharers % 4 != 0 || across % 8 != 0) return {thread / across, thread % across};
    const Value<u32> patch = thread / 32;
    return {patch / (across / 8) * 4 + thread / 16 % 2 * 2 + thread % 2,
            patch % (across / 8) * 8 + thread / 2 % 8};
  }

  /// In this order, each product shares an operand with the one before.
  std::vector<Slot> back_and_forth(u32 own_rows, u32 own_columns) const {
    const u32 inner_count = of_doubles_ ? own_rows : own_columns;
    std::vector<Slot> slots;
    for (u32 outer = 0; outer < (of_doubles_ ? own_columns : own_rows); ++outer) {
      for (u32 step = 0; step < inner_count; ++step) {
        const u32 inner = outer % 2 == 0 ? step : inner_count - 1 - step;
        slots.push_back(of_doubles_ ? Slot{inner, outer} : Slot{outer, inner});
      }
    }
    return slots;
  }

  bool of_doubles_;
  Point place_;
};

}  // namespace

std::unique_ptr<ProductEngine> make_thread_engine(const Plan& plan) {
  return std::make_unique<ThreadEngine>(plan);
}

}  // namespace anywarp::tiles
