#pragma once

#include <cstdint>
#include <string>

enum class Failure : std::uint8_t {
  /// One call finds no memory, and does nothing.
  no_memory,
  /// One call and all after it find the device lost.
  lost_device,
};

/// While it lives, CUDA, OpenCL and Vulkan let so many of the library's calls succeed, and then fail. Calls
/// that only give something back always succeed.
class FailingDriver {
 public:
  FailingDriver(Failure failure, int good_calls);
  FailingDriver(const FailingDriver&) = delete;
  FailingDriver& operator=(const FailingDriver&) = delete;
  ~FailingDriver();

  /// The function that failed first, or nothing.
  static std::string failed_call();
};
