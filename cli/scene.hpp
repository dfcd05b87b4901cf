#pragma once

#include <anywarp/anywarp.hpp>
#include <anywarp/io/mesh.hpp>

#include "meshes.hpp"

namespace cli {

namespace aw = anywarp;

/// The command's mesh on its device, where all positions are in the local frame.
struct Scene {
  explicit Scene(const MeshArguments& arguments)
      : stream(aw::Device::open(
            arguments.ray_tracing && arguments.device == "auto" ? "vulkan" : arguments.device,
            {.ray_tracing = arguments.ray_tracing})),
        mesh(aw::io::read_mesh(arguments.mesh)),
        frame(mesh.precise_vertices),
        local_vertices(frame.to_local(mesh.precise_vertices)),
        vertices(aw::upload(stream, local_vertices)),
        triangles(aw::upload(stream, mesh.triangles)),
        bvh(stream, vertices, triangles,
            {arguments.preset == "fast-build" ? aw::BvhPreset::fast_build : aw::BvhPreset::fast_queries}) {}

  aw::Stream stream;
  aw::io::Mesh mesh;
  aw::LocalFrame frame;
  std::vector<aw::Vec3<float>> local_vertices;
  aw::Array<aw::Vec3<float>> vertices;
  aw::Array<aw::Triangle> triangles;
  aw::Bvh bvh;
};

}  // namespace cli
