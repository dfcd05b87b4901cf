#pragma once

// Tensors, and NumPy's functions of them in `anywarp::np`. docs/tensors.md describes them.

#include "anywarp/tensor/core.hpp"
#include "anywarp/tensor/creation.hpp"
#include "anywarp/tensor/fft.hpp"
#include "anywarp/tensor/linalg.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/numerics.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "anywarp/tensor/polynomials.hpp"
#include "anywarp/tensor/products.hpp"
#include "anywarp/tensor/random.hpp"
#include "anywarp/tensor/statistics.hpp"
