#include "anywarp/nn/layout.hpp"

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp::nn {

bool is_channels_last(const Tensor& x) { return x.rank() >= 3 && np::moveaxis(x, 1, -1).is_contiguous(); }

Tensor channels_last(const Tensor& x) {
  tensor::spatial_rank("channels_last", x.shape());
  return np::moveaxis(np::contiguous(np::moveaxis(x, 1, -1)), -1, 1);
}

}  // namespace anywarp::nn
