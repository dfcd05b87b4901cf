#include "anywarp/tensor/manipulation.hpp"
#include "tensor/nn/operands.hpp"
#include "tensor/nn/packed_conv.hpp"

namespace anywarp::nn {

using namespace tensor;

namespace {

/// Whether a result that was computed channels-last is left so.
bool stays_channels_last(const Tensor& x, Layout layout) {
  if (layout != Layout::as_input) return layout == Layout::channels_last;
  const auto& strides = x.layout().strides;
  for (std::size_t axis = 2; axis < x.rank(); ++axis) {
    if (x.shape()[axis] > 1 && std::abs(strides[axis]) < std::abs(strides[1])) return false;
  }
  return !x.is_contiguous();
}

void require_conv_device(std::string_view name, const Tensor& tensor, const Device& device) {
  if (tensor.device() != device)
    reject("conv: {} is on {}, but the weights are on {}", name, tensor.device().info().id, device.info().id);
}

void require_conv_gradient(const ConvGeometry& geometry, const Tensor& grad, const Shape& input) {
  if (const Shape result = geometry.result_shape(input); result != grad.shape()) {
    reject("conv: an input of shape {} gives a result of shape {}, but the gradient has shape {}",
           to_string(input), to_string(result), to_string(grad.shape()));
  }
}

/// The convolution that takes results back to inputs.
ConvGeometry adjoint_of(ConvGeometry geometry) {
  geometry.is_transposed = !geometry.is_transposed;
  std::swap(geometry.channels, geometry.filters);
  return geometry;
}

/// For groups that are too small for tiles. Each tap is one fused sum over the pixels that it meets.
void sum_each_tap(const ConvGeometry& geometry, const Tensor& x, const Tensor& grad, const Tensor& weight) {
  const NumberType sum = detail::at_least_float32(x.type().part);
  const auto groups = static_cast<i64>(geometry.groups);
  const auto by_group = [&](const Tensor& images, i64 filters, i64 channels) {
    const Tensor pixels = with_channels_as_last_axis(images);
    np::Extents extents = extents_of(pixels.shape());
    extents.back() = groups;
    extents.insert(extents.end(), {filters, channels});
    return as_type(np::reshape(pixels, extents), sum);
  };
  const std::vector<int> over_pixels = axes_from(0, geometry.axes.size() + 1);
  const Shape& shape = geometry.weight_shape;
  for (std::size_t tap = 0; tap < shape.size() / shape[0] / shape[1]; ++tap) {
    std::vector<Index> outputs(2, Slice{});
    std::vector<Index> inputs = outputs;
    std::vector<Index> place = outputs;
    for (auto rest = static_cast<i64>(tap); const ConvAxis& axis : geometry.axes) {
      const auto extent = [&](const Tensor& images) {
        return static_cast<i64>(images.shape()[place.size()]);
      };
      const i64 shift = rest % axis.size * axis.dilation - axis.before;
      const auto reaching = [&](i64 pixel) {
        return std::clamp<i64>((pixel - shift + axis.stride - 1) / axis.stride, 0, extent(grad));
      };
      const i64 first = reaching(0);
      const i64 count = reaching(extent(x)) - first;
      const i64 start = std::max<i64>(first * axis.stride + shift, 0);
      outputs.emplace_back(Slice{first, first + count});
      inputs.emplace_back(Slice{start, start + count * axis.stride, axis.stride});
      place.emplace_back(rest % axis.size);
      rest /= axis.size;
    }
    const Tensor products = by_group(grad.get(outputs), static_cast<i64>(shape[0]) / groups, 1) *
                            by_group(x.get(inputs), 1, static_cast<i64>(shape[1]));
    weight.set(place, np::reshape(np::sum(products, over_pixels), {static_cast<i64>(shape[0]), -1}));
  }
}

}  // namespace

class Convolution::State {
 public:
  State(const ConvGeometry& geometry, const Tensor& weight, const std::optional<Tensor>& bias,
        const ConvOptions& options, bool takes_copies)
      : geometry_(geometry),
        type_(weight.type()),
        device_(weight.device()),
        activation_(options.activation),
        layout_(options.layout),
        conv_(pack(weight, bias, options.tf32, takes_copies)) {}

  Tensor operator()(const Tensor& x, const std::optional<Tensor>& residual) const {
    return run(x, geometry_.result_shape(x.shape()), residual);
  }

  State with(const ConvOptions& options) const {
    State other = *this;
    other.geometry_ = {geometry_.weight_shape, options};
    const auto moves_alike = [](const ConvAxis& a, const ConvAxis& b) {
      return a.stride == b.stride && a.dilation == b.dilation;
    };
    if (geometry_.is_transposed || options.transposed || options.groups != geometry_.groups ||
        !std::ranges::equal(geometry_.axes, other.geometry_.axes, moves_alike))
      reject("conv: only the padding, the activation and the layout of a plain convolution can change");
    std::get<PackedConv>(other.conv_).set_padding(other.geometry_);
    std::tie(other.activation_, other.layout_) = std::tie(options.activation, options.layout);
    return other;
  }

