#pragma once

#include "anywarp/tensor/statistics.hpp"

namespace anywarp::tensor {

/// The most that the histogram op takes.
inline constexpr std::size_t most_bins = std::size_t{1} << 26;

struct BinEdges {
  Tensor edges;
  /// Set if the histogram op makes these very edges from the two ends.
  std::optional<std::pair<double, double>> even{};
};

/// Booleans as bytes, and small floats as floats. It refuses complex numbers.
Tensor as_samples(const char* function, const Tensor& x);

/// A new tensor with NumPy's edges for these samples.
BinEdges bin_edges(const char* function, const Tensor& samples, const np::Bins& bins);

}  // namespace anywarp::tensor
