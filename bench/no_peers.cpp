#include "peers.hpp"

bench::Peer bench::make_peer(PeerCall /*call*/, const std::string& /*card*/, const void* /*first*/,
                             const void* /*second*/, std::size_t /*count*/) {
  return {};
}
