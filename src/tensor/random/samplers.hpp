#pragma once

#include "anywarp/detail/raw_view.hpp"
#include "base/integer.hpp"

// The kernels of the distributions that may need several tries for a number. Each element has a stretch of
// the sequence to itself, so the numbers do not depend on how the work is shared out.

namespace anywarp::tensor {

enum class Variate : u8 {
  /// Takes the least and the greatest integer, as `u64` in two's complement.
  integers,
  /// Takes a count as `u64`, and gives the start of a permutation of the numbers below it.
  distinct,
  /// These take the shape. The logarithm stays finite where the number itself would underflow.
  gamma,
  log_gamma,
  /// Takes the mean.
  poisson,
  /// Takes the trials and the probability.
  binomial,
};

/// Views of the output's shape, or else the bits of numbers that hold for all elements.
struct SamplerParameters {
  DType type;
  detail::Columns views{};
  std::vector<u64> numbers{};
};

void run_sampler(Stream& stream, Variate variate, const SamplerParameters& parameters,
                 const detail::RawView& output, u64 seed, u64 sequence);

}  // namespace anywarp::tensor
