// A step of each simulation in examples/science.

#include <fmt/core.h>

#include "data.hpp"
#include "science/monte_carlo.hpp"
#include "science/nbody.hpp"
#include "science/wave.hpp"

namespace bench {
namespace {

using namespace science;

Peer no_peer(const aw::Device& /*device*/) { return {}; }

Workload gravity(std::size_t count) {
  const auto numbers = random_values<float>(3 * count, 1);
  std::vector<Body<float>> bodies;
  for (const float* n = numbers->data(); bodies.size() < count; n += 3)
    bodies.push_back({{n[0], n[1], n[2]}, 1 / static_cast<float>(count)});
  const auto trial = [=](aw::Stream& stream) {
    const auto system = std::make_shared<Gravity>(stream, bodies, std::vector<aw::Vec3<float>>(count), 0.01F);
    const auto check = [=, &stream] {
      const auto moved = aw::download(stream, system->bodies());
      const auto found = aw::download(stream, system->accelerations());
      return holds_for_each(64, [&](std::size_t sample) {
        const std::size_t i = random_bits(sample) % count;
        aw::Vec3<double> error{found[i].x, found[i].y, found[i].z};
        for (const Body<float>& other : moved) {
          const aw::Vec3<float> offset = other.position - moved[i].position;
          error -= offset * (other.mass / std::pow(dot(offset, offset) + 1e-4, 1.5));
        }
        return dot(error, error) < 1e-9;
      });
    };
    return Trial{.run = [=] { system->step(1e-4F); },
                 .check = check,
                 .remark = fmt::format("{:.4g} interactions", std::pow(count, 2))};
  };
  return {trial, no_peer};
}

/// The peer copies as many bytes as 16 for each cell come to.
Workload wave(std::size_t side) {
  const std::size_t cells = side * side * side;
  const auto host = random_values<float>(2 * cells, 1);
  const auto trial = [=](aw::Stream& stream) {
    const aw::Array<float> speeds{stream, {side, side, side}};
    aw::fill(stream, speeds, 1);
    const auto field = std::make_shared<Wave>(stream, speeds, WaveOptions{1, 0.25});
    aw::upload(stream, std::span(*host).first(cells), field->pressure());
    const auto check = [=, &stream] {
      const std::vector<float> after = aw::download(stream, field->pressure());
      return holds_for_each(4096, [&](std::size_t sample) {
        const auto inner = [&](int axis) { return 32 + random_bits(3 * sample + axis) % (side - 64); };
        const std::size_t i = (inner(0) * side + inner(1)) * side + inner(2);
        double laplacian = -3 * stencil[0] * (*host)[i];
        for (const std::size_t stride : {std::size_t{1}, side, side * side}) {
          for (int d = 0; d <= reach; ++d)
            laplacian += stencil[d] * ((*host)[i - d * stride] + (*host)[i + d * stride]);
        }
        return std::abs(2 * (*host)[i] + laplacian / 16 - after[i]) < 1e-5;
      });
    };
    return Trial{[=] { field->step(); }, check};
  };
  return {trial, [=](const aw::Device& device) {
            return make_peer("copy/f32", device.info().name, {{host->data(), 2 * cells}});
          }};
}

Workload monte_carlo(std::size_t samples) {
  const auto trial = [=](aw::Stream& stream) {
    const auto estimate = std::make_shared<Estimate>();
    const auto product = [](const auto& x) { return x[0] * x[1] * x[2] * x[3]; };
    return Trial{[=, &stream] { *estimate = integrate<4, float>(stream, product, samples, 1); },
                 [=] { return std::abs(estimate->value - 1.0 / 16) < 4 * estimate->error; }};
  };
  return {trial, no_peer};
}

}  // namespace

void add_science_cases(std::vector<Case>& cases) {
  add_cases(cases, "nbody/f32", {1 << 18}, gravity);
  cases.push_back({"wave/f32/512", false, [] { return wave(512); }});
  add_cases(cases, "monte-carlo/f32", {1 << 28}, monte_carlo);
}

}  // namespace bench
