#pragma once

// One seismic shot, in a cube of earth with a dipping layer and a dome of salt.

#include <anywarp/io/npy.hpp>

#include "program.hpp"
#include "wave.hpp"

namespace science {

struct Shot {
  static constexpr double spacing = 10;
  static constexpr double frequency = 18;
  static constexpr int sponge = 24;

  explicit Shot(Program& program) {
    program.flags.add_option("--cells", cells, "Along each edge")->check(CLI::Range(2 * sponge + 8, 4096));
    program.flags.add_option("--steps", steps)->check(CLI::PositiveNumber);
    program.flags.add_option("--time-step", time_step, "In seconds");
    program.flags.add_option("--section", section_file,
                             "A .npy file for the pressures that the picture shows");
  }

  /// At a place in the unit cube, traced or not.
  template <class T>
  static auto layer_at(const T& x, const T& y, const T& z) {
    const aw::Vec3<T> from_dome{x - 0.62F, y - 0.5F, z - 0.68F};
    return (z > 0.36F + 0.16F * x) + (dot(from_dome, from_dome) < 0.02F);
  }

  /// The planes from `begin` to `end`.
  Wave slab(aw::Stream& stream, int begin, int end) const {
    const aw::Array<float> speeds{stream, {end - begin, cells, cells}};
    aw::transform(stream, aw::indices(speeds.shape()), speeds, [&](auto i) {
      const auto place = [&](auto cell) { return aw::cast<float>(cell) / cells; };
      return 1800 +
             1100 * layer_at(place(i % cells), place(i / cells % cells), place(i / cells / cells + begin));
    });
    return {stream, speeds, {spacing, time_step, sponge, begin, cells - end}};
  }

  void emit(Wave& wave, int step) const {
    wave.emit({cells * 2 / 5, cells / 2, sponge + 4}, ricker(step * time_step, frequency));
  }

  /// Rows of depth, through the source.
  std::vector<float> section(aw::Stream& stream, const Wave& wave) const {
    return aw::download(stream, wave.pressure().slice_axis(1, cells / 2, cells / 2 + 1));
  }

  void save(const std::vector<float>& pressures, const std::string& path) const {
    const int zoom = std::max(800 / cells, 1);
    const double loudest =
        std::abs(std::ranges::max(pressures, {}, [](float pressure) { return std::abs(pressure); }));
    Picture picture{zoom * cells, zoom * cells, {255, 255, 255}};
    for (int z = 0; z < cells; ++z) {
      for (int x = 0; x < cells; ++x) {
        const auto paint = [&](Colour colour, double opacity) {
          picture.paint_box(zoom * x, zoom * z, zoom * (x + 1), zoom * (z + 1), colour, opacity);
        };
        const float pressure = pressures[z * cells + x];
        paint({90, 80, 60},
              0.12 * layer_at(static_cast<float>(x) / cells, 0.5F, static_cast<float>(z) / cells));
        if (pressure != 0)
          paint(pressure > 0 ? Colour{190, 30, 30} : Colour{20, 60, 170},
                std::min(2 * std::abs(pressure) / loudest, 1.0));
      }
    }
    picture.save(path);
    if (!section_file.empty())
      aw::io::write_npy(section_file, aw::DType::f32, {cells, cells}, std::as_bytes(std::span(pressures)));
  }

  void print_speed(double seconds) const {
    const double updates = std::pow(cells, 3) * steps / seconds;
    fmt::print("{:.3g} cells a second, which is {:.3g} GB/s at 16 bytes a cell\n", updates, updates * 16e-9);
  }

  int cells = 160;
  int steps = 420;
  double time_step = 0.001;
  std::string section_file;
};

}  // namespace science
