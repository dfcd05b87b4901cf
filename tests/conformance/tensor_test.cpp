#include <anywarp/interop/cpu.hpp>
#include <anywarp/tensor.hpp>

#include "support/on_device.hpp"

namespace {

namespace np = aw::np;
using aw::Slice;
using aw::Tensor;

class Tensors : public OnDevice {
 protected:
  /// Small integers, whose sums are exact in any type and order.
  std::vector<i32> small(std::size_t count) {
    std::vector<i32> values(count);
    for (i32& value : values) value = static_cast<i32>(bits() % 19) - 9;
    return values;
  }

  Tensor matrix(const std::vector<i32>& values, i64 rows) {
    return np::reshape(np::asarray(stream, values), {rows, -1});
  }
};
INSTANTIATE_TEST_SUITE_P(, Tensors, testing::ValuesIn(targets()));

TEST_P(Tensors, FollowNumpysRules) {
  const Tensor x = np::asarray<i8>(stream, {-7, 1, 100});
  EXPECT_EQ((x + 1).type(), aw::DType::i8);
  EXPECT_EQ((x * np::astype(x, aw::DType::f32)).type(), aw::DType::f32);
  EXPECT_EQ(to_string(x % 3), "[2, 1, 1]");
  EXPECT_EQ(to_string(x(aw::ellipsis, aw::newaxis) < x(Slice{{}, {}, -2})),
            "[[true, false], [true, false], [false, false]]");
  EXPECT_EQ(np::sum(x * 2).item<i64>(), -14 + 2 - 56);
  EXPECT_TRUE(rejects({"300", "int8"}, [&] { x + 300; }));
  EXPECT_TRUE(rejects({"(3)", "(2)", "broadcast"}, [&] { x + x(Slice{1}); }));
  EXPECT_TRUE(rejects({"index 3", "size 3"}, [&] { x.get({np::asarray(stream, {0, 3})}); }));
  EXPECT_TRUE(rejects({"empty"}, [&] { Tensor() + 1; }));
}

TEST_P(Tensors, TotalsOfEveryShapeAgreeWithLoops) {
  for (const auto& [rows, columns] : {std::pair{3, 5}, {1, 70'001}, {300, 24}, {130, 1028}, {20'000, 3}}) {
    const std::vector<i32> host = small(std::size_t(rows) * columns);
    std::vector<i64> across(rows);
    std::vector<i64> down(columns);
    std::vector<i64> peaks(rows);
    std::vector<i32> centred(host.size());
    for (int row = 0; row < rows; ++row) {
      const auto line = std::span(host).subspan(std::size_t(row) * columns, columns);
      peaks[row] = std::ranges::max_element(line) - line.begin();
      for (int column = 0; column < columns; ++column) {
        across[row] += i64{line[column]} * line[column];
        down[column] += line[column] + 1;
        centred[row * columns + column] = line[column] - line[peaks[row]];
      }
    }
    const Tensor x = matrix(host, rows);
    SCOPED_TRACE(to_string(x.shape()));
    EXPECT_TRUE(same(np::sum(x * x, 1).to_vector<i64>(), across));
    EXPECT_TRUE(same(np::sum(x + 1, 0).to_vector<i64>(), down));
    EXPECT_TRUE(same(np::argmax(x, 1).to_vector<i64>(), peaks));
    EXPECT_TRUE(same((x - np::max(x, 1, {.keepdims = true})).to_vector<i32>(), centred));
  }
}

TEST_P(Tensors, AChainIsOneLaunchWithItsLine) {
  const std::vector<i32> host = small(70'003);
  const Tensor x = np::asarray(stream, host);
  const aw::Profiler profiler;
  const Tensor y = np::abs(x * 3 - 1) + x(Slice{{}, {}, -1});
  const std::string line = std::to_string(__LINE__ - 1);
  const aw::Profile profile = profiler.report();
  ASSERT_EQ(profile.ops.size(), 1U);
  EXPECT_EQ(profile.ops[0].name, "multiply, subtract, absolute, add (tensor_test.cpp:" + line + ")");
  std::vector<i32> expected;
  for (std::size_t i = 0; i < host.size(); ++i)
    expected.push_back(std::abs(host[i] * 3 - 1) + host[host.size() - 1 - i]);
  EXPECT_TRUE(same(y.to_vector<i32>(), expected));
}

TEST_P(Tensors, ShareMemoryWithTheOtherOps) {
  const auto keys = put<i32>({3, 1, 2});
  Tensor(stream, keys) *= 2;
  const Tensor before = Tensor(stream, keys) + 1;
  aw::sort(stream, keys);
  EXPECT_TRUE(same(get(keys), {2, 4, 6}));
  aw::sort(stream, before.view<i32>(), {.order = aw::Order::descending});
  EXPECT_EQ(to_string(before - Tensor(stream, keys)), "[5, 1, -3]");
  EXPECT_TRUE(rejects({"int32", "float32"}, [&] { before.view<float>(); }));
  if (device.info().api != aw::Api::cpu) return;
  const i32* first = aw::cpu::native(keys.slice(0, 1));
  Tensor(stream, keys) += 10;
  EXPECT_EQ(*first, 12);
}

TEST_P(Tensors, FollowTheirUseBetweenStreams) {
  const Tensor x = np::arange(stream, 1000) * 2;
  aw::Stream other(device);
  {
    const aw::StreamScope scope(other);
    x += 1;
  }
  EXPECT_EQ(np::sum(x).item<i64>(), 1000 * 1000);
}

TEST_P(Tensors, IndicesGatherScatterAndCombine) {
  const Tensor x = matrix({0, 1, 2, 3, 4, 5}, 3);
  const Tensor rows = np::asarray(stream, {-1, 0, 2});
  EXPECT_EQ(to_string(x.get({rows, 1}) * 2), "[10, 2, 10]");
  EXPECT_EQ(to_string(x.get({x > 3})), "[4, 5]");
  np::apply_at(aw::Ufunc::add, x, std::array{aw::Index(rows)}, 10);
  np::apply_at(aw::Ufunc::multiply, x, std::array{aw::Index(rows), aw::Index(0)}, 2);
  x.set({np::asarray(stream, {1})}, -1);
  EXPECT_EQ(to_string(np::cumsum(x + 0, 1)), "[[20, 31], [-1, -2], [96, 121]]");
}

TEST_P(Tensors, AGraphReplaysTheirWork) {
  const Tensor x = np::ones(stream, 4, aw::DType::i32);
  const aw::Graph graph(stream, [&] { x += np::sum(x, {}, {.type = aw::DType::i32}); });
  graph.replay(stream);
  x -= 1;
  graph.replay(stream);
  EXPECT_EQ(to_string(x), "[20, 20, 20, 20]");

  // This has no memory when the graph is recorded, and must not get that of the graph's temporary.
  const Tensor input = np::empty(stream, 4, aw::DType::i32);
  Tensor output;
  const aw::Graph later(stream, [&] {
    const Tensor scanned = np::cumsum(np::cumsum(x, {}, aw::DType::i32), {}, aw::DType::i32);
    output = np::cumsum(scanned, {}, aw::DType::i32) + input;
  });
  input.assign(1);
  later.replay(stream);
  EXPECT_EQ(to_string(output), "[21, 81, 201, 401]");
}

}  // namespace
