#pragma once

// What the simulations' programs share: their flags, and a picture to draw on.

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <anywarp/io/image.hpp>
#include <cmath>

namespace science {

struct Program {
  Program(const std::string& description, std::string default_picture)
      : flags(description), picture(std::move(default_picture)) {
    flags.option_defaults()->always_capture_default();
    flags.add_option("--device", device);
    flags.add_option("-o,--output", picture, "The picture");
  }

  /// Gives the exit status.
  int run(int argc, char** argv, const std::function<void()>& simulate) try {
    CLI11_PARSE(flags, argc, argv);
    simulate();
    return 0;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }

  CLI::App flags;
  std::string device = "auto";
  std::string picture;
};

using Colour = std::array<std::uint8_t, 3>;

class Picture {
 public:
  Picture(int width, int height, Colour background) : width_(width), height_(height) {
    for (int i = 0; i < width * height; ++i)
      bytes_.insert(bytes_.end(), background.begin(), background.end());
  }

  /// Rows count from the top. What lies outside is left out.
  void paint(double x, double y, Colour colour, double opacity = 1) {
    if (!(x >= 0 && x < width_ && y >= 0 && y < height_)) return;
    std::uint8_t* pixel = &bytes_[3 * (static_cast<std::size_t>(y) * width_ + static_cast<std::size_t>(x))];
    for (int i = 0; i < 3; ++i)
      pixel[i] = static_cast<std::uint8_t>(std::lround(std::lerp(pixel[i], colour[i], opacity)));
  }

  void paint_box(double left, double top, double right, double bottom, Colour colour, double opacity = 1) {
    const auto pixel = [](double place, int size) { return std::lround(std::clamp<double>(place, 0, size)); };
    for (long y = pixel(top, height_); y < pixel(bottom, height_); ++y) {
      for (long x = pixel(left, width_); x < pixel(right, width_); ++x) paint(x, y, colour, opacity);
    }
  }

  void save(const std::string& path) const {
    anywarp::io::write_png(path, width_, height_, bytes_);
    fmt::print("The picture is {}.\n", path);
  }

 private:
  int width_;
  int height_;
  std::vector<std::uint8_t> bytes_;
};

}  // namespace science
