// Probes as JSON, and where they are kept.

#include <cmath>
#include <nlohmann/json.hpp>

#include "anywarp/probe.hpp"
#include "base/fail.hpp"
#include "base/files.hpp"
#include "runtime/tuning_file.hpp"

namespace anywarp {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int format_version = 1;
constexpr std::string_view kind = "anywarp probe";
constexpr std::uintmax_t most_bytes = 64 << 10;

double positive(const Json& value, const std::string& name) {
  if (!value.is_number() || !(value.get<double>() > 0) || !std::isfinite(value.get<double>()))
    reject("expected a number above zero in '{}', but got {}", name, value.dump().substr(0, 40));
  return value.get<double>();
}

std::vector<Probe::Point> parse_curve(const Json& points, const std::string& name) {
  std::vector<Probe::Point> curve;
  for (const Json& point : points) {
    const Probe::Point next{positive(point.at(0), name), positive(point.at(1), name)};
    if (!curve.empty() && next.x <= curve.back().x) reject("the sizes in '{}' do not rise", name);
    curve.push_back(next);
  }
  if (curve.empty()) reject("'{}' has no points", name);
  return curve;
}

Probe parse(const std::string& text) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
    reject("it is in UTF-16: save it as UTF-8");
  const Json file = Json::parse(text, [](int depth, auto&&...) {
    if (depth > 5) reject("it is nested too deeply");
    return true;
  });
  if (!file.is_object() || file.value("kind", Json()) != kind) reject("`anywarp probe` did not write it");
  if (file.at("format") != format_version)
    reject("it has format {}, and this version reads {}", file.at("format").dump(), format_version);

  constexpr std::array apis{Api::cuda, Api::opencl, Api::vulkan, Api::cpu};
  const auto* api =
      std::ranges::find(apis, file.at("api").get<std::string>(), [](Api each) { return name_of(each); });
  if (api == apis.end()) reject("its API is {}", file.at("api").dump());
  Probe probe{*api, file.at("device"), file.at("driver")};
  file.at("missing").get_to(probe.missing);
  for (const auto& [name, value] : file.at("curves").items()) probe.curves[name] = parse_curve(value, name);
  constexpr std::array<std::string_view, 7> others{"kind",   "format", "api",    "device",
                                                   "driver", "curves", "missing"};
  for (const auto& [name, value] : file.items()) {
    if (!value.is_null() && std::ranges::count(others, name) == 0)
      probe.figures[name] = positive(value, name);
  }
  return probe;
}

fs::path saved_path(Api api, std::string_view device_name) {
  return runtime::device_file("ANYWARP_PROBE_DIR", "anywarp/probes", api, device_name);
}

}  // namespace

std::optional<double> Probe::figure(std::string_view name) const {
  const auto found = figures.find(name);
  return found != figures.end() ? std::optional(found->second) : std::nullopt;
}

std::string Probe::json() const {
  Json file{{"kind", kind},
            {"format", format_version},
            {"api", name_of(api)},
            {"device", device},
            {"driver", driver}};
  for (const auto& [name, value] : figures) file[name] = value;
  for (const auto& [name, reason] : missing) file[name] = nullptr;
  file["missing"] = missing;
  Json& all = file["curves"] = Json::object();
  for (const auto& [name, curve] : curves) {
    for (const Point& point : curve) all[name].push_back({point.x, point.y});
  }
  return file.dump(1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Probe read_probe(const fs::path& path) {
  if (std::error_code unknown;
      fs::is_regular_file(path, unknown) && fs::file_size(path, unknown) > most_bytes)
    fail(ErrorCode::io, "{} is no probe file: it is larger than 64 KiB", path.string());
  const std::string text = read_file(path);
  try {
    return parse(text);
  } catch (const std::exception& error) {
    fail(ErrorCode::io, "{} is no usable probe file: {}", path.string(), error.what());
  }
}

fs::path save_probe(const Probe& probe) {
  fs::path path = saved_path(probe.api, probe.device);
  const auto earlier = probe.is_complete() ? std::nullopt : saved_probe(probe.api, probe.device);
  if (path.empty() || (earlier && earlier->is_complete())) return {};
  replace_stored_file(path, probe.json());
  return path;
}

std::optional<Probe> saved_probe(Api api, std::string_view device_name) {
  const fs::path path = saved_path(api, device_name);
  if (std::error_code unreachable; !fs::exists(path, unreachable)) return std::nullopt;
  Probe probe = read_probe(path);
  if (probe.api != api || probe.device != device_name) {
    fail(ErrorCode::io, "{} is the probe of another device, {} through {}: run `anywarp probe` to replace it",
         path.string(), probe.device, name_of(probe.api));
  }
  return probe;
}

}  // namespace anywarp