  Tensor run(const Tensor& x, const Shape& shape, const std::optional<Tensor>& residual) const {
    require_conv_type("the input", x.type(), type_);
    require_conv_device("the input", x, device_);
    Stream stream = x.stream();
    const StreamScope scope(stream);
    if (residual) {
      require_conv_type("the residual", residual->type(), type_);
      require_conv_device("the residual", *residual, device_);
      if (np::broadcast_shapes(residual->shape(), shape) != shape)
        reject("conv: a residual of shape {} does not fit a result of shape {}", to_string(residual->shape()),
               to_string(shape));
    }
    const Tensor result =
        std::visit([&](const auto& conv) { return conv(x, shape, residual, activation_); }, conv_);
    return stays_channels_last(x, layout_) ? result : np::contiguous(result);
  }

 private:
  using Packed = std::variant<PackedConv, TransposedConv>;

  Packed pack(const Tensor& weight, const std::optional<Tensor>& bias, bool tf32, bool takes_copies) const {
    require_conv_type("the tensor of weights", type_, type_);
    if (bias) {
      require_conv_device("the bias", *bias, device_);
      require_conv_type("the bias", bias->type(), bias->type());
      if (bias->shape() != Shape{geometry_.filters})
        reject("conv: expected a bias of shape ({},), but got {}", geometry_.filters,
               to_string(bias->shape()));
    }
    Stream stream = weight.stream();
    const StreamScope scope(stream);
    if (geometry_.is_transposed) return TransposedConv(geometry_, weight, bias, tf32, takes_copies);
    return PackedConv(geometry_, weight, bias, tf32, takes_copies);
  }

  ConvGeometry geometry_;
  NumberType type_;
  Device device_;
  Activation activation_;
  Layout layout_;
  Packed conv_;
};

Convolution::Convolution(const Tensor& weight, const std::optional<Tensor>& bias, const ConvOptions& options)
    : state_(std::make_shared<State>(ConvGeometry(weight.shape(), options), weight, bias, options, true)) {}

const Convolution::State& Convolution::state() const {
  if (!state_) reject("the convolution was moved from");
  return *state_;
}

Convolution Convolution::with(const ConvOptions& options) const {
  Convolution other = *this;
  other.state_ = std::make_shared<State>(state().with(options));
  return other;
}

Tensor Convolution::operator()(const Tensor& x, const std::optional<Tensor>& residual) const {
  return state()(x, residual);
}

Tensor conv(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
            const ConvOptions& options, const std::optional<Tensor>& residual) {
  Stream stream = x.stream();
  const StreamScope scope(stream);
  const ConvGeometry geometry(weight.shape(), options);
  const Shape shape = geometry.result_shape(x.shape());
  return Convolution::State(geometry, weight, bias, options, false).run(x, shape, residual);
}

Tensor conv_input_gradient(const Tensor& grad, const Tensor& weight, const Shape& input_shape,
                           const ConvOptions& options) {
  Stream stream = grad.stream();
  const StreamScope scope(stream);
  const ConvGeometry geometry(weight.shape(), options);
  require_conv_gradient(geometry, grad, input_shape);
  const ConvOptions linear{.layout = options.layout, .tf32 = options.tf32};
  return Convolution::State(adjoint_of(geometry), weight, std::nullopt, linear, false)
      .run(grad, input_shape, std::nullopt);
}

Tensor conv_weight_gradient(const Tensor& grad, const Tensor& x, const Shape& weight_shape,
                            const ConvOptions& options) {
  const ConvGeometry given(weight_shape, options);
  require_conv_gradient(given, grad, x.shape());
  require_conv_type("the input", x.type(), x.type());
  if (grad.type() != x.type() || grad.device() != x.device()) {
    refuse(Refusal::type, "conv: the gradient holds {} on {}, but the input holds {} on {}",
           name_of(grad.type()), grad.device().info().id, name_of(x.type()), x.device().info().id);
  }
  Stream stream = grad.stream();
  const StreamScope scope(stream);
  if (x.size() == 0) return np::zeros(stream, weight_shape, x.type());

  // A transposed convolution has the gradient of the plain one that goes the other way.
  const ConvGeometry geometry = given.is_transposed ? adjoint_of(given) : given;
  const Tensor& windows = given.is_transposed ? grad : x;
  const Tensor& pixels = given.is_transposed ? x : grad;
  const ops::ConvForm form = form_of(geometry, x.type().part, options.tf32);
  const Tensor weight = empty_channels_last(stream, weight_shape, x.type());
  if (ops::has_groups_for_tiles(form)) {
    const Tensor dense = np::contiguous(with_channels_as_last_axis(pixels));
    const std::array views{with_channels_as_last_axis(windows).raw(), dense.raw(),
                           with_channels_as_last_axis(weight).raw(true)};
    const runtime::Call call(stream, "conv_weight_gradient");
    state_conv_work(call, form, pixels.size());
    call.moves(views[0], views[1], views[2]);
    ops::conv_weight_gradient(call, form, views[0], views[1], views[2]);
  } else {
    sum_each_tap(geometry, windows, pixels, weight);
  }
  return stays_channels_last(x, options.layout) ? weight : np::contiguous(weight);
}

}  // namespace anywarp::nn
