#include "ops/gemm/stack.hpp"

namespace anywarp::ops {
namespace {

/// Adjacent axes of a batch that continue each other in every view.
struct BatchAxis {
  std::size_t extent;
  std::vector<i64> strides;
};

std::vector<BatchAxis> merge_batch_axes(const std::vector<RawView*>& views) {
  const Shape& shape = views.front()->shape;
  std::vector<BatchAxis> axes{{1, std::vector<i64>(views.size())}};
  for (std::size_t axis = shape.rank() - 2; axis-- > 0;) {
    if (shape[axis] == 1) continue;
    BatchAxis next{shape[axis], {}};
    for (const RawView* view : views) next.strides.push_back(view->strides[axis]);
    BatchAxis& inner = axes.back();
    const auto continues = [&](i64 outer, i64 stride) {
      return outer == stride * static_cast<i64>(inner.extent);
    };
    if (std::ranges::equal(next.strides, inner.strides, continues)) {
      inner.extent *= next.extent;
    } else {
      axes.push_back(std::move(next));
    }
  }
  return axes;
}

bool is_dense_along(const RawView& stack, std::size_t axis) {
  return std::cmp_equal(stack.strides[axis], stack.width);
}

}  // namespace

RawView restack(RawView view, std::array<std::size_t, 3> extents, std::array<i64, 3> strides) {
  view.shape = Shape(extents);
  view.strides = {};
  for (std::size_t axis = 0; axis < 3; ++axis) view.strides[axis] = extents[axis] == 1 ? 0 : strides[axis];
  return view;
}

RawView distinct_matrices(const RawView& stack) {
  return stack.strides[0] == 0 ? stack.slice(0, 0, 1) : stack;
}

void for_each_stack(const std::vector<RawView*>& views, const std::function<void()>& visit) {
  std::vector<BatchAxis> axes = merge_batch_axes(views);
  std::ranges::sort(axes, std::greater(), &BatchAxis::extent);
  std::vector<RawView> firsts;
  for (std::size_t i = 0; i < views.size(); ++i) {
    const RawView& view = *views[i];
    const std::size_t rows = view.shape.rank() - 2;
    firsts.push_back(restack(view, {axes[0].extent, view.shape[rows], view.shape[rows + 1]},
                             {axes[0].strides[i], view.strides[rows], view.strides[rows + 1]}));
  }
  const std::span<const BatchAxis> others = std::span(axes).subspan(1);
  std::size_t rounds = 1;
  for (const BatchAxis& axis : others) rounds *= axis.extent;
  for (std::size_t round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < views.size(); ++i) {
      *views[i] = firsts[i];
      std::size_t rest = round;
      for (const BatchAxis& axis : others) {
        views[i]->offset += rest % axis.extent * axis.strides[i];
        rest /= axis.extent;
      }
    }
    visit();
  }
}

std::array<u32, 2> require_scale_block(const Call& call, std::string_view name,
                                       const detail::RawMatrices& scaled) {
  const RawView& given = scaled.scales.value();
  call.require_on_device(fmt::format("the scales of {}", name), given);
  const Shape& values = scaled.values.shape;
  const Shape& scales = given.shape;
  for (const auto [rows, columns] : {std::array<u32, 2>{scale_block_size, scale_block_size},
                                     {1, scale_block_size},
                                     {scale_block_size, 1}}) {
    std::vector<std::size_t> extents(values.begin(), values.end());
    extents.rbegin()[1] = ceil_div(extents.rbegin()[1], rows);
    extents.back() = ceil_div(extents.back(), columns);
    if (std::ranges::equal(extents, scales)) return {rows, columns};
  }
  reject(
      "{}: {} has shape {}, and its scales {}: expected one scale for each 1 x 128, 128 x 1 or 128 x 128 "
      "block",
      call.op, name, to_string(values), to_string(scales));
}

void Stack::key(Hash& hash) const {
  const std::size_t inner = inner_axis(view);
  hash.add(std::array{static_cast<u8>(view.dtype), static_cast<u8>(inner),
                      static_cast<u8>(is_dense_along(view, inner))});
}

Matrices Stack::declare() const {
  Matrices matrices{declare_buffer(view.dtype, writable), Passed<u64>{}.declare(), {}, inner_axis(view)};
  for (Value<u64>& stride : matrices.strides) stride = Passed<u64>{}.declare();
  if (is_dense_along(view, matrices.inner)) matrices.strides.at(matrices.inner) = 1;
  return matrices;
}

void BroadcastStack::key(Hash& hash) const {
  Stack{view}.key(hash);
  hash.add(std::array{view.strides[1] == 0, view.strides[2] == 0});
}

Matrices BroadcastStack::declare() const {
  Matrices matrices = Stack{view}.declare();
  for (const std::size_t axis : {1, 2}) {
    if (view.strides[axis] == 0) matrices.strides.at(axis) = 0;
  }
  return matrices;
}

void Stack::bind(Bindings& bindings) const {
  bindings.push_back(runtime::LaunchArgument::of(view, writable));
  bindings.push_back({.value = (view.offset - bindings.back().extent.begin) / view.width});
  for (std::size_t axis = 0; axis < 3; ++axis)
    bindings.push_back({.value = static_cast<u64>(view.strides[axis] / static_cast<i64>(view.width))});
}

}  // namespace anywarp::ops
