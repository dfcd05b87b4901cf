// Two disc galaxies pass each other, and draw tails of stars.

#include "nbody.hpp"

#include <numbers>
#include <random>

#include "program.hpp"

namespace science {
namespace {

constexpr float softening = 0.1F;

/// A heavy core, and light stars on circles around it.
void add_galaxy(std::size_t count, aw::Vec3<float> centre, aw::Vec3<float> drift, float tilt,
                std::vector<Body<float>>& bodies, std::vector<aw::Vec3<float>>& velocities) {
  constexpr float disc_mass = 0.05F;
  std::mt19937 bits(bodies.size());
  std::uniform_real_distribution<float> uniform;
  bodies.push_back({centre, 1});
  velocities.push_back(drift);
  const auto tilted = [&](float x, float y) { return aw::Vec3{x, y * std::cos(tilt), y * std::sin(tilt)}; };
  for (std::size_t star = 1; star < count; ++star) {
    const float inside = uniform(bits);
    const float radius = 0.2F + 0.9F * inside;
    const float angle = 2 * std::numbers::pi_v<float> * uniform(bits);
    const float speed =
        radius * std::sqrt((1 + disc_mass * inside) / std::pow(std::hypot(radius, softening), 3.0F));
    bodies.push_back(
        {centre + tilted(std::cos(angle), std::sin(angle)) * radius, disc_mass / static_cast<float>(count)});
    velocities.push_back(drift + tilted(-std::sin(angle), std::cos(angle)) * speed);
  }
}

Picture draw(const std::vector<Body<float>>& bodies) {
  Picture picture{900, 900, {6, 8, 20}};
  const double opacity = std::min(60 / std::sqrt(bodies.size()), 0.9);
  for (std::size_t i = 0; i < bodies.size(); ++i) {
    const Colour colour = i < bodies.size() / 2 ? Colour{255, 205, 130} : Colour{140, 195, 255};
    picture.paint(450 + 80 * bodies[i].position.x, 450 - 80 * bodies[i].position.y, colour, opacity);
  }
  return picture;
}

}  // namespace
}  // namespace science

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape): only a misdeclared flag throws
  using namespace science;
  std::size_t count = 4096;
  int steps = 600;
  float time_step = 0.02F;
  Program program{"Two galaxies pass each other.", "nbody.png"};
  program.flags.add_option("--bodies", count)->check(CLI::Range(2, 1 << 30));
  program.flags.add_option("--steps", steps)->check(CLI::PositiveNumber);
  program.flags.add_option("--time-step", time_step);
  return program.run(argc, argv, [&] {
    // Leapfrog is stable below 2 / frequency, and the fastest orbit is deep in a core.
    if (const double most = 2 * std::pow(softening, 1.5); !(std::abs(time_step) < most))
      throw std::invalid_argument(
          fmt::format("a time step of {} is unstable in the cores: it must be below {:.3}", time_step, most));
    std::vector<Body<float>> bodies;
    std::vector<aw::Vec3<float>> velocities;
    add_galaxy(count / 2, {-2.5F, -1.2F, 0}, {0.38F, -0.1F, 0}, 0.2F, bodies, velocities);
    add_galaxy(count - count / 2, {2.5F, 1.2F, 0}, {-0.38F, 0.1F, 0}, 0.9F, bodies, velocities);

    aw::Stream stream{aw::Device::open(program.device)};
    Gravity gravity{stream, bodies, velocities, softening};
    const float energy = gravity.energy();
    const aw::Vec3<float> momentum = gravity.momentum();
    const aw::Event start = stream.record();
    for (int step = 0; step < steps; ++step) gravity.step(time_step);
    const double seconds = stream.record().seconds_since(start);

    const aw::Vec3<float> gained = gravity.momentum() - momentum;
    fmt::print("{:.3g} interactions a second on {}\n", std::pow(count, 2) * steps / seconds,
               stream.device().info().name);
    fmt::print("energy changed by {:.1e} of itself, and momentum by {:.1e}\n", gravity.energy() / energy - 1,
               std::sqrt(dot(gained, gained)));
    draw(aw::download(stream, gravity.bodies())).save(program.picture);
  });
}
