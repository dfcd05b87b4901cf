// The simulations of examples/science, against their physics.

#include <numbers>

#include "science/monte_carlo.hpp"
#include "science/nbody.hpp"
#include "science/wave.hpp"
#include "support/on_device.hpp"

namespace {

using namespace science;
using std::numbers::pi;
using Vector = aw::Vec3<float>;

DEVICE_SUITE(Bodies);
DEVICE_SUITE(MonteCarlo);

template <class T>
double length(const aw::Vec3<T>& v) {
  return std::sqrt(dot(v, v));
}

std::pair<std::vector<Body<float>>, std::vector<Vector>> cloud(const std::vector<float>& numbers) {
  std::vector<Body<float>> bodies;
  std::vector<Vector> velocities;
  for (const float* n = numbers.data(); n < numbers.data() + numbers.size(); n += 7) {
    bodies.push_back({{n[0], n[1], n[2]}, (1.5F + n[3]) * 7 / static_cast<float>(numbers.size())});
    velocities.push_back(Vector{n[4], n[5], n[6]} * 0.4F);
  }
  return {bodies, velocities};
}

TEST_P(Bodies, PullAsNewtonSays) {
  for (const std::size_t count : {1, 128, 259}) {
    const auto [bodies, velocities] = cloud(random<float>(7 * count));
    const Gravity gravity{stream, bodies, velocities, 0.01F};
    const std::vector<Vector> found = get(gravity.accelerations());
    double energy = 0;
    for (std::size_t i = 0; i < count; ++i) {
      aw::Vec3<double> pull{};
      energy += bodies[i].mass * dot(velocities[i], velocities[i]) / 2;
      for (std::size_t j = 0; j < count; ++j) {
        const Vector offset = bodies[j].position - bodies[i].position;
        const double distance = std::hypot(length(offset), 0.01);
        pull += offset * (bodies[j].mass / std::pow(distance, 3));
        energy -= j < i ? bodies[i].mass * bodies[j].mass / distance : 0;
      }
      ASSERT_LE(length(found[i] - pull), 2e-5 * length(pull)) << i << " of " << count;
    }
    EXPECT_NEAR(gravity.energy(), energy, 1e-5);
  }
}

TEST_P(Bodies, KeepEnergyAndMomentum) {
  const auto start = cloud(random<float>(7 * 200));
  const auto energy_error = [&](int steps) {
    Gravity gravity{stream, start.first, start.second, 0.1F};
    const float energy = gravity.energy();
    const Vector momentum = gravity.momentum();
    for (int step = 0; step < steps; ++step) gravity.step(1.5F / static_cast<float>(steps));
    EXPECT_LT(length(gravity.momentum() - momentum), 1e-6);
    EXPECT_GT(length(get(gravity.bodies())[0].position - start.first[0].position), 0.1);
    return std::abs(gravity.energy() / energy - 1);
  };
  const double error = energy_error(150);
  EXPECT_LT(error, 3e-4);
  EXPECT_NEAR(energy_error(75) / error, 4, 1);  // Leapfrog is of second order.
}

TEST_P(Bodies, TwoOrbitWithKeplersPeriod) {
  // Masses of 3 and 1, from the far end of an ellipse with a semi-major axis of 1 and an eccentricity of 0.3.
  const float speed = std::sqrt(4 * 0.7F / 1.3F);
  Gravity gravity{stream,
                  {{{-1.3F / 4, 0, 0}, 3}, {{1.3F * 3 / 4, 0, 0}, 1}},
                  {{0, -speed / 4, 0}, {0, speed * 3 / 4, 0}},
                  1e-6F};
  constexpr float time_step = 0.008F;
  for (int step = 0; step < 380; ++step) gravity.step(time_step);
  const float before = get(gravity.bodies())[1].position.y;
  for (int step = 0; step < 24; ++step) gravity.step(time_step);
  const Vector after = get(gravity.bodies())[1].position;
  const double period = time_step * (380 + 24 * before / (before - after.y));
  EXPECT_NEAR(period, 2 * pi / std::sqrt(4), 1e-3);
  EXPECT_NEAR(after.x, 1.3 * 3 / 4, 0.01);
}

TEST_P(MonteCarlo, ErrorBarsHoldTheTruthAsOftenAsTheyShould) {
  const auto product = [](const auto& x) { return x[0] * x[1] * x[2] * x[3] * x[4]; };
  const double deviation = std::sqrt(std::pow(3, -5) - std::pow(4, -5));
  int inside = 0;
  for (u64 seed = 0; seed < 100; ++seed) {
    const Estimate estimate = integrate<5, float>(stream, product, 2500, seed);
    EXPECT_NEAR(estimate.error * 50 / deviation, 1, 0.25);
    inside += std::abs(estimate.value - 1.0 / 32) < estimate.error ? 1 : 0;
  }
  EXPECT_NEAR(inside, 68, 12);
}

TEST_P(MonteCarlo, StoresNoSamplesAndSurvivesALargeMean) {
  device.trim();
  const std::size_t before = device.statistics().peak_bytes_in_use;
  const auto raised = [](const auto& x) { return 1000 + x[0]; };
  const Estimate estimate = can().float64 ? integrate<1>(stream, raised, 1 << 19, 7)
                                          : integrate<1, float>(stream, raised, 1 << 19, 7);
  EXPECT_NEAR(estimate.error * std::sqrt(12 << 19), 1, 0.01);
  EXPECT_NEAR(estimate.value, 1000.5, 4 * estimate.error);
  EXPECT_LT(device.statistics().peak_bytes_in_use - before, 1U << 19);
}

class Waves : public OnDevice {
 protected:
  void SetUp() override {
    if (can().max_block_size < tile_x / 4 * tile_y) GTEST_SKIP() << "its blocks are too small";
  }
  /// Long runs are too slow on the simulator and in checked mode.
  bool is_fast() const { return device.info().api != aw::Api::sim && !device.checked(); }

