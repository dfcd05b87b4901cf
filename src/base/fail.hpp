#pragma once

#include <fmt/core.h>

#include <string_view>

#include "anywarp/error.hpp"

namespace anywarp {

[[noreturn]] void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args values);

template <class... T>
[[noreturn]] void fail(ErrorCode code, fmt::format_string<T...> format, const T&... values) {
  throw_error(code, format, fmt::make_format_args(values...));
}

/// Throws `ErrorCode::invalid_argument`.
template <class... T>
[[noreturn]] void reject(fmt::format_string<T...> format, const T&... values) {
  throw_error(ErrorCode::invalid_argument, format, fmt::make_format_args(values...));
}

/// For what cannot throw, such as a destructor.
void warn(std::string_view message) noexcept;

/// What kernels printed goes out at once, so that it keeps its place among, say, Python's output.
void show_printed(std::string_view text);

}  // namespace anywarp
