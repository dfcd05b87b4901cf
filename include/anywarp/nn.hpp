#pragma once

// The layers of neural networks, over tensors and with PyTorch's conventions. docs/nn.md describes them.

#include "anywarp/nn/activation.hpp"
#include "anywarp/nn/attention.hpp"
#include "anywarp/nn/convolution.hpp"
#include "anywarp/nn/layout.hpp"
#include "anywarp/nn/linear.hpp"
#include "anywarp/nn/normalisation.hpp"
#include "anywarp/nn/padding.hpp"
#include "anywarp/nn/pooling.hpp"
#include "anywarp/nn/resize.hpp"
#include "anywarp/nn/softmax.hpp"
