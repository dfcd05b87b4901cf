#pragma once

#include <array>
#include <optional>
#include <string>

namespace CLI {
class App;
}

namespace cli {

/// What the flags of `cast` and `render` set.
struct MeshArguments {
  std::string device = "auto";
  std::string mesh;
  std::string output;
  std::string preset = "fast-queries";
  bool ray_tracing = false;

  std::string rays;
  std::string triangles;

  std::string mode = "ao";
  std::size_t width = 1024;
  std::size_t height = 768;
  int samples = 32;
  float field_of_view = 40;
  std::optional<std::array<double, 3>> eye;
  std::optional<std::array<double, 3>> target;
  std::array<double, 3> up{0, 1, 0};
};

void add_mesh_commands(CLI::App& app, MeshArguments& arguments);
void cast(const MeshArguments& arguments);
void render(const MeshArguments& arguments);

}  // namespace cli
