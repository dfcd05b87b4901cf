#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "files.hpp"
#include "scene.hpp"

namespace cli {

void cast(const MeshArguments& arguments) {
  namespace fs = std::filesystem;
  if (!arguments.triangles.empty() && fs::weakly_canonical(fs::absolute(arguments.triangles)) ==
                                          fs::weakly_canonical(fs::absolute(arguments.output)))
    throw std::runtime_error("--triangles and --output name the same file");
  for (const std::string& path : {arguments.output, arguments.triangles}) {
    if (std::error_code error; fs::equivalent(path, arguments.mesh, error))
      throw std::runtime_error(path + ": the output would replace the mesh");
    require_writable(path);
  }
  const aw::io::NpyArray file = aw::io::read_npy(arguments.rays);
  if (file.shape.rank() == 0 || file.shape[file.shape.rank() - 1] != 6) {
    throw std::runtime_error(
        fmt::format("{}: expected rows of 6 numbers, an origin and a direction, but the shape is {}",
                    arguments.rays, to_string(file.shape)));
  }

  Scene scene(arguments);
  std::vector<float> numbers(file.shape.size());
  with_elements(file, [&](auto elements) {
    for (std::size_t i = 0; i < elements.size(); i += 6) {
      std::array<double, 6> row{};
      std::copy_n(&elements[i], 6, row.begin());
      const aw::Ray<float> ray = scene.frame.to_local(std::bit_cast<aw::Ray<double>>(row));
      std::memcpy(&numbers[i], &ray, sizeof ray);
    }
  });
  const auto rays = aw::upload(scene.stream, numbers).reshape(file.shape).rows_as<aw::Ray<float>>();
  const aw::Array<aw::Hit<float>> hits(scene.stream, rays.shape());
  aw::closest_hit(scene.stream, scene.bvh, rays, hits);
  save(scene.stream, hits.field(&aw::Hit<float>::distance), arguments.output);
  if (!arguments.triangles.empty())
    save(scene.stream, hits.field(&aw::Hit<float>::primitive), arguments.triangles);
}

}  // namespace cli
