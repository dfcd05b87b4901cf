// For each line of "architecture warps shared_of_a_multiprocessor threads registers shared", what the
// toolkit's own calculator gives.

#include <cuda_occupancy.h>

#include <iostream>

int main() {
  for (int architecture, warps, shared, threads, registers, bytes;
       std::cin >> architecture >> warps >> shared >> threads >> registers >> bytes;) {
    cudaOccDeviceProp card;
    card.computeMajor = architecture / 10;
    card.computeMinor = architecture % 10;
    card.maxThreadsPerBlock = 1024;
    card.maxThreadsPerMultiprocessor = 32 * warps;
    card.regsPerBlock = card.regsPerMultiprocessor = 65536;
    card.warpSize = 32;
    card.numSms = 1;
    card.sharedMemPerBlock = 48 << 10;
    card.sharedMemPerMultiprocessor = shared;
    card.reservedSharedMemPerBlock = architecture >= 80 ? 1024 : 0;
    card.sharedMemPerBlockOptin = shared - card.reservedSharedMemPerBlock;
    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.numBlockBarriers = 1;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.maxDynamicSharedSizeBytes = bytes;
    const cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &card, &kernel, &state, threads, bytes) !=
        CUDA_OCC_SUCCESS)
      return 1;
    std::cout << result.activeBlocksPerMultiprocessor << '\n';
  }
}
