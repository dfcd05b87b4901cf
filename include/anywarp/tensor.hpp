#pragma once

// Tensors, and NumPy's functions of them in `anywarp::np`. docs/tensors.md describes them.

#include "anywarp/tensor/core.hpp"
