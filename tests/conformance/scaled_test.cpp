// Block-scaled FP8, and groups.

#include "support/matrices.hpp"

namespace {

using aw::bfloat16;
using aw::e4m3;
using aw::ScaleBlock;

std::array<std::size_t, 2> sides_of(ScaleBlock block) {
  return {block == ScaleBlock::row ? 1U : 128U, block == ScaleBlock::column ? 1U : 128U};
}

/// Blocks of very different sizes, so that a wrong scale shows.
Matrix uneven_matrix(std::size_t count, std::size_t rows, std::size_t columns, std::mt19937_64& bits) {
  Matrix matrix = random_matrix(count, rows, columns, aw::DType::bf16, bits);
  for (std::size_t i = 0; i < matrix.values.size(); ++i)
    matrix.values[i] *= 1 << (i / columns % rows / 128 * 2 + i / columns % 3 + i % columns / 128) % 5;
  return matrix;
}

class Scaled : public OnEachKernel {
 protected:
  /// What the device's arrays stand for.
  template <class Q>
  Matrix meaning_of(const aw::Scaled<Q>& scaled, ScaleBlock block) {
    const aw::Shape& shape = scaled.values.shape();
    const std::vector<Q> values = get(scaled.values);
    Matrix scales(shape[0], scaled.scales.shape()[1], scaled.scales.shape()[2]);
    std::ranges::copy(get(scaled.scales), scales.values.begin());
    Matrix matrix(shape[0], shape[1], shape[2]);
    for (std::size_t i = 0; i < values.size(); ++i) {
      matrix.values[i] =
          values[i] * scales.at(i / shape[2] / shape[1], i / shape[2] % shape[1] / sides_of(block)[0],
                                i % shape[2] / sides_of(block)[1]);
    }
    return matrix;
  }

  template <class T, class Q>
  void check_quantise(const Matrix& numbers, ScaleBlock block, const Placement& placement) {
    SCOPED_TRACE(aw::to_string({numbers.rows, numbers.columns, static_cast<std::size_t>(block)}));
    const aw::Scaled<Q> scaled = aw::quantise<Q>(stream, Placed<T>(stream, numbers, placement).view, block);
    const std::size_t down = sides_of(block)[0];
    const std::size_t across = sides_of(block)[1];
    Matrix peaks(numbers.count, (numbers.rows + down - 1) / down, (numbers.columns + across - 1) / across);
    const auto block_of = [&](std::size_t i) {
      return &peaks.at(i / numbers.columns / numbers.rows, i / numbers.columns % numbers.rows / down,
                       i % numbers.columns / across) -
             peaks.values.data();
    };
    for (std::size_t i = 0; i < numbers.values.size(); ++i)
      peaks.values[block_of(i)] = std::max(peaks.values[block_of(i)], std::abs(numbers.values[i]));

    const std::vector<float> scales = get(scaled.scales);
    ASSERT_EQ(scales.size(), peaks.values.size());
    for (std::size_t i = 0; i < scales.size(); ++i)
      ASSERT_FLOAT_EQ(scales[i], peaks.values[i] / std::numeric_limits<Q>::max());
    const std::vector<Q> values = get(scaled.values);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const double exact = numbers.values[i] == 0 ? 0 : numbers.values[i] / scales[block_of(i)];
      ASSERT_TRUE(values[i] == Q(exact * (1 - 1e-6)) || values[i] == Q(exact * (1 + 1e-6)))
          << "element " << i;
    }

    const Placed<float> restored(stream, numbers, placement);
    aw::dequantise(stream, scaled, restored.view);
    EXPECT_TRUE(close(restored.read(), meaning_of(scaled, block), 1e-7));
  }

  /// `weights` is (N, K).
  template <class C>
  void check_product(const Matrix& activations, const Matrix& weights, ScaleBlock of_a, ScaleBlock of_b) {
    SCOPED_TRACE(aw::to_string({activations.rows, weights.rows, weights.columns}));
    const aw::Scaled a = aw::quantise(stream, Placed<bfloat16>(stream, activations).view, of_a);
    const aw::Scaled b =
        aw::quantise(stream, Placed<bfloat16>(stream, weights).view, of_b).matrix_transpose();
    const Placed<C> c(stream, {activations.count, activations.rows, weights.rows, NAN});
    aw::gemm(stream, a, b, c.view);
    const Matrix expected = serial_product(
        meaning_of(a, of_a), meaning_of(b, of_b == ScaleBlock::row ? ScaleBlock::column : of_b));
    EXPECT_TRUE(close(c.read(), expected, tolerance(aw::DType::f8_e4m3, aw::dtype_of<C>)));
  }

  /// Each group's product, plus its bias. Other rows hold `untouched`.
  static Matrix serial_groups(const Matrix& a, const Matrix& b, const std::vector<int>& offsets,
                              const Matrix& bias, double untouched) {
    const Matrix every = serial_product(a, b);
    Matrix c(1, a.rows, b.columns, untouched);
    for (std::size_t group = 0; group + 1 < offsets.size(); ++group) {
      for (int row = offsets[group]; row < offsets[group + 1]; ++row) {
        for (std::size_t column = 0; column < c.columns; ++column)
          c.at(0, row, column) = every.at(group, row, column) + bias.at(group, 0, column);
      }
    }
    return c;
  }
};
INSTANTIATE_TEST_SUITE_P(, Scaled, testing::ValuesIn(targets()));

