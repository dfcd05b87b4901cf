#include "anywarp/graph.hpp"

#include "base/system.hpp"
#include "runtime/call.hpp"

namespace anywarp {

class runtime::GraphState {
 public:
  GraphState(StreamState& stream, const std::function<void()>& work)
      : device_(stream.device), timeline_(stream.timeline()), recording_(stream.record_graph(work)) {
    const auto is_command = [](const auto& step) { return std::holds_alternative<Recording::Command>(step); };
    if (recording_.steps.empty() || !std::ranges::all_of(recording_.steps, is_command)) return;
    captured_ = timeline_->submit([&](driver::Queue& queue) {
      return queue.capture([&](driver::Queue& capturing) {
        for (const auto& step : recording_.steps) std::get<Recording::Command>(step)(capturing);
      });
    });
  }
  GraphState(const GraphState&) = delete;
  GraphState& operator=(const GraphState&) = delete;
  ~GraphState() {
    if (captured_) timeline_->wait_quietly();
  }

  void replay(const Call& call) const {
    if (call.state.timeline() != timeline_) reject("replay: the graph was recorded on another stream");
    call.does(recording_.work);
    call.state.replay(call.stream, recording_, captured_.get());
  }

 private:
  Device device_;
  std::shared_ptr<Timeline> timeline_;
  Recording recording_;
  std::unique_ptr<driver::Graph> captured_;
};

Graph::Graph(Stream& stream, const std::function<void()>& work)
    : state_(make_fork_safe<runtime::GraphState>(stream.state(), work)) {}

void Graph::replay(Stream& stream) const {
  if (!state_) reject("the graph was moved from");
  state_->replay({stream, "graph"});
}

namespace runtime {

void StreamState::refuse_in_graph(std::string_view action) const {
  if (recording_) reject("a stream cannot {} while it records a graph: do that before or after", action);
}

Recording StreamState::record_graph(const std::function<void()>& work) {
  refuse_in_graph("record another");
  launch_deferred();
  recording_.emplace();
  try {
    work();
    launch_deferred();
  } catch (...) {
    recording_.reset();
    throw;
  }
  return *std::exchange(recording_, std::nullopt);
}

// It takes the smallest that is large enough. Guards must lie at the very ends of an array.
std::shared_ptr<Buffer> StreamState::reuse_in_graph(std::size_t bytes) const {
  constexpr std::size_t most_excess = 32;  // A small result that lives long must not take a large buffer.
  const auto& allocated = recording_.value().allocated;
  const auto end = allocated.upper_bound(state_.checked ? bytes : bytes * most_excess);
  for (auto entry = allocated.lower_bound(bytes); entry != end && entry != allocated.end(); ++entry) {
    const auto& [buffer, held_by_steps] = entry->second;
    if (buffer.use_count() == 1 + held_by_steps && recording_->buffers.contains(buffer.lock()))
      return buffer.lock();
  }
  return nullptr;
}

// Host work owns its views. Which those are shows in the counts of their owners, as it is copied.
void StreamState::record_host_work(const Recording::HostWork& work) {
  Recording& recording = recording_.value();
  for (auto& [bytes, each] : recording.allocated) each.held_by_steps -= each.buffer.use_count();
  recording.steps.emplace_back(work);
  for (auto& [bytes, each] : recording.allocated) {
    each.held_by_steps += each.buffer.use_count();
    if (each.held_by_steps > 0) use(*each.buffer.lock(), true);
  }
  ++recording.traffic.commands;
}

void StreamState::replay(Stream& stream, const Recording& recording, const driver::Graph* captured) {
  // They stay this stream's while the graph holds them, so only a guard or another graph needs telling.
  if (state_.checked || recording_) {
    for (const auto& [buffer, written] : recording.buffers) use(*buffer, written);
  }
  if (recording.uses_log) log_argument();
  timed({ProfiledCommand::Kind::replay, "replay", recording.traffic, true}, [&] {
    if (recording_) return void(std::ranges::copy(recording.steps, std::back_inserter(recording_->steps)));
    if (captured != nullptr) return timeline_->submit([&](driver::Queue& queue) { queue.replay(*captured); });
    for (const auto& step : recording.steps) {
      const auto* command = std::get_if<Recording::Command>(&step);
      command != nullptr ? timeline_->submit(std::cref(*command))
                         : std::get<Recording::HostWork>(step)(stream);
    }
  });
}

}  // namespace runtime
}  // namespace anywarp
