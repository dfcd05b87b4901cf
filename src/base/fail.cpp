#include "base/fail.hpp"

#include <array>
#include <cstdio>

namespace anywarp {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args values) {
  throw Error(code, fmt::vformat(format, values));
}

void warn(std::string_view message) noexcept {
  std::fprintf(stderr, "anywarp: %.*s\n", static_cast<int>(message.size()), message.data());
}

void show_printed(std::string_view text) {
  if (text.empty()) return;
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

const char* name_of(ErrorCode code) {
  constexpr std::array names{"invalid_argument", "invalid_kernel", "no_device", "unsupported",
                             "out_of_memory",    "kernel_fault",   "driver",    "io"};
  return names.at(static_cast<std::size_t>(code));
}

}  // namespace anywarp
