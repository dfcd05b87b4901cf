#include "support/matrices.hpp"

namespace {

using aw::bfloat16;
using aw::e4m3;
using aw::e5m2;
using aw::half;

struct Case {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  Placement a{};
  Placement b{};
  Placement c{};
  aw::GemmOptions options{};
  std::size_t batch = 1;
  bool shared_b = false;
};

class Gemm : public OnEachKernel {
 protected:
  template <class A, class C, class B = A>
  void check_once(const Case& given) {
    SCOPED_TRACE(aw::to_string({given.batch, given.m, given.n, given.k}));
    const Matrix a = random_matrix(given.batch, given.m, given.k, aw::dtype_of<A>, bits);
    const Matrix b = random_matrix(given.shared_b ? 1 : given.batch, given.k, given.n, aw::dtype_of<B>, bits);
    Matrix c = random_matrix(given.batch, given.m, given.n, aw::dtype_of<C>, bits);
    Matrix expected = serial_product(a, b);
    for (std::size_t i = 0; i < c.values.size(); ++i)
      expected.values[i] = given.options.alpha * expected.values[i] + given.options.beta * c.values[i];
    if (given.options.beta == 0) std::ranges::fill(c.values, NAN);

    const Placed<C> result(stream, c, given.c);
    aw::gemm(stream, Placed<A>(stream, a, given.a).view, Placed<B>(stream, b, given.b).view, result.view,
             given.options);
    EXPECT_TRUE(
        close(result.read(), expected, tolerance(aw::dtype_of<A>, aw::dtype_of<C>, given.options.tf32)));
  }

  template <class A, class C = A, class B = A>
  void check(const std::vector<Case>& cases) {
    const auto all = [&] {
      for (const Case& given : cases) check_once<A, C, B>(given);
    };
    for_each_kernel(aw::dtype_of<A>, all, cases.front().options.tf32);
  }

