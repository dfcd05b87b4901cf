#pragma once

#include <algorithm>
#include <vector>

#include "anywarp/detail/raw_view.hpp"
#include "base/hash.hpp"
#include "runtime/device_state.hpp"

namespace anywarp::runtime {

/// Typical work of one family, for the tuner. Its outputs have the same bits under every tuning.
struct Trial {
  std::function<void()> run;
  detail::Columns outputs;
};

/// The knobs of one family of ops. Each family is a static object, and enrols itself.
class TuningFamily {
 public:
  /// `DeviceOptions::tuning` and tuning files set it as "family.name".
  struct Knob {
    std::string_view name;
    int least;
    int most;
    /// What the tuner tries.
    std::vector<int> candidates{};
  };
  /// Makes a trial on about `count` elements.
  using MakeTrial = Trial (*)(Stream& stream, std::size_t count);

  TuningFamily(const TuningFamily&) = delete;
  TuningFamily& operator=(const TuningFamily&) = delete;
  virtual ~TuningFamily() = default;

  /// In the order of their names.
  static std::span<const TuningFamily* const> all();
  /// Throws unless `name` is a knob of some family, and `value` lies in its range.
  static void require_valid(std::string_view name, i64 value);

  /// What the table has for a device, before any tuning file or option.
  virtual Tuning shipped(const DeviceInfo& device) const = 0;
  std::string full_name(const Knob& knob) const { return std::string(name) + '.' + std::string(knob.name); }

  const std::string_view name;
  /// The other ops whose speed depends on it.
  const std::vector<std::string_view> serves;
  const MakeTrial make_trial;
  std::vector<Knob> knobs;

 protected:
  TuningFamily(std::string_view family, std::vector<std::string_view> ops, MakeTrial trial);

  /// The rows that suit a device, best first.
  static std::vector<std::string> matches(const DeviceInfo& device);
};

/// `Knobs` is a struct of ints whose initialisers are the defaults.
template <class Knobs>
class TuningTable : public TuningFamily {
 public:
  struct Field {
    std::string_view name;
    int Knobs::* member;
    int least;
    int most;
    std::vector<int> candidates{};
  };

  /// `match` is a device's name, an architecture, a vendor or a kind of device, the first of these counting
  /// most. One with an API before it, as in "vulkan/nvidia", comes before the same without.
  struct Row {
    std::string_view match;
    Knobs knobs;
  };

  TuningTable(std::string_view family, std::vector<std::string_view> ops, MakeTrial trial,
              const std::vector<Field>& fields, std::vector<Row> rows)
      : TuningFamily(family, std::move(ops), trial), rows_(std::move(rows)) {
    for (const Field& field : fields) {
      knobs.push_back({field.name, field.least, field.most, field.candidates});
      members_.push_back(field.member);
    }
  }

  const Knobs& for_device(DeviceState& device) const {
    return device.remember<Knobs>(Hash().add(reinterpret_cast<u64>(this)).value(), [&] {
      auto values = std::make_shared<Knobs>(best_row(device.info()));
      for (std::size_t i = 0; i < knobs.size(); ++i) {
        const auto chosen = device.tuning.find(full_name(knobs[i]));
        if (chosen != device.tuning.end()) (*values).*members_[i] = chosen->second;
      }
      return values;
    });
  }

  Tuning shipped(const DeviceInfo& device) const override {
    const Knobs row = best_row(device);
    Tuning values;
    for (std::size_t i = 0; i < knobs.size(); ++i) values[full_name(knobs[i])] = row.*members_[i];
    return values;
  }

 private:
  Knobs best_row(const DeviceInfo& device) const {
    for (const std::string& match : matches(device)) {
      if (const auto row = std::ranges::find(rows_, match, &Row::match); row != rows_.end())
        return row->knobs;
    }
    return {};
  }

  std::vector<int Knobs::*> members_;
  std::vector<Row> rows_;
};

}  // namespace anywarp::runtime
