#pragma once

#include "support/on_device.hpp"

// A textured ball before a slanted wall, drawn exactly.

struct Drawing {
  aw::Camera camera;
  std::vector<aw::Rgb> pixels{};
  std::vector<float> depths{};
  std::vector<aw::Vec3<float>> normals{};
};

/// It stands at `centre`, and looks at the ball.
aw::Camera camera_at(const aw::Vec3<double>& centre, std::size_t width, std::size_t height);
Drawing draw(const aw::Camera& camera, double exposure = 1);
double distance_to_scene(const aw::Vec3<float>& point);
