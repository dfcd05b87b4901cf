#include "ops/common/arguments.hpp"

#include "runtime/overlap.hpp"

namespace anywarp::ops {

void require_inputs(const Call& call, std::string_view name, const Columns& views, const Shape& shape,
                    std::string_view model) {
  for (const RawView& view : views) {
    call.require_on_device(name, view);
    if (view.shape == shape) continue;
    reject("{}: expected {} to have the shape of {}, {}, but it has {}", call.op, name, model,
           to_string(shape), to_string(view.shape));
  }
}

void require_outputs(const Call& call, std::string_view name, const Columns& views, const Shape& shape,
                     std::string_view model) {
  require_inputs(call, name, views, shape, model);
  for (auto view = views.begin(); view != views.end(); ++view) {
    const auto overlaps = [&](const RawView& other) { return runtime::may_overlap(*view, other); };
    if (runtime::may_overlap_itself(*view) || std::any_of(views.begin(), view, overlaps)) {
      reject("{}: elements of {} overlap each other", call.op, name);
    }
  }
}

std::size_t require_sequence(const Call& call, std::string_view name, const Columns& views) {
  const Shape& shape = views.front().shape;
  require_inputs(call, name, views, shape, "the first part");
  if (shape.rank() != 1)
    reject("{}: expected {} to have one axis, but the shape is {}", call.op, name, to_string(shape));
  return shape.size();
}

void require_room(const Call& call, std::string_view name, const Columns& views, std::size_t count,
                  std::string_view model) {
  const std::size_t room = require_sequence(call, name, views);
  if (room < count)
    reject("{}: expected {} to have room for all of {}, {} elements, but there are {}", call.op, name, model,
           count, room);
  require_outputs(call, name, views, room, "the first part");
}

void require_matrices(const Call& call, const RawView& input) {
  call.require_on_device("the input", input);
  if (input.shape.rank() < 2)
    reject("{}: expected the input to have two axes or more, but the shape is {}", call.op,
           to_string(input.shape));
}

void require_countable(const Call& call, std::string_view name, DType type, std::size_t count) {
  if (count <= low_bits(8 * size_of(type) - (is_signed_integer(type) ? 1 : 0))) return;
  reject("{}: {} are {}, which cannot count all {} elements", call.op, name, name_of(type), count);
}

std::size_t require_axis(const Call& call, int axis, const Shape& shape) {
  const auto rank = static_cast<int>(shape.rank());
  if (axis < -rank || axis >= rank)
    reject("{}: there is no axis {} in the shape {}", call.op, axis, to_string(shape));
  return axis < 0 ? axis + rank : axis;
}

void require_sortable(const Call& call, const detail::Pairs& input, const detail::Pairs& sorted) {
  const Shape& shape = input.keys.front().shape;
  require_inputs(call, "the keys", input.keys, shape, "their first part");
  require_inputs(call, "the values", input.values, shape, "the keys");
  require_outputs(call, "the sorted keys", sorted.keys, shape, "the keys");
  require_outputs(call, "the sorted values", sorted.values, shape, "the keys");
  require_apart(call, "the output for keys", sorted.keys, "the keys", input.keys, InPlace::same_field);
  require_apart(call, "the output for values", sorted.values, "the values", input.values,
                InPlace::same_field);
  require_apart(call, "the output for keys", sorted.keys, "the values", input.values, InPlace::never);
  require_apart(call, "the output for values", sorted.values, "the keys", input.keys, InPlace::never);
  require_apart(call, "the output for values", sorted.values, "that for keys", sorted.keys, InPlace::never);
}

void require_foldable(const Call& call, std::size_t element_scalars, const detail::Monoid& monoid) {
  require_scalars(call, "an element", element_scalars, "the total", monoid.types.size());
  if (monoid.builtin != Builtin::none) return;
  require_scalars(call, "the operator's result", monoid.function.results.size(), "the total",
                  monoid.types.size());
}

void require_apart(const Call& call, std::string_view output_name, const Columns& outputs,
                   std::string_view input_name, const Columns& inputs, InPlace allowed) {
  for (std::size_t out = 0; out < outputs.size(); ++out) {
    for (std::size_t in = 0; in < inputs.size(); ++in) {
      if (!runtime::may_overlap(outputs[out], inputs[in])) continue;
      if (allowed == InPlace::never) reject("{}: {} overlaps {}", call.op, output_name, input_name);
      if ((allowed == InPlace::any_field || in == out) && runtime::same_elements(outputs[out], inputs[in]))
        continue;
      reject("{}: {} overlaps {} without being the same view", call.op, output_name, input_name);
    }
  }
}

Columns broadcast_inputs(const Call& call, const Columns& views, const Shape& shape) {
  Columns broadcast;
  broadcast.reserve(views.size());
  for (const RawView& view : views) {
    call.require_on_device("an input", view);
    try {
      broadcast.push_back(view.shape == shape ? view : view.broadcast(shape));
    } catch (const Error& error) {
      reject("{}: input {}: {}", call.op, broadcast.size() + 1, error.what());
    }
  }
  return broadcast;
}

Shape common_shape(const Columns& views) {
  std::array<std::size_t, max_rank> extents{};
  extents.fill(1);
  std::size_t rank = 0;
  for (const RawView& view : views) {
    rank = std::max(rank, view.shape.rank());
    for (std::size_t axis = 0; axis < view.shape.rank(); ++axis) {
      std::size_t& extent = extents[max_rank - view.shape.rank() + axis];
      if (extent == 1) extent = view.shape[axis];
    }
  }
  return Shape(std::span(extents).last(rank));
}

void require_scalars(const Call& call, std::string_view given, std::size_t count, std::string_view wanted,
                     std::size_t expected) {
  if (count != expected)
    reject("{}: {} has {} scalars, but {} has {}", call.op, given, count, wanted, expected);
}

}  // namespace anywarp::ops
