#include "peers.hpp"

bench::Peer bench::make_peer(const std::string& /*call*/, const std::string& /*card*/,
                             const PeerInputs& /*inputs*/) {
  return {};
}
