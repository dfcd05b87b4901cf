#pragma once

#include <cstdint>

#include "anywarp/dtype.hpp"

namespace anywarp {

/// The least that a piece of work must do, against which the profiler holds its time.
struct Work {
  /// Of device memory, with each input read once and each output written once.
  std::uint64_t bytes = 0;
  /// A multiply-add counts as two.
  std::uint64_t flops = 0;
  /// Of the operands of those, and whether tensor cores could take them. `f32` there means tf32.
  DType type = DType::f32;
  bool tensor_cores = false;
};

}  // namespace anywarp
