#pragma once

// The layers of neural networks, over tensors and with PyTorch's conventions. docs/nn.md describes them.

#include "anywarp/nn/activation.hpp"
#include "anywarp/nn/attention.hpp"
#include "anywarp/nn/convolution.hpp"
