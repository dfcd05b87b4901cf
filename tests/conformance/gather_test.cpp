#include "support/references.hpp"

namespace {

DEVICE_SUITE(Gather);

TEST_P(Gather, ScatterUndoesItAtEveryEdgeSize) {
  for_types<u8, float, i64, i16>(
      [&]<class T>(T) {
        for (const std::size_t count : edge_sizes()) {
          const auto values = random<T>(count);
          auto order = counting<i64>(count);
          std::ranges::shuffle(order, bits);
          const auto indices = put(std::vector<i32>(order.begin(), order.end()));
          const Guarded<T> gathered(stream, count, 3);
          const Guarded<T> restored(stream, count, 5);
          aw::gather(stream, put(values), indices, gathered.view);
          aw::scatter(stream, gathered.view, indices, restored.view);
          ASSERT_TRUE(same(gathered.read(), permuted(values, order)));
          ASSERT_TRUE(same(restored.read(), values));
        }
      },
      0, 2);
}

TEST_P(Gather, StructsMatricesAndBroadcasts) {
  const auto maps = random_affines(5, bits);
  const aw::Array<Affine<u32>> out(stream, {2, 2});
  aw::gather(stream, put(maps).reverse(), put<u8>({0, 4, 4, 1}).reshape({2, 2}), out);
  EXPECT_TRUE(same(get(out), permuted(maps, {4, 0, 0, 3})));
  const auto marks = put<i32>({0, 0, 0, 0});
  aw::scatter(stream, put<i32>({7}), put<i64>({3, 1, 3}), marks);
  EXPECT_TRUE(same(get(marks), {0, 7, 0, 7}));
}

TEST_P(Gather, BadIndicesTouchNothingAndAreAnErrorUnlessSkipped) {
  for (const bool skips : {false, true}) {
    const auto options = skips ? aw::IndexOptions{.bad_index = aw::BadIndex::skip} : aw::IndexOptions{};
    const auto reported = [&](const std::string& what) {
      return skips ? testing::AssertionSuccess()
                   : fails(aw::ErrorCode::kernel_fault, {what, "at position 1"}, [&] { stream.sync(); });
    };
    for (const i64 bad : {i64{-1}, i64{3}, (i64{1} << 32) + 1, std::numeric_limits<i64>::min()}) {
      const auto source = put<i32>({1, 2, 3, 4, 5}).slice(1, 4);
      const auto indices = put<i64>({2, bad, 0});
      const Guarded<i32> out(stream, 3);
      aw::gather(stream, source, indices, out.view, options);
      EXPECT_TRUE(reported("outside the source"));
      EXPECT_TRUE(same(out.read(), {4, 0, 2}));
      aw::scatter(stream, source, indices, out.view, options);
      EXPECT_TRUE(reported("the indices hold " + std::to_string(bad)));
      EXPECT_TRUE(same(out.read(), {4, 0, 2}));
    }
  }
}

TEST_P(Gather, BadArguments) {
  const aw::Array<i32> x(stream, 6);
  const aw::Array<i32> y(stream, 4);
  EXPECT_TRUE(rejects({"gather", "the output", "(6)", "(4)"}, [&] { aw::gather(stream, x, x, y); }));
  EXPECT_TRUE(rejects({"the output overlaps the source"}, [&] { aw::gather(stream, y, x.slice(0, 4), y); }));
  EXPECT_TRUE(rejects({"scatter", "the destination", "one axis"},
                      [&] { aw::scatter(stream, y, y, x.reshape({2, 3})); }));
  EXPECT_TRUE(
      rejects({"the destination overlaps the indices"}, [&] { aw::scatter(stream, y, x.slice(0, 4), x); }));
}

}  // namespace
