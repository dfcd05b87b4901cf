#include <set>

#include "codegen/targets.hpp"
#include "support/on_device.hpp"
#include "tiles/plan.hpp"

namespace {

using aw::tiles::Engine;
using aw::tiles::Plan;
using aw::tiles::Route;

constexpr aw::ir::MatrixFacts aligned_rows{false, true, true};
constexpr aw::ir::MatrixFacts aligned_columns{true, true, true};

aw::Capabilities nvidia(int architecture) {
  return {.warp_size = 32,
          .max_block_size = 1024,
          .compute_units = 8,
          .matrices = aw::codegen::cuda_matrix_types(architecture)};
}

/// A product in tiles of 128 x 128, with the facts that a launch on `device` would give.
struct TracedProduct {
  template <class T>
  TracedProduct(
      T /*type*/, const aw::Capabilities& on, aw::ir::MatrixFacts right = aligned_rows,
      const std::function<aw::Value<u32>()>& first_row = [] { return aw::block_id() * 128; })
      : device(on) {
    aw::lang::Trace trace(&device);
    trace.program().block = 256;
    const auto a = aw::detail::Parameter<aw::InMatrix<T>>::declare();
    const auto b = aw::detail::Parameter<aw::InMatrix<T>>::declare();
    const auto c = aw::detail::Parameter<aw::OutMatrix<float>>::declare();
    const aw::Value<u32> row = first_row();
    const aw::Value<u32> column = aw::block_id(aw::Axis::y) * 128;
    aw::Accumulator<float> sum(128, 128);
    aw::pipeline(
        0, a.columns(), 32,
        [&](auto k) { return std::tuple{a.tile(row, k, {128, 32}), b.tile(k, column, {32, 128})}; },
        [&](auto x, auto y) { sum.add_product(x, y); });
    c.store(row, column, sum);
    kernel = trace.program();
    kernel.buffers = {.warpgroups = device.matrices.warpgroups,
                      .even_grid = true,
                      .matrices = {aligned_rows, right, aligned_rows}};
  }

  Plan plan() const { return {kernel, device}; }

