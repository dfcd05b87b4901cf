// What a device compiles, and how much of it it keeps.

#include "support/on_device.hpp"

namespace {

class KernelCache : public OnDevice {
 protected:
  u64 built() const { return device.statistics().kernels_compiled + device.statistics().kernels_from_disk; }
};
INSTANTIATE_TEST_SUITE_P(, KernelCache, testing::ValuesIn(targets()));

TEST_P(KernelCache, ACapturedNumberThatKeepsChangingBecomesAnArgument) {
  const auto x = put<i32>({100, -7});
  const aw::Array<float> y(stream, 2);
  const u64 before = built();
  for (int i = 2; i < 30; ++i) {
    const double scale = 0.5 * i;
    aw::transform(stream, x, y, [&](auto v) { return aw::cast<float>(v / i + aw::arg(i)) * scale + 3; });
    const auto expected = [&](int v) {
      const int whole = v / i + i;
      return static_cast<float>(whole * scale + 3);
    };
    ASSERT_TRUE(same(get(y), {expected(100), expected(-7)})) << i;
  }
  EXPECT_LE(built() - before, 4U);
}

TEST_P(KernelCache, SoDoesOneInAKernelThatIsMadeAgainAndAgain) {
  const auto x = put(counting<i32>(40));
  const aw::Array<i32> y(stream, 1);
  const u64 before = built();
  for (int i = 2; i < 30; ++i) {
    aw::Kernel{{.block = 1}, [&](aw::In<i32> in, aw::Out<i32> out) {
                 out[0] = in[aw::grid_size() + i] * (7 * i);
               }}(stream, {.blocks = 1}, x, y);
    ASSERT_TRUE(same(get(y), {(1 + i) * 7 * i})) << i;
  }
  EXPECT_LE(built() - before, 4U);
}

TEST_P(KernelCache, ItDropsOldKernelsButNotFromUnderTheirUsers) {
  if (!compiles_quickly() && setting("ANYWARP_TEST_SEEDS", "").empty())
    GTEST_SKIP() << "it compiles 1100 kernels";
  const auto x = put<u32>({0});
  const auto counter = [](const std::string& name) {
    return aw::Kernel{{.block = 1, .name = name}, [](aw::Out<u32> out) { out[0] += 1; }};
  };
  const aw::Kernel seldom = counter("seldom");
  const aw::Kernel often = counter("often");
  const aw::Graph graph{stream, [&] { seldom(stream, {.blocks = 1}, x); }};
  const u64 before = built();
  for (int i = 0; i < 1100; ++i) {
    counter("once" + std::to_string(i))(stream, {.blocks = 1}, x);
    often(stream, {.blocks = 1}, x);
  }
  graph.replay(stream);
  EXPECT_EQ(built() - before, 1101U);
  seldom(stream, {.blocks = 1}, x);
  EXPECT_EQ(built() - before, 1102U);
  EXPECT_TRUE(same(get(x), {2202}));
}

}  // namespace
