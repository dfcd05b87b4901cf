#include "anywarp/io/mesh.hpp"

#include <assimp/DefaultIOSystem.h>
#include <assimp/MemoryIOWrapper.h>
#include <assimp/postprocess.h>
#include <assimp/scene.h>
#include <fmt/core.h>

#include <algorithm>
#include <assimp/DefaultLogger.hpp>
#include <assimp/Importer.hpp>
#include <charconv>
#include <mutex>

#include "io/file.hpp"
#include "io/mesh_checks.hpp"

namespace anywarp::io {
namespace {

namespace fs = std::filesystem;

/// Nodes may repeat a mesh, so a small file can stand for many.
constexpr std::size_t most_triangles = 1 << 27;

/// Assimp drops a glTF face whose index is out of range, and tells only its log, which is global.
class DroppedFaces : Assimp::LogStream {
 public:
  DroppedFaces() {
    if (owns_log_) Assimp::DefaultLogger::create(nullptr, Assimp::Logger::NORMAL, 0);
    Assimp::DefaultLogger::get()->attachStream(this, Assimp::Logger::Warn);
  }
  DroppedFaces(const DroppedFaces&) = delete;
  DroppedFaces& operator=(const DroppedFaces&) = delete;
  ~DroppedFaces() override {
    Assimp::DefaultLogger::get()->detachStream(this, Assimp::Logger::Warn);
    if (owns_log_) Assimp::DefaultLogger::kill();
  }

  bool any = false;

 private:
  void write(const char* message) override {
    any |= std::string_view(message).find("out-of-range indices") != std::string_view::npos;
  }

  static inline std::mutex mutex;
  std::lock_guard<std::mutex> lock_{mutex};
  bool owns_log_ = Assimp::DefaultLogger::isNullLogger();
};

/// Gives Assimp the checked bytes of the file itself. A glTF's buffers come from beside it.
class CheckedFile : public Assimp::DefaultIOSystem {
 public:
  CheckedFile(std::string path, std::string bytes) : path_(std::move(path)), bytes_(std::move(bytes)) {}

  Assimp::IOStream* Open(const char* path, const char* mode) override {
    if (path != path_)
      return DefaultIOSystem::Open(DefaultIOSystem::Exists(path) ? path : unescaped(path).c_str(), mode);
    return new Assimp::MemoryIOStream(reinterpret_cast<const std::uint8_t*>(bytes_.data()), bytes_.size());
  }
  bool Exists(const char* path) const override { return path == path_ || DefaultIOSystem::Exists(path); }

 private:
  /// Their names are URIs.
  static std::string unescaped(std::string name) {
    for (std::size_t at = 0; (at = name.find('%', at)) != std::string::npos && at + 2 < name.size(); ++at) {
      unsigned char byte = 0;
      if (std::from_chars(&name[at + 1], &name[at + 3], byte, 16).ptr == &name[at + 3])
        name.replace(at, 3, 1, static_cast<char>(byte));
    }
    return name;
  }

  std::string path_;
  std::string bytes_;
};

const aiScene& import(Assimp::Importer& importer, const fs::path& path) {
  std::string format = path.extension().string();
  std::ranges::transform(format, format.begin(), [](unsigned char c) { return std::tolower(c); });
  if (format != ".obj" && format != ".ply" && format != ".stl" && format != ".gltf" && format != ".glb")
    fail_on(path, "expected a name that ends in .obj, .ply, .stl, .gltf or .glb");
  std::string bytes = read_text(path);
  if (bytes.empty()) fail_on(path, "it has no triangles: it is empty");
  bytes = format == ".obj"   ? plain_obj(path, std::move(bytes))
          : format == ".ply" ? plain_ply(path, bytes)
          : format == ".stl" ? plain_stl(path, std::move(bytes))
                             : checked_gltf(path, std::move(bytes));

  const DroppedFaces dropped;
  const std::string name = fs::path(path).replace_extension(format);
  importer.SetIOHandler(new CheckedFile(name, std::move(bytes)));
  const aiScene* scene = importer.ReadFile(name, 0);
  if (dropped.any) fail_on(path, "a face has an index out of range");
  if (scene == nullptr) fail_on(path, importer.GetErrorString());
  return *scene;
}

/// Before Assimp triangulates, which follows the indices. False if there is no polygon.
bool check_faces(const fs::path& path, const aiScene& scene) {
  bool has_polygons = false;
  for (const aiMesh* mesh : std::span(scene.mMeshes, scene.mNumMeshes)) {
    for (const aiFace& face : std::span(mesh->mFaces, mesh->mFaces != nullptr ? mesh->mNumFaces : 0)) {
      has_polygons |= face.mNumIndices >= 3;
      for (const unsigned index : std::span(face.mIndices, face.mNumIndices)) {
        if (index >= mesh->mNumVertices)
          fail_on(path, fmt::format("a face has the index {}, which is out of range for {} vertices",
                                    static_cast<int>(index), mesh->mNumVertices));
      }
    }
  }
  return has_polygons;
}

struct Instance {
  const aiMesh* mesh;
  aiMatrix4x4 transform;
};

std::vector<Instance> instances_in(const aiScene& scene) {
  std::vector<Instance> instances;
  std::vector<std::pair<const aiNode*, aiMatrix4x4>> waiting;
  if (scene.mRootNode != nullptr) waiting.emplace_back(scene.mRootNode, aiMatrix4x4());
  while (!waiting.empty()) {
    const aiNode* node = waiting.back().first;
    const aiMatrix4x4 transform = waiting.back().second * node->mTransformation;
    waiting.pop_back();
    for (const unsigned index : std::span(node->mMeshes, node->mNumMeshes))
      instances.push_back({scene.mMeshes[index], transform});
    for (unsigned i = node->mNumChildren; i-- > 0;) waiting.emplace_back(node->mChildren[i], transform);
  }
  return instances;
}

void append(Mesh& all, const Instance& instance) {
  const auto first = static_cast<std::uint32_t>(all.vertices.size());
  const std::size_t triangles_before = all.triangles.size();
  for (const aiFace& face : std::span(instance.mesh->mFaces, instance.mesh->mNumFaces)) {
    if (face.mNumIndices == 3)
      all.triangles.push_back({first + face.mIndices[0], first + face.mIndices[1], first + face.mIndices[2]});
  }
  if (all.triangles.size() == triangles_before) return;
  for (const aiVector3D& vertex : std::span(instance.mesh->mVertices, instance.mesh->mNumVertices)) {
    const aiVector3D placed = instance.transform == aiMatrix4x4() ? vertex : instance.transform * vertex;
    all.vertices.push_back({placed.x, placed.y, placed.z});
  }
}

}  // namespace

Mesh read_mesh(const fs::path& path) {
  Assimp::Importer importer;
  Mesh all;
  if (check_faces(path, import(importer, path))) {
    const aiScene* scene = importer.ApplyPostProcessing(aiProcess_Triangulate);
    if (scene == nullptr) fail_on(path, importer.GetErrorString());
    const std::vector<Instance> instances = instances_in(*scene);
    std::size_t corners = 0;
    for (const Instance& instance : instances)
      corners +=
          std::max<std::size_t>(3 * std::size_t{instance.mesh->mNumFaces}, instance.mesh->mNumVertices);
    if (corners > 3 * most_triangles)
      fail_on(path, fmt::format("it has more than {} triangles", most_triangles));
    for (const Instance& instance : instances) append(all, instance);
  }
  if (all.triangles.empty()) fail_on(path, "it has no triangles");
  return all;
}

}  // namespace anywarp::io
