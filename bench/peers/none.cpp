#include "peers.hpp"

bench::Peer bench::make_peer(const std::string& /*call*/, const std::string& /*card*/,
                             const PeerInputs& /*inputs*/) {
  return {};
}

bench::Peer bench::make_peer(const PeerProduct& /*product*/, const std::string& /*card*/) { return {}; }
