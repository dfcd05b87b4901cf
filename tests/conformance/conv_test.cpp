#include "support/host_tensor.hpp"

namespace {

namespace nn = aw::nn;

struct ConvCase {
  HostTensor::Place input;
  HostTensor::Place weight;
  nn::ConvOptions options{};
};

std::string describe(const ConvCase& given, aw::DType type) {
  const nn::ConvOptions& options = given.options;
  using testing::PrintToString;
  return std::string(aw::name_of(type)) + " input " + PrintToString(given.input) + " weight " +
         PrintToString(given.weight) + " stride " + PrintToString(options.stride) + " padding " +
         PrintToString(options.padding) + PrintToString(options.padding_after) + " dilation " +
         PrintToString(options.dilation) + " groups " + std::to_string(options.groups) +
         (options.transposed ? " transposed " + PrintToString(options.output_padding) : "");
}

/// Which elements of the input, the weights and the result meet in a product.
class ConvReference {
 public:
  explicit ConvReference(const ConvCase& given) : given_(given), options_(given.options) {
    const auto groups = static_cast<i64>(options_.groups);
    result = {given.input[0], options_.transposed ? given.weight[1] * groups : given.weight[0]};
    for (std::size_t axis = 0; axis + 2 < given.input.size(); ++axis) {
      const i64 before = of(options_.padding, axis, 0);
      const i64 padding = before + of(options_.padding_after, axis, before);
      const i64 reach = (given.weight[axis + 2] - 1) * of(options_.dilation, axis, 1) + 1;
      const i64 pixels = given.input[axis + 2];
      const i64 stride = of(options_.stride, axis, 1);
      result.push_back(options_.transposed
                           ? (pixels - 1) * stride + reach - padding + of(options_.output_padding, axis, 0)
                           : (pixels + padding - reach + stride) / stride);
    }
  }

  /// Calls `visit` with the indices of the three.
  template <class Visit>
  void for_each_product(Visit visit) const {
    // The weights count the channels of `narrow` first, and its pixels step over those of `wide`.
    const HostTensor::Place& narrow = options_.transposed ? given_.input : result;
    const HostTensor::Place& wide = options_.transposed ? result : given_.input;
    const i64 taps = pixels_of(given_.weight);
    const i64 pixels = pixels_of(narrow);
    const i64 wide_pixels = pixels_of(wide);
    const i64 channels = given_.weight[1];
    for (i64 pair = 0; pair < pixels * taps; ++pair) {
      const i64 met = pixel_met(narrow, wide, pair / taps, pair % taps);
      for (i64 plane = 0; met >= 0 && plane < narrow[0] * narrow[1]; ++plane) {
        const i64 filter = plane % narrow[1];
        const i64 first =
            plane / narrow[1] * wide[1] + filter / (narrow[1] / static_cast<i64>(options_.groups)) * channels;
        for (i64 channel = 0; channel < channels; ++channel) {
          const i64 in_narrow = plane * pixels + pair / taps;
          const i64 in_wide = (first + channel) * wide_pixels + met;
          visit(options_.transposed ? in_narrow : in_wide, (filter * channels + channel) * taps + pair % taps,
                options_.transposed ? in_wide : in_narrow);
        }
      }
    }
  }

  HostTensor convolve(const HostTensor& x, const HostTensor& weight) const {
    HostTensor y(result);
    for_each_product([&](i64 i, i64 w, i64 o) { y.values[o] += x.values[i] * weight.values[w]; });
    return y;
  }

  HostTensor::Place result;

 private:
  static i64 of(const nn::PerAxis& numbers, std::size_t axis, i64 otherwise) {
    return numbers.empty() ? otherwise : numbers[axis % numbers.size()];
  }
  static i64 pixels_of(const HostTensor::Place& extents) {
    return std::accumulate(extents.begin() + 2, extents.end(), i64{1}, std::multiplies());
  }

