// Reductions and scans.

#include "anywarp/tensor/binding.hpp"
#include "tensor/graph/record.hpp"

namespace anywarp::np {
namespace {

using namespace tensor;

AxisSet set_of(const Axes& axes, std::size_t rank) {
  if (!axes.chosen) return static_cast<AxisSet>(low_bits(rank));
  // NumPy lets a single number stand for an array of one.
  if (rank == 0 && (axes.chosen == std::vector{0} || axes.chosen == std::vector{-1})) return 0;
  AxisSet set = 0;
  for (const std::size_t axis : axes_in(axes, rank)) set |= 1U << axis;
  return set;
}

Tensor with_kept_axes(const Tensor& total, const Shape& shape, AxisSet folded, bool keepdims) {
  if (!keepdims) return total;
  Box box = box_of(shape);
  for (std::size_t axis = 0; axis < box.rank; ++axis)
    box.extents[axis] = contains(folded, axis) ? 1 : box.extents[axis];
  return total.relaid(dense_layout(box.shape(), total.type().bytes()));
}

/// Nothing where NumPy has none.
std::optional<double> total_of_nothing(Ufunc ufunc) {
  using enum Ufunc;
  // clang-format off
  switch (ufunc) {
    case add: case logical_or: case logical_xor: case bitwise_or: case bitwise_xor: case gcd: case hypot:
      return 0;
    case multiply: case logical_and:
      return 1;
    case bitwise_and:
      return -1;
    case logaddexp: case logaddexp2:
      return -std::numeric_limits<double>::infinity();
    case minimum: case maximum: case fmin: case fmax: case lcm:
      return std::nullopt;
    default:
      refuse(Refusal::type, "{} is not associative and commutative, so it has no reduce or accumulate here", name_of(ufunc));
  }
  // clang-format on
}

/// The type of the totals of elements of a type.
NumberType total_type(Ufunc ufunc, NumberType element, std::optional<NumberType> chosen) {
  total_of_nothing(ufunc);
  const bool widens = (ufunc == Ufunc::add || ufunc == Ufunc::multiply) && !element.is_inexact();
  const bool is_unsigned = element.is_integer() && !is_signed_integer(element.part);
  const OperandType type{chosen ? *chosen : !widens ? element : is_unsigned ? DType::u64 : DType::i64};
  return detail::resolve(ufunc, std::array{type, type}).result;
}

NumberType accumulator_for(NumberType total) {
  return {detail::at_least_float32(total.part), total.is_complex};
}

Operation fold_operation(Opcode op, Ufunc ufunc, NumberType accumulator, NumberType result) {
  return {op, ufunc, {{accumulator, accumulator}, accumulator}, result};
}

/// The elements as a total takes them. It converts them to its accumulator itself.
Tensor rounded_for(const Tensor& x, NumberType total) {
  return accumulator_for(total) != total ? as_type(x, total) : x;
}

/// A short axis as a chain of element-wise operations, which fuses with anything.
Tensor fold_slices(Ufunc ufunc, const Tensor& x, std::size_t axis, NumberType accumulator) {
  Tensor total = as_type(at_position(x, axis, 0), accumulator);
  for (i64 position = 1; position < static_cast<i64>(x.shape()[axis]); ++position) {
    const Tensor next = as_type(at_position(x, axis, position), accumulator);
    total = Tensor::apply(ufunc, std::array<TensorArg, 2>{total, next});
  }
  return contiguous(total);
}

Tensor fold(Ufunc ufunc, const Tensor& x, AxisSet folded, NumberType type) {
  constexpr i64 short_row = 4;
  constexpr i64 least_short_rows = 256;
  const Box box = box_of(x.shape());
  const i64 length = box.only(folded).size();
  const Shape rest = box.only(~folded).shape();
  if (length == 0) {
    const std::optional<double> identity = total_of_nothing(ufunc);
    if (!identity) reject("there is no {} of no elements", name_of(ufunc));
    Stream stream = x.stream();
    const detail::HostNumber whole{
        {DType::i64}, *identity, std::isinf(*identity) ? 0 : static_cast<u64>(static_cast<i64>(*identity))};
    return full(stream, rest, type.is_inexact() ? TensorArg(*identity) : TensorArg(whole), type);
  }
  if (length == 1) return contiguous(astype(x, type)).relaid(dense_layout(rest, type.bytes()));
  const Tensor elements = rounded_for(x, type);
  NumberType accumulator = accumulator_for(type);
  if (length <= short_row && std::has_single_bit(folded) && static_cast<i64>(rest.size()) >= least_short_rows)
    return as_type(fold_slices(ufunc, elements, std::countr_zero(folded), accumulator), type);
  // A vector holds twice as many sums of 32 bits.
  const std::size_t element_bits = x.type().is_boolean() ? 1 : 8 * x.type().bytes();
  if (ufunc == Ufunc::add && type.is_integer() && !x.type().is_inexact() &&
      element_bits + std::bit_width(static_cast<u64>(length)) <= 31)
    accumulator = DType::i32;
  return record(stream_for(x), {fold_operation(Opcode::reduce, ufunc, accumulator, type),
                                x.shape(),
                                {Source(elements, x.shape())},
                                folded});
}

Tensor find(Ufunc ufunc, const Tensor& x, std::optional<int> axis, bool keepdims) {
  const char* name = ufunc == Ufunc::minimum ? "argmin" : "argmax";
  if (x.type().is_complex)
    refuse(Refusal::type, "{}: expected real numbers, but got {}", name, name_of(x.type()));
  const AxisSet folded = set_of(axis ? Axes(*axis) : Axes(), x.rank());
  const Box box = box_of(x.shape());
  const i64 length = box.only(folded).size();
  if (length == 0) reject("there is no {} of no elements", name);
  if (length == 1) {
    Stream stream = x.stream();
    return with_kept_axes(zeros(stream, box.only(~folded).shape(), DType::i64), x.shape(), folded, keepdims);
  }
  const DType position = length < i64{1} << 31 ? DType::u32 : DType::i64;
  const Operation operation{
      Opcode::find, ufunc, {{accumulator_for(x.type().stored()), position}, position}, DType::i64};
  const Tensor found = record(
      stream_for(x),
      {operation, x.shape(), {Source(x, x.shape()), Source::position(x.shape(), folded, position)}, folded});
  return with_kept_axes(with_range(found, 0, length - 1), x.shape(), folded, keepdims);
}

}  // namespace

Tensor reduce(Ufunc ufunc, const Tensor& x, const Axes& axes, const TotalOptions& options) {
  const AxisSet folded = set_of(axes, x.rank());
  return with_kept_axes(fold(ufunc, x, folded, total_type(ufunc, x.type(), options.type)), x.shape(), folded,
                        options.keepdims);
}

Tensor accumulate(Ufunc ufunc, const Tensor& x, std::optional<int> axis, std::optional<NumberType> type) {
  const NumberType total = total_type(ufunc, x.type(), type);
  const AxisSet folded = set_of(axis ? Axes(*axis) : Axes(), x.rank());
  const Tensor elements = rounded_for(x, total);
  const Recipe recipe{fold_operation(Opcode::scan, ufunc, accumulator_for(total), total),
                      x.shape(),
                      {Source(elements, x.shape())},
                      folded};
  const Tensor result =
      box_of(x.shape()).only(folded).size() > 1 ? record(stream_for(x), recipe) : astype(x, total);
  return axis && x.rank() > 0 ? result : reshape(result, {static_cast<i64>(x.size())});
}

Tensor mean(const Tensor& x, const Axes& axes, const TotalOptions& options) {
  const NumberType type = options.type.value_or(x.type().is_inexact() ? x.type() : DType::f64);
  const Tensor total = sum(x, axes, {options.keepdims, accumulator_for(type)});
  return as_type(total / box_of(x.shape()).only(set_of(axes, x.rank())).size(), type);
}

Tensor count_nonzero(const Tensor& x, const Axes& axes, bool keepdims) {
  return sum(as_type(x, DType::boolean), axes, {keepdims});
}

Tensor argmin(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return find(Ufunc::minimum, x, axis, keepdims);
}

Tensor argmax(const Tensor& x, std::optional<int> axis, bool keepdims) {
  return find(Ufunc::maximum, x, axis, keepdims);
}

}  // namespace anywarp::np

