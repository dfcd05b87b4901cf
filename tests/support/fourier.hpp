#pragma once

#include <complex>

#include "support/on_device.hpp"

using Exact = std::vector<std::complex<double>>;

/// By the definition for a short line. A long one is split by its least prime, or for a long prime sampled.
Exact plain_transform(Exact numbers, const aw::Shape& shape, const std::vector<int>& axes);

/// In the Euclidean norm, over the places where `expected` is a number.
double relative_error(const Exact& actual, const Exact& expected);