  /// -1 in the padding.
  i64 pixel_met(const HostTensor::Place& narrow, const HostTensor::Place& wide, i64 pixel, i64 tap) const {
    i64 met = 0;
    for (i64 axis = std::ssize(wide) - 3, step = 1; axis >= 0; step *= wide[2 + axis--]) {
      const i64 at = pixel % narrow[axis + 2] * of(options_.stride, axis, 1) - of(options_.padding, axis, 0) +
                     tap % given_.weight[axis + 2] * of(options_.dilation, axis, 1);
      if (at < 0 || at >= wide[axis + 2]) return -1;
      met += at * step;
      pixel /= narrow[axis + 2];
      tap /= given_.weight[axis + 2];
    }
    return met;
  }

  const ConvCase& given_;
  const nn::ConvOptions& options_;
};

class Conv : public OnDevice {
 protected:
  aw::Tensor in_a_layout(const HostTensor& host, aw::DType type) {
    const aw::Tensor tensor = host.on(stream, type);
    return bits() % 3 == 0 ? tensor : nn::channels_last(tensor);
  }

  /// With a bias, a residual and an activation if `is_fused`.
  void check(ConvCase given, aw::DType type, bool is_fused = false) {
    SCOPED_TRACE(describe(given, type));
    const ConvReference reference(given);
    const HostTensor x = HostTensor::drawn(given.input, bits);
    const HostTensor weight = HostTensor::drawn(given.weight, bits);
    HostTensor y = reference.convolve(x, weight);
    if (!is_fused) {
      EXPECT_TRUE(is_near(nn::conv(in_a_layout(x, type), in_a_layout(weight, type), {}, given.options), y,
                          rounding_of(type)));
      return;
    }
    const HostTensor bias = HostTensor::drawn({y.extents[1]}, bits);
    const HostTensor residual = HostTensor::drawn(y.extents, bits);
    const std::size_t pixels = y.values.size() / y.extents[0] / y.extents[1];
    for (std::size_t i = 0; i < y.values.size(); ++i)
      y.values[i] = std::max(y.values[i] + bias.values[i / pixels % y.extents[1]] + residual.values[i], 0.0);
    given.options.activation = {nn::Activation::Kind::relu};
    const nn::Convolution layer(weight.on(stream, type), bias.on(stream, type), given.options);
    EXPECT_TRUE(is_near(layer(in_a_layout(x, type), in_a_layout(residual, type)), y, 3 * rounding_of(type)));
  }

  void check_gradients(const ConvCase& given, aw::DType type) {
    SCOPED_TRACE(describe(given, type));
    const ConvReference reference(given);
    const HostTensor x = HostTensor::drawn(given.input, bits);
    const HostTensor weight = HostTensor::drawn(given.weight, bits);
    const HostTensor grad = HostTensor::drawn(reference.result, bits);
    HostTensor of_x(given.input);
    HostTensor of_weight(given.weight);
    reference.for_each_product([&](i64 i, i64 w, i64 o) {
      of_x.values[i] += grad.values[o] * weight.values[w];
      of_weight.values[w] += grad.values[o] * x.values[i];
    });
    const aw::Tensor dy = in_a_layout(grad, type);
    EXPECT_TRUE(is_near(nn::conv_input_gradient(dy, in_a_layout(weight, type), x.shape(), given.options),
                        of_x, rounding_of(type)));
    EXPECT_TRUE(is_near(nn::conv_weight_gradient(dy, in_a_layout(x, type), weight.shape(), given.options),
                        of_weight, rounding_of(type)));
  }

