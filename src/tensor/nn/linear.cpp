#include "anywarp/nn/linear.hpp"

#include "anywarp/gemm.hpp"
#include "ops/conv/cpu.hpp"
#include "ops/weight_only/weight_only.hpp"
#include "tensor/nn/activation.hpp"
#include "tensor/nn/operands.hpp"

namespace anywarp::nn {
namespace {

using namespace tensor;

/// What follows a product.
struct LinearEpilogue {
  std::optional<Tensor> bias;
  Activation activation;
};

/// Sets the matrix `y` to `epilogue(x @ weights.T)`.
void multiply_into(const Tensor& y, const detail::RawMatrices& x, const detail::RawMatrices& weights,
                   const LinearEpilogue& epilogue, bool tf32) {
  const DType sum = x.values.dtype == DType::f64 ? DType::f64 : DType::f32;
  detail::Product product{
      .a = x, .b = {weights.values.matrix_transpose()}, .c = y.raw(true), .options{.tf32 = tf32}};
  if (weights.scales) product.b.scales = weights.scales->matrix_transpose();
  if (epilogue.bias) {
    product.bias = epilogue.bias->raw();
    product.epilogue = biased_activation_function(epilogue.activation, sum, y.type().part);
  } else if (epilogue.activation.kind != Activation::Kind::identity) {
    product.epilogue = activation_function(epilogue.activation, sum, y.type().part);
  }
  Stream stream = y.stream();
  detail::gemm(stream, product);
}

Tensor empty_result(const Tensor& x, std::size_t outputs) {
  Stream stream = x.stream();
  return np::empty(stream, {x.shape()[0], outputs}, x.type());
}

/// A new matrix whose rows start at multiples of 16 bytes, so that no product has to repack it.
Tensor with_aligned_rows(const Tensor& like, NumberType type) {
  Stream stream = like.stream();
  const std::size_t length = like.shape()[1];
  const Tensor padded = np::empty(stream, {like.shape()[0], round_up(length, 16 / type.bytes())}, type);
  return slice_along(padded, 1, {0, static_cast<i64>(length)});
}

/// It launches the work, which may be all that holds the caller's weights.
Tensor settled(Tensor x) {
  x.raw();
  return x;
}

Tensor packed_as(const Tensor& weight, NumberType type) {
  const Tensor packed = with_aligned_rows(weight, type);
  packed.assign(weight);
  return settled(packed);
}

/// Weights of the shape (O, I), in one of the formats.
class LinearWeights {
 public:
  LinearWeights() = default;
  LinearWeights(const LinearWeights&) = delete;
  LinearWeights& operator=(const LinearWeights&) = delete;
  virtual ~LinearWeights() = default;

  /// `epilogue(x @ weights.T)`, for a matrix `x`.
  virtual Tensor multiply(const Tensor& x, const LinearEpilogue& epilogue) const = 0;
  virtual std::size_t bytes() const = 0;
};

class PlainWeights final : public LinearWeights {
 public:
  PlainWeights(Tensor values, bool tf32) : values_(std::move(values)), tf32_(tf32) {}

  Tensor multiply(const Tensor& x, const LinearEpilogue& epilogue) const override {
    Tensor y = empty_result(x, values_.shape()[0]);
    multiply_into(y, {x.raw()}, {values_.raw()}, epilogue, tf32_);
    return y;
  }

  std::size_t bytes() const override { return values_.size() * values_.type().bytes(); }

 private:
  Tensor values_;
  bool tf32_;
};

/// Weights in the panels of a processor's convolution, for which a product has one tap and a pixel for each
/// row.
class PanelWeights final : public LinearWeights {
 public:
  explicit PanelWeights(const Tensor& weight)
      : form_{weight.type().part, 1, {}, 1, weight.shape()[1], weight.shape()[0], false} {
    Stream stream = weight.stream();
    const RawView taps = weight(Slice{}, newaxis).raw();
    const runtime::Call call(stream, "linear");
    packed_ = ops::conv_method_for_cores(call, form_).pack(call, form_, taps);
  }

