#pragma once

#include "ops/conv/conv.hpp"
#include "tensor/nn/conv_geometry.hpp"

namespace anywarp::tensor {

ops::ConvForm form_of(const ConvGeometry& geometry, DType type, bool tf32);

/// Tells the profiler the arithmetic of a convolution, or of a gradient, whose result has `outputs` elements.
void state_conv_work(const runtime::Call& call, const ops::ConvForm& form, std::size_t outputs);

/// A convolution that is not transposed, with its weights as its device takes them.
class PackedConv {
 public:
  /// A negative padding drops pixels. It may go on to read the tensors themselves, unless it `takes_copies`.
  PackedConv(const ConvGeometry& geometry, const Tensor& weight, const std::optional<Tensor>& bias, bool tf32,
             bool takes_copies);

  void set_padding(const ConvGeometry& geometry);

  /// The result is channels-last, and has any shape: the padding after each axis follows from that.
  Tensor operator()(Tensor x, const Shape& shape, const std::optional<Tensor>& residual,
                    const nn::Activation& activation) const;

 private:
  ops::ConvForm form_;
  np::Extents dropped_;
  const ops::ConvMethod* method_;
  Tensor packed_;
  std::optional<Tensor> bias_;
};

/// A transposed convolution. The pixels of its result fall into phases, by their position modulo the stride.
/// Each phase is a plain convolution with some of the taps, so no product is made with an inserted zero.
class TransposedConv {
 public:
  /// The parameters are as above.
  TransposedConv(const ConvGeometry& geometry, const Tensor& weight, const std::optional<Tensor>& bias,
                 bool tf32, bool takes_copies);

  Tensor operator()(const Tensor& x, const Shape& shape, const std::optional<Tensor>& residual,
                    const nn::Activation& activation) const;

 private:
  /// The phases whose taps read the same pixels. One convolution gives them all, as further filters.
  struct Part {
    /// Of each, the position modulo the stride along each axis, with the padding still there.
    std::vector<np::Extents> phases;
    /// The first pixel of the convolution's result, as a position divided by the stride.
    np::Extents first;
    PackedConv conv;
  };

  void interleave(const Part& part, const Tensor& x, const Tensor& result) const;

  ConvGeometry geometry_;
  std::vector<Part> parts_;
  /// Whether some pixels get no tap, and so only the bias.
  bool has_gaps_ = false;
  std::optional<Tensor> bias_;
};

}  // namespace anywarp::tensor
