// The kernels on tiles that are refused, and what the error says.

#include "support/matrices.hpp"

namespace {

using aw::Accumulator;
using aw::InMatrix;
using aw::OutMatrix;

class TileErrors : public OnDevice {
 protected:
  /// What launching `body` on one matrix throws, with the line that it names.
  template <class Body>
  testing::AssertionResult refuses(std::vector<std::string> parts, Body body) {
    parts.emplace_back("tile_errors_test.cpp:");
    const aw::Array<aw::half> a(stream, {64, 64});
    const aw::Array<float> c(stream, {64, 64});
    const aw::Kernel kernel({.block = 64},
                            [=](InMatrix<aw::half> in, OutMatrix<float> out) { body(in, out); });
    return fails(aw::ErrorCode::invalid_kernel, parts, [&] { kernel(stream, {.blocks = 1}, a, c); });
  }
};
INSTANTIATE_TEST_SUITE_P(, TileErrors, testing::ValuesIn(targets()));

TEST_P(TileErrors, ShapesAndTypesThatDisagreeNameTheLine) {
  EXPECT_TRUE(refuses({"32 x 16 times 8 x 32"}, [](auto a, auto) {
    Accumulator<float>(32, 32).add_product(a.tile(0, 0, {32, 16}), a.tile(0, 0, {8, 32}));
  }));
  EXPECT_TRUE(refuses({"gives 32 x 32", "accumulator is 32 x 64"}, [](auto a, auto) {
    Accumulator<float>(32, 64).add_product(a.tile(0, 0, {32, 16}), a.tile(0, 0, {16, 32}));
  }));
  EXPECT_TRUE(refuses({"float16", "summed in float32", "int32"}, [](auto a, auto) {
    Accumulator<i32>(32, 32).add_product(a.tile(0, 0, {32, 16}), a.tile(0, 0, {16, 32}));
  }));
  EXPECT_TRUE(refuses({"16 x 32", "32 x 32"}, [](auto, auto) {
    Accumulator<float>(32, 32).update([](auto x, auto y) { return x + y; }, Accumulator<float>(16, 32));
  }));
  EXPECT_TRUE(refuses({"1 to 4096", "0 x 16"}, [](auto a, auto) { a.tile(0, 0, {0, 16}); }));
  EXPECT_TRUE(refuses({"integer", "float32"}, [](auto a, auto) { a.tile(0.5F, 0, {16, 16}); }));
}

TEST_P(TileErrors, WhatTheDeviceCannotHoldNamesTheLineAndTheLimit) {
  EXPECT_TRUE(
      refuses({"shared memory", std::to_string(can().shared_memory), "32 x 4096"}, [](auto a, auto c) {
        Accumulator<float> sum(32, 32);
        const auto tile = a.tile(0, 0, {32, 4096});
        sum.add_product(tile, a.tile(0, 0, {32, 4096}).transpose());
        sum.add_product(tile, a.tile(32, 0, {32, 4096}).transpose());
        c.store(0, 0, sum);
      }));
  EXPECT_TRUE(refuses({"256 x 256", "1024 registers", "at most 256"},
                      [](auto, auto c) { c.store(0, 0, Accumulator<float>(256, 256)); }));
}

TEST_P(TileErrors, WhatCannotRunAheadOrInOneThreadIsRefused) {
  const auto nothing = [](auto) {};
  EXPECT_TRUE(
      refuses({"every thread", "these depend"}, [](auto a, auto) { a.tile(aw::thread_id(), 0, {16, 16}); }));
  EXPECT_TRUE(refuses({"every thread", "branch or loop"},
                      [](auto a, auto) { when(aw::thread_id() < 32, [&] { a.tile(0, 0, {16, 16}); }); }));
  EXPECT_TRUE(refuses({"cannot read what that changes"}, [](auto a, auto) {
    aw::Var<i32> row;
    aw::pipeline(0, 64, 16, [&](auto k) { return a.tile(row, k, {16, 16}); }, [&](auto) { row += 16; });
  }));
  EXPECT_TRUE(refuses({"no break"}, [](auto a, auto) {
    aw::pipeline(0, 64, 16, [&](auto k) { return a.tile(0, k, {16, 16}); }, [](auto) { aw::break_loop(); });
  }));
  EXPECT_TRUE(refuses({"positive step"}, [&](auto a, auto) {
    aw::pipeline(0, 64, 0, [&](auto k) { return a.tile(0, k, {16, 16}); }, nothing);
  }));
  EXPECT_TRUE(refuses({"outside the branch, loop or pipeline"}, [](auto a, auto) {
    std::optional<aw::SharedTile<aw::half>> kept;
    aw::pipeline(0, 64, 16, [&](auto k) { return a.tile(0, k, {16, 16}); }, [&](auto tile) { kept = tile; });
    Accumulator<float>(16, 16).add_product(*kept, *kept);
  }));
  EXPECT_TRUE(refuses({"use for_each"}, [](auto, auto c) {
    Accumulator<float>(16, 16).update([&](auto x) {
      c.store(0, 0, x);
      return x;
    });
  }));
  EXPECT_TRUE(refuses(
      {"barriers"}, [](auto, auto) { Accumulator<float>(16, 16).for_each([](auto) { aw::sync_block(); }); }));
}

TEST_P(TileErrors, AMatrixHasTwoAxesOrThree) {
  const aw::Kernel kernel({}, [](aw::Value<i32>, OutMatrix<float> c) { c.store(0, 0, 1); });
  EXPECT_TRUE(rejects({"argument 2", "2 or 3 axes", "(5)"},
                      [&] { kernel(stream, {.blocks = 1}, 0, aw::Array<float>(stream, 5)); }));
}

}  // namespace
