#include "runtime/tuning.hpp"

#include "base/fail.hpp"

namespace anywarp::runtime {
namespace {

std::vector<const TuningFamily*>& families() {
  static auto& enrolled = *new std::vector<const TuningFamily*>;
  return enrolled;
}

}  // namespace

TuningFamily::TuningFamily(std::string_view family, std::vector<std::string_view> ops, MakeTrial trial)
    : name(family), serves(std::move(ops)), make_trial(trial) {
  families().insert(std::ranges::upper_bound(families(), name, {}, &TuningFamily::name), this);
}

std::span<const TuningFamily* const> TuningFamily::all() { return families(); }

void TuningFamily::require_valid(std::string_view name, i64 value) {
  for (const TuningFamily* family : all()) {
    for (const Knob& knob : family->knobs) {
      if (family->full_name(knob) != name) continue;
      if (value >= knob.least && value <= knob.most) return;
      reject("tuning: expected {} from {} to {}, but got {}", name, knob.least, knob.most, value);
    }
  }
  reject("tuning: there is no knob '{}'", name);
}

std::vector<std::string> TuningFamily::matches(const DeviceInfo& device) {
  std::vector<std::string> names;
  for (const std::string& level :
       {device.name, device.architecture, device.vendor, std::string(name_of(device.kind))}) {
    names.insert(
        names.end(),
        {fmt::format("{}/{}", name_of(device.api == Api::sim ? Api::cuda : device.api), level), level});
  }
  return names;
}

}  // namespace anywarp::runtime