  ConvCase draw_case() {
    const auto one_of = [&](std::initializer_list<i64> choices) {
      return choices.begin()[bits() % choices.size()];
    };
    for (;;) {
      const i64 groups = one_of({1, 1, 1, 2, 8});
      const i64 channels = groups == 8 ? one_of({1, 1, 2}) : one_of({1, 3, 8, 16, 20, 32, 64});
      const i64 filters = groups == 8 ? one_of({1, 1, 2, 8}) : one_of({1, 5, 8, 24, 40});
      ConvCase drawn{{one_of({1, 2, 3}), groups * channels}, {groups * filters, channels}};
      nn::ConvOptions& options = drawn.options;
      options.groups = groups;
      options.transposed = bits() % 4 == 0;
      if (options.transposed) drawn.weight = {groups * channels, filters};
      for (i64 axis = 0, rank = one_of({1, 2, 2, 3}); axis < rank; ++axis) {
        drawn.input.push_back(1 + static_cast<i64>(bits() % (rank == 1 ? 150 : rank == 2 ? 13 : 5)));
        drawn.weight.push_back(one_of({1, 2, 3, 3, rank == 3 ? 1 : 5}));
        options.stride.push_back(one_of({1, 1, 2, rank == 3 ? 1 : 3}));
        options.dilation.push_back(one_of({1, 1, 1, 2}));
        options.padding.push_back(one_of({0, 1, 1, 2, 4}));
        options.padding_after.push_back(one_of({0, 1, 2}));
        options.output_padding.push_back(options.transposed ? static_cast<i64>(bits() % options.stride.back())
                                                            : 0);
      }
      if (std::ranges::min(ConvReference(drawn).result) > 0) return drawn;
    }
  }

  aw::DType draw_type() {
    const std::array types{aw::DType::f16, aw::DType::f16, aw::DType::bf16, aw::DType::f32,
                           can().float64 ? aw::DType::f64 : aw::DType::f32};
    return types.at(bits() % types.size());
  }

