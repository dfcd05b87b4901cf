#pragma once

#include "anywarp/tensor/core.hpp"

// Each of these gives `(x - mean) / sqrt(variance + epsilon) * weight + bias`, with the type and the layout
// of `x`. Small floats are computed in float and rounded once, and the other tensors may hold any floats.

namespace anywarp::nn {

struct NormOptions {
  std::optional<Tensor> weight{};
  std::optional<Tensor> bias{};
  double epsilon = 1e-5;
};

/// Statistics of each channel, or of each line that is normalised.
struct Moments {
  Tensor mean;
  Tensor variance;
};

/// The mean and the biased variance, in float or double. The axes stay, with length one.
Moments moments(const Tensor& x, const np::Axes& axes);

/// Over the axes from `first_axis` on. The weight and the bias broadcast to `x`.
Tensor layer_norm(const Tensor& x, int first_axis = -1, const NormOptions& options = {});
/// The same with a mean of zero, so that the variance is the mean square.
Tensor rms_norm(const Tensor& x, int first_axis = -1, const NormOptions& options = {});

// In the rest, `x` has the shape (N, C, ...), and all other tensors have the shape (C).

/// Over each group of neighbouring channels in each sample.
Tensor group_norm(const Tensor& x, std::size_t groups, const NormOptions& options = {});

/// For inference, with the statistics given.
Tensor batch_norm(const Tensor& x, const Moments& running, const NormOptions& options = {});
/// For training, with the statistics of `x`. Any running ones are moved toward those, in place, by the
/// fraction `momentum`. As in PyTorch, the running variance takes the unbiased one.
Tensor batch_norm_training(const Tensor& x, const NormOptions& options = {},
                           const std::optional<Moments>& running = {}, double momentum = 0.1);
/// Over each channel of each sample. Any running statistics are moved toward the mean of the samples' own.
Tensor instance_norm(const Tensor& x, const NormOptions& options = {},
                     const std::optional<Moments>& running = {}, double momentum = 0.1);

/// Those of the weight and the bias are there whether or not the options have either. Each has the type and
/// the shape of its tensor, or else the type of `x` and the shape of the normalised axes or of the channels.
struct NormGradients {
  Tensor input;
  Tensor weight;
  Tensor bias;
};

// From `grad`, which is that of the result. They compute the statistics again.

NormGradients layer_norm_gradients(const Tensor& grad, const Tensor& x, int first_axis = -1,
                                   const NormOptions& options = {});
NormGradients rms_norm_gradients(const Tensor& grad, const Tensor& x, int first_axis = -1,
                                 const NormOptions& options = {});
NormGradients group_norm_gradients(const Tensor& grad, const Tensor& x, std::size_t groups,
                                   const NormOptions& options = {});
NormGradients batch_norm_gradients(const Tensor& grad, const Tensor& x, const Moments& running,
                                   const NormOptions& options = {});
NormGradients batch_norm_training_gradients(const Tensor& grad, const Tensor& x,
                                            const NormOptions& options = {});

}  // namespace anywarp::nn