anywarp::Tensor anywarp::detail::reduce_from(Ufunc ufunc, const Tensor& x, const np::Axes& axes,
                                             const np::TotalOptions& options,
                                             const std::optional<TensorArg>& initial,
                                             const std::optional<Tensor>& where) {
  const NumberType type = np::total_type(ufunc, x.type(), options.type);
  Stream stream = x.stream();
  const bool has_identity = np::total_of_nothing(ufunc).has_value();
  if (!initial && !has_identity)
    reject("{} has no identity, so a total with `where` needs `initial`", name_of(ufunc));
  const Tensor start = initial ? np::full(stream, {}, *initial, type) : Tensor();
  // The ufuncs that have no identity give the same however often they meet a value.
  const Tensor neutral =
      has_identity ? np::reduce(ufunc, np::empty(stream, 0, type), {}, {.type = type}) : start;
  Tensor elements =
      where ? np::where(np::broadcast_to(*where, x.shape()), tensor::as_type(x, type), neutral) : x;
  const tensor::AxisSet folded = np::set_of(axes, x.rank());
  np::Extents extents = tensor::extents_of(x.shape());
  for (std::size_t axis = 0; axis < x.rank(); ++axis)
    extents[axis] = tensor::contains(folded, axis) ? 1 : extents[axis];
  if (tensor::box_of(x.shape()).only(folded).size() == 0)
    elements = np::broadcast_to(neutral, tensor::shape_from(extents));
  const Tensor total = np::reduce(ufunc, elements, axes, {options.keepdims, type});
  return initial ? Tensor::apply(ufunc, std::array<TensorArg, 2>{start, total}) : total;
}

anywarp::Tensor anywarp::detail::mean_where(const Tensor& x, const Tensor& where, const np::Axes& axes,
                                            const np::TotalOptions& options) {
  const NumberType type = options.type.value_or(x.type().is_inexact() ? x.type() : DType::f64);
  const Tensor total =
      reduce_from(Ufunc::add, x, axes, {options.keepdims, np::accumulator_for(type)}, {}, where);
  const Tensor count = np::count_nonzero(np::broadcast_to(where, x.shape()), axes, options.keepdims);
  return tensor::as_type(total / tensor::as_type(count, total.type()), type);
}
