// NumPy's rules of indexing.

#include "tensor/core/selection.hpp"

#include <memory_resource>

#include "tensor/core/ranges.hpp"

namespace anywarp::tensor {
namespace {

struct StridedAxis {
  i64 extent;
  i64 stride;
};

/// An axis that a tensor of integers indexes.
struct Indexed {
  Tensor indices;
  StridedAxis axis;
  std::size_t number;
};

std::size_t axes_taken_by(const Index& part) {
  if (const auto* array = std::get_if<Tensor>(&part)) return array->type().is_boolean() ? array->rank() : 1;
  return std::holds_alternative<i64>(part) || std::holds_alternative<Slice>(part) ? 1 : 0;
}

[[noreturn]] void refuse_index(i64 index, std::size_t axis, i64 extent) {
  refuse(Refusal::index, "index {} is out of bounds for axis {} with size {}", index, axis, extent);
}

/// The first position and the count, as Python's `slice.indices` finds them.
std::pair<i64, i64> resolve_slice(const Slice& slice, i64 extent) {
  if (slice.step == 0) reject("a slice's step cannot be zero");
  const bool goes_up = slice.step > 0;
  const i64 lowest = goes_up ? 0 : -1;
  const auto bound = [&](std::optional<i64> given, bool is_high) {
    if (!given) return is_high ? extent + lowest : lowest;
    return std::clamp(*given < 0 ? *given + extent : *given, lowest, extent + lowest);
  };
  const i64 start = bound(slice.start, !goes_up);
  const i64 span = goes_up ? bound(slice.stop, true) - start : start - bound(slice.stop, false);
  return {start, span > 0 ? std::abs((span - 1) / slice.step) + 1 : 0};
}

TensorLayout layout_from(std::span<const StridedAxis> axes, i64 offset) {
  if (axes.size() > max_rank)
    refuse(Refusal::index, "this index gives {} axes, but a tensor has at most {}", axes.size(), max_rank);
  std::array<std::size_t, max_rank> extents{};
  TensorLayout layout{.offset = offset};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    extents[i] = static_cast<std::size_t>(axes[i].extent);
    layout.strides[i] = axes[i].stride;
  }
  layout.shape = Shape(std::span(extents).first(axes.size()));
  return layout;
}

/// Applies the parts of an index in turn.
struct IndexReader {
  IndexReader(const Tensor& tensor, std::span<const Index> index) : x(tensor), offset(x.layout().offset) {
    std::size_t taken = 0;
    std::size_t ellipses = 0;
    for (const Index& part : index) {
      taken += axes_taken_by(part);
      ellipses += std::holds_alternative<Ellipsis>(part) ? 1 : 0;
      has_tensors |= std::holds_alternative<Tensor>(part);
    }
    if (taken > x.rank())
      refuse(Refusal::index, "too many indices: the array has {} axes, but {} were indexed", x.rank(), taken);
    if (ellipses > 1) refuse(Refusal::index, "an index can have only one ellipsis");
    unnamed = x.rank() - taken;
    kept.reserve(max_rank);
    for (const Index& part : index) {
      if (has_tensors) note_place(part);
      std::visit([this](const auto& own) { take(own); }, static_cast<const Index::variant&>(part));
    }
    take(ellipsis);
  }

  StridedAxis next_axis() {
    const std::size_t number = axis++;
    return {static_cast<i64>(x.shape()[number]), x.layout().strides[number]};
  }

  /// The axes of the tensors replace those that they index, or come first if other parts stand between.
  void note_place(const Index& part) {
    const bool is_advanced = std::holds_alternative<Tensor>(part) || std::holds_alternative<i64>(part);
    if (is_advanced && !follows_advanced) place = place ? 0 : kept.size();
    follows_advanced = is_advanced;
  }

  void take(NewAxis /*part*/) { kept.push_back({1, 0}); }

  void take(Ellipsis /*part*/) {
    for (; unnamed > 0; --unnamed) kept.push_back(next_axis());
  }

  void take(i64 position) {
    const auto [extent, stride] = next_axis();
    if (position < -extent || position >= extent) refuse_index(position, axis - 1, extent);
    offset += (position < 0 ? position + extent : position) * stride;
  }

  void take(const Slice& slice) {
    const auto [extent, stride] = next_axis();
    const auto [start, count] = resolve_slice(slice, extent);
    offset += count > 0 ? start * stride : 0;
    kept.push_back({count, count > 1 ? stride * slice.step : stride});
  }

  void take(const Tensor& array) {
    if (!array.type().is_boolean()) {
      if (!array.type().is_integer() && array.size() != 0)
        refuse(Refusal::index, "expected integers or booleans as an index, but got {}",
               name_of(array.type()));
      const std::size_t number = axis;
      return indexed.push_back({array, next_axis(), number});
    }
    // As in NumPy, an empty axis of a mask fits an axis of any length.
    const auto fits = [](std::size_t own, std::size_t length) { return own == length || own == 0; };
    if (!std::equal(array.shape().begin(), array.shape().end(), x.shape().begin() + axis, fits))
      refuse(Refusal::index, "a mask of shape {} does not fit an array of shape {}", to_string(array.shape()),
             to_string(x.shape()));
    if (array.rank() == 0) return indexed.push_back({np::flatnonzero(array), {1, 0}, axis});
    for (const Tensor& positions : np::nonzero(array)) take(positions);
  }

