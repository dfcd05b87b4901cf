#include "support/references.hpp"

namespace {

DEVICE_SUITE(Axis);

struct Along {
  aw::Shape shape;
  int axis;

  std::size_t index() const { return axis < 0 ? axis + shape.rank() : axis; }
  std::size_t length() const { return shape[index()]; }
  /// With `extent` along the axis, or without it.
  aw::Shape reshaped(std::optional<std::size_t> extent) const {
    std::vector<std::size_t> extents(shape.begin(), shape.end());
    extents[index()] = extent.value_or(0);
    if (!extent) extents.erase(extents.begin() + static_cast<i64>(index()));
    return aw::Shape(extents);
  }
  std::size_t lines() const { return reshaped(std::nullopt).size(); }
  std::vector<i64> offsets() const { return even_offsets(lines(), length()); }
  template <class T>
  std::vector<T> by_line(const std::vector<T>& values) const {
    return permuted(values, line_by_line(shape, index()));
  }
};

const std::array<Along, 11> axis_cases{{{{5000}, 0},
                                        {{4000, 3}, -1},
                                        {{3, 20'001}, 1},
                                        {{20'001, 3}, 0},
                                        {{70, 333}, 1},
                                        {{70, 333}, -2},
                                        {{5, 300, 7}, 1},
                                        {{5, 3000}, 1},
                                        {{9, 1, 4}, 1},
                                        {{4, 0}, 1},
                                        {{0, 4}, 1}}};

TEST_P(Axis, ReduceAndScanKeepTheOperandsInOrder) {
  for (const Along& along : axis_cases) {
    SCOPED_TRACE(aw::to_string(along.shape));
    const auto maps = random_affines(along.shape.size(), bits);
    const auto input = put(maps).reshape(along.shape);
    const aw::Array<Affine<u32>> totals(stream, along.reshaped(std::nullopt));
    const aw::Array<Affine<u32>> exclusive(stream, along.shape);
    aw::reduce(stream, input, totals, compose, no_change, {.axis = along.axis});
    aw::exclusive_scan(stream, input, exclusive, compose, no_change, {.axis = along.axis});
    aw::inclusive_scan(stream, input, input, compose, no_change, {.axis = along.axis});
    ASSERT_TRUE(same(get(totals), serial_totals(along.by_line(maps), along.offsets())));
    ASSERT_TRUE(same(along.by_line(get(exclusive)), serial_scan(along.by_line(maps), along.offsets(), true)));
    ASSERT_TRUE(same(along.by_line(get(input)), serial_scan(along.by_line(maps), along.offsets(), false)));
  }
}

TEST_P(Axis, ExtremesAndSumsOfATransposedView) {
  const auto matrix = put<float>({3, 9, 9, -1, NAN, 2}).reshape({2, 3});
  const aw::Array<i64> positions(stream, 3);
  aw::argmin(stream, matrix, positions, {.axis = 0});
  EXPECT_TRUE(same<i64>(get(positions), {1, 1, 1}));
  aw::argmax(stream, matrix, positions.slice(0, 2));
  EXPECT_TRUE(same<i64>(get(positions), {1, 1, 1}));
  aw::argmax(stream, matrix.transpose(), positions);
  EXPECT_TRUE(same<i64>(get(positions), {0, 1, 0}));
  aw::reduce(stream, put<u8>({200, 100, 1, 2, 3, 255}).reshape({2, 3}).transpose(), positions, aw::plus);
  EXPECT_TRUE(same<i64>(get(positions), {202, 103, 256}));
}

TEST_P(Axis, SortAndArgsortEachLine) {
  aw::Stream by_digits = tuned({{"sort.merge_lines_below", 10'000}});
  for (const Along& along : axis_cases) {
    SCOPED_TRACE(aw::to_string(along.shape));
    const aw::SortOptions options{aw::Order::descending, along.axis};
    const auto keys = random<i8>(along.shape.size());
    const auto input = aw::upload(by_digits, keys).reshape(along.shape);
    const aw::Array<i64> positions(by_digits, along.shape);
    aw::argsort(by_digits, input, positions, options);
    aw::sort(by_digits, input, options);
    auto order = serial_argsort(along.by_line(keys), along.offsets(), options.order);
    ASSERT_TRUE(same(along.by_line(aw::download(by_digits, input)), permuted(along.by_line(keys), order)));
    for (i64& position : order) position %= static_cast<i64>(along.length());
    ASSERT_TRUE(same(along.by_line(aw::download(by_digits, positions)), order));
  }
}

TEST_P(Axis, SortColumnsByTwoFields) {
  const auto major = put<i32>({2, 1, 1, 1, 2, 0}).reshape({3, 2});
  const auto minor = put<float>({5, 8, 9, 7, 4, 9}).reshape({3, 2});
  const aw::Array<i32> sorted_major(stream, {3, 2});
  const aw::Array<float> sorted_minor(stream, {3, 2});
  const aw::Array<i64> origins(stream, {3, 2});
  aw::sort_pairs(stream, aw::zip(major, minor), aw::indices({3, 2}), aw::zip(sorted_major, sorted_minor),
                 origins, {.axis = 0});
  EXPECT_TRUE(same<i64>(get(origins), {2, 5, 4, 3, 0, 1}));
  EXPECT_TRUE(same<float>(get(sorted_minor), {9, 9, 4, 7, 5, 8}));
}

TEST_P(Axis, TopKIsTheStartOfAStableSort) {
  std::vector<Along> all(axis_cases.begin(), axis_cases.end());
  all.push_back({{300'007}, 0});
  for_types<float, i8, u64>(
      [&]<class T>(T) {
        for (const Along& along : all) {
          if (is_software() && along.shape.size() != 60'003 && along.shape.size() != 0) continue;
          auto keys = random<T>(along.shape.size());
          for (std::size_t i = 0; i < keys.size(); i += 1 + bits() % 999)
            keys[i] = std::array{std::numeric_limits<T>::quiet_NaN(), std::numeric_limits<T>::max(),
                                 std::numeric_limits<T>::lowest()}[bits() % 3];
          const aw::TopKOptions options{static_cast<aw::Order>(bits() % 2), along.axis};
          const auto order = serial_argsort(along.by_line(keys), along.offsets(), options.order);
          for (const std::size_t wanted :
               {std::size_t{0}, std::size_t{1}, std::size_t{100}, along.length() / 9, along.length()}) {
            const Along best{along.reshaped(std::min(wanted, along.length())), along.axis};
            const Guarded<T> values(stream, best.shape.size());
            const Guarded<i64> positions(stream, best.shape.size());
            aw::top_k(stream, put(keys).reshape(along.shape), values.view.reshape(best.shape),
                      positions.view.reshape(best.shape), options);
            std::vector<i64> expected;
            for (std::size_t i = 0; i < best.shape.size(); ++i)
              expected.push_back(order[i / best.length() * along.length() + i % best.length()]);
            ASSERT_TRUE(same(best.by_line(values.read()), permuted(along.by_line(keys), expected)))
                << aw::to_string(best.shape);
            for (i64& position : expected) position %= static_cast<i64>(along.length());
            ASSERT_TRUE(same(best.by_line(positions.read()), expected)) << aw::to_string(best.shape);
          }
        }
      },
      0, 3);
}

TEST_P(Axis, BadArguments) {
  const aw::Array<i32> x(stream, {3, 4});
  const aw::Array<i32> y(stream, 15);
  EXPECT_TRUE(rejects({"inclusive_scan", "no axis -3", "(3, 4)"},
                      [&] { aw::inclusive_scan(stream, x, x, aw::plus, {.axis = -3}); }));
  EXPECT_TRUE(rejects({"reduce", "the output", "(4)", "(3)"},
                      [&] { aw::reduce(stream, x, y.slice(0, 3), aw::plus, {.axis = 0}); }));
  EXPECT_TRUE(
      rejects({"overlaps the input"}, [&] { aw::reduce(stream, x, x.at(0), aw::plus, {.axis = 0}); }));
  EXPECT_TRUE(rejects({"argmin", "at least one"},
                      [&] { aw::argmin(stream, x.slice(0, 0), aw::Array<i64>(stream, 4), {.axis = 0}); }));
  EXPECT_TRUE(rejects({"top_k", "at most", "4", "5"}, [&] { aw::top_k(stream, x, y.reshape({3, 5})); }));
  EXPECT_TRUE(
      rejects({"top_k", "the output", "(3, 3)", "(5, 3)"}, [&] { aw::top_k(stream, x, y.reshape({5, 3})); }));
}

}  // namespace
