// The volume of the ball in eight dimensions, from more and more samples.

#include "monte_carlo.hpp"

#include <numbers>

#include "program.hpp"

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a misdeclared flag throws
  using namespace science;
  constexpr int first_power = 12;
  int last_power = 26;
  std::uint64_t seed = 1;
  Program program{"The volume of the unit ball in eight dimensions.", "monte_carlo.png"};
  program.flags.add_option("--power", last_power, "The last estimate takes 2^power samples")
      ->check(CLI::Range(first_power, 44));
  program.flags.add_option("--seed", seed);
  return program.run(argc, argv, [&] {
    // The unit cube holds one of the ball's 256 corners.
    const auto ball = [](const auto& point) {
      aw::Value<float> square = 0;
      for (const auto& x : point) square += x * x;
      return select(square < 1, 256.0F, 0.0F);
    };
    const double exact = std::pow(std::numbers::pi, 4) / 24;

    aw::Stream stream{aw::Device::open(program.device)};
    Picture picture{50 * (last_power - first_power + 2), 500, {255, 255, 255}};
    const auto height_of = [&](double volume) { return 250 - 200 * (volume - exact); };
    picture.paint_box(0, 249, 1e4, 251, {200, 70, 50});
    fmt::print("The exact volume is {:.6f}.\n", exact);
    for (int power = first_power; power <= last_power; ++power) {
      const std::size_t samples = std::size_t{1} << power;
      const std::uint64_t own_seed = 64 * seed + power;
      const auto [value, error] = stream.device().capabilities().float64
                                      ? integrate<8>(stream, ball, samples, own_seed)
                                      : integrate<8, float>(stream, ball, samples, own_seed);
      fmt::print("2^{} samples: {:.6f} +- {:.6f}\n", power, value, error);
      const double x = 50 * (power - first_power + 1);
      picture.paint_box(x - 1, height_of(value + error), x + 1, height_of(value - error), {30, 70, 140});
      picture.paint_box(x - 4, height_of(value) - 2, x + 4, height_of(value) + 2, {30, 70, 140});
    }
    picture.save(program.picture);
  });
}
