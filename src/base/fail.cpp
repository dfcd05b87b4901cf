#include "base/fail.hpp"

#include <cstdio>

namespace anywarp {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args values) {
  throw Error(code, fmt::vformat(format, values));
}

void warn(std::string_view message) noexcept {
  std::fprintf(stderr, "anywarp: %.*s\n", static_cast<int>(message.size()), message.data());
}

}  // namespace anywarp
