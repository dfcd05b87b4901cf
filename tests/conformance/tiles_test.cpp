#include "support/matrices.hpp"

namespace {

using aw::Accumulator;
using aw::Axis;
using aw::InMatrix;
using aw::OutMatrix;

class Tiles : public OnDevice {
 protected:
  /// From -3 to 3, so that sums are exact in every type and order.
  Matrix whole_numbers(std::size_t rows, std::size_t columns, std::size_t count = 1) {
    Matrix matrix(count, rows, columns);
    for (double& value : matrix.values) value = static_cast<double>(bits() % 7) - 3;
    return matrix;
  }

  /// Of an accumulator of `rows` that Hopper's warpgroups can share.
  unsigned threads_for(unsigned rows) const { return std::min(2 * rows, can().max_block_size); }

  static aw::Grid tiles_of(const Matrix& c, aw::TileShape tile) {
    return {.blocks = {(c.rows + tile.rows - 1) / tile.rows, (c.columns + tile.columns - 1) / tile.columns,
                       c.count}};
  }

  template <class T, class Result = float>
  void check_product(const aw::ProductTile& tile, const Matrix& a, const Matrix& b,
                     std::array<Placement, 3> places = {}, aw::StageOptions options = {}) {
    using Stored = aw::detail::factor_in_memory<T>;
    using Sum = std::conditional_t<std::is_same_v<T, double>, double,
                                   std::conditional_t<std::is_same_v<T, i8>, i32, float>>;
    SCOPED_TRACE(std::string(aw::name_of(aw::dtype_of<Stored>)) + " in tiles of " +
                 aw::to_string({tile.rows, tile.columns, tile.depth}));
    const aw::Kernel product(
        {.block = tile.threads}, [=](InMatrix<T> left, InMatrix<T> right, OutMatrix<Result> c) {
          const auto row = aw::block_id(Axis::x) * tile.rows;
          const auto column = aw::block_id(Axis::y) * tile.columns;
          const auto matrix = aw::block_id(Axis::z);
          Accumulator<Sum> sum(tile.rows, tile.columns);
          aw::pipeline(
              0, left.columns(), tile.depth,
              [&](auto k) {
                return std::tuple{left.at(matrix).tile(row, k, {tile.rows, tile.depth}),
                                  right.at(matrix).tile(k, column, {tile.depth, tile.columns})};
              },
              [&](auto x, auto y) { sum.add_product(x, y); }, options);
          c.at(matrix).store(row, column, sum);
        });
    const Matrix expected = serial_product(a, b);
    const Placed<Result> c(stream, {expected.count, expected.rows, expected.columns, 77}, places[2]);
    product(stream, tiles_of(expected, {tile.rows, tile.columns}), Placed<Stored>(stream, a, places[0]).view,
            Placed<Stored>(stream, b, places[1]).view.broadcast({a.count, b.rows, b.columns}), c.view);
    EXPECT_TRUE(same(c.read(), expected.values));
  }
};
INSTANTIATE_TEST_SUITE_P(, Tiles, testing::ValuesIn(targets()));

constexpr Placement by_columns{.transposed = true};

TEST_P(Tiles, AProductOfEachTypeInThePreferredTile) {
  const Matrix a = whole_numbers(144, 208);
  const Matrix b = whole_numbers(208, 272);
  const auto check = [&]<class T, class Result>(T, Result, const Placement& right) {
    check_product<T, Result>(aw::preferred_tile<T>(device), a, b, {{{}, right, {}}});
  };
  check(aw::half(), float{}, {});
  check(float{}, float{}, {});
  check(i8{}, float{}, by_columns);
  if (is_software() && device.info().api != aw::Api::sim) return;
  check(aw::bfloat16(), float{}, by_columns);
  check(aw::e4m3(), float{}, by_columns);
  check(aw::tf32(), float{}, by_columns);
  if (can().float64) check(double{}, double{}, by_columns);
}

TEST_P(Tiles, EveryLayoutAndAlignmentOfTheMatrices) {
  const Matrix a = whole_numbers(72, 56);
  const Matrix b = whole_numbers(56, 40);
  const aw::ProductTile tile{64, 32, 32, threads_for(64)};
  check_product<aw::half, aw::half>(tile, a, b, {{by_columns, {}, {}}});
  check_product<aw::half, aw::half>(tile, a, b,
                                    {{{.gap = 1}, {.transposed = true, .offset = 1}, by_columns}});
  // Lines that are aligned, and end within a vector.
  check_product<aw::half, aw::half>(tile, whole_numbers(70, 53), whole_numbers(53, 37),
                                    {{{.gap = 3}, {.gap = 3}, {.gap = 3}}});
  check_product<aw::tf32>(tile, a, b, {{by_columns, {}, {.offset = 1}}});
  check_product<i8>(tile, whole_numbers(80, 48), whole_numbers(48, 48), {{by_columns, {}, {}}});
  if (can().float64) check_product<double, double>({64, 16, 16, tile.threads}, a, b, {{by_columns, {}, {}}});
}

TEST_P(Tiles, TilesAndBlocksOfAnySize) {
  const Matrix a = whole_numbers(50, 70);
  const Matrix b = whole_numbers(70, 90);
  check_product<aw::half>({24, 40, 7, 96}, a, b);
  check_product<float>({5, 3, 8, 33}, a, b);
  check_product<float>({1, 64, 8, 32}, a, b);
  check_product<aw::half>({32, 48, 16, 64}, whole_numbers(40, 72), whole_numbers(72, 104));
  check_product<aw::half>({128, 48, 16, threads_for(64)}, whole_numbers(136, 72), whole_numbers(72, 104));
}

TEST_P(Tiles, LargeBlocksHaveFewRegistersForEachThread) {
  if (!can().matrices.warpgroups) GTEST_SKIP() << "it needs a Hopper card";
  const Matrix a = whole_numbers(200, 40);
  const Matrix b = whole_numbers(40, 264);
  check_product<aw::half>({192, 256, 32, 384}, a, b);
  check_product<aw::half>({448, 128, 32, 896}, a, b);
}

TEST_P(Tiles, AccumulatorsSwapAsVariablesDo) {
  const aw::Kernel kernel({.block = 32}, [](OutMatrix<float> c) {
    Accumulator<float> x({4, 4}, 1.0F);
    Accumulator<float> y({4, 4}, 2.0F);
    std::swap(x, y);
    const auto before = std::exchange(y, Accumulator<float>({4, 4}, 3.0F));
    c.store(
        0, 0, x,
        [](auto a, auto b, auto d, aw::Position at) {
          return 100 * a + 10 * b + d + 1000 * (at.row - at.column);
        },
        y, before);
  });
  const Placed<float> c(stream, {1, 1, 2});
  kernel(stream, {.blocks = 1}, c.view);
  EXPECT_EQ(c.read(), (std::vector<double>{231, 231 - 1000}));
}

TEST_P(Tiles, AStepThatALaunchGivesIsCheckedToo) {
  const aw::Kernel kernel({.block = threads_for(64)},
                          [](InMatrix<float> a, OutMatrix<float> c, aw::Value<i32> step) {
                            Accumulator<float> sum(4, 4);
                            aw::pipeline(
                                0, 8, step, [&](auto k) { return a.tile(k, 0, {4, 4}); },
                                [&](auto tile) { sum.update(aw::plus, tile); });
                            c.store(0, 0, sum);
                          });
  const Placed<float> a(stream, {1, 8, 4, 1});
  const Placed<float> c(stream, {1, 1, 1});
  kernel(stream, {.blocks = 1}, a.view, c.view, 2);
  EXPECT_EQ(c.read(), std::vector<double>{4});
  for (const i32 step : {0, -4, 1 << 30}) {
    EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault,
                      {"tiles_test.cpp:", "positive step", "got " + std::to_string(step)}, [&] {
                        kernel(stream, {.blocks = 1}, a.view, c.view, step);
                        stream.sync();
                      }));
  }
}

