// A layer of a neural network, relu(x W^T + bias): in bfloat16, and again in block-scaled FP8.

#include <anywarp/anywarp.hpp>
#include <cmath>
#include <cstdio>

namespace aw = anywarp;

int main() {
  constexpr std::size_t tokens = 64;
  constexpr std::size_t inputs = 512;
  constexpr std::size_t outputs = 384;
  aw::Stream stream{aw::Device::open("auto")};
  const auto random = [&](const aw::Shape& shape, std::uint64_t seed) {
    const aw::Array<float> numbers{stream, shape};
    aw::fill_normal(stream, numbers, 0, 1, seed);
    aw::Array<aw::bfloat16> rounded{stream, shape};
    aw::transform(stream, numbers, rounded, [](auto number) { return number; });
    return rounded;
  };
  const auto x = random({tokens, inputs}, 1);
  const auto weights = random({outputs, inputs}, 2);
  const auto bias = random(outputs, 3);
  const auto relu = [](auto sum, auto shift) { return max(sum + shift, 0); };

  const aw::Array<float> y{stream, {tokens, outputs}};
  aw::gemm(stream, x, weights.transpose(), bias, y, relu);

  const aw::Scaled x8 = aw::quantise(stream, x, aw::ScaleBlock::row);
  const aw::Scaled weights8 = aw::quantise(stream, weights, aw::ScaleBlock::square);
  const aw::Array<float> y8{stream, {tokens, outputs}};
  aw::gemm(stream, x8, weights8.transpose(), bias, y8, relu);

  const auto squared_difference = [](auto a, auto b) { return (a - b) * (a - b); };
  const float error =
      std::sqrt(aw::transform_reduce(stream, y, y8, squared_difference, aw::plus).read(stream) /
                aw::dot(stream, y, y).read(stream));
  std::printf("FP8 changes the layer's output by %.1f%%\n", 100 * error);
  return error > 0.01F && error < 0.05F ? 0 : 1;
}
