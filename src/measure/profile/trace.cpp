// A profile in the Trace Event Format. Each stream has three tracks: its calls on the host, its ops on the
// device, and their commands.

#include <fmt/core.h>

#include <nlohmann/json.hpp>
#include <set>

#include "measure/profile/verdict.hpp"

namespace anywarp {
namespace {

using Json = nlohmann::ordered_json;

enum class Track : std::uint8_t { calls, ops, commands };

class Events {
 public:
  void add(const ProfiledOp& op, const measure::Verdict& verdict) {
    if (streams_.emplace(op.process, op.stream).second) name_tracks(op);
    add_span(op, Track::calls, op.name, op.host_start, op.host_start + op.host_seconds, Json::object());
    if (op.commands.empty()) return;
    const ProfiledCommand& last = op.commands.back();
    Json facts{{"bytes", op.work.bytes}, {"flops", op.work.flops}, {"limit", name_of(verdict.limit)}};
    if (verdict.limit != Limit::unknown && op.seconds() > 0)
      facts["share_of_limit"] = verdict.least_seconds / op.seconds();
    add_span(op, Track::ops, op.name, op.commands.front().start, last.start + last.seconds, facts);
    for (const ProfiledCommand& command : op.commands) {
      add_span(op, Track::commands, command.name, command.start, command.start + command.seconds,
               {{"uploaded_bytes", command.uploaded_bytes}, {"downloaded_bytes", command.downloaded_bytes}});
    }
  }

  std::string text;

 private:
  static std::uint64_t thread_of(const ProfiledOp& op, Track track) {
    return 3 * op.stream + static_cast<int>(track);
  }

  void append(const Json& event) {
    text += (text.empty() ? "" : ",\n") + event.dump(-1, ' ', false, Json::error_handler_t::replace);
  }

  void name_tracks(const ProfiledOp& op) {
    for (const auto& [track, title] :
         {std::pair(Track::calls, "calls on the host"), {Track::ops, "ops"}, {Track::commands, "commands"}}) {
      append({{"ph", "M"},
              {"name", "thread_name"},
              {"pid", op.process},
              {"tid", thread_of(op, track)},
              {"args", {{"name", fmt::format("{} stream {}: {}", op.device, op.stream, title)}}}});
    }
  }

  /// In whole nanoseconds, since a viewer drops spans that overlap by a rounding error.
  void add_span(const ProfiledOp& op, Track track, const std::string& name, double start, double end,
                const Json& facts) {
    double& track_end = ends_[{op.process, thread_of(op, track)}];
    const double from = std::max(std::round(1e9 * start), track_end);
    track_end = std::max(std::round(1e9 * end), from);
    append({{"ph", "X"},
            {"name", name},
            {"pid", op.process},
            {"tid", thread_of(op, track)},
            {"ts", from / 1000},
            {"dur", (track_end - from) / 1000},
            {"args", facts}});
  }

  std::set<std::pair<std::uint64_t, std::uint64_t>> streams_;
  std::map<std::pair<std::uint64_t, std::uint64_t>, double> ends_;
};

}  // namespace

std::string Profile::trace() const {
  Events events;
  for (const ProfiledOp& op : ops) events.add(op, measure::judge(op, probe_of(op)));
  return "{\"otherData\": {\"format\": 1}, \"traceEvents\": [\n" + events.text + "\n]}\n";
}

}  // namespace anywarp
