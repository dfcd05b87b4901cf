#pragma once

#include <cstdio>
#include <cstdlib>

/// The exit status that CTest counts as a skip.
inline constexpr int skipped = 77;

/// The exit status of a test program that lacks a driver or a compiler. CI installs them all, so there it
/// fails.
inline int absent(const char* reason) {
  std::puts(reason);
  const char* ci = std::getenv("CI");
  return ci != nullptr && *ci != '\0' ? 1 : skipped;
}
