// What only C++ can ask of the layers, such as ONNX's forms of them. tests/python has PyTorch's.

#include <anywarp/nn.hpp>
#include <anywarp/tensor.hpp>

#include "support/on_device.hpp"

namespace {

class Layers : public OnDevice {
 protected:
  /// Of the shape (1, 1, length).
  aw::Tensor line_of(const std::vector<float>& values) {
    return aw::np::reshape(aw::np::asarray(stream, values), {1, 1, -1});
  }

  /// The ramp 0, 1, 2 and so on, resized.
  aw::Tensor resized_ramp(std::size_t length, std::size_t count, const aw::nn::ResizeOptions& options) {
    return aw::nn::resize(aw::np::asarray(stream, counting<float>(length)), count, options);
  }

  static testing::AssertionResult is_near(const aw::Tensor& actual, const std::vector<double>& expected,
                                          double tolerance = 1e-5) {
    const auto is_close = [&](double a, double b) { return std::abs(a - b) <= tolerance; };
    if (std::ranges::equal(actual.to_vector<float>(), expected, is_close)) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "got " << actual;
  }
};
INSTANTIATE_TEST_SUITE_P(, Layers, testing::ValuesIn(targets()));

TEST_P(Layers, PoolWithUnevenPaddingAndDilation) {
  const aw::Tensor x = line_of({4, -2, 6, 8, -10});
  aw::nn::PoolOptions options{.window = {3}, .stride = {2}, .padding = {0}, .padding_after = {2}};
  EXPECT_TRUE(is_near(aw::nn::max_pool(x, options), {6, 8, -10}));
  EXPECT_TRUE(is_near(aw::nn::avg_pool(x, options), {8.0 / 3, 4.0 / 3, -10.0 / 3}));
  options = {.window = {2}, .stride = {1}, .padding = {1}, .dilation = {2}, .count_include_pad = false};
  EXPECT_TRUE(is_near(aw::nn::avg_pool(x, options), {-2, 5, 3, -2, 8}));
  EXPECT_TRUE(is_near(aw::nn::avg_pool_gradient(x, x.shape(), options), {-1, 4 + 3, -1 + 4, 3 - 10, 4}));
}

TEST_P(Layers, PoolVectorsOfChannels) {
  constexpr int side = 9;
  constexpr int channels = 16;
  const std::vector<i8> host = random<i8>(std::size_t{side} * side * channels);
  std::vector<float> expected(std::size_t{5} * 5 * channels, -INFINITY);
  for (int i = 0; i < std::ssize(expected); ++i) {
    const int row = i / channels / 5 * 2;
    const int column = i / channels % 5 * 2;
    for (int y = std::max(row - 1, 0); y < std::min(row + 2, side); ++y) {
      for (int x = std::max(column - 1, 0); x < std::min(column + 2, side); ++x)
        expected[i] = std::max<float>(expected[i], host[(y * side + x) * channels + i % channels]);
    }
  }
  const aw::Tensor image = aw::np::reshape(aw::np::asarray(stream, host), {1, side, side, channels});
  for (const aw::DType type : {aw::DType::i8, aw::DType::f16, aw::DType::f32}) {
    const aw::Tensor x = aw::np::astype(aw::np::moveaxis(image, -1, 1), type);
    const aw::Tensor y = aw::nn::max_pool(x, {.window = {3}, .stride = {2}, .padding = {1}});
    EXPECT_TRUE(aw::nn::is_channels_last(y));
    EXPECT_TRUE(same(aw::np::moveaxis(y, 1, -1).to_vector<float>(), expected));
  }
}

TEST_P(Layers, ResizeFindsOnnxsCoordinates) {
  using enum aw::nn::Coordinates;
  // A ramp that is interpolated linearly gives the coordinates themselves.
  const auto coordinates = [&](aw::nn::Coordinates mode, std::size_t count, std::vector<double> scales = {}) {
    return resized_ramp(5, count,
                        {.mode = aw::nn::Interpolation::linear, .coordinates = mode, .scales = scales});
  };
  EXPECT_TRUE(is_near(coordinates(half_pixel, 2), {0.75, 3.25}));
  EXPECT_TRUE(is_near(coordinates(half_pixel, 2, {0.5}), {0.5, 2.5}));
  EXPECT_TRUE(is_near(coordinates(half_pixel_symmetric, 2, {0.5}), {1, 3}));
  EXPECT_TRUE(is_near(coordinates(half_pixel, 1), {2}));
  EXPECT_TRUE(is_near(coordinates(pytorch_half_pixel, 1), {0}));
  EXPECT_TRUE(is_near(coordinates(align_corners, 4), {0, 4.0 / 3, 8.0 / 3, 4}));
  EXPECT_TRUE(is_near(coordinates(asymmetric, 4), {0, 1.25, 2.5, 3.75}));
  EXPECT_TRUE(is_near(resized_ramp(5, 4,
                                   {.mode = aw::nn::Interpolation::linear,
                                    .coordinates = crop,
                                    .region = {{1.125, -0.375}},
                                    .outside = 9}),
                      {9, 2.5, 0.5, 9}));
}

TEST_P(Layers, ResizeRoundsAsItIsTold) {
  using enum aw::nn::Rounding;
  const auto nearest = [&](aw::nn::Rounding rounding) {
    return resized_ramp(5, 4, {.coordinates = aw::nn::Coordinates::asymmetric, .rounding = rounding});
  };
  EXPECT_TRUE(is_near(nearest(prefer_floor), {0, 1, 2, 4}));
  EXPECT_TRUE(is_near(nearest(prefer_ceil), {0, 1, 3, 4}));
  EXPECT_TRUE(is_near(nearest(floor), {0, 1, 2, 3}));
  EXPECT_TRUE(is_near(nearest(ceil), {0, 2, 3, 4}));
  const aw::Tensor bytes = aw::np::asarray<u8>(stream, {0, 0, 255, 255});
  const aw::Tensor sharp = aw::nn::resize(bytes, 8, {.mode = aw::nn::Interpolation::cubic});
  EXPECT_TRUE(same(sharp.to_vector<u8>(), {0, 0, 0, 58, 197, 255, 255, 255}));
}

TEST_P(Layers, ResizeRefusesOptionsThatDoNotFit) {
  EXPECT_TRUE(rejects({"(5)", "(2, 2)"}, [&] { aw::nn::resize(aw::np::arange(stream, 5), {2, 2}); }));
  EXPECT_TRUE(rejects({"positive scales"}, [&] { resized_ramp(5, 2, {.scales = {0}}); }));
  EXPECT_TRUE(rejects({"1e-300"}, [&] { resized_ramp(5, 2, {.scales = {1e-300}, .antialias = true}); }));
  EXPECT_TRUE(rejects({"a region"}, [&] { resized_ramp(5, 2, {.coordinates = aw::nn::Coordinates::crop}); }));
}

TEST_P(Layers, EightBitWeightsMultiplyAnyNumberOfRows) {
  constexpr std::size_t outputs = 70;
  // Each output's largest weight is 127, so its scale is one and all sums are exact.
  for (const auto& [rows, depth] :
       {std::pair<std::size_t, std::size_t>{1, 64}, {5, 1096}, {33, 77}, {65, 64}}) {
    std::vector<i8> weights = random<i8>(outputs * depth);
    for (std::size_t i = 0; i < weights.size(); ++i)
      weights[i] = i % depth == 0 ? i8{127} : std::max<i8>(weights[i], -127);
    std::vector<i8> inputs = random<i8>(rows * depth);
    for (i8& input : inputs) input %= 2;
    std::vector<float> sums(rows * outputs);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      for (std::size_t k = 0; k < depth; ++k)
        sums[i] += inputs[i / outputs * depth + k] * weights[i % outputs * depth + k];
    }
    const aw::DType type = rows == 33 ? aw::DType::bf16 : aw::DType::f16;
    const auto matrix = [&](const auto& values, std::size_t columns) {
      return aw::np::astype(aw::np::reshape(aw::np::asarray(stream, values), {-1, static_cast<i64>(columns)}),
                            type);
    };
    const aw::nn::Linear layer(matrix(weights, depth), {}, {.format = aw::nn::WeightFormat::int8});
    EXPECT_TRUE(
        same(layer(matrix(inputs, depth)).to_vector<float>(), matrix(sums, outputs).to_vector<float>()))
        << rows;
  }
}

TEST_P(Layers, AGraphReplaysThem) {
  const aw::Tensor x = line_of({0, 0, 0, 0});
  const aw::Tensor y = line_of({0, 0});
  const aw::nn::Linear layer(
      aw::np::reshape(line_of({1, 0, 0, 0, 0, 1, 0, 1}), {2, 4}), {},
      {.activation = aw::nn::activation_named("relu"), .format = aw::nn::WeightFormat::int8});
  const aw::Graph graph(stream, [&] {
    const aw::Tensor pooled = aw::nn::max_pool(x, {.window = {2}});
    const aw::Tensor doubled = aw::nn::interpolate(aw::nn::layer_norm(pooled), {.scale_factor = {2}});
    y.assign(aw::nn::softmax(layer(doubled)));
  });
  // The norm gives 1 and -1 in some order, and the layer's second output is always zero.
  const double high = 1 / (1 + std::exp(-1.0));
  x.assign(line_of({7, 1, 2, 3}));
  graph.replay(stream);
  EXPECT_TRUE(is_near(y, {high, 1 - high}));
  x.assign(line_of({1, 2, 3, 7}));
  graph.replay(stream);
  EXPECT_TRUE(is_near(y, {0.5, 0.5}));
}

}  // namespace
