// The layers of neural networks, but for convolution and attention.

#include <nanobind/stl/string_view.h>

#include <anywarp/nn.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

namespace nn = aw::nn;
using aw::Tensor;
using OptionalTensor = std::optional<Tensor>;

void bind_activations(Functions& module) {
  nb::class_<nn::Activation>(module, "Activation")
      .def(
          "__init__",
          [](nn::Activation* self, std::string_view name, std::optional<double> alpha,
             std::optional<double> beta) {
            const nn::Activation usual = nn::activation_named(name);
            new (self) nn::Activation{usual.kind, alpha.value_or(usual.alpha), beta.value_or(usual.beta)};
          },
          "name"_a, "alpha"_a = nb::none(), "beta"_a = nb::none());
  module.def("activate", &nn::activate, "x"_a, "activation"_a);
  module.def("activation_gradient", &nn::activation_gradient, "grad"_a, "x"_a, "activation"_a);
  module.def("softmax", &nn::softmax, "x"_a, "axis"_a);
  module.def("log_softmax", &nn::log_softmax, "x"_a, "axis"_a);
  module.def("softmax_gradient", &nn::softmax_gradient, "grad"_a, "y"_a, "axis"_a);
  module.def("log_softmax_gradient", &nn::log_softmax_gradient, "grad"_a, "y"_a, "axis"_a);
}

void bind_pooling(Functions& module) {
  using nn::PerAxis;
  nb::class_<nn::PoolOptions>(module, "PoolOptions")
      .def(nb::init<PerAxis, PerAxis, PerAxis, PerAxis, PerAxis, bool, bool, std::optional<std::int64_t>>(),
           "window"_a, "stride"_a, "padding"_a, "dilation"_a, "padding_after"_a, "ceil_mode"_a,
           "count_include_pad"_a, "divisor"_a.none());
  const auto as_pair = [](const nn::Maxima& maxima) { return std::pair(maxima.values, maxima.indices); };
  module.def("max_pool", &nn::max_pool);
  module.def("max_pool_with_indices", [=](const Tensor& x, const nn::PoolOptions& options) {
    return as_pair(nn::max_pool_with_indices(x, options));
  });
  module.def("avg_pool", &nn::avg_pool);
  module.def("adaptive_max_pool", &nn::adaptive_max_pool);
  module.def("adaptive_max_pool_with_indices", [=](const Tensor& x, const PerAxis& size) {
    return as_pair(nn::adaptive_max_pool_with_indices(x, size));
  });
  module.def("adaptive_avg_pool", &nn::adaptive_avg_pool);
  module.def("max_pool_gradient", &nn::max_pool_gradient);
  module.def("avg_pool_gradient", &nn::avg_pool_gradient);
  module.def("adaptive_max_pool_gradient", &nn::adaptive_max_pool_gradient);
  module.def("adaptive_avg_pool_gradient", &nn::adaptive_avg_pool_gradient);
}

void bind_interpolation(Functions& module) {
  using enum nn::InterpolateMode;
  nb::enum_<nn::InterpolateMode>(module, "InterpolateMode")
      .value("nearest", nearest)
      .value("nearest_exact", nearest_exact)
      .value("linear", linear)
      .value("cubic", cubic)
      .value("area", area);
  nb::class_<nn::InterpolateOptions>(module, "InterpolateOptions")
      .def(nb::init<nn::PerAxis, std::vector<double>, nn::InterpolateMode, bool, bool, bool>());
  module.def("interpolate", &nn::interpolate);
  module.def("interpolate_gradient", &nn::interpolate_gradient);
}

template <class Gradients>
std::tuple<Tensor, Tensor, Tensor> as_tuple(const Gradients& gradients) {
  return {gradients.input, gradients.weight, gradients.bias};
}

std::optional<nn::Moments> moments_of(const OptionalTensor& mean, const OptionalTensor& variance) {
  return mean && variance ? std::optional(nn::Moments{*mean, *variance}) : std::nullopt;
}

