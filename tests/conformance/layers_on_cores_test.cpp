// The cpu device's own convolutions, linear layers and attention, at the sizes where their paths change.

#include "support/host_tensor.hpp"

namespace {

/// A convolution of square windows, in two dimensions.
struct PlaneCase {
  /// Images, channels, rows and columns.
  HostTensor::Place input;
  i64 filters;
  i64 side = 1;
  i64 padding = 0;
  i64 groups = 1;

  HostTensor::Place weight() const { return {filters, input[1] / groups, side, side}; }
  HostTensor::Place result() const {
    return {input[0], filters, input[2] + 2 * padding - side + 1, input[3] + 2 * padding - side + 1};
  }
  aw::nn::ConvOptions options() const {
    return {.padding = {padding}, .groups = static_cast<std::size_t>(groups)};
  }

  /// Calls `visit` with the indices in the input, the weights and the result of each product.
  template <class Visit>
  void for_each_product(Visit visit) const {
    const HostTensor::Place y = result();
    const i64 channels = input[1] / groups;
    for (i64 out = 0; out < y[0] * y[1] * y[2] * y[3]; ++out) {
      const i64 filter = out / y[3] / y[2] % filters;
      const i64 first_plane = out / y[3] / y[2] / filters * input[1] + filter / (filters / groups) * channels;
      for (i64 tap = 0; tap < side * side; ++tap) {
        const i64 row = out / y[3] % y[2] + tap / side - padding;
        const i64 column = out % y[3] + tap % side - padding;
        if (row < 0 || row >= input[2] || column < 0 || column >= input[3]) continue;
        for (i64 channel = 0; channel < channels; ++channel) {
          visit(((first_plane + channel) * input[2] + row) * input[3] + column,
                (filter * channels + channel) * side * side + tap, out);
        }
      }
    }
  }

  HostTensor convolve(const HostTensor& x, const HostTensor& weights) const {
    HostTensor y(result());
    for_each_product([&](i64 i, i64 w, i64 o) { y.values[o] += x.values[i] * weights.values[w]; });
    return y;
  }
};

class LayersOnCores : public OnDevice {
 protected:
  void SetUp() override {
    if (!is_native() || !can().serial_warps) GTEST_SKIP() << "it runs the kernels of a GPU";
  }

  aw::Tensor image(const HostTensor& host, aw::DType type = aw::DType::f32) {
    return aw::nn::channels_last(host.on(stream, type));
  }

  void check_conv(const PlaneCase& given, aw::DType type = aw::DType::f32) {
    SCOPED_TRACE(testing::PrintToString(std::tuple(given.input, given.weight(), given.padding)));
    const HostTensor x = HostTensor::drawn(given.input, bits);
    const HostTensor weight = HostTensor::drawn(given.weight(), bits);
    EXPECT_TRUE(is_near(aw::nn::conv(image(x, type), weight.on(stream, type), {}, given.options()),
                        given.convolve(x, weight), rounding_of(type)));
  }

  void check_weight_gradient(const PlaneCase& given) {
    SCOPED_TRACE(testing::PrintToString(std::tuple(given.input, given.weight(), given.padding)));
    const HostTensor x = HostTensor::drawn(given.input, bits);
    const HostTensor grad = HostTensor::drawn(given.result(), bits);
    HostTensor expected(given.weight());
    given.for_each_product([&](i64 i, i64 w, i64 o) { expected.values[w] += x.values[i] * grad.values[o]; });
    EXPECT_TRUE(is_near(
        aw::nn::conv_weight_gradient(image(grad), image(x), expected.shape(), given.options()), expected, 0));
  }

