// The instructions of sm_90a, each against the host. A line for each case has the checksum of its output, so
// a card and the simulator can be compared. For a card: nvcc -gencode arch=compute_90a,code=sm_90a hopper.cu
// -lcuda

#include "hopper/barriers.cuh"
#include "hopper/mma.cuh"
#include "hopper/pipeline.cuh"
#include "hopper/tma.cuh"
#include "hopper/wgmma.cuh"

int main() {
  check_warp_instructions();
  check_warpgroup_products();
  check_barriers();
  check_clusters();
  pipeline::check();
  check_tensor_copies();
  return failures != 0;
}
