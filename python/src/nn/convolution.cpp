// Convolution and attention.

#include <anywarp/nn.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

const TensorFunctions convolution_and_attention([](Functions& parent) {
  namespace nn = aw::nn;
  using aw::Tensor;
  using nn::PerAxis;
  using Optional = std::optional<Tensor>;
  Functions module = parent.submodule("nn");
  nb::enum_<nn::Layout>(module, "Layout")
      .value("as_input", nn::Layout::as_input)
      .value("channels_first", nn::Layout::channels_first)
      .value("channels_last", nn::Layout::channels_last);
  nb::class_<nn::ConvOptions>(module, "ConvOptions")
      .def(nb::init<PerAxis, PerAxis, PerAxis, std::size_t, PerAxis, bool, PerAxis, nn::Activation,
                    nn::Layout, bool>())
      .def("with_same_padding", [](const nn::ConvOptions& options, const Tensor& weight) {
        return nn::with_same_padding(options, weight.shape());
      });
  nb::class_<nn::Convolution>(module, "Convolution")
      .def("__call__", &nn::Convolution::operator(), "x"_a, "residual"_a.none(), on_stream());
  module.def(
      "pack_convolution",
      [](const Tensor& weight, const Optional& bias, const nn::ConvOptions& options) {
        return nn::Convolution(weight, bias, options);
      },
      "weight"_a, "bias"_a.none(), "options"_a);
  module.def("conv", &nn::conv, "x"_a, "weight"_a, "bias"_a.none(), "options"_a, "residual"_a.none());
  module.def("conv_input_gradient", &nn::conv_input_gradient);
  module.def("conv_weight_gradient", &nn::conv_weight_gradient);
  module.def(
      "attention",
      [](const Tensor& query, const Tensor& key, const Tensor& value, const Optional& mask, bool causal,
         std::int64_t causal_offset, std::optional<double> scale) {
        return nn::attention(query, key, value, {mask, causal, causal_offset, scale});
      },
      "query"_a, "key"_a, "value"_a, "mask"_a.none(), "causal"_a, "causal_offset"_a, "scale"_a.none());
});

}  // namespace
}  // namespace binding
