#include "tensor/nn/packed_conv.hpp"

#include "anywarp/tensor/creation.hpp"
#include "tensor/graph/storage.hpp"
#include "tensor/nn/activation.hpp"

namespace anywarp::tensor {

ops::ConvForm form_of(const ConvGeometry& geometry, DType type, bool tf32) {
  ops::ConvForm form{type,
                     static_cast<u32>(geometry.axes.size()),
                     {},
                     geometry.groups,
                     geometry.channels / geometry.groups,
                     geometry.filters / geometry.groups,
                     tf32 && type == DType::f32};
  std::ranges::transform(geometry.axes, form.axes.begin(), [](const ConvAxis& axis) {
    return ir::WindowAxis{static_cast<u32>(axis.size), static_cast<u32>(axis.stride),
                          static_cast<u32>(axis.size == 1 ? 1 : axis.dilation),
                          static_cast<u32>(std::max<i64>(axis.before, 0))};
  });
  return form;
}

void state_conv_work(const runtime::Call& call, const ops::ConvForm& form, std::size_t outputs) {
  const bool by_tiles = ops::has_groups_for_tiles(form);
  call.does({.flops = 2 * outputs * form.taps() * form.channels,
             .type = by_tiles ? form.type : detail::at_least_float32(form.type),
             .tensor_cores = by_tiles && (form.type != DType::f32 || form.tf32)});
}

PackedConv::PackedConv(const ConvGeometry& geometry, const Tensor& weight, const std::optional<Tensor>& bias,
                       bool tf32, bool takes_copies)
    : form_(form_of(geometry, weight.type().part, tf32)), packed_(with_channels_as_last_axis(weight)) {
  set_padding(geometry);
  if (bias) {
    const DType sum = detail::at_least_float32(form_.type);
    bias_ = takes_copies ? np::astype(*bias, sum) : np::contiguous(as_type(*bias, sum));
    bias_->raw();
  }
  Stream stream = weight.stream();
  const RawView given = packed_.raw();
  const RawView packed = [&] {
    const runtime::Call call(stream, "conv_pack");
    method_ = &ops::choose_conv_method(call, form_);
    return method_->pack(call, form_, given);
  }();
  if (packed.buffer != given.buffer) {
    packed_ = adopt(stream, packed, packed.dtype);
  } else if (takes_copies) {
    packed_ = np::copy(packed_);
    packed_.raw();
  }
}

void PackedConv::set_padding(const ConvGeometry& geometry) {
  form_ = form_of(geometry, form_.type, form_.tf32);
  dropped_.clear();
  for (const ConvAxis& axis : geometry.axes) dropped_.push_back(std::max<i64>(-axis.before, 0));
}

Tensor PackedConv::operator()(Tensor x, const Shape& shape, const std::optional<Tensor>& residual,
                              const nn::Activation& activation) const {
  Stream stream = x.stream();
  for (std::size_t axis = 0; axis < dropped_.size(); ++axis) {
    if (dropped_[axis] != 0) x = slice_along(x, axis + 2, {.start = dropped_[axis]});
  }
  Tensor y = empty_channels_last(stream, shape, x.type());
  if (y.size() == 0) return y;
  if (x.size() == 0) {  // Every window lies in the padding.
    np::Extents extents = extents_of(x.shape());
    std::fill(extents.begin() + 2, extents.end(), 1);
    x = np::zeros(stream, shape_from(extents), x.type());
  }
  std::optional<Tensor> addend;
  if (residual) addend = np::contiguous(with_channels_as_last_axis(np::broadcast_to(*residual, shape)));

  ops::ConvViews views{with_channels_as_last_axis(x).raw(), with_channels_as_last_axis(y).raw(true)};
  // What was written last may still be in the cache, so that is read first.
  views.is_backwards = y.storage()->was_made_backwards = !x.storage()->was_made_backwards;
  if (bias_) views.bias = bias_->raw();
  if (addend) views.residual = addend->raw();
  detail::Function epilogue;
  if (activation.kind != nn::Activation::Kind::identity) {
    epilogue = activation_function(activation, detail::at_least_float32(form_.type), form_.type);
    views.activation = &epilogue;
  }
  const RawView packed = packed_.raw();
  const runtime::Call call(stream, "conv");
  state_conv_work(call, form_, y.size());
  call.moves(views.x, packed, views.y);
  if (addend) call.moves(*views.residual);
  method_->run(call, form_, packed, views);
  return y;
}

}  // namespace anywarp::tensor