  /// With a speed of 1.
  Wave uniform(const aw::Shape& shape, const WaveOptions& options) {
    const aw::Array<float> speeds{stream, shape};
    aw::fill(stream, speeds, 1);
    return {stream, speeds, options};
  }

  /// A bell that starts at rest, in a cube whose edge is 16 of its widths. Gives the worst error over the
  /// peak.
  double error_of_bell(int cells, double time_step, int steps) {
    const double spacing = 16.0 / cells;
    const auto exact = [&](double time) {
      const auto term = [](double s) { return s * std::exp(-s * s / 2); };
      std::vector<float> field;
      for (int i = 0; i < cells * cells * cells; ++i) {
        const std::div_t row = std::div(i, cells);
        const std::div_t plane = std::div(row.quot, cells);
        const double r = length(
            aw::Vec3<double>{row.rem * spacing - 7.9, plane.rem * spacing - 7.9, plane.quot * spacing - 7.9});
        field.push_back(static_cast<float>((term(r - time) + term(r + time)) / (2 * r)));
      }
      return field;
    };
    Wave wave = uniform({cells, cells, cells}, {spacing, time_step, 0});
    aw::upload(stream, exact(0), wave.pressure());
    aw::upload(stream, exact(-time_step), wave.earlier_pressure());
    for (int step = 0; step < steps; ++step) wave.step();
    const auto expected = put(exact(steps * time_step)).reshape(wave.pressure().shape());
    return aw::transform_reduce(
               stream, wave.pressure(), expected, [](auto a, auto b) { return abs(a - b); }, aw::maximum)
        .read(stream);
  }
};
INSTANTIATE_TEST_SUITE_P(, Waves, testing::ValuesIn(targets()));

TEST_P(Waves, ConvergeToTheExactSolution) {
  const double coarse_in_time = error_of_bell(32, 0.2, 4);
  EXPECT_LT(coarse_in_time, 0.01);
  if (!is_fast()) return;
  EXPECT_NEAR(std::log2(coarse_in_time / error_of_bell(32, 0.1, 8)), 2, 0.4);
  EXPECT_GT(std::log2(error_of_bell(20, 0.01, 40) / error_of_bell(40, 0.01, 40)), 6);
}

TEST_P(Waves, ASourceArrivesOnTimeAndTheEdgesAbsorbIt) {
  if (!is_fast()) GTEST_SKIP() << "it is slow";
  constexpr double frequency = 0.1;
  constexpr double time_step = 0.25;
  constexpr int distance = 9;
  Wave wave = uniform({67, 64, 66}, {1, time_step, 20});
  const aw::Array<float> trace{stream, 340};
  for (std::size_t step = 0; step < trace.size(); ++step) {
    aw::copy(stream, wave.pressure().at(33 + distance).at(32).at(33), trace.at(step));
    wave.step();
    wave.emit({33, 32, 33}, ricker(step * time_step, frequency));
  }
  // Without the sponge, echoes come from step 220 on.
  const std::vector<float> heard = get(trace);
  for (std::size_t step = 0; step < heard.size(); ++step)
    ASSERT_NEAR(heard[step] * 4 * pi * distance, ricker(step * time_step - distance, frequency), 0.025)
        << step;
}

TEST_P(Waves, AnUnstableStepIsRefusedWithTheLimit) {
  EXPECT_NO_THROW(uniform({2, 2, 2}, {10, 4.52}));
  try {
    uniform({2, 2, 2}, {10, 4.54});
    ADD_FAILURE();
  } catch (const std::invalid_argument& error) {
    EXPECT_TRUE(std::string_view(error.what()).ends_with("below 4.52856 s")) << error.what();
  }
}

}  // namespace
