// Holding ops against their device's limits.

#include "measure/profile/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace anywarp {
namespace measure {
namespace {

/// Zero if the probe lacks the rate.
double seconds_for(std::uint64_t amount, std::optional<double> billions_a_second) {
  return billions_a_second ? 1e-9 * static_cast<double>(amount) / *billions_a_second : 0;
}

/// That of the first kind of core that the device has, of those that could take the work.
std::optional<double> peak_for(const Work& work, const Probe& probe) {
  const auto tensor = [&](bool suits, const char* name) {
    return suits && work.tensor_cores ? probe.figure(name) : std::nullopt;
  };
  const bool doubles = work.type == DType::f64;
  for (const auto peak :
       {tensor(doubles, "tensor_fp64_gflops"), tensor(work.type == DType::f32, "tensor_tf32_gflops"),
        tensor(size_of(work.type) == 1, "tensor_fp8_gflops"),
        tensor(work.type == DType::f16 || size_of(work.type) == 1 ||
                   (work.type == DType::bf16 && probe.api != Api::vulkan),
               "tensor_fp16_gflops")}) {
    if (peak) return peak;
  }
  return probe.figure(doubles ? "fp64_gflops" : "fp32_gflops");
}

/// Work on the cpu device's memory is no transfer, but a copy.
double link_seconds(const ProfiledCommand& command, const Probe& probe) {
  const std::uint64_t both = command.uploaded_bytes + command.downloaded_bytes;
  if (probe.api == Api::cpu) return seconds_for(2 * both, probe.figure("memory_bandwidth_gbs"));
  const std::string memory = command.pinned ? "pinned_gbs" : "pageable_gbs";
  return std::max({seconds_for(command.uploaded_bytes, probe.figure("upload_" + memory)),
                   seconds_for(command.downloaded_bytes, probe.figure("download_" + memory)),
                   command.uploaded_bytes != 0 && command.downloaded_bytes != 0
                       ? seconds_for(both, probe.figure("both_ways_gbs"))
                       : 0});
}

double launch_seconds(const ProfiledCommand& command, const Probe& probe) {
  const bool replay = command.kind == ProfiledCommand::Kind::replay;
  return 1e-6 * static_cast<double>(command.parts) *
         probe.figure(replay ? "replay_interval_us" : "launch_interval_us").value_or(0);
}

std::string rate_of(const OpSummary& ops) {
  const auto per_second = [&](double amount, std::string_view unit) {
    return with_unit(amount / ops.seconds, unit);
  };
  if (ops.seconds <= 0) return "-";
  if (ops.flops > 0 && (ops.limit == Limit::compute || ops.bytes == 0))
    return per_second(ops.flops, "FLOP/s");
  if (ops.link_bytes > 0 && (ops.limit == Limit::transfer || ops.bytes == 0))
    return per_second(ops.link_bytes, "B/s");
  return ops.bytes > 0 ? per_second(ops.bytes, "B/s") : "-";
}

}  // namespace

Verdict judge(const ProfiledOp& op, const Probe* probe) {
  // Work that nobody stated can only be told from a bare launch, which markers make a few times as long.
  constexpr double bare_launches = 4;
  if (probe == nullptr) return {};
  double link = 0;
  double launches = 0;
  for (const ProfiledCommand& command : op.commands) {
    link += link_seconds(command, *probe);
    launches += launch_seconds(command, *probe);
  }
  const Verdict longest = std::ranges::max(
      {Verdict{Limit::launch, launches},
       Verdict{Limit::memory, seconds_for(op.work.bytes, probe->figure("memory_bandwidth_gbs"))},
       Verdict{Limit::compute, seconds_for(op.work.flops, peak_for(op.work, *probe))},
       Verdict{Limit::transfer, link}},
      {}, &Verdict::least_seconds);
  const bool stated = op.work.bytes != 0 || op.work.flops != 0 || link > 0;
  return longest.least_seconds > 0 && (stated || op.seconds() < bare_launches * launches) ? longest
                                                                                          : Verdict{};
}

Table summary_table(const Profile& profile) {
  const std::vector<OpSummary> summary = profile.summary();
  double total = 0;
  for (const OpSummary& ops : summary) total += ops.seconds;
  const auto percent = [](double part, double whole) {
    return whole > 0 ? fmt::format("{:.0f}%", 100 * part / whole) : "-";
  };
  Table table{{{"Op", "Device", "Calls", "Time", "Share", "Each", "Rate", "Of limit", "Verdict"}}};
  for (const OpSummary& ops : summary) {
    const bool known = ops.limit != Limit::unknown;
    table.rows.push_back({ops.name, ops.device, std::to_string(ops.calls), with_unit(ops.seconds, "s"),
                          percent(ops.seconds, total),
                          with_unit(ops.seconds / static_cast<double>(ops.calls), "s"), rate_of(ops),
                          known ? percent(ops.least_seconds, ops.seconds) : "-",
                          known ? std::string(name_of(ops.limit)) + "-bound" : "-"});
  }
  return table;
}

std::vector<std::string> remarks_on(const Profile& profile) {
  if (profile.ops.empty()) return {"No call of the library was recorded."};
  double busy = 0;
  double end = 0;
  std::set<std::string> remarks;
  for (const ProfiledOp& op : profile.ops) {
    busy += op.seconds();
    for (const ProfiledCommand& command : op.commands) end = std::max(end, command.start + command.seconds);
    const Probe* probe = profile.probe_of(op);
    if (op.api == Api::sim) {
      remarks.insert("The times on sim are the simulator's own.");
    } else if (probe == nullptr) {
      remarks.insert(fmt::format("For verdicts on {0}, run `anywarp probe --device {0}`.", op.device));
    } else if (judge(op, probe).limit == Limit::unknown) {
      remarks.insert("For a verdict on a kernel, give its launch {.work = {.bytes = ..., .flops = ...}}.");
    }
  }
  std::vector<std::string> all{fmt::format("{} calls took {} of device time, within {}.", profile.ops.size(),
                                           with_unit(busy, "s"), with_unit(end, "s"))};
  all.insert(all.end(), remarks.begin(), remarks.end());
  return all;
}

}  // namespace measure

