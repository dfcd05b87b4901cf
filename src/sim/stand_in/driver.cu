// The one function of the driver that programs with TMA need, and the ways in which they look it up.

#include <cuda.h>

CUresult cuTensorMapEncodeTiled(CUtensorMap* map, CUtensorMapDataType element, cuuint32_t rank, void* address,
                                const cuuint64_t* extents, const cuuint64_t* strides, const cuuint32_t* box,
                                const cuuint32_t* steps, CUtensorMapInterleave interleave,
                                CUtensorMapSwizzle swizzle, CUtensorMapL2promotion,
                                CUtensorMapFloatOOBfill fill) {
  const card::Tiling tiling{element, rank, address, extents, strides, box, steps, interleave, swizzle, fill};
  return card::encode_tensor_map(map, tiling) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

namespace {

cudaError_t find_in_driver(const char* name, void** function, cudaDriverEntryPointQueryResult* result) {
  const bool found = std::strcmp(name, "cuTensorMapEncodeTiled") == 0;
  if (result != nullptr) *result = found ? cudaDriverEntryPointSuccess : cudaDriverEntryPointSymbolNotFound;
  return give(function, found ? (void*)cuTensorMapEncodeTiled : nullptr);
}

}  // namespace

extern "C" cudaError_t cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long,
                                               cudaDriverEntryPointQueryResult* result) {
  return find_in_driver(name, function, result);
}

extern "C" cudaError_t cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned,
                                                        unsigned long long,
                                                        cudaDriverEntryPointQueryResult* result) {
  return find_in_driver(name, function, result);
}