/// `Choice` is the first axis, or the number of groups.
template <class Choice>
void bind_norm(Functions& module, const std::string& name,
               Tensor (*norm)(const Tensor&, Choice, const nn::NormOptions&),
               nn::NormGradients (*gradients)(const Tensor&, const Tensor&, Choice, const nn::NormOptions&)) {
  module.def(
      name.c_str(),
      [norm](const Tensor& x, const OptionalTensor& weight, const OptionalTensor& bias, Choice choice,
             double epsilon) { return norm(x, choice, {weight, bias, epsilon}); },
      "x"_a, "weight"_a.none(), "bias"_a.none(), "choice"_a, "epsilon"_a);
  module.def((name + "_gradients").c_str(),
             [gradients](const Tensor& grad, const Tensor& x, const OptionalTensor& weight,
                         const OptionalTensor& bias, Choice choice, double epsilon) {
               return as_tuple(gradients(grad, x, choice, {weight, bias, epsilon}));
             },
             "grad"_a, "x"_a, "weight"_a.none(), "bias"_a.none(), "choice"_a, "epsilon"_a);
}

void bind_norms(Functions& module) {
  bind_norm(module, "layer_norm", nn::layer_norm, nn::layer_norm_gradients);
  bind_norm(module, "rms_norm", nn::rms_norm, nn::rms_norm_gradients);
  bind_norm(module, "group_norm", nn::group_norm, nn::group_norm_gradients);
  for (const auto& [name, norm] :
       {std::pair{"batch_norm_training", &nn::batch_norm_training}, {"instance_norm", &nn::instance_norm}}) {
    module.def(
        name,
        [train = norm](const Tensor& x, const OptionalTensor& mean, const OptionalTensor& variance,
                       const OptionalTensor& weight, const OptionalTensor& bias, double momentum,
                       double epsilon) {
          return train(x, {weight, bias, epsilon}, moments_of(mean, variance), momentum);
        },
        "x"_a, "mean"_a.none(), "variance"_a.none(), "weight"_a.none(), "bias"_a.none(), "momentum"_a,
        "epsilon"_a);
  }
  module.def(
      "batch_norm",
      [](const Tensor& x, const Tensor& mean, const Tensor& variance, const OptionalTensor& weight,
         const OptionalTensor& bias,
         double epsilon) { return nn::batch_norm(x, {mean, variance}, {weight, bias, epsilon}); },
      "x"_a, "mean"_a, "variance"_a, "weight"_a.none(), "bias"_a.none(), "epsilon"_a);
  module.def(
      "batch_norm_gradients",
      [](const Tensor& grad, const Tensor& x, const OptionalTensor& mean, const OptionalTensor& variance,
         const OptionalTensor& weight, const OptionalTensor& bias, double epsilon) {
        const std::optional<nn::Moments> running = moments_of(mean, variance);
        const nn::NormOptions options{weight, bias, epsilon};
        return as_tuple(running ? nn::batch_norm_gradients(grad, x, *running, options)
                                : nn::batch_norm_training_gradients(grad, x, options));
      },
      "grad"_a, "x"_a, "mean"_a.none(), "variance"_a.none(), "weight"_a.none(), "bias"_a.none(), "epsilon"_a);
}

void bind_linear(Functions& module) {
  nb::enum_<nn::WeightFormat>(module, "WeightFormat")
      .value("plain", nn::WeightFormat::plain)
      .value("fp8", nn::WeightFormat::fp8)
      .value("int8", nn::WeightFormat::int8);
  nb::class_<nn::LinearOptions>(module, "LinearOptions")
      .def(nb::init<nn::Activation, nn::WeightFormat, bool>());
  nb::class_<nn::Linear>(module, "Linear")
      .def("__call__", &nn::Linear::operator(), "x"_a, "residual"_a.none(), on_stream())
      .def_prop_ro("nbytes", &nn::Linear::bytes);
  module.def(
      "pack_linear",
      [](const Tensor& weight, const OptionalTensor& bias, const nn::LinearOptions& options) {
        return nn::Linear(weight, bias, options);
      },
      "weight"_a, "bias"_a.none(), "options"_a);
  module.def(
      "linear",
      [](const Tensor& x, const Tensor& weight, const OptionalTensor& bias, const OptionalTensor& residual,
         const nn::LinearOptions& options) { return nn::linear(x, weight, bias, options, residual); },
      "x"_a, "weight"_a, "bias"_a.none(), "residual"_a.none(), "options"_a);
  module.def("linear_gradients", [](const Tensor& grad, const Tensor& x, const Tensor& weight) {
    return as_tuple(nn::linear_gradients(grad, x, weight));
  });
}

const TensorFunctions layers([](Functions& parent) {
  Functions module = parent.submodule("nn");
  module.def("channels_last", &nn::channels_last);
  module.def("is_channels_last", &nn::is_channels_last);
  for (const auto bind : {bind_activations, bind_pooling, bind_interpolation, bind_norms, bind_linear})
    bind(module);
});

}  // namespace
}  // namespace binding