  aw::Capabilities device;
  aw::ir::Program kernel;
};

std::vector<Route> routes(const Plan& plan) {
  std::vector<Route> all;
  for (const auto& [storage, tile] : plan.tiles) all.push_back(tile.route);
  return all;
}

TEST(TilePlan, EachCardGetsItsFastestCopiesAndProducts) {
  for (const auto& [architecture, engine, route] : {std::tuple{90, Engine::wgmma, Route::tma},
                                                    {80, Engine::mma, Route::cp_async},
                                                    {75, Engine::mma, Route::registers},
                                                    {70, Engine::threads, Route::registers}}) {
    const TracedProduct product(aw::half(), nvidia(architecture));
    const Plan plan = product.plan();
    EXPECT_EQ(plan.arrangement.engine, engine) << architecture;
    EXPECT_EQ(routes(plan), std::vector(2, route)) << architecture;
    EXPECT_EQ(plan.stores.begin()->second.by_tma, architecture == 90);
  }
  EXPECT_EQ(TracedProduct(float{}, nvidia(90)).plan().arrangement.engine, Engine::threads);
}

TEST(TilePlan, CooperativeMatricesTakeTheLargestListedShape) {
  aw::Capabilities device{.warp_size = 16, .max_block_size = 1024};
  device.matrices.cooperative = {{{8, 8, 16}, {8, 16, 16}, {32, 32, 16, aw::DType::bf16}}};
  device.matrices.cooperative_count = 3;
  const TracedProduct of_fp8(aw::e4m3(), device);
  const Plan plan = of_fp8.plan();
  EXPECT_EQ(plan.arrangement.products, (std::vector<aw::CooperativeShape>{{8, 16, 16}}));
  EXPECT_EQ(plan.tiles.begin()->second.layout.type, aw::DType::f16);
  EXPECT_EQ(TracedProduct(aw::tf32(), device).plan().arrangement.engine, Engine::threads);
}

TEST(TilePlan, ThreadsCopyWhatTmaCannot) {
  EXPECT_EQ(routes(TracedProduct(aw::half(), nvidia(90), {}).plan()),
            (std::vector{Route::tma, Route::registers}));
  EXPECT_EQ(routes(TracedProduct(aw::e4m3(), nvidia(90)).plan()),
            (std::vector{Route::tma, Route::registers}));
  EXPECT_EQ(routes(TracedProduct(aw::e4m3(), nvidia(90), aligned_columns).plan()),
            std::vector(2, Route::tma));
}

TEST(TilePlan, AClusterSharesTheTilesThatDoNotDependOnItsBlocks) {
  TracedProduct product(aw::half(), nvidia(90));
  EXPECT_EQ(product.plan().cluster, 2U);
  EXPECT_FALSE(product.plan().tiles.begin()->second.is_multicast);
  EXPECT_TRUE(product.plan().tiles.rbegin()->second.is_multicast);
  product.kernel.buffers.even_grid = false;
  EXPECT_EQ(product.plan().cluster, 1U);

  const TracedProduct one_may_stop(aw::half(), nvidia(90), aligned_rows, [] {
    when(aw::block_id() == 3, aw::stop);
    return aw::block_id() * 128;
  });
  EXPECT_TRUE(one_may_stop.plan().is_specialised);
  EXPECT_EQ(one_may_stop.plan().cluster, 1U);
}

TEST(TilePlan, ProducersCannotReadTheConsumersSharedMemory) {
  const TracedProduct product(aw::half(), nvidia(90), aligned_rows,
                              [] { return aw::Value<u32>(aw::Shared<u32>(1)[0]); });
  EXPECT_FALSE(product.plan().is_specialised);
  EXPECT_EQ(product.plan().arrangement.engine, Engine::mma);
}

TEST(TilePlan, ASwizzleSpreadsAVectorOfEightLinesOverAllBanks) {
  const aw::Capabilities device;
  aw::lang::Trace trace(&device);
  for (const u32 length : {16, 32, 64, 96, 128}) {
    const auto layout = aw::tiles::SharedLayout::swizzled({16, length}, aw::DType::f16, false);
    std::set<u64> places;
    for (u32 along = 0; along < length; ++along) {
      std::set<u64> banks;
      for (u32 line = 0; line < 16; ++line) {
        const u64 index =
            trace.builder().constant_bits(layout.index(line % 4, along, line / 4 * 4).node().id).value();
        places.insert(index);
        if (line < 8) banks.insert(index % 64 / 8);
      }
      EXPECT_EQ(banks.size(), 8U) << length;
    }
    EXPECT_EQ(places.size(), layout.size());
    EXPECT_EQ(*places.rbegin(), layout.size() - 1);
  }
}

TEST(TilePlan, PtxFromOpenClIsEditedIntoTheKernelThatWasMeant) {
  const std::string compiled =
      ".target sm_90, texmode_independent\n.entry k()\n.reqntid 384, 1, 1\n{\n"
      ".shared .align 1024 .b8 k_$_all_shared[1024];\n/*sm_90a wgmma.fence.sync.aligned; sm_90a*/\n}";
  EXPECT_EQ(aw::codegen::ptx_for_sm_90a(compiled, 200'000),
            ".target sm_90a, texmode_independent\n.entry k()\n.minnctapersm 1\n.reqntid 384, 1, 1\n{\n"
            ".shared .align 1024 .b8 k_$_all_shared[200000];\nwgmma.fence.sync.aligned;\n}");
  EXPECT_TRUE(
      fails(aw::ErrorCode::unsupported, {"not PTX"}, [] { aw::codegen::ptx_for_sm_90a("\177ELF", 1); }));
}

}  // namespace