TEST_P(Scaled, QuantiseAndBack) {
  for (const ScaleBlock block : {ScaleBlock::row, ScaleBlock::square, ScaleBlock::column}) {
    Matrix numbers = uneven_matrix(2, 200, 272, bits);
    for (std::size_t i = 0; i < std::size_t{128} * 128; ++i) numbers.at(1, i / 128, i % 128) = 0;
    numbers.at(0, 150, 130) = 0x1p100;
    check_quantise<bfloat16, e4m3>(numbers, block, {});
    if (is_software() && block != ScaleBlock::row) continue;
    check_quantise<float, aw::e5m2>(uneven_matrix(1, 131, 129, bits), block, {.gap = 2, .offset = 1});
    if (!is_software())
      check_quantise<aw::half, e4m3>(uneven_matrix(1, 160, 144, bits), block, {.transposed = true});
  }
}

TEST_P(Scaled, ANaNOrAnInfinitySpoilsItsBlockAlone) {
  Matrix numbers(1, 3, 256, 1);
  numbers.at(0, 0, 5) = NAN;
  numbers.at(0, 2, 200) = -INFINITY;
  const Placed<float> array(stream, numbers);
  aw::dequantise(stream, aw::quantise(stream, array.view, ScaleBlock::row), array.view);
  const std::vector<double> restored = array.read();
  for (std::size_t i = 0; i < restored.size(); ++i)
    ASSERT_EQ(std::isnan(restored[i]), i < 128 || i >= 640) << i;
}

TEST_P(Scaled, ProductsWithZerosAndAnOutlier) {
  for_each_kernel(aw::DType::f8_e4m3, [&] {
    for (const std::size_t k : {128, 384, 576, 1152}) {
      for (const std::size_t m : {1, 63}) {
        Matrix activations = uneven_matrix(1, m, k, bits);
        Matrix weights = uneven_matrix(1, 200, k, bits);
        for (std::size_t i = 0; i < std::size_t{128} * 128; ++i) weights.at(0, i / 128, i % 128) = 0;
        if (m > 1) std::fill_n(&activations.at(0, 1, 0), 128, 0);
        if (m > 1) activations.at(0, 7, k - 3) = 0x1p40;
        check_product<bfloat16>(activations, weights, ScaleBlock::row, ScaleBlock::square);
      }
    }
  });
}

TEST_P(Scaled, WeightGradientsHaveAScaleForEachLineOnBothSides) {
  for_each_kernel(aw::DType::f8_e4m3, [&] {
    check_product<float>(uneven_matrix(2, 150, 300, bits), uneven_matrix(2, 140, 300, bits), ScaleBlock::row,
                         ScaleBlock::row);
    if (!is_software())
      check_product<float>(uneven_matrix(1, 150, 256, bits), uneven_matrix(1, 24, 256, bits),
                           ScaleBlock::square, ScaleBlock::row);
  });
}

TEST_P(Scaled, FactorsThatAreDenseAlongMAndN) {
  for_each_kernel(aw::DType::f8_e4m3, [&] {
    const aw::Scaled a =
        aw::quantise(stream, Placed<float>(stream, uneven_matrix(1, 200, 144, bits)).view, ScaleBlock::column)
            .matrix_transpose();
    const aw::Scaled b = aw::quantise(stream, Placed<float>(stream, uneven_matrix(1, 200, 160, bits)).view,
                                      ScaleBlock::square);
    const Placed<float> c(stream, {1, 144, 160});
    aw::gemm(stream, a, b, c.view);
    EXPECT_TRUE(close(c.read(),
                      serial_product(meaning_of(a, ScaleBlock::row), meaning_of(b, ScaleBlock::square)),
                      tolerance(aw::DType::f8_e4m3, aw::DType::f32)));
  });
}

TEST_P(Scaled, EveryTileOfTheHopperKernel) {
  if (!has_warpgroups()) GTEST_SKIP() << "it needs a Hopper card";
  for_each_hopper_tile([&](int rows, int /*columns*/, int cluster) {
    check_product<bfloat16>(uneven_matrix(1, 270, 528, bits), uneven_matrix(1, 408, 528, bits),
                            ScaleBlock::row,
                            rows == 128 && cluster == 1 ? ScaleBlock::row : ScaleBlock::square);
  });
}