  Tensor multiply(const Tensor& x, const LinearEpilogue& epilogue) const override {
    return multiply_as(x.type(), x, epilogue);
  }

  Tensor multiply_as(NumberType type, const Tensor& x, const LinearEpilogue& epilogue) const {
    Stream stream = x.stream();
    Tensor y = np::empty(stream, {x.shape()[0], form_.filters}, type);
    const detail::Function activation = activation_function(epilogue.activation, computed_type(x), type.part);
    ops::ConvViews views{.x = x(newaxis).raw(), .y = y(newaxis).raw(true), .activation = &activation};
    if (epilogue.bias) views.bias = epilogue.bias->raw();
    const runtime::Call call(stream, "linear");
    call.require_on_device("the weight", packed_);
    call.does({.flops = 2 * y.size() * form_.channels, .type = computed_type(x)});
    call.moves(views.x, packed_, views.y);
    ops::conv_method_for_cores(call, form_).run(call, form_, packed_, views);
    return y;
  }

  std::size_t bytes() const override { return packed_.size() * packed_.width; }

 private:
  ops::ConvForm form_;
  RawView packed_;
};

/// A matrix as FP8, with a scale for each block.
struct ScaledMatrix {
  ScaledMatrix(const Tensor& matrix, ScaleBlock block) : values(with_aligned_rows(matrix, DType::f8_e4m3)) {
    Stream stream = matrix.stream();
    const RawView source = matrix.raw();
    scales = adopt(stream, detail::allocate_scales(stream, matrix.shape(), block), DType::f32);
    detail::quantise(stream, source, {values.raw(true), scales.raw(true)});
  }

  detail::RawMatrices raw() const { return {values.raw(), scales.raw()}; }

  Tensor values;
  Tensor scales;
};

class Float8Weights final : public LinearWeights {
 public:
  explicit Float8Weights(const Tensor& weight) : matrix_(weight, ScaleBlock::square) {}

  Tensor multiply(const Tensor& x, const LinearEpilogue& epilogue) const override {
    const ScaledMatrix rounded(x, ScaleBlock::row);
    Tensor y = empty_result(x, matrix_.values.shape()[0]);
    multiply_into(y, rounded.raw(), matrix_.raw(), epilogue, false);
    return y;
  }

  std::size_t bytes() const override { return matrix_.values.size() + matrix_.scales.size() * sizeof(float); }

 private:
  ScaledMatrix matrix_;
};

/// A column with a scale for each output, by which its largest weight is 127.
Tensor int8_scales(const Tensor& weight) {
  return np::max(np::abs(widened(weight)), 1, {.keepdims = true}) / 127;
}

Tensor int8_values(const Tensor& weight, const Tensor& scales) {
  // A row of zeros gives NaNs, which convert to zeros.
  return packed_as(np::rint(widened(weight) / scales), DType::i8);
}

/// From the products with the 8-bit values.
Tensor finish_int8_sums(const Tensor& sums, const Tensor& scales, const LinearEpilogue& epilogue,
                        DType stored) {
  Tensor scaled = sums * scales(Slice{}, 0);
  if (epilogue.bias) scaled = scaled + as_type(*epilogue.bias, scaled.type());
  return activate_into(scaled, epilogue.activation, stored);
}

class Int8PanelWeights final : public LinearWeights {
 public:
  explicit Int8PanelWeights(const Tensor& weight)
      : scales_(int8_scales(weight)), panels_(int8_values(weight, scales_)) {}

  Tensor multiply(const Tensor& x, const LinearEpilogue& epilogue) const override {
    return finish_int8_sums(panels_.multiply_as(DType::f32, x, {}), scales_, epilogue, x.type().part);
  }

  std::size_t bytes() const override { return panels_.bytes() + scales_.size() * sizeof(float); }

