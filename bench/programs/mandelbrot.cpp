// The number of steps after which each point of a picture escapes from the Mandelbrot set.

#include "program.hpp"

namespace programs {
namespace {

constexpr int most_steps = 256;
constexpr float left = -2.2F;
constexpr float top = -1.2F;

void escape(aw::Out<int> image, aw::Value<int> width, aw::Value<float> pitch) {
  const aw::Value<int> column = aw::global_id(aw::Axis::x);
  const aw::Value<int> row = aw::global_id(aw::Axis::y);
  const auto cx = left + aw::cast<float>(column) * pitch;
  const auto cy = top + aw::cast<float>(row) * pitch;
  aw::Var<float> x = 0;
  aw::Var<float> y = 0;
  aw::Var<int> steps = 0;
  aw::while_loop([&] { return steps < most_steps && x * x + y * y <= 4; },
                 [&] {
                   const auto next = x * x - y * y + cx;
                   y = 2 * x * y + cy;
                   x = next;
                   steps += 1;
                 });
  image[row * width + column] = steps;
}

void escape_plain(int* image, int width, int height, float pitch) {
  for (int row = 0; row < height; ++row) {
    for (int column = 0; column < width; ++column) {
      const float cx = left + static_cast<float>(column) * pitch;
      const float cy = top + static_cast<float>(row) * pitch;
      float x = 0;
      float y = 0;
      int steps = 0;
      while (steps < most_steps && x * x + y * y <= 4) {
        const float next = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next;
        steps += 1;
      }
      image[row * width + column] = steps;
    }
  }
}

class Mandelbrot final : public Program {
 public:
  Mandelbrot(aw::Stream& stream, double scale)
      : width_(scaled_side(800, scale)),
        height_(scaled_side(600, scale)),
        plain_(width_ * height_),
        image_(stream, plain_.size()) {}

  void run(aw::Stream& stream) override {
    escape_(stream, {.threads = {width_, height_}}, image_, width_, pitch());
  }

  void run_plain() override { escape_plain(plain_.data(), width_, height_, pitch()); }

  /// Near the set's edge, one rounding changes the count.
  bool agrees(aw::Stream& stream) const override {
    return share_that_differ(aw::download(stream, image_), plain_, std::not_equal_to()) < 0.01;
  }

 private:
  float pitch() const { return -2 * top / static_cast<float>(height_); }

  int width_;
  int height_;
  std::vector<int> plain_;
  aw::Array<int> image_;
  decltype(aw::Kernel{{}, escape}) escape_{{.block = {16, 16}, .name = "escape"}, escape};
};

}  // namespace

std::unique_ptr<Program> make_mandelbrot(aw::Stream& stream, double scale) {
  return std::make_unique<Mandelbrot>(stream, scale);
}

}  // namespace programs