std::string_view name_of(Limit limit) {
  constexpr std::array names{"unknown", "memory", "compute", "launch", "transfer"};
  return names.at(static_cast<std::size_t>(limit));
}

double ProfiledOp::seconds() const {
  double sum = 0;
  for (const ProfiledCommand& command : commands) sum += command.seconds;
  return sum;
}

const Probe* Profile::probe_of(const ProfiledOp& op) const {
  const auto found = std::ranges::find_if(
      probes, [&](const Probe& probe) { return probe.api == op.api && probe.device == op.device_name; });
  return found != probes.end() ? &*found : nullptr;
}

std::vector<OpSummary> Profile::summary() const {
  std::map<std::tuple<std::string_view, std::string_view, Limit>, std::size_t> places;
  std::vector<OpSummary> summary;
  for (const ProfiledOp& op : ops) {
    const auto [limit, least_seconds] = measure::judge(op, probe_of(op));
    const auto [place, is_new] = places.try_emplace({op.name, op.device, limit}, summary.size());
    if (is_new) summary.push_back({op.name, op.device, limit});
    OpSummary& sum = summary[place->second];
    ++sum.calls;
    sum.seconds += op.seconds();
    sum.least_seconds += least_seconds;
    sum.bytes += static_cast<double>(op.work.bytes);
    sum.flops += static_cast<double>(op.work.flops);
    for (const ProfiledCommand& command : op.commands)
      sum.link_bytes += static_cast<double>(command.uploaded_bytes + command.downloaded_bytes);
  }
  std::ranges::stable_sort(summary, std::greater(), &OpSummary::seconds);
  return summary;
}

std::string Profile::text() const {
  std::string lines = ops.empty() ? "" : measure::summary_table(*this).text() + '\n';
  for (const std::string& remark : measure::remarks_on(*this)) lines += remark + '\n';
  return lines;
}

}  // namespace anywarp
