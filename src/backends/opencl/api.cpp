#include "backends/opencl/api.hpp"

#include "base/fail.hpp"
#include "base/system.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::opencl {
namespace {

constinit Loader loader;

}  // namespace

void open_loader() {
  const auto library = SharedLibrary::open("libOpenCL.so.1");
  if (!library) {
    throw driver::Absence{"the OpenCL loader (libOpenCL.so.1) was not found",
                          "install ocl-icd-libopencl1 and your GPU's OpenCL driver"};
  }
#define ANYWARP_LOAD(name) library->load(loader.name, #name);
  ANYWARP_OPENCL_FUNCTIONS(ANYWARP_LOAD)
#undef ANYWARP_LOAD
}

const Loader& api() noexcept { return loader; }

bool is_out_of_memory(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY;
}

void check(cl_int status, std::string_view action) {
  if (status == CL_SUCCESS) return;
  fail(is_out_of_memory(status) ? ErrorCode::out_of_memory : ErrorCode::driver,
       "OpenCL could not {}: error {}", action, status);
}

}  // namespace anywarp::backends::opencl
