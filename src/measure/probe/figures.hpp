#pragma once

#include <array>
#include <string>

// The names that the probe, its reports and its readers share.

namespace anywarp::measure {

/// A level of memory.
struct Level {
  std::string_view name;
  std::string_view title;

  std::string figure(std::string_view what) const { return std::string(name) + '_' + std::string(what); }
  /// Of "bytes" or "threads". Those of device memory have no prefix.
  std::string in_flight(const std::string& what) const {
    return (name == "memory" ? what : figure(what)) + "_in_flight";
  }
};

inline constexpr std::array levels{Level{"memory", "Device memory"}, Level{"l2", "L2"},
                                   Level{"shared", "Shared memory"}};

struct Peak {
  std::string_view figure;
  std::string_view title;
};

inline constexpr std::array peaks{Peak{"fp32_gflops", "fp32"},
                                  Peak{"fp64_gflops", "fp64"},
                                  Peak{"tensor_fp64_gflops", "fp64 on tensor cores"},
                                  Peak{"tensor_tf32_gflops", "tf32 on tensor cores"},
                                  Peak{"tensor_fp16_gflops", "fp16 on tensor cores"},
                                  Peak{"tensor_fp8_gflops", "FP8 on tensor cores"}};

inline constexpr std::string_view out_of_time = "time ran out; a second `anywarp probe` has less to compile";

inline constexpr std::array<std::string_view, 5> timed_ops{"add", "reduce", "scan", "sort", "gemm"};

}  // namespace anywarp::measure