TEST_P(Tiles, EveryFloat8NumberSurvivesItsWayToTheTensorCores) {
  const auto check = [&]<class T>(T) {
    const aw::Kernel kernel(
        {.block = threads_for(64)}, [](InMatrix<T> a, InMatrix<T> ones, OutMatrix<float> c) {
          Accumulator<float> sum(64, 16);
          sum.add_product(a.tile(aw::block_id() * 64, 0, {64, 32}), ones.tile(0, 0, {16, 32}).transpose());
          c.store(aw::block_id() * 64, 0, sum);
        });
    std::vector<T> numbers(256 * 32, T(0));
    for (unsigned i = 0; i < 256; ++i) numbers[i * 32 + i % 31] = std::bit_cast<T>(static_cast<u8>(i));
    const aw::Array<float> c(stream, {256, 1});
    kernel(stream, {.blocks = 4}, put(numbers).reshape({256, 32}),
           put(std::vector<T>(16 * 32, T(1))).reshape({16, 32}), c);
    const std::vector<float> sums = get(c);
    for (unsigned i = 0; i < 256; ++i) {
      const float expected = numbers[i * 32 + i % 31];
      EXPECT_TRUE(std::isnan(expected) ? std::isnan(sums[i]) : sums[i] == expected)
          << i << " gave " << sums[i];
    }
  };
  check(aw::e4m3());
  check(aw::e5m2());
}