  const Tensor& x;
  i64 offset;
  std::size_t axis = 0;
  std::size_t unnamed = 0;
  /// A view takes no memory from the heap.
  std::array<StridedAxis, max_rank> room{};
  std::pmr::monotonic_buffer_resource arena{room.data(), sizeof room};
  std::pmr::vector<StridedAxis> kept{&arena};
  std::vector<Indexed> indexed;
  bool has_tensors = false;
  bool follows_advanced = false;
  std::optional<std::size_t> place;
};

/// False if the kernel must check them, since a graph cannot wait.
bool check_indices(const Indexed& part) {
  const i64 extent = part.axis.extent;
  const auto is_inside = [&](const Range& range) { return range.low >= -extent && range.high < extent; };
  if (stream_for(part.indices).is_recording() && extent > 0) return false;
  if (const std::optional<Range> known = known_range(part.indices); known && is_inside(*known)) return true;
  const Range range = exact_range(part.indices);
  if (!is_inside(range)) refuse_index(range.low < -extent ? range.low : range.high, part.number, extent);
  return true;
}

Tensor distance_along(const Indexed& part, NumberType element, DType type, bool checks) {
  const bool is_checked = !checks || check_indices(part);
  const DType index = is_checked ? type : DType::i64;
  const i64 stride = part.axis.extent > 1 ? part.axis.stride / static_cast<i64>(size_of(element.part)) : 1;
  const Shape& shape = part.indices.shape();
  return record(
      stream_for(part.indices),
      {{is_checked ? Opcode::locate : Opcode::locate_checked, Ufunc::add, {{index, index, type}, type}, type},
       shape,
       {Source(part.indices, shape), Source::integer(part.axis.extent, index),
        stride != 1 ? Source::integer(stride, type) : Source()}});
}

}  // namespace

Tensor rotated(const Tensor& x, const np::Extents& shifts) {
  const Shape& shape = x.shape();
  const auto unit = static_cast<i64>(size_of(x.type().part));
  const DType type = x.storage()->bytes < u64{1} << 31 && x.size() < u64{1} << 31 ? DType::i32 : DType::i64;
  Source memory(x, shape);
  Reach reach;
  std::optional<Tensor> distance;
  for (std::size_t axis = 0; axis < x.rank() && x.size() != 0; ++axis) {
    if (shifts[axis] == 0) continue;
    const auto extent = static_cast<i64>(shape[axis]);
    const i64 stride = std::exchange(memory.input.at.strides[axis], 0);
    (stride < 0 ? reach.below : reach.above) += std::abs(stride) * (extent - 1);
    np::Extents line(x.rank() - axis, 1);
    line[0] = extent;
    // A negative index counts from the end.
    Source index = Source::position(shape_from(line), 1, type);
    index.input.at.offset = -shifts[axis];
    const Tensor along =
        record(stream_for(x), {{Opcode::locate, Ufunc::add, {{type, type, type}, type}, type},
                               shape_from(line),
                               {index, Source::integer(extent, type),
                                stride != unit ? Source::integer(stride / unit, type) : Source()}});
    distance = distance ? *distance + along : along;
  }
  if (!distance) return np::copy(x);
  return record(
      stream_for(x),
      {{.op = Opcode::gather, .type = x.type()}, shape, {memory, Source(*distance, shape)}, 0, reach});
}

Selection::Selection(const Tensor& x, std::span<const Index> index) {
  IndexReader reader(x, index);
  layout = layout_from(reader.kept, reader.offset);
  view = x.relaid(layout);
  if (reader.indexed.empty()) return;

  Shape shape;
  i64 longest = 0;
  for (const Indexed& part : reader.indexed) {
    try {
      shape = np::broadcast_shapes(shape, part.indices.shape());
    } catch (const Error& error) {
      refuse(Refusal::index, "the arrays of an index must broadcast, but {}", error.what());
    }
    const i64 span = std::max<i64>(part.axis.extent - 1, 0) * part.axis.stride;
    (span < 0 ? reach.below : reach.above) += std::abs(span);
    longest = std::max({longest, part.axis.extent, reach.below + reach.above});
  }
  const DType type = longest < i64{1} << 31 ? DType::i32 : DType::i64;
  for (const Indexed& part : reader.indexed) {
    const Tensor along = distance_along(part, x.type(), type, shape.size() != 0);
    distance = distance ? *distance + along : along;
  }
  std::vector<StridedAxis> spread(shape.rank() + reader.kept.size() - *reader.place, {1, 0});
  for (std::size_t axis = 0; axis < shape.rank(); ++axis) {
    spread[axis] = {static_cast<i64>(shape[axis]), distance->layout().strides[axis]};
    reader.kept.insert(reader.kept.begin() + static_cast<std::ptrdiff_t>(*reader.place + axis),
                       {spread[axis].extent, 0});
  }
  layout = layout_from(reader.kept, reader.offset);
  distance = distance->relaid(layout_from(spread, 0));
}

Source Selection::memory() const {
  Source source(view, view.shape());
  source.input.at.strides = {};
  for (std::size_t axis = 0; axis < layout.shape.rank(); ++axis)
    source.input.at.strides[axis] = layout.shape[axis] != 1 ? layout.strides[axis] : 0;
  return source;
}

Source Selection::distances() const { return {distance.value(), layout.shape}; }

}  // namespace anywarp::tensor