  /// Each case compiles kernels of its own.
  int drawn_cases() const {
    return std::stoi(setting("ANYWARP_TEST_DRAWS", compiles_quickly() ? "40" : "5"));
  }
};
INSTANTIATE_TEST_SUITE_P(, Conv, testing::ValuesIn(targets()));

TEST_P(Conv, TheLayersOfAResidualNetwork) {
  check({{2, 3, 19, 22}, {64, 3, 7, 7}, {.stride = {2}, .padding = {3}}}, aw::DType::f16, true);
  check({{3, 64, 9, 7}, {72, 64, 3, 3}, {.padding = {1}}}, aw::DType::f16, true);
  check({{2, 64, 9, 10}, {136, 64, 1, 1}}, aw::DType::bf16, true);
  check({{2, 128, 9, 10}, {32, 128, 1, 1}, {.stride = {2}}}, aw::DType::f16);
}

TEST_P(Conv, Groups) {
  check({{2, 24, 9, 11}, {24, 1, 3, 3}, {.padding = {1}, .groups = 24}}, aw::DType::f16, true);
  check({{1, 5, 40}, {10, 1, 9}, {.stride = {2}, .padding = {4}, .groups = 5}}, aw::DType::f32, true);
  check({{2, 24, 6, 7}, {32, 12, 3, 2}, {.padding = {1}, .groups = 2}}, aw::DType::f16);
  check({{2, 96, 6, 7}, {48, 32, 3, 2}, {.dilation = {2, 1}, .groups = 3}}, aw::DType::f16, true);
}

TEST_P(Conv, DepthwiseThreadsTakeMorePixelsOfALargeInput) {
  const auto width = static_cast<i64>(std::max(can().compute_units, 16U)) * 9 + 1;
  check({{2, 6, 81, width}, {6, 1, 3, 3}, {.stride = {1, 1}, .padding = {1}, .groups = 6}}, aw::DType::f16,
        true);
}

TEST_P(Conv, Transposed) {
  check({{1, 32, 21}, {32, 16, 8}, {.stride = {4}, .padding = {2}, .transposed = true}}, aw::DType::f32,
        true);
  check({{2, 16, 5, 4},
         {16, 8, 3, 1},
         {.stride = {2}, .padding = {1, 0}, .transposed = true, .output_padding = {1}}},
        aw::DType::f16, true);
}

TEST_P(Conv, Gradients) {
  check_gradients({{3, 64, 9, 10}, {80, 64, 3, 3}, {.padding = {1}}}, aw::DType::f16);
  check_gradients({{2, 3, 12, 9}, {8, 3, 3, 3}, {.stride = {2}}}, aw::DType::f32);
  check_gradients({{2, 4, 11}, {8, 1, 3}, {.padding = {2}, .groups = 4}}, aw::DType::f32);
}

TEST_P(Conv, Tf32) {
  const ConvCase given{{2, 32, 7, 9}, {40, 32, 3, 3}, {.padding = {1}, .tf32 = true}};
  check(given, aw::DType::f32, true);
  check_gradients(given, aw::DType::f32);
}

TEST_P(Conv, DrawnCases) {
  for (int i = 0; i < drawn_cases(); ++i) {
    const ConvCase given = draw_case();
    check(given, draw_type(), i % 2 == 0);
  }
}

TEST_P(Conv, DrawnGradients) {
  bits.seed(7);
  for (int i = 0; i < drawn_cases() / 2; ++i) {
    const ConvCase given = draw_case();
    check_gradients(given, draw_type());
  }
}

TEST_P(Conv, EveryTileOfWarpgroups) {
  if (!can().matrices.warpgroups) GTEST_SKIP() << "it has no warpgroups";
  for (const auto [rows, columns, cluster, pieces] : std::vector<std::array<int, 4>>{{64, 32, 1, 1},
                                                                                     {128, 128, 2, 1},
                                                                                     {192, 128, 2, 1},
                                                                                     {256, 64, 2, 1},
                                                                                     {256, 96, 1, 1},
                                                                                     {128, 64, 1, 2}}) {
    stream = tuned({{"hopper_gemm.rows", rows},
                    {"hopper_gemm.columns", columns},
                    {"hopper_gemm.cluster", cluster},
                    {"hopper_gemm.pieces", pieces}});
    check({{5, 32, 17, 19}, {136, 32, 3, 3}, {.padding = {1}}}, aw::DType::f16, true);
  }
}

// Tiles are padded with zeros, and zero times infinity would be NaN.
TEST_P(Conv, InfinityReachesOnlyTheWindowsThatHoldIt) {
  for (const ConvCase& given :
       std::vector<ConvCase>{{{1, 3, 9, 20}, {8, 3, 3, 7}, {.stride = {2}}},
                             {{1, 48, 30}, {16, 24, 3}, {.groups = 2}},
                             {{1, 8, 9}, {8, 8, 3}, {.stride = {2}, .transposed = true}}}) {
    HostTensor x = HostTensor::drawn(given.input, bits);
    HostTensor weight(given.weight);
    std::ranges::fill(weight.values, 1);
    x.values[x.values.size() / 2 + 17] = x.values[7] = INFINITY;
    const aw::Tensor y =
        nn::conv(x.on(stream, aw::DType::f16), weight.on(stream, aw::DType::f16), {}, given.options);
    EXPECT_TRUE(is_near(y, ConvReference(given).convolve(x, weight), rounding_of(aw::DType::f16)));
  }
}

TEST_P(Conv, ViewsOfAnyStrides) {
  const ConvCase given{{2, 16, 6, 5}, {8, 16, 3, 3}, {.padding = {1}}};
  const HostTensor weight = HostTensor::drawn(given.weight, bits);
  const aw::Tensor whole =
      nn::channels_last(HostTensor::drawn({2, 32, 12, 5}, bits).on(stream, aw::DType::f16));
  using aw::Slice;
  for (const aw::Tensor& x :
       {whole(Slice{}, Slice{8, 24}, Slice{.step = 2}), whole(Slice{}, Slice{1, 17}, Slice{5, {}, -1}),
        aw::np::broadcast_to(whole(0, Slice{0, 16}, Slice{0, 1}), {2, 16, 6, 5})}) {
    HostTensor host(given.input);
    std::ranges::copy(x.to_vector<float>(), host.values.begin());
    EXPECT_TRUE(is_near(nn::conv(x, weight.on(stream, aw::DType::f16), {}, given.options),
                        ConvReference(given).convolve(host, weight), rounding_of(aw::DType::f16)));
  }
}

TEST_P(Conv, TheResultHasTheLayoutOfTheInput) {
  const aw::Tensor x = HostTensor::drawn({2, 8, 5, 4}, bits).on(stream, aw::DType::f32);
  const aw::Tensor weight = HostTensor::drawn({8, 8, 1, 1}, bits).on(stream, aw::DType::f32);
  EXPECT_TRUE(nn::conv(x, weight).is_contiguous());
  EXPECT_TRUE(nn::is_channels_last(nn::conv(nn::channels_last(x), weight)));
  EXPECT_TRUE(nn::is_channels_last(nn::conv(x, weight, {}, {.layout = nn::Layout::channels_last})));
  EXPECT_EQ(nn::conv(x(aw::Slice{0, 0}), weight).shape(), (aw::Shape{0, 8, 5, 4}));
}

TEST_P(Conv, ALayerKeepsItsOwnWeights) {
  ConvCase given{{1, 8, 5, 4}, {8, 8, 3, 3}};
  const HostTensor x = HostTensor::drawn(given.input, bits);
  const HostTensor weight = HostTensor::drawn(given.weight, bits);
  const aw::Tensor tensor = nn::channels_last(weight.on(stream, aw::DType::f32));
  const aw::Tensor bias = aw::np::zeros(stream, 8, aw::DType::f32);
  const nn::Convolution layer(tensor, bias);
  tensor.assign(1);
  bias.assign(1);
  given.options.padding = {2, 1};
  EXPECT_TRUE(is_near(layer.with(given.options)(x.on(stream, aw::DType::f32)),
                      ConvReference(given).convolve(x, weight), 0));
  EXPECT_TRUE(rejects({"only the padding"}, [&] { layer.with({.stride = {2}}); }));
}

TEST_P(Conv, BadArguments) {
  const auto zeros = [&](const aw::Shape& shape) { return aw::np::zeros(stream, shape, aw::DType::f32); };
  const aw::Tensor x = zeros({1, 4, 5, 5});
  const aw::Tensor weight = zeros({6, 4, 3, 3});
  EXPECT_TRUE(rejects({"8 channels", "(1, 4, 5, 5)"}, [&] { nn::conv(x, weight, {}, {.groups = 2}); }));
  EXPECT_TRUE(rejects({"4 groups"}, [&] { nn::conv(x, weight, {}, {.groups = 4}); }));
  EXPECT_TRUE(rejects({"too small"}, [&] { nn::conv(x, weight, {}, {.dilation = {3}}); }));
  EXPECT_TRUE(rejects({"stride"}, [&] { nn::conv(x, weight, {}, {.stride = {0}}); }));
  EXPECT_TRUE(rejects({"padding"}, [&] { nn::conv(x, weight, {}, {.padding = {1, 1, 1}}); }));
  EXPECT_TRUE(rejects({"bias of shape (6,)"}, [&] { nn::conv(x, weight, zeros(4)); }));
  EXPECT_TRUE(rejects({"residual"}, [&] { nn::conv(x, weight, {}, {}, zeros({2, 6, 3, 3})); }));
  EXPECT_TRUE(rejects({"the input holds"}, [&] { nn::conv(aw::np::astype(x, aw::DType::f16), weight); }));
  EXPECT_TRUE(rejects({"the gradient has shape"}, [&] { nn::conv_weight_gradient(x, x, weight.shape()); }));
}

}  // namespace
