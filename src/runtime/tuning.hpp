#pragma once

#include <algorithm>
#include <vector>

#include "base/fail.hpp"
#include "base/hash.hpp"
#include "runtime/device_state.hpp"

namespace anywarp::runtime {

/// The tuning of one family of ops. `Knobs` is a struct of ints whose initialisers are the defaults.
template <class Knobs>
struct TuningTable {
  /// A field that `DeviceOptions::tuning` can set as "family.name".
  struct Knob {
    std::string_view name;
    int Knobs::* field;
    int least;
    int most;
  };

  /// `match` is a device's name, an architecture, a vendor or a kind of device, the first of these counting
  /// most. One with an API before it, as in "vulkan/nvidia", comes before the same without.
  struct Row {
    std::string_view match;
    Knobs knobs;
  };

  std::string_view family;
  std::vector<Knob> fields;
  std::vector<Row> rows;

  const Knobs& for_device(DeviceState& device) const {
    return device.remember<Knobs>(Hash().add(this).value(), [&] {
      auto knobs = std::make_shared<Knobs>(best_row(device.info()));
      for (const auto& [name, value] : device.options.tuning) override_knob(*knobs, name, value);
      return knobs;
    });
  }

 private:
  Knobs best_row(const DeviceInfo& info) const {
    for (const std::string& level :
         {info.name, info.architecture, info.vendor, std::string(name_of(info.kind))}) {
      for (const std::string& match : {fmt::format("{}/{}", name_of(info.api), level), level}) {
        if (const auto row = std::ranges::find(rows, match, &Row::match); row != rows.end())
          return row->knobs;
      }
    }
    return {};
  }

  void override_knob(Knobs& knobs, std::string_view name, int value) const {
    const std::size_t dot = name.find('.');
    if (name.substr(0, dot) != family) return;
    const auto knob = std::ranges::find(fields, name.substr(dot + 1), &Knob::name);
    if (knob == fields.end()) reject("tuning: {} has no knob '{}'", family, name);
    if (value < knob->least || value > knob->most) {
      reject("tuning: expected {} from {} to {}, but got {}", name, knob->least, knob->most, value);
    }
    knobs.*knob->field = value;
  }
};

}  // namespace anywarp::runtime