  /// Slow compilers take every `step`th type, from `first`.
  void check_types(std::vector<Case> cases, unsigned first = 0, unsigned step = 6) {
    const auto takes = [&](unsigned position) { return !is_software() || position % step == first; };
    if (takes(0)) check<float>(cases);
    if (takes(1)) check<half>(cases);
    if (takes(2)) check<double>(cases);
    if (takes(3)) check<bfloat16, float>(cases);
    if (takes(4)) check<e4m3, bfloat16, e5m2>(cases);
    for (Case& given : cases) given.options.tf32 = true;
    if (takes(5)) check<float>(cases);
  }
};
INSTANTIATE_TEST_SUITE_P(, Gemm, testing::ValuesIn(targets()));

TEST_P(Gemm, AllFourTransposeForms) {
  std::vector<Case> cases;
  for (const int form : {0, 1, 2, 3}) cases.push_back({144, 80, 112, {(form & 1) != 0}, {(form & 2) != 0}});
  check_types(cases, 0);
}

TEST_P(Gemm, CIsNotReadWhenBetaIsZero) { check_types({{33, 33, 17}}, 0, 2); }

TEST_P(Gemm, OddLeadingDimensionsAndOffsets) {
  check_types({{2, 4, 3},
               {40, 24, 64, {.gap = 3}, {.transposed = true, .gap = 3}, {.gap = 43}},
               {40, 24, 64, {.offset = 1}, {.offset = 1}, {.offset = 1}},
               {37, 29, 45, {.gap = 3}, {.gap = 3}, {.gap = 3}}},
              1);
}

TEST_P(Gemm, AlphaAndBetaIntoAnyLayoutOfC) {
  check_types({{70, 48, 40, {}, {}, {}, {.alpha = -0.5, .beta = 2}},
               {70, 50, 40, {}, {}, {.transposed = true}, {.alpha = 3, .beta = 1}}},
              2);
}

TEST_P(Gemm, Batches) {
  check_types({{.m = 24, .n = 32, .k = 48, .batch = 5},
               {.m = 24, .n = 32, .k = 48, .batch = 5, .shared_b = true},
               {.m = 19, .n = 32, .k = 48, .a = {.transposed = true}, .batch = 3, .shared_b = true}},
              3);
}

TEST_P(Gemm, MatrixTimesVector) {
  std::vector<Case> cases{{1, 1, 1},
                          {.m = 1, .n = 1, .k = 5000, .batch = 16},
                          {.m = 50, .n = 1, .k = 48, .options = {.beta = 1}, .batch = 3}};
  for (const bool transposed : {false, true})
    cases.insert(cases.end(), {{304, 1, 1040, {transposed}}, {1, 77, 131, {}, {transposed}}});
  check_types(cases, 1);
}

TEST_P(Gemm, LongAndSkinnyProductsSplitK) {
  check_types({{8, 24, 5000, {}, {.transposed = true}, {}, {.alpha = 2, .beta = -1}},
               {.m = 3, .n = 5, .k = 1500, .batch = 2}},
              3);
}

TEST_P(Gemm, ManyTilesWithRaggedEdges) {
  if (is_software()) return check<float>({{300, 520, 40}});
  check<float>({{1100, 1300, 12}});
  check<half, float>({{1100, 1300, 24}});
}

TEST_P(Gemm, SeededRandomCases) {
  const auto up_to = [&](std::size_t most) { return std::size_t{1} + bits() % most; };
  const auto place = [&] {
    return Placement{bits() % 2 == 0, bits() % 2 * bits() % 9, bits() % 4 == 0 ? std::size_t{1} : 0};
  };
  std::vector<Case> cases(compiles_quickly() ? 12 : 2);
  for (Case& given : cases) {
    const std::size_t unit = bits() % 2 == 0 ? 1 : 16;
    given = {up_to(96 / unit) * unit,
             up_to(96 / unit) * unit,
             up_to(208 / unit) * unit,
             place(),
             place(),
             place(),
             {.alpha = 1.5, .beta = static_cast<double>(bits() % 2)},
             up_to(3),
             bits() % 2 == 0};
  }
  check_types(cases, 4);
}

TEST_P(Gemm, EveryTileOfTheHopperKernel) {
  if (!has_warpgroups()) GTEST_SKIP() << "it needs a Hopper card";
  for_each_hopper_tile([&](int rows, int columns, int cluster) {
    check_once<bfloat16, bfloat16>(
        {328, 536, 328, {rows == 64}, {columns < 64 || cluster + columns % 128 == 1}});
    if (columns <= 128 && columns * rows != 64 * 64) check_once<double, double>({200, 136, 72});
  });
}

TEST_P(Gemm, AnEmptySumGivesBetaC) {
  const Matrix before = random_matrix(1, 5, 7, aw::DType::f16, bits);
  const auto result = [&](std::size_t k, const aw::GemmOptions& options) {
    const Placed<half> c(stream, before);
    aw::gemm(stream, Placed<half>(stream, {1, 5, k, NAN}).view, Placed<half>(stream, {1, k, 7, NAN}).view,
             c.view, options);
    return c.read();
  };
  Matrix doubled = before;
  for (double& value : doubled.values) value *= 2;
  EXPECT_EQ(result(0, {.beta = 2}), doubled.values);
  EXPECT_EQ(result(9, {.alpha = 0, .beta = 2}), doubled.values);
  EXPECT_EQ(result(0, {}), std::vector<double>(35));
}

TEST_P(Gemm, ReversedSteppedAndBroadcastViews) {
  const aw::View<float> a =
      put(random<float>(2 * 20 * 30)).reshape({2, 1, 20, 30}).reverse(2).slice_axis(3, 0, 30, 2);
  const aw::View<const float> b = put(random<float>(3 * 15)).reshape({3, 15, 1}).broadcast({3, 15, 9});
  const aw::View<float> c = aw::Array<float>(stream, {2, 3, 20, 18}).slice_axis(3, 0, 18, 2);
  aw::gemm(stream, a, b, c);
  const auto on_host = [&](const aw::View<const float>& view) {
    Matrix matrix(6, view.shape()[2], view.shape()[3]);
    std::ranges::copy(get(view), matrix.values.begin());
    return matrix;
  };
  EXPECT_TRUE(close(on_host(c).values,
                    serial_product(on_host(a.broadcast({2, 3, 20, 15})), on_host(b.broadcast({2, 3, 15, 9}))),
                    1e-6));
}

TEST_P(Gemm, AnInfinitySpoilsOnlyItsOwnRow) {
  for_each_kernel(aw::DType::f16, [&] {
    for (const std::size_t n : {1, 24}) {
      Matrix a(1, 24, 21, 1);
      a.at(0, 23, 20) = INFINITY;
      const Placed<float> c(stream, {1, 24, n});
      aw::gemm(stream, Placed<half>(stream, a, {.transposed = true}).view,
               Placed<half>(stream, {1, 21, n, 1}).view, c.view);
      EXPECT_EQ(c.read(), serial_product(a, {1, 21, n, 1}).values);
    }
  });
}

TEST_P(Gemm, TheEpilogueIsFusedIntoEveryKernel) {
  for_each_kernel(aw::DType::bf16, [&] {
    for (const auto& [m, n, k] : {std::array<std::size_t, 3>{70, 40, 32}, {1, 40, 32}, {5, 9, 2000}}) {
      const Matrix a = random_matrix(1, m, k, aw::DType::bf16, bits);
      const Matrix b = random_matrix(1, k, n, aw::DType::bf16, bits);
      const Matrix bias = random_matrix(1, 1, n, aw::DType::f16, bits);
      Matrix expected = serial_product(a, b);
      for (std::size_t i = 0; i < m * n; ++i)
        expected.values[i] = std::max(2 * expected.values[i] + 3 + bias.values[i % n], 0.25);
      const Placed<float> c(stream, {1, m, n, 3});
      aw::gemm(stream, Placed<bfloat16>(stream, a).view, Placed<bfloat16>(stream, b).view,
               Placed<half>(stream, bias).view.at(0).at(0), c.view,
               [](auto x, auto shift) { return max(x + shift, aw::arg(0.25F)); }, {.alpha = 2, .beta = 1});
      EXPECT_TRUE(close(c.read(), expected, tolerance(aw::DType::bf16, aw::DType::f32)));
    }
  });
}

TEST_P(Gemm, ABiasForEachRowAndAnEpilogueWithoutOne) {
  const aw::View<float> a = put<float>({1, 2, 3, 4}).reshape({2, 2});
  const aw::Array<float> c(stream, {2, 2});
  aw::gemm(stream, a, a, put<int>({100, 200}).reshape({2, 1}), c.transpose(),
           [](auto x, auto row) { return x + row; });
  EXPECT_EQ(get(c), (std::vector<float>{107, 215, 110, 222}));
  aw::gemm(stream, a, a, c, [](auto x) { return -x; });
  EXPECT_EQ(get(c), (std::vector<float>{-7, -10, -15, -22}));
}

TEST_P(Gemm, ANewMCompilesFewKernels) {
  if (!compiles_quickly()) GTEST_SKIP() << "the choice of kernels is the same on the evaluator";
  const aw::Array<half> a(stream, {600, 16});
  aw::fill(stream, a, 1);
  const aw::Array<float> c(stream, {600, 16});
  const u64 before = device.statistics().kernels_compiled;
  for (std::size_t m = 1; m <= 600; m += m < 40 ? 1 : 13)
    aw::gemm(stream, a.slice(0, m), a.slice(0, 16), c.slice(0, m));
  EXPECT_LE(device.statistics().kernels_compiled - before, 6U);
}

TEST_P(Gemm, BadArgumentsShowTheShapes) {
  const auto matrix = [&](const aw::Shape& shape) {
    return aw::View<float>(aw::Array<float>(stream, shape));
  };
  const aw::View<float> square = matrix({4, 4});
  EXPECT_TRUE(rejects({"gemm", "columns in A", "(2, 3)", "(4, 5)", "(2, 5)"},
                      [&] { aw::gemm(stream, matrix({2, 3}), matrix({4, 5}), matrix({2, 5})); }));
  EXPECT_TRUE(rejects({"C to have", "(5, 2)"},
                      [&] { aw::gemm(stream, matrix({2, 3}), matrix({3, 5}), matrix({5, 2})); }));
  EXPECT_TRUE(rejects({"two axes", "(4)"}, [&] { aw::gemm(stream, square, matrix(4), matrix(4)); }));
  EXPECT_TRUE(rejects({"broadcast", "(3, 4, 4)"},
                      [&] { aw::gemm(stream, matrix({3, 4, 4}), square, matrix({4, 4})); }));
  EXPECT_TRUE(rejects({"C overlaps A", "(4, 4)"}, [&] { aw::gemm(stream, square, matrix({4, 4}), square); }));
  EXPECT_TRUE(rejects({"C overlaps B", "(4, 4)"},
                      [&] { aw::gemm(stream, matrix({4, 4}), square.transpose(), square); }));
  EXPECT_TRUE(rejects({"the bias", "(3)", "(4, 4)"}, [&] {
    aw::gemm(stream, square, square, matrix(3), matrix({4, 4}), [](auto x, auto y) { return x + y; });
  }));
}

}  // namespace