 private:
  Tensor scales_;
  PanelWeights panels_;
};

class Int8Weights final : public LinearWeights {
 public:
  Int8Weights(const Tensor& weight, bool tf32)
      : scales_(int8_scales(weight)), values_(int8_values(weight, scales_)), tf32_(tf32) {}

  Tensor multiply(const Tensor& x, const LinearEpilogue& epilogue) const override {
    constexpr std::size_t few_rows = 4;
    if (x.shape()[0] > 1 &&
        ops::suits_weight_only_product(x.device().capabilities(), x.type().part, x.shape()))
      return by_tiles(x, epilogue);
    return x.shape()[0] <= few_rows ? by_sums(x, epilogue) : by_panels(x, epilogue);
  }

  std::size_t bytes() const override { return values_.size() + scales_.size() * scales_.type().bytes(); }

 private:
  /// Reading the weights takes all the time, so one fused kernel widens them in its registers.
  Tensor by_sums(const Tensor& x, const LinearEpilogue& epilogue) const {
    const Tensor stored = settled(x);  // Or it might be computed again for each output.
    return finish_int8_sums(np::sum(widened(stored(Slice{}, newaxis)) * values_, -1), scales_, epilogue,
                            x.type().part);
  }

  /// The same on tensor cores.
  Tensor by_tiles(const Tensor& x, const LinearEpilogue& epilogue) const {
    Stream stream = x.stream();
    const std::array views{x.raw(), values_.raw()};
    const RawView pieces = ops::weight_only_product(runtime::Call(stream, "linear"), views[0], views[1]);
    return finish_int8_sums(np::sum(adopt(stream, pieces, DType::f32), 0), scales_, epilogue, x.type().part);
  }

  /// Multiplying takes the time. The weights are widened a panel at a time, which a GPU's cache can hold.
  Tensor by_panels(const Tensor& x, const LinearEpilogue& epilogue) const {
    constexpr std::size_t panel_bytes = 16 << 20;
    const std::size_t outputs = values_.shape()[0];
    const std::size_t height = round_up(ceil_div(panel_bytes, x.shape()[1] * x.type().bytes()), 256);
    Tensor y = empty_result(x, outputs);
    for (std::size_t first = 0; first < outputs; first += height) {
      const Slice rows{static_cast<i64>(first), static_cast<i64>(first + height)};
      const Tensor panel = with_aligned_rows(values_(rows), x.type());
      panel.assign(values_(rows) * scales_(rows));
      const auto bias = epilogue.bias ? std::optional((*epilogue.bias)(rows)) : std::nullopt;
      multiply_into(y(Slice{}, rows), {x.raw()}, {panel.raw()}, {bias, epilogue.activation}, tf32_);
    }
    return y;
  }

