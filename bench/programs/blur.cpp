// A Gaussian blur of a picture with four bytes a pixel, along its rows and then along its columns.

#include <algorithm>
#include <random>

#include "program.hpp"

namespace programs {
namespace {

template <class T>
struct Rgba {
  T r, g, b, a;
};

using Pixel = Rgba<std::uint8_t>;

constexpr int radius = 4;
constexpr std::array<float, 2 * radius + 1> weights{0.028F, 0.066F, 0.124F, 0.180F, 0.204F,
                                                    0.180F, 0.124F, 0.066F, 0.028F};

/// The taps lie `Dx` columns and `Dy` rows apart. Those outside the picture take its edge.
template <int Dx, int Dy>
void smooth(aw::In<Pixel> before, aw::Out<Pixel> after, aw::Value<int> width, aw::Value<int> height) {
  const aw::Value<int> x = aw::global_id(aw::Axis::x);
  const aw::Value<int> y = aw::global_id(aw::Axis::y);
  Rgba<aw::Value<float>> sum{0.5F, 0.5F, 0.5F, 0.5F};
  for (int k = -radius; k <= radius; ++k) {
    const auto tap = before[clamp(y + k * Dy, 0, height - 1) * width + clamp(x + k * Dx, 0, width - 1)];
    const float weight = weights[k + radius];
    sum = {sum.r + weight * tap.r, sum.g + weight * tap.g, sum.b + weight * tap.b, sum.a + weight * tap.a};
  }
  after.store(y * width + x, {sum.r, sum.g, sum.b, sum.a});
}

template <int Dx, int Dy>
void smooth_plain(const Pixel* before, Pixel* after, int width, int height) {
  const auto byte = [](float value) { return static_cast<std::uint8_t>(value); };
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      Rgba<float> sum{0.5F, 0.5F, 0.5F, 0.5F};
      for (int k = -radius; k <= radius; ++k) {
        const Pixel tap =
            before[std::clamp(y + k * Dy, 0, height - 1) * width + std::clamp(x + k * Dx, 0, width - 1)];
        const float weight = weights[k + radius];
        sum = {sum.r + weight * tap.r, sum.g + weight * tap.g, sum.b + weight * tap.b,
               sum.a + weight * tap.a};
      }
      after[y * width + x] = {byte(sum.r), byte(sum.g), byte(sum.b), byte(sum.a)};
    }
  }
}

std::vector<Pixel> noise(int count) {
  std::mt19937 random(1);
  std::vector<Pixel> pixels(count);
  for (Pixel& pixel : pixels) pixel = std::bit_cast<Pixel>(static_cast<std::uint32_t>(random()));
  return pixels;
}

class Blur final : public Program {
 public:
  Blur(aw::Stream& stream, double scale)
      : width_(scaled_side(1920, scale)),
        height_(scaled_side(1080, scale)),
        plain_sharp_(noise(width_ * height_)),
        plain_halfway_(plain_sharp_.size()),
        plain_blurred_(plain_sharp_.size()),
        sharp_(aw::upload(stream, plain_sharp_)),
        halfway_(stream, sharp_.size()),
        blurred_(stream, sharp_.size()) {}

  void run(aw::Stream& stream) override {
    along_rows_(stream, {.threads = {width_, height_}}, sharp_, halfway_, width_, height_);
    along_columns_(stream, {.threads = {width_, height_}}, halfway_, blurred_, width_, height_);
  }

  void run_plain() override {
    smooth_plain<1, 0>(plain_sharp_.data(), plain_halfway_.data(), width_, height_);
    smooth_plain<0, 1>(plain_halfway_.data(), plain_blurred_.data(), width_, height_);
  }

  /// Each of the two passes may round a byte the other way.
  bool agrees(aw::Stream& stream) const override {
    const auto far = [](Pixel p, Pixel q) {
      return std::max({std::abs(p.r - q.r), std::abs(p.g - q.g), std::abs(p.b - q.b), std::abs(p.a - q.a)}) >
             2;
    };
    return share_that_differ(aw::download(stream, blurred_), plain_blurred_, far) == 0;
  }

 private:
  using Pass = decltype(aw::Kernel{{}, smooth<0, 0>});

  int width_;
  int height_;
  std::vector<Pixel> plain_sharp_, plain_halfway_, plain_blurred_;
  aw::Array<Pixel> sharp_, halfway_, blurred_;
  Pass along_rows_{{.block = {32, 8}, .name = "along_rows"}, smooth<1, 0>};
  Pass along_columns_{{.block = {32, 8}, .name = "along_columns"}, smooth<0, 1>};
};

}  // namespace

std::unique_ptr<Program> make_blur(aw::Stream& stream, double scale) {
  return std::make_unique<Blur>(stream, scale);
}

}  // namespace programs
