#pragma once

#include <optional>
#include <string>

// PoCL compiles through files in its cache folder. If it cannot write there, it lists no device, rejects
// every kernel, or ends the process.

namespace anywarp::backends::opencl {

/// Call before any driver is loaded. If PoCL's default folder is unusable, it gives PoCL a temporary one.
void choose_pocl_cache();

/// A message with the cause and the remedy, if PoCL cannot write to its folder at present.
std::optional<std::string> pocl_cache_failure();

}  // namespace anywarp::backends::opencl
