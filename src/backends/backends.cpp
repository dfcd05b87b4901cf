#include "backends/backends.hpp"

namespace anywarp {

driver::Backend& driver::backend(Api api) {
  switch (api) {
    case Api::cuda: return backends::cuda_backend();
    case Api::opencl: return backends::opencl_backend();
    case Api::vulkan: return backends::vulkan_backend();
    case Api::sim: return backends::sim_backend();
    default: return backends::cpu_backend();
  }
}

}  // namespace anywarp
