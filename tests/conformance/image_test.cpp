#include "support/references.hpp"

namespace {

DEVICE_SUITE(Image);

TEST_P(Image, TransposeOfAnyShapeWidthAndOffset) {
  const std::array<aw::Shape, 9> shapes{{{1, 64, 64},
                                         {1, 65, 127},
                                         {3, 132, 68},
                                         {1, 3, 5000},
                                         {2, 4000, 2},
                                         {500, 3, 3},
                                         {1, 1, 2'100'000},
                                         {1, 0, 5},
                                         {2, 256, 192}}};
  for_types<float, u8, i64, i16>(
      [&]<class T>(T) {
        for (const aw::Shape& shape : shapes) {
          if (shape.size() > 1'000'000 && sizeof(T) != 4) continue;
          const auto values = random<T>(shape.size());
          const Guarded<T> out(stream, shape.size(), shape[0] == 3 ? 2 : 16);
          aw::matrix_transpose(stream, put(values).reshape(shape),
                               out.view.reshape({shape[0], shape[2], shape[1]}));
          ASSERT_TRUE(same(out.read(), permuted(values, line_by_line(shape, 1)))) << aw::to_string(shape);
        }
      },
      0, 2);
}

TEST_P(Image, TransposeOfStructsAndOfParts) {
  using Pixel = std::array<u8, 3>;
  std::vector<Pixel> pixels;
  for (const u32 color : random<u32>(std::size_t{70} * 90))
    pixels.push_back({static_cast<u8>(color), static_cast<u8>(color >> 8), static_cast<u8>(color >> 16)});
  const aw::Array<Pixel> turned(stream, {90, 70});
  aw::matrix_transpose(stream, put(pixels).reshape({70, 90}), turned);
  EXPECT_TRUE(same(get(turned), permuted(pixels, line_by_line({70, 90}, 0))));

  const auto numbers = put(counting<i32>(std::size_t{6} * 50 * 40)).reshape({6, 50, 40});
  const auto canvas = put(std::vector<i32>(std::size_t{40} * 6 * 60)).reshape({40, 6, 60});
  aw::copy(stream, numbers.permute({2, 0, 1}), canvas.slice_axis(2, 3, 53));
  const auto all = get(canvas);
  for (i32 i = 0; i < 40 * 6 * 60; ++i) {
    const i32 row = i % 60 - 3;
    ASSERT_EQ(all[i], row >= 0 && row < 50 ? (i / 60 % 6 * 50 + row) * 40 + i / 360 : 0) << i;
  }
}

template <class Sum, class T>
std::vector<Sum> serial_table(const std::vector<T>& values, const aw::Shape& shape) {
  std::vector<Sum> table(values.begin(), values.end());
  const std::size_t width = shape[2];
  for (std::size_t i = 0; i < table.size(); ++i) table[i] += i % width == 0 ? 0 : table[i - 1];
  for (std::size_t i = 0; i < table.size(); ++i) table[i] += i / width % shape[1] == 0 ? 0 : table[i - width];
  return table;
}

TEST_P(Image, SummedAreaTablesWiden) {
  const std::array<aw::Shape, 8> shapes{{{1, 1, 1},
                                         {1, 128, 128},
                                         {1, 129, 257},
                                         {3, 261, 300},
                                         {1, 3, 4000},
                                         {2, 4000, 3},
                                         {1, 0, 9},
                                         {1, 9, 1023}}};
  for (const aw::Shape& shape : shapes) {
    const auto values = random<i16>(shape.size());
    const Guarded<i64> table(stream, shape.size(), 2);
    aw::summed_area_table(stream, put(values).reshape(shape), table.view.reshape(shape));
    ASSERT_TRUE(same(table.read(), serial_table<i64>(values, shape))) << aw::to_string(shape);
  }
}

TEST_P(Image, SummedAreaTableOfFloats) {
  const aw::Shape shape{1, 400, 520};
  const auto values = random<float>(shape.size());
  const aw::Array<float> table(stream, shape);
  aw::summed_area_table(stream, put(values).reshape(shape), table);
  const auto found = get(table);
  const auto expected = serial_table<double>(values, shape);
  for (std::size_t i = 0; i < found.size(); ++i) ASSERT_NEAR(found[i], expected[i], 1e-3) << i;
}

TEST_P(Image, ResampleALine) {
  const auto line = put<float>({0, 8, 4});
  const Guarded<float> out(stream, 6);
  aw::resample(stream, line, out.view);
  EXPECT_TRUE(same<float>(out.read(), {0, 2, 6, 7, 5, 4}));
  aw::resample(stream, line, out.view.slice(0, 5), {.alignment = aw::Alignment::corners});
  EXPECT_TRUE(same<float>(out.read(), {0, 4, 8, 6, 4, 4}));
  aw::resample(stream, put<float>({1, INFINITY, NAN, -0.0F, 5, 6}), out.view);
  EXPECT_TRUE(same<float>(out.read(), {1, INFINITY, NAN, -0.0F, 5, 6}));
}

TEST_P(Image, ResampleKeepsLargeIntegers) {
  if (!can().float64) GTEST_SKIP() << "without doubles it has 24 bits";
  const aw::Array<i32> out(stream, 3);
  aw::resample(stream, put<i32>({16'777'217, 2'000'000'001}), out);
  EXPECT_TRUE(same(get(out), {16'777'217, 1'008'388'609, 2'000'000'001}));
}

TEST_P(Image, ResampleReproducesABilinearFunction) {
  const auto surface = [](auto image, auto y, auto x) { return 1000 * image + 3 * y + 2 * x + x * y; };
  std::vector<i16> pixels(std::size_t{2} * 20 * 30);
  for (int i = 0; i < 1200; ++i) pixels[i] = static_cast<i16>(surface(i / 600, i / 30 % 20, i % 30));
  for (const auto& [height, width] : {std::pair{47, 11}, {1, 1}, {7, 100}}) {
    const Guarded<i32> out(stream, std::size_t{2} * height * width);
    aw::resample(stream, put(pixels).reshape({2, 20, 30}), out.view.reshape({2, height, width}),
                 {.antialias = false});
    const auto found = out.read();
    const auto at = [](int i, int from, int to) {
      return std::clamp((i + 0.5) * from / to - 0.5, 0.0, from - 1.0);
    };
    for (int i = 0; i < 2 * height * width; ++i) {
      ASSERT_NEAR(found[i],
                  surface(i / (height * width), at(i / width % height, 20, height), at(i % width, 30, width)),
                  0.501)
          << i;
    }
  }
}

TEST_P(Image, ShrinkingAveragesUnderATriangle) {
  const Guarded<float> out(stream, 3);
  aw::resample(stream, put<float>({7, 0, 0, 8, 0, INFINITY}), out.view);
  const std::vector<float> found = out.read();
  EXPECT_FLOAT_EQ(found[0], 3);  // Its weights are 3, 3 and 1, since it lies at an end.
  EXPECT_FLOAT_EQ(found[1], 3);  // Those in the middle are 1, 3, 3 and 1.
  EXPECT_EQ(found[2], INFINITY);
}

TEST_P(Image, ShrinkingByAnyRatioKeepsAFlatImageFlat) {
  // Were the width to grow first, that would take 10^10 elements.
  constexpr std::size_t length = 100'003;
  const aw::Array<float> row(stream, {1, length});
  aw::resample(stream, put(std::vector<float>(length, 0.1F)).reshape({length, 1}), row);
  EXPECT_TRUE(same(get(row), std::vector<float>(length, 0.1F)));
}

TEST_P(Image, AKernelSamplesAnywhere) {
  const aw::Kernel probe{{.block = 6},
                         [](aw::In<u8> pixels, aw::In<float> x, aw::In<float> y, aw::Out<float> out) {
                           const auto i = aw::thread_id();
                           out[i] = aw::Sampler(pixels, 3, 2)(x[i], y[i]);
                           out[6 + i] = aw::Sampler(pixels)(x[i]);
                         }};
  const aw::Array<float> out(stream, 12);
  probe(stream, {.blocks = 1}, put<u8>({0, 40, 200, 100, 140, 240}),
        put<float>({0.5F, 1.25F, -7, 1e30F, NAN, 2}), put<float>({0.5F, 0, 0.25F, INFINITY, 1, -1}), out);
  EXPECT_TRUE(same<float>(get(out), {70, 80, 25, 240, 100, 200, 20, 80, 0, 240, 0, 200}));
}

TEST_P(Image, BadArguments) {
  const aw::Array<i32> x(stream, {3, 4});
  const aw::Array<i32> y(stream, {3, 4});
  EXPECT_TRUE(
      rejects({"transpose", "the output", "(4, 3)", "(3, 4)"}, [&] { aw::matrix_transpose(stream, x, y); }));
  EXPECT_TRUE(rejects({"overlaps the input"}, [&] { aw::matrix_transpose(stream, x, x.reshape({4, 3})); }));
  EXPECT_TRUE(rejects({"summed_area_table", "two axes", "(4)"},
                      [&] { aw::summed_area_table(stream, x.at(0), y.at(0)); }));
  EXPECT_TRUE(rejects({"resample", "(3, 4)", "(12)"}, [&] { aw::resample(stream, x, y.reshape(12)); }));
  EXPECT_TRUE(rejects({"resample", "(0, 4)"}, [&] { aw::resample(stream, x.slice(0, 0), y); }));
}

}  // namespace
