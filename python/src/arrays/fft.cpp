// Fourier transforms of tensors.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor/fft.hpp>

#include "../tensors.hpp"

namespace binding {
namespace {

namespace fourier = aw::np::fft;

const TensorFunctions transforms([](Functions& module) {
  using aw::FftNorm;
  using aw::Tensor;
  nb::enum_<FftNorm>(module, "FftNorm")
      .value("backward", FftNorm::backward)
      .value("ortho", FftNorm::ortho)
      .value("forward", FftNorm::forward);

  const auto along_one_axis = [&](const char* name,
                                  Tensor (*transform)(const Tensor&, const fourier::LineOptions&)) {
    module.def(
        name,
        [transform](const Tensor& x, std::optional<std::int64_t> length, int axis, FftNorm norm) {
          return transform(x, {length, axis, norm});
        },
        "x"_a, "length"_a.none(), "axis"_a, "norm"_a);
  };
  along_one_axis("fft", fourier::fft);
  along_one_axis("ifft", fourier::ifft);
  along_one_axis("rfft", fourier::rfft);
  along_one_axis("irfft", fourier::irfft);
  along_one_axis("hfft", fourier::hfft);
  along_one_axis("ihfft", fourier::ihfft);

  const auto along_axes = [&](const char* name,
                              Tensor (*transform)(const Tensor&, const fourier::GridOptions&)) {
    module.def(
        name,
        [transform](const Tensor& x, const std::optional<aw::np::Extents>& lengths, const aw::np::Axes& axes,
                    FftNorm norm) { return transform(x, {lengths, axes, norm}); },
        "x"_a, "lengths"_a.none(), "axes"_a.none(), "norm"_a);
  };
  along_axes("fftn", fourier::fftn);
  along_axes("ifftn", fourier::ifftn);
  along_axes("rfftn", fourier::rfftn);
  along_axes("irfftn", fourier::irfftn);

  module.def("fftfreq", &fourier::fftfreq);
  module.def("rfftfreq", &fourier::rfftfreq);
  module.def("fftshift", &fourier::fftshift, "x"_a, "axes"_a.none());
  module.def("ifftshift", &fourier::ifftshift, "x"_a, "axes"_a.none());
});

}  // namespace
}  // namespace binding