  /// A column.
  Tensor scales_;
  Tensor values_;
  bool tf32_;
};

bool runs_on_cores(Stream stream) { return runtime::Call(stream, "linear").runs_on_cores(); }

/// With `in_place`, plain weights are not copied.
std::unique_ptr<const LinearWeights> pack_weights(const Tensor& weight, const LinearOptions& options,
                                                  bool in_place) {
  if (weight.size() != 0 && options.format == WeightFormat::fp8)
    return std::make_unique<Float8Weights>(weight);
  // Panels of 8-bit values are summed as floats.
  const bool takes_panels = !in_place && weight.size() != 0 && runs_on_cores(weight.stream());
  if (takes_panels && options.format == WeightFormat::plain) return std::make_unique<PanelWeights>(weight);
  if (takes_panels && computed_type(weight) == DType::f32) return std::make_unique<Int8PanelWeights>(weight);
  if (weight.size() != 0 && options.format == WeightFormat::int8)
    return std::make_unique<Int8Weights>(weight, options.tf32);
  return std::make_unique<PlainWeights>(in_place ? weight : packed_as(weight, weight.type()), options.tf32);
}

void require_linear_weights(std::string_view op, const Tensor& weight) {
  require_floats(op, "the weight", weight);
  if (weight.rank() != 2)
    reject("{}: expected the weight to have the shape (outputs, inputs), but got {}", op,
           to_string(weight.shape()));
}

/// The shape of the result for an input, which it checks.
Shape linear_result_shape(std::string_view op, const Tensor& x, const Shape& weight, NumberType type) {
  if (x.type() != type)
    refuse(Refusal::type, "{}: expected the input to hold {} as the weight does, but got {}", op,
           name_of(type), name_of(x.type()));
  if (x.rank() == 0 || x.shape()[x.rank() - 1] != weight[1])
    reject("{}: expected the input to have the shape (..., {}), but got {}", op, weight[1],
           to_string(x.shape()));
  np::Extents extents = extents_of(x.shape());
  extents.back() = static_cast<i64>(weight[0]);
  return shape_from(extents);
}

/// With all axes but the last as one.
Tensor as_rows(const Tensor& x) {
  const Shape batch(std::span(x.shape().begin(), x.rank() - 1));
  return np::reshape(x, {static_cast<i64>(batch.size()), static_cast<i64>(x.shape()[x.rank() - 1])});
}

}  // namespace

class Linear::State {
 public:
  State(const Tensor& weight, const std::optional<Tensor>& bias, const LinearOptions& options, bool in_place)
      : shape_(weight.shape()), type_(weight.type()), epilogue_{bias, options.activation} {
    require_linear_weights("linear", weight);
    if (bias) require_floats("linear", "the bias", *bias);
    if (bias) require_shape("linear", "the bias", *bias, shape_[0]);
    if (bias && !in_place) epilogue_.bias = settled(np::astype(*bias, computed_type(weight)));
    weights_ = pack_weights(weight, options, in_place);
  }

  Tensor apply(const Tensor& x, const std::optional<Tensor>& residual) const {
    const Shape shape = linear_result_shape("linear", x, shape_, type_);
    if (residual) require_floats("linear", "the residual", *residual);
    if (residual) require_broadcast("linear", "the residual", *residual, shape);
    Stream stream = x.stream();
    const StreamScope scope(stream);
    if (shape.size() == 0) return np::empty(stream, shape, type_);
    const auto product = [&](const LinearEpilogue& epilogue) {
      return np::reshape(weights_->multiply(as_rows(x), epilogue), extents_of(shape));
    };
    if (!residual) return product(epilogue_);
    // The sum stays pending, and so fuses with what follows, which is usually a norm.
    const Tensor sums = widened(product({epilogue_.bias, {}}));
    return activate_into(sums + as_type(*residual, sums.type()), epilogue_.activation, type_.part);
  }

  std::size_t bytes() const {
    const std::optional<Tensor>& bias = epilogue_.bias;
    return weights_->bytes() + (bias ? bias->size() * bias->type().bytes() : 0);
  }

 private:
  Shape shape_;
  NumberType type_;
  LinearEpilogue epilogue_;
  std::unique_ptr<const LinearWeights> weights_;
};

Linear::Linear(const Tensor& weight, const std::optional<Tensor>& bias, const LinearOptions& options)
    : state_(std::make_shared<const State>(weight, bias, options, false)) {}

Tensor Linear::operator()(const Tensor& x, const std::optional<Tensor>& residual) const {
  return state_->apply(x, residual);
}

std::size_t Linear::bytes() const { return state_->bytes(); }

Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias,
              const LinearOptions& options, const std::optional<Tensor>& residual) {
  return Linear::State(weight, bias, options, true).apply(x, residual);
}

LinearGradients linear_gradients(const Tensor& grad, const Tensor& x, const Tensor& weight) {
  constexpr std::string_view op = "linear_gradients";
  require_linear_weights(op, weight);
  require_gradient(op, grad, linear_result_shape(op, x, weight.shape(), weight.type()));
  const Tensor rows = as_rows(as_type(grad, x.type()));
  return {np::reshape(np::matmul(rows, weight), extents_of(x.shape())),
          np::matmul(np::matrix_transpose(rows), as_rows(x)), np::sum(rows, 0)};
}

}  // namespace anywarp::nn
