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

Measurement measure(aw::Stream& stream, const Trial& trial, const Peer& peer, const Method& method) {
  trial.prepare();
  trial.run();
  if (!trial.check()) throw std::runtime_error("the result is wrong");
  if (peer.download) {
    peer.run();
    if (!trial.agrees_with(peer)) throw std::runtime_error("the result differs from that of " + peer.name);
  }

  // The cases for the CPU are several times its caches, and its peers flush nothing either.
  const bool on_cpu = stream.device().info().api == aw::Api::cpu;
  const aw::Array<std::uint32_t> flush(stream, on_cpu ? 0 : 64 << 20);
  const auto ours = [&] {
    trial.prepare();
    aw::fill(stream, flush, 0);
    const aw::Event start = stream.record();
    trial.run();
    return stream.record().seconds_since(start);
  };
  std::vector<double> our_seconds;
  std::vector<double> peer_seconds;
  const auto round = [&] {
    our_seconds.push_back(ours());
    if (peer.run) peer_seconds.push_back(peer.run());
  };
  for (double warm = 0; warm < method.warm_up_seconds;) warm += host_seconds(round);
  our_seconds.clear();
  peer_seconds.clear();
  for (int run = 0; run < method.runs; ++run) round();
  return {summarise(our_seconds), summarise(peer_seconds)};
}

}  // namespace bench