TEST_P(Scaled, ExpertsTakeGroupsOfAnyLength) {
  const std::vector<int> offsets{3, 3, 4, 150, 150, 171, 310};
  for_each_kernel(aw::DType::f8_e4m3, [&] {
    const aw::Scaled a =
        aw::quantise(stream, Placed<float>(stream, uneven_matrix(1, 315, 256, bits)).view, ScaleBlock::row);
    const aw::Scaled b =
        aw::quantise(stream, Placed<float>(stream, uneven_matrix(6, 136, 256, bits)).view, ScaleBlock::square)
            .matrix_transpose();
    const Matrix bias = random_matrix(6, 1, 136, aw::DType::f32, bits);
    const Placed<float> c(stream, {1, 315, 136, 99});
    aw::grouped_gemm(stream, a.at(0), b, put(offsets), Placed<float>(stream, bias).view, c.view.at(0),
                     [](auto x, auto shift) { return x + 1000 * shift; });
    Matrix shifts = bias;
    for (double& shift : shifts.values) shift *= 1000;
    EXPECT_TRUE(close(
        c.read(),
        serial_groups(meaning_of(a, ScaleBlock::row), meaning_of(b, ScaleBlock::square), offsets, shifts, 99),
        tolerance(aw::DType::f8_e4m3, aw::DType::f32)));
  });
}

TEST_P(Scaled, ManySmallGroupsOfPlainMatrices) {
  std::vector<int> offsets{0};
  while (offsets.size() <= 300) offsets.push_back(offsets.back() + static_cast<int>(bits() % 8 == 0));
  const Matrix a = random_matrix(1, offsets.back(), 10, aw::DType::bf16, bits);
  const Matrix b = random_matrix(300, 10, 7, aw::DType::bf16, bits);
  const Placed<float> c(stream, {1, a.rows, 7});
  aw::grouped_gemm(stream, Placed<bfloat16>(stream, a).view.at(0), Placed<bfloat16>(stream, b).view,
                   put(offsets), c.view.at(0));
  EXPECT_TRUE(close(c.read(), serial_groups(a, b, offsets, {1, 1, 7}, 0),
                    tolerance(aw::DType::bf16, aw::DType::f32)));
}

TEST_P(Scaled, GroupsStartAnywhereInAnAThatIsDenseAlongM) {
  const std::vector<int> offsets{0, 5, 32};
  for_each_kernel(aw::DType::bf16, [&] {
    for (const std::size_t k : {16, 1}) {
      const Matrix a = random_matrix(1, 32, k, aw::DType::bf16, bits);
      const Matrix b = random_matrix(2, k, 16, aw::DType::bf16, bits);
      const Placed<float> c(stream, {1, 32, 16});
      aw::grouped_gemm(stream, Placed<bfloat16>(stream, a, {.transposed = true}).view.at(0),
                       Placed<bfloat16>(stream, b).view, put(offsets), c.view.at(0));
      EXPECT_TRUE(close(c.read(), serial_groups(a, b, offsets, {1, 1, 16}, 0),
                        tolerance(aw::DType::bf16, aw::DType::f32)));
    }
  });
}

TEST_P(Scaled, BadOffsetsAreAFaultAndWriteNothing) {
  const Placed<bfloat16> a(stream, {1, 20, 10, 1});
  const Placed<bfloat16> b(stream, {2, 10, 7, 1});
  const Placed<float> c(stream, {1, 20, 7, 99});
  const auto run = [&](const std::vector<int>& offsets) {
    aw::grouped_gemm(stream, a.view.at(0), b.view, put(offsets), c.view.at(0));
    stream.sync();
  };
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"grouped_gemm", "backwards"}, [&] { run({0, 12, 5}); }));
  EXPECT_TRUE(fails(aw::ErrorCode::kernel_fault, {"offset 2 is 21"}, [&] { run({0, 12, 21}); }));
  EXPECT_TRUE(rejects({"offsets", "(3)", "(2)"}, [&] { run({0, 20}); }));
  EXPECT_EQ(c.read(), std::vector<double>(140, 99));
}

TEST_P(Scaled, ScalesOfTheWrongShapeAreShown) {
  const auto scaled = [&](const aw::Shape& values, const aw::Shape& scales) {
    return aw::Scaled{aw::Array<e4m3>(stream, values), aw::Array<float>(stream, scales)};
  };
  const aw::Array<float> c(stream, {4, 300});
  const auto good_b = scaled({256, 300}, {2, 3});
  EXPECT_TRUE(rejects({"gemm", "A has shape (4, 256)", "scales (2, 4)"},
                      [&] { aw::gemm(stream, scaled({4, 256}, {2, 4}), good_b, c); }));
  EXPECT_TRUE(rejects({"B has shape (256, 300)", "scales (256, 3)", "along K"},
                      [&] { aw::gemm(stream, scaled({4, 256}, {4, 2}), scaled({256, 300}, {256, 3}), c); }));
  EXPECT_TRUE(rejects({"quantise", "(4, 300)", "(4, 2)"},
                      [&] { aw::quantise(stream, c, scaled({4, 300}, {4, 2})); }));
  EXPECT_TRUE(rejects({"dequantise", "(256, 300)", "(4, 300)"}, [&] { aw::dequantise(stream, good_b, c); }));
  EXPECT_TRUE(
      rejects({"quantise", "two axes", "(300)"}, [&] { aw::quantise(stream, c.at(0), ScaleBlock::row); }));
}

}  // namespace
