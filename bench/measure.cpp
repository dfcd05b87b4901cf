#include "measure.hpp"

#include <algorithm>
#include <stdexcept>

namespace bench {
namespace {

Timing summarise(std::vector<double> seconds) {
  if (seconds.empty()) return {};
  std::ranges::sort(seconds);
  const auto quartile = [&](std::size_t which) { return seconds[(seconds.size() - 1) * which / 4]; };
  return {quartile(2) * 1e6, (quartile(3) - quartile(1)) / quartile(2)};
}

}  // namespace

double seconds_after_flush(aw::Stream& stream, const std::function<void()>& work) {
  // The cases for the CPU are several times its caches, and its peers flush nothing either.
  const aw::Array<std::uint32_t> flush(stream, stream.device().info().api == aw::Api::cpu ? 0 : 64 << 20);
  aw::fill(stream, flush, 0);
  const aw::Event start = stream.record();
  work();
  return stream.record().seconds_since(start);
}

Contest::Contest(const aw::Device& device, const Workload& workload)
    : stream(device), peer(workload.peer(device)), trial(workload.trial(stream)) {
  trial.prepare();
  trial.run();
  if (!trial.check()) throw std::runtime_error("the result is wrong");
  if (!peer.download) return;
  peer.run();
  if (!trial.agrees_with(peer)) throw std::runtime_error("the result differs from that of " + peer.name);
}

Measurement Contest::measure(int runs) {
  std::vector<double> our_seconds;
  std::vector<double> peer_seconds;
  for (int run = 0; run < runs; ++run) {
    trial.prepare();
    our_seconds.push_back(seconds_after_flush(stream, trial.run));
    if (peer.run) peer_seconds.push_back(peer.run());
  }
  return {summarise(our_seconds), summarise(peer_seconds)};
}

}  // namespace bench
