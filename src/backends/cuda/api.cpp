#include "backends/cuda/api.hpp"

#include "base/fail.hpp"
#include "base/system.hpp"
#include "driver/driver.hpp"

namespace anywarp::backends::cuda {
namespace {

std::string error_text(Result result) {
  const char* text = nullptr;
  api().error_string(result, &text);
  return fmt::format("{} (error {})", text != nullptr ? text : "unknown", result);
}

constinit DriverApi driver_api;

}  // namespace

void start_driver() {
  const auto library = SharedLibrary::open("libcuda.so.1");
  if (!library) {
    throw driver::Absence{"the NVIDIA driver (libcuda.so.1) was not found",
                          "on a machine with an NVIDIA GPU, install NVIDIA's driver"};
  }
#define ANYWARP_LOAD(name, symbol, ...) library->load(driver_api.name, #symbol);
  ANYWARP_CUDA_FUNCTIONS(ANYWARP_LOAD)
#undef ANYWARP_LOAD
  if (const Result result = driver_api.init(0); result != 0) {
    throw driver::Absence{
        "the NVIDIA driver did not start: " + error_text(result),
        "check that nvidia-smi lists a GPU, and that CUDA_VISIBLE_DEVICES does not hide it"};
  }
}

const DriverApi& api() noexcept { return driver_api; }

int driver_version() {
  int version = 0;
  check(api().driver_version(&version), "report its version");
  return version;
}

void check(Result result, std::string_view action) {
  if (result == 0) return;
  fail(result == out_of_memory ? ErrorCode::out_of_memory : ErrorCode::driver, "CUDA could not {}: {}",
       action, error_text(result));
}

// A failure here shows in the call that follows.
ContextScope::ContextScope(Handle context) noexcept {
  Handle current = nullptr;
  api().current_context(&current);
  if (current == context) return;
  displaced_ = current;
  api().set_context(context);
}

ContextScope::~ContextScope() {
  if (displaced_ != nullptr) api().set_context(displaced_);
}

}  // namespace anywarp::backends::cuda
