// Reading and writing by index.

#include "anywarp/compact.hpp"
#include "anywarp/transform.hpp"
#include "tensor/core/selection.hpp"

namespace anywarp {
namespace tensor {
namespace {

/// The mask, if that is all of an index and it fits the leading axes.
const Tensor* only_mask(const Tensor& x, std::span<const Index> index) {
  const Tensor* mask = index.size() == 1 ? std::get_if<Tensor>(&index[0]) : nullptr;
  const bool suits = mask != nullptr && mask->type().is_boolean() && mask->rank() <= x.rank() &&
                     std::equal(mask->shape().begin(), mask->shape().end(), x.shape().begin());
  return suits ? mask : nullptr;
}

/// The elements, or with none the positions, whose flags are set.
Tensor compacted(const Tensor* elements, const Tensor& flags) {
  Stream stream = (elements != nullptr ? *elements : flags).stream();
  const StreamScope scope(stream);
  Tensor room = np::empty(stream, flags.size(), elements != nullptr ? elements->type() : DType::i64);
  if (flags.size() == 0) return room;
  const Tensor truths = as_type(flags, DType::boolean);
  const detail::Columns input =
      elements != nullptr ? elements->columns() : detail::columns_of(indices(flags.shape()));
  const auto count =
      detail::compact(stream, detail::Rest::dropped, input, room.columns(true), {truths.columns()});
  return first_of(room, static_cast<std::size_t>(count.read(stream)));
}

/// Records a scatter, with an operation whose type is that of the memory.
void scatter(const Selection& selection, const Operation& operation, const TensorArg& values,
             NumberType number_type) {
  const Shape& shape = selection.layout.shape;
  const Tensor fitted = values.tensor() != nullptr ? fitted_to(*values.tensor(), shape) : Tensor();
  const Source source =
      values.tensor() != nullptr ? Source(fitted, shape) : Source(values.number(), number_type);
  record_in_place(stream_for(selection.view),
                  {operation, shape, {source, selection.distances()}, 0, selection.reach, values.where()},
                  selection.memory());
}

Tensor places_for(const Tensor& indices, std::size_t extent, np::IndexMode mode) {
  if (indices.type().is_inexact() && indices.size() != 0)
    refuse(Refusal::type, "expected integers as indices, but got {}", name_of(indices.type()));
  Tensor whole =
      mode == np::IndexMode::raise && indices.type().is_integer() ? indices : as_type(indices, DType::i64);
  if (mode == np::IndexMode::raise || extent == 0) return whole;
  const auto last = static_cast<i64>(extent - 1);
  return with_range(mode == np::IndexMode::wrap ? whole % extent : np::clip(whole, 0, last), 0, last);
}

}  // namespace
}  // namespace tensor

using namespace tensor;

Tensor Tensor::get(std::span<const Index> index) const {
  if (const Tensor* mask = only_mask(*this, index); mask != nullptr && mask->rank() == rank())
    return compacted(this, *mask);
  Selection selection(*this, index);
  if (!selection.distance) return std::move(selection.view);
  return record(stream_for(*this), {{.op = Opcode::gather, .type = type_},
                                    selection.layout.shape,
                                    {selection.memory(), selection.distances()},
                                    0,
                                    selection.reach});
}

void Tensor::set(std::span<const Index> index, const TensorArg& value) const {
  require_writable(*this);
  // One value for all that a mask selects needs no count, and so no wait.
  const Tensor* mask = only_mask(*this, index);
  const Tensor* given = value.tensor();
  if (mask != nullptr && (given == nullptr || given->rank() <= rank() - mask->rank())) {
    np::Extents spread = extents_of(mask->shape());
    spread.resize(rank(), 1);
    Stream own = stream();
    const Tensor chosen = given != nullptr ? as_type(*given, type_) : np::full(own, {}, value, type_);
    return assign(np::where({np::reshape(*mask, spread), value.where()}, chosen, *this));
  }
  const Selection selection(*this, index);
  if (!selection.distance) return selection.view.assign(value);
  scatter(selection, {.op = Opcode::scatter, .type = type_}, value, type_);
}

namespace np {

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis, IndexMode mode) {
  const Tensor source = axis && x.rank() > 0 ? x : flattened(x);
  const std::size_t along = axis_in(axis.value_or(0), source.rank());
  return source.get(index_along(along, places_for(indices, source.shape()[along], mode)));
}

void put(const Tensor& x, const Tensor& indices, const TensorArg& values, IndexMode mode) {
  require_writable(x);
  const Tensor places = flattened(places_for(indices, x.size(), mode));
  const Tensor flat = flattened(x);
  if (const Tensor* given = values.tensor(); given == nullptr) {
    flat.set({places}, values);
  } else if (given->size() == 1 || given->size() == places.size()) {
    flat.set({places}, flattened(*given));
  } else if (given->size() != 0) {  // NumPy repeats them as needed.
    Stream stream = x.stream();
    flat.set({places}, take(*given, arange(stream, places.size()), {}, IndexMode::wrap));
  }
  if (flat.storage() != x.storage()) x.assign(reshape(flat, extents_of(x.shape())));
}

void apply_at(Ufunc ufunc, const Tensor& x, std::span<const Index> index, const TensorArg& values) {
  require_writable(x);
  const NumberType type = x.type();
  const detail::Loop loop = detail::resolve(ufunc, std::array{OperandType{type}, values.type()});
  if (std::ranges::none_of(index, [](const Index& part) { return std::holds_alternative<Tensor>(part); })) {
    const Tensor part = x.get(index);
    return part.assign(Tensor::apply(ufunc, std::array{TensorArg(part), values}));
  }
  if (ufunc == Ufunc::subtract && values.tensor() != nullptr)
    return apply_at(Ufunc::add, x, index, -as_type(*values.tensor(), loop.inputs[1]));
  if (type.is_complex && ufunc != Ufunc::add)
    refuse(Refusal::type, "{}.at does not take {}", name_of(ufunc), name_of(type));
  // Atomic operations take 32 bits at least.
  const Tensor wide = type.bytes() >= 4 ? x : astype(x, type.is_inexact() ? DType::f32 : DType::i32);
  scatter(Selection(wide, index), {Opcode::scatter_combined, ufunc, loop, wide.type()}, values,
          loop.inputs[1]);
  x.assign(wide);
}

Tensor flatnonzero(const Tensor& x) {
  return with_range(compacted(nullptr, x), 0, std::max<i64>(static_cast<i64>(x.size()) - 1, 0));
}

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.rank() == 0) reject("nonzero: expected an array with an axis");
  std::vector<Tensor> along(x.rank());
  along[0] = flatnonzero(x);
  for (std::size_t axis = x.rank(); --axis > 0;) {
    const std::size_t extent = std::max<std::size_t>(x.shape()[axis], 1);
    along[axis] = along[0] % extent;
    along[0] = floor_divide(along[0], extent);
  }
  return along;
}

}  // namespace np
}  // namespace anywarp