TEST_P(Tiles, AnyNumberOfStagesAndRounds) {
  const aw::ProductTile tile{64, 16, 32, threads_for(64)};
  for (const unsigned stages : {1, 2, 3}) {
    for (const std::size_t k : {0, 16, 64, 96, 240}) {
      const Matrix a = whole_numbers(64, k);
      const Matrix b = whole_numbers(k, 16);
      check_product<aw::half>(tile, a, b, {}, {.stages = stages});
      if (k != 0) check_product<aw::e4m3>(tile, a, b, {{{}, by_columns, {}}}, {.stages = stages});
    }
  }
}

TEST_P(Tiles, StacksWithManyMoreBlocksThanTheDeviceRuns) {
  const aw::ProductTile tile{64, 16, 16, threads_for(64)};
  check_product<aw::half>(tile, whole_numbers(200, 24, 5), whole_numbers(24, 40, 5));
  check_product<aw::half>(tile, whole_numbers(1200, 24, 2), whole_numbers(24, 40));
}

TEST_P(Tiles, WhatLiesOutsideAMatrixIsZeroAndIsNotStored) {
  const Matrix a = whole_numbers(40, 48, 2);
  const aw::Kernel shift(
      {.block = threads_for(64)}, [](InMatrix<aw::half> in, InMatrix<aw::half> identity, OutMatrix<float> out,
                                     aw::Value<i32> row, aw::Value<i32> eights, aw::Value<i64> matrix) {
        Accumulator<float> sum({64, 32}, 10.0F);
        sum.add_product(in.at(matrix).tile(row, eights * 8, {64, 32}), identity.tile(0, 0, {32, 32}));
        out.first_rows(45).store(-row, eights * 4, sum);
        out.at(1).store(0, 0, sum);
      });
  Matrix identity(1, 32, 32);
  for (std::size_t i = 0; i < 32; ++i) identity.at(0, i, i) = 1;
  for (const auto& [row, eights, matrix] :
       {std::array<i64, 3>{-5, -1, 0}, {7, 3, 1}, {0, 0, 2}, {0, 0, -1}, {0, 0, i64{1} << 32}}) {
    Matrix expected(1, 60, 36, -1);
    const Placed<float> c(stream, expected);
    const auto inside = [](i64 index, std::size_t extent) {
      return index >= 0 && std::cmp_less(index, extent);
    };
    for (i64 i = 0; i < 64; ++i) {
      for (i64 j = 0; j < 32; ++j) {
        const bool exists = inside(matrix, 2) && inside(row + i, 40) && inside(8 * eights + j, 48);
        if (inside(i - row, 45) && inside(4 * eights + j, 36))
          expected.at(0, i - row, 4 * eights + j) = 10 + (exists ? a.at(matrix, row + i, 8 * eights + j) : 0);
      }
    }
    shift(stream, {.blocks = 1}, Placed<aw::half>(stream, a).view, Placed<aw::half>(stream, identity).view,
          c.view, static_cast<i32>(row), static_cast<i32>(eights), matrix);
    EXPECT_TRUE(same(c.read(), expected.values)) << row << ", " << eights << ", " << matrix;
  }
}

