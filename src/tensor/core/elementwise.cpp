// Operations on each element by itself.

#include "anywarp/tensor/binding.hpp"
#include "tensor/core/ranges.hpp"
#include "tensor/graph/record.hpp"

namespace anywarp {
namespace tensor {
namespace {

using detail::HostNumber;

const Tensor& first_tensor(Ufunc ufunc, std::span<const TensorArg> operands) {
  const auto found = std::ranges::find_if(operands, &TensorArg::tensor);
  if (found == operands.end())
    refuse(Refusal::type, "{}: expected a tensor among the operands", name_of(ufunc));
  return *found->tensor();
}

bool is_weak_integer(const TensorArg& operand) {
  return operand.type().weak && operand.type().type.is_integer();
}

/// The result of comparing integers with a number that is outside their type.
std::optional<bool> foregone_comparison(Ufunc ufunc, std::span<const TensorArg> operands,
                                        const detail::Loop& loop) {
  if (ufunc < Ufunc::equal || ufunc > Ufunc::greater_equal) return std::nullopt;
  for (std::size_t i = 0; i < 2; ++i) {
    if (!is_weak_integer(operands[i]) || !loop.inputs[i].is_integer() ||
        fits(operands[i].number(), loop.inputs[i].part))
      continue;
    if (ufunc == Ufunc::equal || ufunc == Ufunc::not_equal) return ufunc == Ufunc::not_equal;
    const bool first_is_less = (operands[i].number().value.real() < 0) == (i == 0);
    return first_is_less == (ufunc == Ufunc::less || ufunc == Ufunc::less_equal);
  }
  return std::nullopt;
}

Recipe recipe_for(Ufunc ufunc, std::span<const TensorArg> operands, Shape shape) {
  std::array<OperandType, 3> types{};
  for (std::size_t i = 0; i < std::min(operands.size(), types.size()); ++i) {
    types[i] = operands[i].type();
    if (const Tensor* x = operands[i].tensor()) shape = np::broadcast_shapes(shape, x->shape());
  }
  const detail::Loop loop =
      detail::resolve(ufunc, std::span(types).first(std::min(operands.size(), types.size())));
  Recipe recipe{
      .operation{Opcode::ufunc, ufunc, loop, loop.result}, .shape = shape, .line = operands[0].where()};
  if (const std::optional<bool> answer = foregone_comparison(ufunc, operands, loop)) {
    recipe.operation = {.type = DType::boolean};
    recipe.sources[0] = Source(TensorArg(*answer).number(), DType::boolean);
    return recipe;
  }
  if (ufunc == Ufunc::power && loop.result.is_integer() && operands[1].tensor() == nullptr &&
      operands[1].number().value.real() < 0)
    reject("integers to negative integer powers are not allowed");
  for (std::size_t i = 0; i < operands.size(); ++i)
    recipe.sources[i] = Source(operands[i], shape, loop.inputs[i]);
  return recipe;
}

/// The usual powers by products, quotients and roots, which are far cheaper than `power` and more accurate.
std::optional<Tensor> by_products(Ufunc ufunc, std::span<const TensorArg> operands) {
  if (ufunc != Ufunc::power || operands.size() != 2 || operands[0].tensor() == nullptr ||
      !operands[1].type().weak)
    return std::nullopt;
  const TensorArg& x = operands[0];
  const NumberType type = x.type().type;
  if (type.is_complex || detail::is_small_float(type.part) ||
      result_type(std::array{x.type(), operands[1].type()}) != type)
    return std::nullopt;
  const double exponent = operands[1].number().value.real();
  if (exponent == 2) return np::square(x);
  if (exponent == 3) return np::square(x) * x;
  if (exponent == 4) return np::square(np::square(x));
  if (!type.is_inexact()) return std::nullopt;
  if (exponent == -2) return np::reciprocal(x) / x;
  if (exponent == -3) return np::reciprocal(x) / x / x;
  if (exponent != 1.5 && exponent != -0.5 && exponent != -1.5) return std::nullopt;
  // These powers take -0 and negative infinity as if they were positive.
  const double infinity = std::numeric_limits<double>::infinity();
  const Tensor base = np::where(*x.tensor() == -infinity, infinity, *x.tensor() + 0.0);
  if (exponent == 1.5) return np::sqrt(base) * base;
  const Tensor root = np::reciprocal(np::sqrt(base));
  return exponent == -0.5 ? root : root / base;
}

Recipe conversion(const TensorArg& source, const Shape& shape, NumberType type) {
  return {.operation{.type = type},
          .shape = shape,
          .sources{Source(source, shape, type)},
          .line = source.where()};
}

}  // namespace

Tensor apply_formula(const Formula& formula, const Tensor& x, NumberType result,
                     std::span<const double> numbers) {
  const DType computed = detail::at_least_float32(x.type().part);
  Recipe recipe{.operation{.op = Opcode::formula,
                           .loop{{computed, computed, computed}, computed},
                           .type = result,
                           .formula = &formula},
                .shape = x.shape(),
                .sources{Source(x, x.shape())}};
  for (std::size_t i = 0; i < numbers.size(); ++i)
    recipe.sources[i + 1] = Source(TensorArg(numbers[i]).number(), computed);
  return record(stream_for(x), recipe);
}

}  // namespace tensor

using namespace tensor;

Tensor Tensor::apply(Ufunc ufunc, std::span<const TensorArg> operands) {
  if (std::optional<Tensor> power = by_products(ufunc, operands)) return *power;
  runtime::StreamState& stream = stream_for(first_tensor(ufunc, operands));
  Tensor result = record(stream, recipe_for(ufunc, operands, {}));
  if (result.type().is_integer()) carry_range(ufunc, operands, result);
  return result;
}

void detail::apply_into(Ufunc ufunc, std::span<const TensorArg> operands, const Tensor& out) {
  Recipe recipe = recipe_for(ufunc, operands, out.shape());
  if (recipe.shape != out.shape())
    reject("{}: the operands have the shape {}, but the output has {}", name_of(ufunc),
           to_string(recipe.shape), to_string(out.shape()));
  if (!can_cast({recipe.operation.type}, out.type(), Casting::same_kind)) {
    refuse(Refusal::type, "{} gives {}, which is not stored in {} without an astype", name_of(ufunc),
           name_of(recipe.operation.type), name_of(out.type()));
  }
  if (const std::optional<Tensor> power = by_products(ufunc, operands)) return out.assign(*power);
  recipe.operation.type = out.type();
  record_in_place(stream_for(out), recipe, Source(out, out.shape()));
}

std::optional<Ufunc> detail::ufunc_for_exponent(NumberType base, const TensorArg& exponent) {
  if (!exponent.type().weak || exponent.type().type.is_complex) return std::nullopt;
  const double value = exponent.number().value.real();
  if (is_weak_integer(exponent) && value == 2) return Ufunc::square;
  if (!base.is_inexact()) return std::nullopt;
  if (is_weak_integer(exponent) && value == -1) return Ufunc::reciprocal;
  return value == 0.5 ? std::optional(Ufunc::sqrt) : std::nullopt;
}

const Tensor& Tensor::update(Ufunc ufunc, const TensorArg& other) const {
  detail::apply_into(ufunc, std::array{TensorArg(*this, other.where()), other}, *this);
  return *this;
}

void Tensor::assign(const TensorArg& value) const {
  const Source target(*this, shape());
  if (value.tensor() == nullptr)
    return record_in_place(stream_for(*this), conversion(value, shape(), type_), target);
  const Tensor fitted =
      value.tensor()->shape() == shape() ? *value.tensor() : fitted_to(*value.tensor(), shape());
  const Recipe recipe = conversion({fitted, value.where()}, shape(), type_);
  // Python's `x[i] += y` ends by assigning a view to itself.
  if (fitted.storage() == storage() && fitted.type() == type_ &&
      recipe.sources[0].input.at == target.input.at)
    return require_writable(*this);
  record_in_place(stream_for(*this), recipe, target);
}

namespace np {

Tensor empty(Stream& stream, const Shape& shape, NumberType type) {
  const DeviceInfo& device = stream.device().info();
  if (shape.size() > device.capabilities.max_allocation / type.bytes()) {
    fail(ErrorCode::out_of_memory,
         "cannot allocate {} elements of {} on {}, whose largest array has {} bytes", shape.size(),
         name_of(type), device.id, device.capabilities.max_allocation);
  }
  return new_tensor(stream.state(), shape, type);
}

Tensor full(Stream& stream, const Shape& shape, const TensorArg& value, NumberType type) {
  Tensor result = empty(stream, shape, type);
  const StreamScope scope(stream);
  result.assign(value);
  if (type.is_integer()) carry_range(Ufunc::positive, {&value, 1}, result);
  return result;
}

Tensor zeros(Stream& stream, const Shape& shape, NumberType type) { return full(stream, shape, 0, type); }

Tensor ones(Stream& stream, const Shape& shape, NumberType type) { return full(stream, shape, 1, type); }

Tensor arange(Stream& stream, std::size_t count) {
  const Recipe recipe{
      .operation{.type = DType::i64}, .shape = count, .sources{Source::position(count, 1, DType::i64)}};
  return with_range(record(stream.state(), recipe), 0, std::max<i64>(static_cast<i64>(count) - 1, 0));
}

Tensor astype(const Tensor& x, NumberType type) {
  const TensorArg source(x);
  Tensor result = record(stream_for(x), conversion(source, x.shape(), type));
  if (type.is_integer()) carry_range(Ufunc::positive, {&source, 1}, result);
  return result;
}

Tensor copy(const Tensor& x) {
  const TensorArg source(x);
  runtime::StreamState& stream = stream_for(x);
  Tensor result = new_tensor(stream, x.shape(), x.type());
  record(stream, conversion(source, x.shape(), x.type()), Source(result, x.shape()));
  if (x.type().is_integer()) carry_range(Ufunc::positive, {&source, 1}, result);
  return result;
}

Tensor contiguous(const Tensor& x) { return x.is_contiguous() ? x : copy(x); }

void copyto(const Tensor& destination, const TensorArg& source, Casting casting) {
  if (!can_cast(source.type(), destination.type(), casting)) {
    refuse(Refusal::type, "copyto: this casting allows no cast from {} to {}: 'unsafe' does",
           name_of(source.type().type), name_of(destination.type()));
  }
  destination.assign(source);
}

Tensor clip(const Tensor& x, const std::optional<TensorArg>& low, const std::optional<TensorArg>& high) {
  // An integer past the end of the type limits nothing.
  const auto binds = [&](const std::optional<TensorArg>& limit, bool is_low) {
    return limit && !(is_weak_integer(*limit) && x.type().is_integer() &&
                      !fits(limit->number(), x.type().part) && (limit->number().value.real() < 0) == is_low);
  };
  if (!binds(high, false)) return binds(low, true) ? np::maximum(x, *low) : copy(x);
  if (!binds(low, true)) return np::minimum(x, *high);
  const NumberType type = result_type(std::array{OperandType{x.type()}, low->type(), high->type()});
  Tensor result = np::minimum(np::maximum(as_type(x, type), *low), *high);
  const std::optional<Range> least = known_range(*low);
  const std::optional<Range> most = known_range(*high);
  if (type.is_integer() && least && most) with_range(result, std::min(least->low, most->low), most->high);
  return result;
}

}  // namespace np
}  // namespace anywarp
