// Feeds bytes to the parser that ANYWARP_FUZZ names. It may refuse them with an `Error`, and what it accepts
// must be sound.

#include <anywarp/error.hpp>
#include <anywarp/interrupt.hpp>
#include <anywarp/io/npy.hpp>
#include <anywarp/io/photos.hpp>
#include <anywarp/model.hpp>
#include <fstream>
#include <map>
#include <ranges>

#include "runtime/disk_cache.hpp"
#include "runtime/tuning.hpp"
#include "runtime/tuning_file.hpp"
#include "sim/code/module.hpp"

namespace {

namespace aw = anywarp;
namespace fs = std::filesystem;

struct Folder {
  Folder() {
    std::string name = fs::temp_directory_path() / "anywarp-fuzz-XXXXXX";
    path = mkdtemp(name.data());
    for (const char* variable : {"ANYWARP_CACHE_DIR", "ANYWARP_TUNING_DIR"})
      setenv(variable, path.c_str(), 1);
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }

  fs::path path;
};

fs::path write(const fs::path& path, std::string_view bytes) {
  fs::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

void npy(const fs::path& folder, std::string_view bytes) {
  const aw::io::NpyArray array = aw::io::read_npy(write(folder / "in.npy", bytes), {.complex = true});
  aw::io::write_npy(folder / "out.npy", array.dtype, array.shape, array.bytes, {array.is_complex});
  const aw::io::NpyArray again = aw::io::read_npy(folder / "out.npy", {.complex = true});
  require(again.shape == array.shape && again.bytes == array.bytes, "an array is read as it was written");
}

void image(const fs::path& folder, std::string_view bytes) {
  const aw::io::Image found = aw::io::read_image(write(folder / "image", bytes));
  require(!found.pixels.empty() && found.pixels.size() == found.width * found.height,
          "an image has its pixels");
}

void ptx(const fs::path& /*folder*/, std::string_view bytes) {
  aw::sim::Module module(std::string(bytes), "in.ptx");
  for (const std::string& symbol : module.kernel_symbols()) module.kernel(symbol);
}

/// The first byte picks the format, and "====" parts a COLMAP model's three files.
void cameras(const fs::path& folder, std::string_view bytes) {
  if (bytes.empty()) return;
  const fs::path scene = folder / std::to_string(static_cast<unsigned char>(bytes[0]) % 3);
  bytes.remove_prefix(1);
  if (scene.filename() == "0") {
    write(scene / "in_par.txt", bytes);
    for (const char* image : {"a.pgm", "b.pgm"}) write(scene / image, "P5 2 2 255 abcd");
  } else {
    for (const std::string stem : {"cameras", "images", "points3D"}) {
      write(scene / "sparse" / (stem + (scene.filename() == "1" ? ".txt" : ".bin")),
            bytes.substr(0, bytes.find("====")));
      bytes.remove_prefix(std::min(std::min(bytes.find("===="), bytes.size()) + 4, bytes.size()));
    }
  }
  const aw::io::PhotoSet set = aw::io::read_photo_set(scene);
  for (const aw::io::PhotoFile& photo : set.photos)
    require(photo.camera.fault() == nullptr, "cameras are sound");
  for (const aw::SparsePoint& point : set.points) {
    for (const std::size_t camera : point.seen_by)
      require(camera < set.photos.size(), "points name photographs");
  }
}

void cache(const fs::path& folder, std::string_view bytes) {
  const aw::runtime::DiskCache files;
  files.store("key", std::string(bytes));
  require(files.load("key") == bytes, "an entry is read as it was written");
  for (const fs::path& entry : fs::directory_iterator(folder)) write(entry, bytes);
  const std::string found = files.load("key");
  if (found.empty()) return;
  files.store("key", found);
  for (const fs::path& entry : fs::directory_iterator(folder)) {
    std::ifstream file(entry, std::ios::binary);
    require(std::string(std::istreambuf_iterator<char>(file), {}) == bytes,
            "only an entry as it is written is a hit");
  }
}

void tuning(const fs::path& /*folder*/, std::string_view bytes) {
  aw::DeviceInfo device;
  device.api = aw::Api::cuda;
  device.name = "card";
  device.driver = "1";
  write(aw::runtime::tuning_path(device), bytes);
  try {
    for (const auto& [name, value] : aw::runtime::load_tuning(device))
      aw::runtime::TuningFamily::require_valid(name, value);
  } catch (const aw::Error&) {
    require(false, "a bad file gives a warning and no knobs");
  }
}

/// It loads the model on the cpu device, and runs it on small inputs.
void onnx(const fs::path& folder, std::string_view bytes) {
  static aw::Stream stream(aw::Device::open("cpu"));
  write(folder / "model" / "weights", std::string(256, '\1'));
  const aw::InterruptCheck patience(
      [] { throw aw::Error(aw::ErrorCode::invalid_argument, "it is too slow"); });
  const aw::Model model(stream, write(folder / "model" / "in.onnx", bytes));
  aw::NamedTensors inputs;
  for (const aw::ModelPort& input : model.inputs()) {
    std::vector<std::size_t> extents;
    for (const aw::ModelPort::Axis& axis : input.shape.value_or(std::vector<aw::ModelPort::Axis>()))
      extents.push_back(axis.length.value_or(2));
    if (aw::Shape(extents).size() > 4096) return;
    inputs[input.name] = aw::np::ones(stream, aw::Shape(extents), input.type.value());
  }
  for (int call = 0; call < 2; ++call) {
    const aw::NamedTensors outputs = model(stream, inputs);
    for (const aw::ModelPort& output : model.outputs())
      require(outputs.contains(output.name), "it has its outputs");
  }
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Folder folder;
  static const auto parser = [] {
    const std::map<std::string, decltype(&npy)> parsers{
        {"npy", npy},     {"image", image},   {"ptx", ptx},  {"cameras", cameras},
        {"cache", cache}, {"tuning", tuning}, {"onnx", onnx}};
    const char* name = std::getenv("ANYWARP_FUZZ");
    require(name != nullptr && parsers.contains(name),
            "set ANYWARP_FUZZ to npy, image, ptx, cameras, cache, tuning or onnx");
    return parsers.at(name);
  }();
  try {
    parser(folder.path, {reinterpret_cast<const char*>(data), size});
  } catch (const aw::Error&) {  // NOLINT(bugprone-empty-catch)
  }
  return 0;
}
