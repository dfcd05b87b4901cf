#include "backends/opencl/api.hpp"

#include "base/fail.hpp"
#include "base/system.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::opencl {

const Loader& api() {
  static const Loader loader = [] {
    const auto library = SharedLibrary::open("libOpenCL.so.1");
    if (!library) {
      throw driver::Absence{"the OpenCL loader (libOpenCL.so.1) was not found",
                            "install ocl-icd-libopencl1 and your GPU's OpenCL driver"};
    }
    Loader loaded;
#define ANYWARP_LOAD(name) library->load(loaded.name, #name);
    ANYWARP_OPENCL_FUNCTIONS(ANYWARP_LOAD)
#undef ANYWARP_LOAD
    return loaded;
  }();
  return loader;
}

bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  fail(is_out_of_memory(status) ? ErrorCode::out_of_memory : ErrorCode::driver,
       "OpenCL could not {}: error {}", action, status);
}

}  // namespace anywarp::backends::opencl