TEST_P(Tiles, MapsRepeatRowsAndColumnsAndKnowTheirPositions) {
  const Matrix a = whole_numbers(60, 16);
  const Matrix b = whole_numbers(16, 30);
  const Matrix bias = whole_numbers(1, 30);
  const aw::Kernel kernel({.block = threads_for(64)}, [](InMatrix<aw::half> left, InMatrix<aw::half> right,
                                                         InMatrix<aw::half> of_columns, aw::In<i32> of_rows,
                                                         OutMatrix<float> c) {
    Accumulator<float> sum(64, 32);
    sum.add_product(left.tile(0, 0, {64, 16}), right.tile(0, 0, {16, 32}));
    const auto rows = Accumulator<i32>(64, 1).map([](auto, aw::Position at) { return at.row; });
    Accumulator<float> columns(1, 32);
    columns.update([](auto, aw::Position at) { return at.column; });
    const Accumulator<float> copy = sum;
    sum.update(
        [](auto x, auto i, auto j, auto shift) { return x + 1000 * cast<float>(i) + 100'000 * j + shift; },
        rows, columns, of_columns.tile(0, 0, {1, 32}));
    c.store(
        0, 0, sum,
        [&](auto x, auto before, aw::Position at) { return x + before + of_rows[at.row] + left(at.row, 15); },
        copy);
  });
  Matrix expected = serial_product(a, b);
  for (std::size_t i = 0; i < 60; ++i) {
    for (std::size_t j = 0; j < 30; ++j)
      expected.at(0, i, j) =
          2 * expected.at(0, i, j) + 1001.0 * i + 100'000.0 * j + bias.values[j] + a.at(0, i, 15);
  }
  const Placed<float> c(stream, {1, 60, 30});
  kernel(stream, {.blocks = 1}, Placed<aw::half>(stream, a).view, Placed<aw::half>(stream, b).view,
         Placed<aw::half>(stream, bias).view, put(counting<i32>(60)), c.view);
  EXPECT_TRUE(same(c.read(), expected.values));
}

TEST_P(Tiles, RowsReduceAndEachElementIsVisitedOnce) {
  const Matrix a = whole_numbers(32, 16);
  const Matrix b = whole_numbers(16, 64);
  const Matrix product = serial_product(a, b);
  for (const unsigned threads : {64U, 128U, 24U}) {
    const aw::Kernel kernel({.block = threads}, [](InMatrix<aw::half> left, InMatrix<aw::half> right,
                                                   OutMatrix<float> rows, aw::Out<i32> totals) {
      Accumulator<float> sum(32, 64);
      sum.add_product(left.tile(0, 0, {32, 16}), right.tile(0, 0, {16, 64}));
      const auto largest = sum.reduce_rows(aw::maximum);
      rows.store(0, 0, largest);
      rows.store(0, 1,
                 sum.map([](auto x, auto top) { return x == top; }, largest).reduce_rows([](auto x, auto y) {
                   return x + y;
                 }));
      sum.for_each([&](auto x) { aw::atomic_add(totals[0], cast<i32>(x)); });
      largest.for_each([&](auto x, aw::Position at) {
        aw::atomic_add(totals[1], 1);
        rows.store(at.row, 2, -x);
      });
      Accumulator<i32>({1, 64}, 1).reduce_rows(aw::plus).for_each([&](auto count) {
        aw::atomic_add(totals[2], count);
      });
    });
    Matrix expected(1, 32, 3);
    for (std::size_t i = 0; i < 32; ++i) {
      const std::span row(product.values.data() + 64 * i, 64);
      const double largest = std::ranges::max(row);
      std::ranges::copy(std::array{largest, static_cast<double>(std::ranges::count(row, largest)), -largest},
                        &expected.at(0, i, 0));
    }
    const Placed<float> rows(stream, {1, 32, 3});
    const aw::Array<i32> totals = put<i32>({0, 0, 0});
    kernel(stream, {.blocks = 1}, Placed<aw::half>(stream, a).view, Placed<aw::half>(stream, b).view,
           rows.view, totals);
    EXPECT_EQ(rows.read(), expected.values) << threads;
    EXPECT_EQ(
        get(totals),
        (std::vector{static_cast<i32>(std::reduce(product.values.begin(), product.values.end())), 32, 64}))
        << threads;
  }
}

Matrix serial_causal_attention(const Matrix& q, const Matrix& k, const Matrix& v) {
  Matrix weights(1, q.rows, k.rows);
  for (std::size_t i = 0; i < q.rows; ++i) {
    double total = 0;
    for (std::size_t j = 0; j <= i; ++j) {
      double score = 0;
      for (std::size_t d = 0; d < q.columns; ++d) score += q.at(0, i, d) * k.at(0, j, d);
      total += weights.at(0, i, j) = std::exp(score / 8);
    }
    for (std::size_t j = 0; j <= i; ++j) weights.at(0, i, j) /= total;
  }
  return serial_product(weights, v);
}

TEST_P(Tiles, AttentionTakesAnAccumulatorAsAnOperand) {
  const auto check = [&]<class T>(T) {
    using Stored = aw::detail::factor_in_memory<T>;
    constexpr unsigned rows = 64;
    const unsigned keys = can().shared_memory < 32 << 10 ? 8 : 32;
    const unsigned width = can().shared_memory < 32 << 10 ? 16 : 32;
    const aw::Kernel attention(
        {.block = threads_for(rows)}, [=](InMatrix<T> q, InMatrix<T> k, InMatrix<T> v, OutMatrix<float> out) {
          const auto row = aw::block_id() * rows;
          const auto queries = q.tile(row, 0, {rows, width});
          Accumulator<float> sum(rows, width);
          Accumulator<float> total(rows, 1);
          Accumulator<float> top({rows, 1}, -INFINITY);
          aw::pipeline(
              0, row + rows, keys,
              [&](auto at) { return std::tuple{k.tile(at, 0, {keys, width}), v.tile(at, 0, {keys, width})}; },
              [&](auto key_tile, auto value_tile, auto at) {
                Accumulator<float> scores(rows, keys);
                scores.add_product(queries, key_tile.transpose());
                scores.update([&](auto x, aw::Position p) {
                  return select(at + p.column <= row + p.row, x / 8, -INFINITY);
                });
                const auto new_top = top.map(aw::maximum, scores.reduce_rows(aw::maximum));
                const auto shrink = top.map([](auto before, auto now) { return exp(before - now); }, new_top);
                scores.update([](auto x, auto now) { return exp(x - now); }, new_top);
                total.update([](auto x, auto by, auto more) { return x * by + more; }, shrink,
                             scores.reduce_rows(aw::plus));
                sum.update([](auto x, auto by) { return x * by; }, shrink);
                sum.add_product(scores, value_tile);
                top = new_top;
              });
          out.store(row, 0, sum, [](auto x, auto all) { return x / all; }, total);
        });
    const auto normal = [&] { return random_matrix(1, 150, width, aw::DType::f16, bits); };
    const Matrix q = normal();
    const Matrix k = normal();
    const Matrix v = normal();
    const Placed<float> out(stream, v);
    attention(stream, {.blocks = 3}, Placed<Stored>(stream, q).view, Placed<Stored>(stream, k).view,
              Placed<Stored>(stream, v).view, out.view);
    EXPECT_TRUE(close(out.read(), serial_causal_attention(q, k, v), std::is_same_v<T, float> ? 1e-5 : 2e-3));
  };
  check(aw::half());
  check(aw::tf32());
  if (compiles_quickly()) check(float{});
}

TEST_P(Tiles, GatheredRowsMakeAConvolution) {
  constexpr i32 taps = 3;
  const Matrix signal = whole_numbers(100, 32);
  const Matrix weights = whole_numbers(32 * taps, 16);
  std::vector<i32> order = counting<i32>(128);
  std::ranges::shuffle(order, bits);
  const aw::Kernel convolve({.block = threads_for(64)}, [=](InMatrix<aw::half> x, InMatrix<aw::half> w,
                                                            aw::In<i32> centres, OutMatrix<float> y) {
    const auto row = aw::block_id() * 64;
    Accumulator<float> sum(64, 16);
    aw::pipeline(
        0, taps, 1,
        [&](auto tap) {
          return std::tuple{x.gather([&](auto i) { return centres[row + i] + tap - 1; }, 0, {64, 32}),
                            w.tile(32 * tap, 0, {32, 16})};
        },
        [&](auto left, auto right) { sum.add_product(left, right); });
    y.store(row, 0, sum);
  });
  Matrix unfolded(1, 128, 32 * taps);
  for (std::size_t i = 0; i < unfolded.values.size(); ++i) {
    const i32 row = order[i / unfolded.columns] + static_cast<i32>(i % unfolded.columns / 32) - 1;
    unfolded.values[i] = row >= 0 && row < 100 ? signal.at(0, row, i % 32) : 0;
  }
  for (const Placement& place : {Placement{}, by_columns}) {
    const Placed<float> y(stream, {1, 128, 16});
    convolve(stream, {.blocks = 2}, Placed<aw::half>(stream, signal, place).view,
             Placed<aw::half>(stream, weights).view, put(order), y.view);
    EXPECT_TRUE(same(y.read(), serial_product(unfolded, weights).values));
  }
}

TEST_P(Tiles, ScalesServeOneLineOrSeveral) {
  const Matrix a = whole_numbers(64, 96);
  const Matrix b = whole_numbers(96, 32);
  const Matrix down = whole_numbers(64, 3);
  const Matrix across = whole_numbers(3, 32);
  for (const unsigned together : {1, 16}) {
    const aw::Kernel kernel({.block = threads_for(64)},
                            [=](InMatrix<aw::e4m3> left, InMatrix<aw::e5m2> right, InMatrix<float> of_rows,
                                InMatrix<float> of_columns, OutMatrix<float> c) {
                              Accumulator<float> sum(64, 32);
                              aw::pipeline(
                                  0, 96, 32,
                                  [&](auto k) {
                                    return std::tuple{left.tile(0, k, {64, 32}), right.tile(k, 0, {32, 32}),
                                                      of_rows.tile(0, k / 32, {64 / together, 1}),
                                                      of_columns.tile(k / 32, 0, {1, 32 / together})};
                                  },
                                  [&](auto... tiles) { sum.add_scaled_product(tiles...); }, {.stages = 2});
                              c.store(0, 0, sum);
                            });
    Matrix scaled_a = a;
    Matrix scaled_b = b;
    for (std::size_t k = 0; k < 96; ++k) {
      for (std::size_t i = 0; i < 64; ++i) scaled_a.at(0, i, k) *= down.at(0, i / together, k / 32);
      for (std::size_t j = 0; j < 32; ++j) scaled_b.at(0, k, j) *= across.at(0, k / 32, j / together);
    }
    const Placed<float> c(stream, {1, 64, 32});
    kernel(stream, {.blocks = 1}, Placed<aw::e4m3>(stream, a).view,
           Placed<aw::e5m2>(stream, b, by_columns).view, Placed<float>(stream, down).view,
           Placed<float>(stream, across).view, c.view);
    EXPECT_EQ(c.read(), serial_product(scaled_a, scaled_b).values) << together;
  }
}

TEST_P(Tiles, TheyMixWithBranchesLoopsAndSharedArrays) {
  const Matrix a = whole_numbers(64 * 6, 48);
  const Matrix b = whole_numbers(48, 16);
  // In the second form a tile's row comes through shared memory, which producer warps could not read in time.
  for (const bool shares_row : {false, true}) {
    const aw::Kernel kernel({.block = threads_for(64)}, [=](InMatrix<aw::half> left, InMatrix<aw::half> right,
                                                            OutMatrix<float> c) {
      when(aw::block_id() == 4, aw::stop);
      const aw::Shared<u32> told(1);
      when(aw::thread_id() == 5, [&] { told[0] = aw::block_id() * 64; });
      aw::sync_block();
      const aw::Value<u32> row = shares_row ? aw::Value<u32>(told[0]) : aw::block_id() * 64;
      Accumulator<float> sum(64, 16);
      const auto add = [&](auto k) {
        sum.add_product(left.tile(row, k, {64, 16}), right.tile(k, 0, {16, 16}));
      };
      when(aw::block_id() % 2 == 0, [&] { aw::for_range(0, 48, 16, add); }).otherwise([&] {
        aw::for_range(0, 2, [&](auto pass) {
          aw::pipeline(
              pass * 32, min(pass * 32 + 32, 48), 16, [&](auto k) { return left.tile(row, k, {64, 16}); },
              [&](auto tile, auto k) { sum.add_product(tile, right.tile(k, 0, {16, 16})); }, {.stages = 2});
        });
      });
      c.store(told[0], 0, sum);
    });
    Matrix expected = serial_product(a, b);
    std::fill_n(&expected.at(0, 4 * 64, 0), 64 * 16, 7);
    const Placed<float> c(stream, {1, 64 * 6, 16, 7});
    kernel(stream, {.blocks = 6}, Placed<aw::half>(stream, a).view, Placed<aw::half>(stream, b).view, c.view);
    EXPECT_TRUE(same(c.read(), expected.values)) << shares_row;
  }
}

TEST_P(Tiles, ABlockReadsBackWhatItStored) {
  Matrix swap(1, 16, 16);
  for (std::size_t i = 0; i < 16; ++i) swap.at(0, i, (i + 1) % 16) = 1;
  const Matrix a = whole_numbers(64, 16);
  const aw::Kernel twice({.block = threads_for(64)},
                         [](InMatrix<aw::half> in, InMatrix<aw::half> by, OutMatrix<aw::half> out) {
                           for (int pass = 0; pass < 2; ++pass) {
                             Accumulator<float> sum(64, 16);
                             sum.add_product(in.tile(0, 0, {64, 16}), by.tile(0, 0, {16, 16}));
                             out.store(0, 0, sum);
                             aw::sync_block();
                           }
                         });
  const Placed<aw::half> both(stream, a);
  twice(stream, {.blocks = 1}, both.view, Placed<aw::half>(stream, swap).view, both.view);
  EXPECT_EQ(both.read(), serial_product(serial_product(a, swap), swap).values);
}

TEST_P(Tiles, AGraphKeepsTheDescriptorsOfItsLaunches) {
  const Matrix a = whole_numbers(64, 32);
  const Matrix b = whole_numbers(32, 16);
  const Placed<aw::half> left(stream, a);
  const Placed<aw::half> right(stream, b);
  const Placed<float> c(stream, {1, 64, 16});
  aw::Graph graph(stream, [&] { aw::gemm(stream, left.view, right.view, c.view, {.beta = 1}); });
  graph.replay(stream);
  graph.replay(stream);
  Matrix expected = serial_product(a, b);
  for (double& value : expected.values) value *= 2;
  EXPECT_EQ(c.read(), expected.values);
}

TEST_P(Tiles, HopperAlsoWorksAsThroughOpenCl) {
  if (!can().matrices.clusters) GTEST_SKIP() << "it needs CUDA on a Hopper card";
  stream = aw::Stream(reopen([](aw::DeviceOptions& options) { options.restrictions.clusters = false; }));
  const aw::ProductTile tile = aw::preferred_tile<aw::half>(stream.device());
  EXPECT_EQ(tile.depth, aw::preferred_tile<aw::half>(device).depth) << "the probe failed";
  check_product<aw::half, aw::half>(tile, whole_numbers(200, 72, 2), whole_numbers(72, 264, 2));
  check_product<aw::tf32>({64, 32, 16, 128}, whole_numbers(70, 40, 3), whole_numbers(40, 36),
                          {{{}, by_columns, {}}});
  check_product<double, double>({64, 32, 16, 128}, whole_numbers(70, 40), whole_numbers(40, 36));
}

}  // namespace
