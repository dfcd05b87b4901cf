#pragma once

#include "tiles/hopper/ring.hpp"
#include "tiles/hopper/tensor_maps.hpp"

// What each kind of warp does for one block of the grid.

namespace anywarp::tiles {

struct Role {
  const Plan& plan;
  const Stages& stages;
  const TensorMaps& maps;
  /// This thread's own.
  Cursors& cursors;
  const BlockPlace& block;
};

/// The kernel's own threads run all of it but the loads.
void consume(const Role& role);

/// Producers run what the loads depend on.
struct ProducerTasks {
  /// Set if TMA's loads are among them. It holds in the one thread that starts those.
  std::optional<Value<bool>> starts_tma;
  /// Set if the other loads are.
  std::optional<Team> copiers;
};
void produce(const Role& role, const ProducerTasks& tasks);

}  // namespace anywarp::tiles
