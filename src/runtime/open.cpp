// Finding devices, and opening one by its id.

#include <algorithm>
#include <charconv>

#include "base/fail.hpp"
#include "base/system.hpp"
#include "runtime/device_state.hpp"

namespace anywarp {
namespace {

/// In the order that `auto` prefers for one card. Vulkan has subgroups where OpenCL often has none.
constexpr std::array apis{Api::cuda, Api::vulkan, Api::opencl, Api::cpu, Api::sim};

struct Choice {
  Api api = Api::cpu;
  std::size_t index = 0;

  std::string id() const {
    return api >= Api::cpu && index == 0 ? std::string(name_of(api))
                                         : fmt::format("{}:{}", name_of(api), index);
  }
};

void list_api(Api api, DeviceList& list) {
  if (api != Api::cpu) {
    if (forked()) {
      return list.absent.push_back(
          {api, "this process was forked after a driver had started, and drivers do not survive a fork",
           "use the cpu device, fork first, or start a new program"});
    }
    watch_for_fork();
  }
  try {
    std::size_t index = 0;
    for (DeviceInfo& info : driver::backend(api).list()) {
      info.id = Choice{api, index++}.id();
      list.devices.push_back(std::move(info));
    }
  } catch (const driver::Absence& absence) {
    list.absent.push_back({api, absence.reason, absence.remedy});
  } catch (const Error& error) {
    if (api == Api::cpu) throw;
    list.absent.push_back({api, error.what(), "update or reinstall the driver"});
  }
}

Choice parse(std::string_view id, std::string_view origin) {
  const std::size_t colon = id.find(':');
  const auto* api = std::ranges::find(apis, id.substr(0, colon), [](Api each) { return name_of(each); });
  Choice choice;
  bool valid = api != apis.end();
  if (valid && colon != std::string_view::npos) {
    const auto [end, error] = std::from_chars(id.data() + colon + 1, id.data() + id.size(), choice.index);
    valid = error == std::errc() && end == id.data() + id.size();
  }
  if (!valid) {
    reject(
        "unknown device '{}'{}: expected auto, cpu, sim, or cuda, opencl or vulkan with an optional number, "
        "as in "
        "vulkan:1",
        id, origin);
  }
  choice.api = *api;
  return choice;
}

Choice best_device() {
  DeviceList list;
  const auto best = [&] { return std::ranges::min_element(list.devices, {}, &DeviceInfo::kind); };
  for (const Api api : apis) {
    list_api(api, list);
    // Starting another driver takes time, and could find nothing better.
    if (!list.devices.empty() && (best()->kind == DeviceKind::discrete_gpu || api == Api::cpu)) break;
  }
  return parse(best()->id, "");
}

Choice choose(std::string_view id) {
  const std::string preferred = id == "auto" ? environment("ANYWARP_DEVICE") : std::string(id);
  if (id == "auto" && (preferred.empty() || preferred == "auto")) return best_device();
  const std::string_view origin = id == "auto" ? " (from ANYWARP_DEVICE)" : "";
  const Choice choice = parse(preferred, origin);
  DeviceList list;
  list_api(choice.api, list);
  if (!list.absent.empty()) {
    fail(ErrorCode::no_device, "no device '{}'{}: {}; {}", preferred, origin, list.absent[0].reason,
         list.absent[0].remedy);
  }
  if (choice.index >= list.devices.size()) {
    fail(ErrorCode::no_device, "no device '{}'{}: the last one is {}", preferred, origin,
         list.devices.back().id);
  }
  return choice;
}

}  // namespace

DeviceList list_devices() {
  DeviceList list;
  for (const Api api : apis) list_api(api, list);
  return list;
}

Device Device::open(std::string_view id, const DeviceOptions& options) {
  struct OpenDevices {
    /// Held while a driver opens a device.
    LongMutex mutex;
    ShortMutex<> changing;
    std::vector<std::weak_ptr<runtime::DeviceState>> states;
  };
  static OpenDevices& known = *new OpenDevices;

  const Choice choice = choose(id);
  const DeviceOptions resolved = runtime::resolve(options);
  const std::lock_guard lock(known.mutex);
  for (const auto& candidate : known.states) {
    auto state = candidate.lock();
    if (state && state->info().id == choice.id() && state->options == resolved)
      return Device(std::move(state));
  }
  driver::Backend& backend = driver::backend(choice.api);
  if (options.ray_tracing && !backend.list()[choice.index].capabilities.ray_tracing) {
    fail(ErrorCode::unsupported, "{} has no ray-tracing pipeline, which only some Vulkan devices offer",
         choice.id());
  }
  const auto open_driver = [&] {
    if (options.ray_tracing) return backend.open_for_ray_tracing(choice.index);
    return options.restrictions.compiler ? backend.open(choice.index) : backend.open_evaluator(choice.index);
  };
  auto state = make_fork_safe<runtime::DeviceState>(open_driver(), choice.id(), resolved);
  const std::lock_guard changing(known.changing);
  std::erase_if(known.states, [](const auto& other) { return other.expired(); });
  known.states.push_back(state);
  return Device(std::move(state));
}

}  // namespace anywarp
