#include "runtime/tuning_file.hpp"

#include <cstring>
#include <fstream>
#include <nlohmann/json.hpp>
#include <set>

#include "base/fail.hpp"
#include "base/files.hpp"
#include "base/fork.hpp"
#include "base/system.hpp"
#include "runtime/tuning.hpp"

namespace anywarp::runtime {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr std::uintmax_t most_bytes = 64 << 10;

/// A file is stale unless it has all of these.
Json identity_of(const DeviceInfo& device) {
  return {{"format", format_version},
          {"api", name_of(device.api)},
          {"device", device.name},
          {"driver", device.driver}};
}

/// The cpu's driver is this library, however it is built. A Vulkan driver's name ends with the compiler of
/// users' GLSL, which has no part in the tuned kernels.
bool is_driver_of(const DeviceInfo& device, const Json& saved) {
  const auto without_glslang = [](const std::string& name) { return name.substr(0, name.find(", glslang")); };
  return device.api == Api::cpu || without_glslang(saved.at("driver")) == without_glslang(device.driver);
}

void warn_once(const std::string& message) {
  struct Said {
    ShortMutex<> mutex;
    std::set<std::string> messages;
  };
  static Said& said = *new Said;
  const std::lock_guard lock(said.mutex);
  if (said.messages.insert(message).second) warn(message);
}

/// Throws with the reason not to use the file. A knob that another release wrote costs only itself.
Tuning parse(const fs::path& path, const DeviceInfo& device) {
  if (fs::file_size(path) > most_bytes) reject("it is larger than {} bytes", most_bytes);
  std::ifstream file(path, std::ios::binary);
  if (!file) reject("it cannot be read: {}", std::strerror(errno));
  const Json saved = Json::parse(file, [](int depth, auto&&...) {
    if (depth > 2) reject("it is nested too deeply");
    return true;
  });
  const Json identity = identity_of(device);
  for (const auto& [key, value] : identity.items()) {
    const bool matches = key == "driver" ? is_driver_of(device, saved) : saved.at(key) == value;
    if (!matches) reject("it is for {} {}, not {}", key, saved.at(key).dump(), value.dump());
  }
  Tuning knobs;
  for (const auto& [name, value] : saved.at("knobs").items()) {
    if (!value.is_number_integer())
      reject("expected a whole number for '{}', but got {}", name, value.dump());
    try {
      TuningFamily::require_valid(name, value.get<i64>());
      knobs[name] = value.get<int>();
    } catch (const Error& error) {
      warn_once(fmt::format("skipping a knob of {}: {}", path.string(), error.what()));
    }
  }
  return knobs;
}

}  // namespace

fs::path device_file(const char* variable, std::string_view subfolder, Api api,
                     std::string_view device_name) {
  fs::path folder = environment(variable);
  if (folder.empty() && !user_settings_folder().empty())
    folder = fs::path(user_settings_folder()) / subfolder;
  if (folder.empty() || folder == "off") return {};
  std::string name(device_name.substr(0, 100));
  std::ranges::replace_if(name, [](unsigned char c) { return c > 'z' || std::isalnum(c) == 0; }, '_');
  return folder / fmt::format("{}-{}.json", name_of(api), name);
}

fs::path tuning_path(const DeviceInfo& device) {
  return device_file("ANYWARP_TUNING_DIR", "anywarp", device.api, device.name);
}

Tuning load_tuning(const DeviceInfo& device) {
  const fs::path path = tuning_path(device);
  if (std::error_code unreachable; !fs::exists(path, unreachable)) return {};
  try {
    return parse(path, device);
  } catch (const std::exception& error) {
    warn_once(fmt::format("ignoring the tuning file {}: {}; run `anywarp tune` to replace it", path.string(),
                          error.what()));
    return {};
  }
}

void save_tuning(const DeviceInfo& device, Tuning knobs) {
  knobs.merge(load_tuning(device));
  Json contents = identity_of(device);
  contents["knobs"] = knobs;
  replace_stored_file(tuning_path(device), contents.dump(2) + '\n');
}

}  // namespace anywarp::runtime