  /// Each query sees the keys up to its own place from the end, but for every third, which holds NaNs.
  void check_attention(i64 queries, i64 keys, i64 depth) {
    SCOPED_TRACE(testing::PrintToString(std::tuple(queries, keys, depth)));
    const HostTensor q = HostTensor::drawn({2, queries, depth}, bits);
    const HostTensor v = HostTensor::drawn({2, keys, depth}, bits);
    HostTensor k = HostTensor::drawn({2, keys, depth}, bits);
    for (i64 i = 0; i < std::ssize(k.values); ++i)
      k.values[i] = i / depth % keys % 3 == 1 ? NAN : k.values[i];
    HostTensor expected({2, queries, depth});
    for (i64 line = 0; line < 2 * queries; ++line) {
      double total = 0;
      for (i64 key = 0; key <= line % queries + keys - queries; key += key % 3 == 0 ? 2 : 1) {
        const i64 first = (line / queries * keys + key) * depth;
        const double* query = &q.values[line * depth];
        const double weight = std::exp(std::inner_product(query, query + depth, &k.values[first], 0.0));
        total += weight;
        for (i64 i = 0; i < depth; ++i) expected.values[line * depth + i] += weight * v.values[first + i];
      }
      for (i64 i = 0; i < depth && total != 0; ++i) expected.values[line * depth + i] /= total;
    }
    const auto floats = [&](const HostTensor& host) { return host.on(stream, aw::DType::f32); };
    const aw::nn::AttentionOptions options{.mask = aw::np::arange(stream, keys) % 3 != 1,
                                           .causal = true,
                                           .causal_offset = keys - queries,
                                           .scale = 1};
    EXPECT_TRUE(is_near(aw::nn::attention(floats(q), floats(k), floats(v), options), expected, 1e-5));
  }
};
INSTANTIATE_TEST_SUITE_P(, LayersOnCores, testing::ValuesIn(targets()));

TEST_P(LayersOnCores, PixelsAroundRegisterTilesAndBlocks) {
  for (const i64 pixels : {1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 143, 144, 145, 289, 290}) {
    check_conv({{1, 8, 1, pixels}, 64});
    check_conv({{1, 8, 1, pixels}, 16});
  }
}

TEST_P(LayersOnCores, ChannelsAroundSteps) {
  for (const i64 channels : {1, 4, 5, 44, 48, 128, 132, 131, 260})
    check_conv({{2, channels, 4, 5}, 16, 2, 1});
}

TEST_P(LayersOnCores, SingleTapsInSeveralSteps) {
  for (const i64 padding : {0, 1}) {
    for (const i64 channels : {128, 132, 260}) check_conv({{2, channels, 4, 5}, 16, 1, padding});
  }
}

TEST_P(LayersOnCores, FiltersAroundPanels) {
  for (const i64 filters : {1, 17, 63, 65, 96, 130}) check_conv({{1, 8, 3, 5}, filters});
  check_conv({{1, 24, 3, 5}, 3 * 70, 2, 0, 3}, aw::DType::f64);
}

TEST_P(LayersOnCores, WindowsThatLieWhollyInThePadding) {
  check_conv({{1, 4, 2, 3}, 16, 2, 20});
  check_conv({{1, 16, 2, 3}, 16, 3, 9});
  check_conv({{1, 16, 2, 3}, 16, 3, 9, 16});
}

TEST_P(LayersOnCores, DepthwiseChannelsAndMultipliers) {
  for (const i64 channels : {2, 64, 67, 144}) check_conv({{2, channels, 9, 8}, channels, 3, 1, channels});
  for (const i64 columns : {3, 4, 5, 6, 7, 300}) check_conv({{1, 64, 2, columns}, 64, 3, 1, 64});
  for (const i64 each : {2, 7, 8}) check_conv({{1, 5, 4, 6}, 5 * each, 3, 1, 5}, aw::DType::bf16);
}

TEST_P(LayersOnCores, WinogradsPatchesAtTheEdges) {
  for (const i64 padding : {0, 1, 2}) {
    for (const i64 rows : {3, 4, 7}) check_conv({{2, 16, rows, 11 - rows}, 32, 3, padding});
  }
  check_conv({{1, 16, 1, 1}, 32, 3, 1});
  check_conv({{3, 16, 17, 18}, 32, 3, 1});
}

TEST_P(LayersOnCores, WinogradsChannelsAroundSteps) {
  for (const i64 channels : {15, 17, 128, 129, 272}) check_conv({{1, channels, 5, 4}, 16, 3, 1});
  check_conv({{1, 40, 5, 6}, 2 * 70, 3, 1, 2}, aw::DType::f16);
}

TEST_P(LayersOnCores, WinogradKeepsANanToItsWindows) {
  const PlaneCase given{{1, 16, 9, 10}, 32, 3, 1};
  const HostTensor weight = HostTensor::drawn(given.weight(), bits);
  for (const i64 place : {33, 34, 43, 44}) {
    HostTensor x = HostTensor::drawn(given.input, bits);
    x.values[place] = NAN;
    EXPECT_TRUE(
        is_near(aw::nn::conv(image(x), image(weight), {}, given.options()), given.convolve(x, weight), 0));
  }
}

TEST_P(LayersOnCores, WinogradRoundsAboutAsTheDirectSumDoes) {
  const PlaneCase given{{1, 128, 8, 8}, 32, 3, 1};
  HostTensor x(given.input);
  HostTensor weight(given.weight());
  for (HostTensor* host : {&x, &weight})
    std::ranges::copy(random<float>(host->values.size()), host->values.begin());
  const HostTensor exact = given.convolve(x, weight);
  const auto error_of = [&](const aw::Tensor& y) {
    double squares = 0;
    for (std::size_t i = 0; const float value : y.to_vector<float>())
      squares += std::pow(value - exact.values[i++], 2);
    return std::sqrt(squares);
  };
  // A third axis makes it a direct sum.
  const auto deepened = [&](const HostTensor& host) { return image(host)(aw::ellipsis, aw::newaxis); };
  const double direct = error_of(aw::nn::conv(deepened(x), deepened(weight), {}, {.padding = {1, 1, 0}}));
  EXPECT_LT(error_of(aw::nn::conv(image(x), image(weight), {}, given.options())), 2.5 * direct);
}

TEST_P(LayersOnCores, WeightGradientsAroundTilesAndSteps) {
  for (const i64 channels : {1, 3, 5, 7, 96, 97, 200}) check_weight_gradient({{2, channels, 3, 4}, 64, 2, 1});
  for (const i64 pixels : {95, 96, 97, 300}) check_weight_gradient({{1, 8, 1, pixels}, 2 * 21, 1, 0, 2});
}

TEST_P(LayersOnCores, LinearLayersInPanels) {
  using aw::nn::WeightFormat;
  for (const auto& [format, type] : {std::pair{WeightFormat::plain, aw::DType::f32},
                                     {WeightFormat::plain, aw::DType::f16},
                                     {WeightFormat::int8, aw::DType::f32}}) {
    // With a largest weight of 127 in each row, 8 bits lose nothing.
    HostTensor weight = HostTensor::drawn({70, 132}, bits, 1);
    for (i64 output = 0; output < 70; ++output) weight[{output, output}] = 127;
    const HostTensor bias = HostTensor::drawn({70}, bits);
    const aw::nn::Linear layer(weight.on(stream, type), bias.on(stream, type),
                               {.activation = {aw::nn::Activation::Kind::relu}, .format = format});
    for (const i64 rows : {1, 5, 150}) {
      const HostTensor x = HostTensor::drawn({rows, 132}, bits);
      HostTensor y({rows, 70});
      for (i64 i = 0; i < rows * 70; ++i) {
        const double* row = &x.values[i / 70 * 132];
        y.values[i] =
            std::max(std::inner_product(row, row + 132, &weight[{i % 70, 0}], bias.values[i % 70]), 0.0);
      }
      EXPECT_TRUE(is_near(layer(x.on(stream, type)), y, rounding_of(type))) << rows << " rows";
    }
  }
}

TEST_P(LayersOnCores, QueriesAroundBlocks) {
  for (const i64 queries : {1, 2, 3, 4, 5, 16, 17, 64, 65, 200}) check_attention(queries, 100, 16);
}

TEST_P(LayersOnCores, KeysAroundStepsAndPieces) {
  for (const i64 keys : {1, 15, 17, 95, 96, 97, 193, 1024, 1025, 2049}) {
    check_attention(2, keys, 21);
    check_attention(16, keys, 21);
  }
}

TEST_P(LayersOnCores, NarrowWarpsAndLittleSharedMemory) {
  for (const unsigned lanes : {1, 4, 32}) {
    stream = aw::Stream(reopen([&](aw::DeviceOptions& options) {
      options.restrictions.warp_size = lanes;
      options.restrictions.shared_memory = 16 << 10;
    }));
    check_conv({{2, 20, 13, 11}, 70, 3, 1});
    check_conv({{1, 19, 5, 6}, 19, 3, 1, 19});
    check_weight_gradient({{2, 70, 7, 6}, 40, 2});
    check_attention(40, 130, 9);
    check_attention(7, 20, 300);
  }
}

}  // namespace
