#pragma once

#include <fmt/format.h>

#include "anywarp/detail/node.hpp"
#include "anywarp/dim3.hpp"
#include "base/fail.hpp"

namespace anywarp::tiles {

/// Throws for a mistake at a line of a user's kernel.
template <class... T>
[[noreturn]] void refuse(const detail::Origin& where, fmt::format_string<T...> format, const T&... values) {
  fail(ErrorCode::invalid_kernel, "{}:{}: {}", where.file, where.line,
       fmt::vformat(format, fmt::make_format_args(values...)));
}

inline std::string to_string(TileShape shape) { return fmt::format("{} x {}", shape.rows, shape.columns); }

}  // namespace anywarp::tiles
