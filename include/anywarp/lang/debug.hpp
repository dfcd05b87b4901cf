#pragma once

#include <string_view>

#include "anywarp/lang/control.hpp"
#include "anywarp/lang/element.hpp"

namespace anywarp {
namespace detail {
void print(std::string_view format, const Pack& values);
}

/// Prints from a thread. The text reaches standard output when the stream next waits.
/// Conversions are those of C, and need no length modifiers.
template <Operand... X>
void printf(std::string_view format, const X&... values) {
  detail::print(format, {Value<Dynamic>(values)...});
}

/// The kernel's assert. In checked mode a failure makes the stream's next wait throw, with the file,
/// the line and the thread. Otherwise it costs nothing.
void check(const Condition& condition, std::string_view message = "check failed");

}  // namespace anywarp
