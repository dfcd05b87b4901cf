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
