// The calls over ranks, as host.cpp has those of one device.

#include <anywarp/anywarp.hpp>
#include <anywarp/mpi.hpp>

#include "surface.hpp"

namespace surface {

void over_ranks(aw::Stream& s, const aw::View<float>& x) {
  aw::mpi::run([](const aw::mpi::Ranks& /*all*/) {});
  const aw::mpi::Ranks ranks{MPI_COMM_WORLD, {.max_message_bytes = 1}};
  all_are<int>(ranks.rank(), ranks.size(), ranks.local_rank());
  all_are<aw::Device>(ranks.open_device("auto", {}));
  all_are<aw::Scalar<float>>(aw::mpi::reduce(s, ranks, x, aw::plus), aw::mpi::reduce(s, ranks, x, add, 0));
  aw::mpi::inclusive_scan(s, ranks, x, x);
  aw::mpi::inclusive_scan(s, ranks, x, x, add, 0);
  aw::mpi::exclusive_scan(s, ranks, x, x, aw::plus);
  aw::mpi::exclusive_scan(s, ranks, x, x, add, 0);
  all_are<aw::View<float>>(aw::mpi::sorted(s, ranks, x, {}),
                           aw::mpi::sorted_pairs(s, ranks, x, x, {}).second);
  aw::mpi::exchange_halos(s, ranks, x, {.width = 1, .periodic = true});
  aw::mpi::exchange_halos(s, ranks, x, [] {}, {});
}

}  // namespace surface
