// Differences and integrals along an axis.

#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/numerics.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

Tensor all_but_first(const Tensor& x, std::size_t axis) { return slice_along(x, axis, {1}); }
Tensor all_but_last(const Tensor& x, std::size_t axis) { return slice_along(x, axis, {.stop = -1}); }

/// A derivative along the last axis, where neighbours are a distance `h` apart. It writes to `slope`.
void even_gradient(const Tensor& f, const TensorArg& h, int edge_order, const Tensor& slope) {
  const auto at = [&](i64 position) { return f(ellipsis, position); };
  slope(ellipsis, Slice{1, -1}).assign((f(ellipsis, Slice{2}) - f(ellipsis, Slice{.stop = -2})) * 0.5 / h);
  if (edge_order == 1) {
    slope(ellipsis, 0).assign((at(1) - at(0)) / h);
    slope(ellipsis, -1).assign((at(-1) - at(-2)) / h);
  } else {
    slope(ellipsis, 0).assign((2 * at(1) - 1.5 * at(0) - 0.5 * at(2)) / h);
    slope(ellipsis, -1).assign((1.5 * at(-1) - 2 * at(-2) + 0.5 * at(-3)) / h);
  }
}

/// Likewise at given coordinates. It is the slope of the parabola through each three points.
void uneven_gradient(const Tensor& f, const Tensor& coordinates, int edge_order, const Tensor& slope) {
  const Tensor steps = diff(as_type(coordinates, inexact_type(coordinates.type())));
  const Tensor chords = diff(f) / steps;
  const Tensor before = all_but_last(chords, f.rank() - 1);
  const Tensor after = all_but_first(chords, f.rank() - 1);
  const Tensor bend = (after - before) / (all_but_last(steps, 0) + all_but_first(steps, 0));
  slope(ellipsis, Slice{1, -1}).assign(before + bend * all_but_last(steps, 0));
  const Tensor first = chords(ellipsis, 0);
  const Tensor last = chords(ellipsis, -1);
  slope(ellipsis, 0).assign(edge_order == 1 ? first : first - bend(ellipsis, 0) * steps(0));
  slope(ellipsis, -1).assign(edge_order == 1 ? last : last + bend(ellipsis, -1) * steps(-1));
}

bool is_distance(const TensorArg& spacing) {
  return spacing.tensor() == nullptr || spacing.tensor()->rank() == 0;
}

}  // namespace

Tensor diff(const Tensor& x, int n, int axis, const std::optional<Tensor>& prepend,
            const std::optional<Tensor>& append) {
  if (n == 0) return x;
  if (n < 0) reject("diff: expected an order that is not negative, but got {}", n);
  if (x.rank() == 0) reject("diff: expected an array with at least one axis");
  const std::size_t along = axis_in(axis, x.rank());

  Extents slab = extents_of(x.shape());
  slab[along] = 1;
  const auto as_part = [&](const Tensor& end) {
    return end.rank() == 0 ? broadcast_to(end, shape_from(slab)) : end;
  };
  std::vector<Tensor> parts{x};
  if (prepend) parts.insert(parts.begin(), as_part(*prepend));
  if (append) parts.push_back(as_part(*append));
  Tensor result = parts.size() == 1 ? x : concatenate(parts, axis);

  for (int order = 0; order < n && (order == 0 || result.shape()[along] != 0); ++order) {
    const Tensor later = all_but_first(result, along);
    const Tensor earlier = all_but_last(result, along);
    result = result.type().is_boolean() ? later != earlier : later - earlier;
  }
  return result;
}

std::vector<Tensor> gradient(const Tensor& f, const std::vector<TensorArg>& spacings, const Axes& axes,
                             int edge_order) {
  const std::vector<std::size_t> chosen = axes_in(axes, f.rank());
  const bool one_for_all = spacings.size() == 1 && is_distance(spacings[0]);
  if (!spacings.empty() && !one_for_all && spacings.size() != chosen.size())
    refuse(Refusal::type, "gradient: got {} spacings for {} axes", spacings.size(), chosen.size());
  if (edge_order != 1 && edge_order != 2)
    reject("gradient: expected 1 or 2 as edge_order, but got {}", edge_order);

  const NumberType type = inexact_type(f.type());
  const Tensor values = as_type(f, working_type(type));
  Stream stream = f.stream();
  std::vector<Tensor> slopes;
  for (const std::size_t axis : chosen) {
    const std::size_t length = f.shape()[axis];
    if (length <= static_cast<std::size_t>(edge_order))
      reject("gradient: expected more than {} elements along axis {}, but got {}", edge_order, axis, length);
    const TensorArg spacing = spacings.empty() ? TensorArg(1.0) : spacings[one_for_all ? 0 : slopes.size()];
    if (!is_distance(spacing) && spacing.tensor()->shape() != Shape{length}) {
      reject("gradient: expected a distance or {} coordinates for axis {}, but got shape {}", length, axis,
             to_string(spacing.tensor()->shape()));
    }
    slopes.push_back(empty(stream, f.shape(), type));
    const Tensor lines = moveaxis(values, static_cast<int>(axis), -1);
    const Tensor slope = moveaxis(slopes.back(), static_cast<int>(axis), -1);
    if (is_distance(spacing)) {
      even_gradient(lines, spacing, edge_order, slope);
    } else {
      uneven_gradient(lines, *spacing.tensor(), edge_order, slope);
    }
  }
  return slopes;
}

Tensor trapezoid(const Tensor& y, const std::optional<Tensor>& x, const TensorArg& dx, int axis) {
  const std::size_t along = axis_in(axis, y.rank());
  const Tensor heights = all_but_first(y, along) + all_but_last(y, along);
  if (!x) return sum(dx * heights / 2.0, axis);
  const Tensor widths = x->rank() == 1 ? laid_along(diff(*x), along, y.rank()) : diff(*x, 1, axis);
  return sum(widths * heights / 2.0, axis);
}

Tensor unwrap(const Tensor& p, std::optional<double> discont, int axis, const TensorArg& period) {
  require_real("unwrap", p);
  if (period.tensor() != nullptr || period.type().type.is_complex)
    refuse(Refusal::type, "unwrap: expected a real number as the period");
  const double length = period.number().value.real();
  const Tensor jumps = diff(p, 1, axis);
  const NumberType type = result_type(std::array{OperandType{p.type()}, period.type()});
  const double half = type.is_inexact() ? length / 2 : std::floor(length / 2);
  const TensorArg shift = type.is_inexact() ? TensorArg(half) : TensorArg(static_cast<i64>(half));

  Tensor wrapped = (jumps + shift) % period - shift;
  // A jump of exactly half a period keeps its direction.
  if (2 * half == length) wrapped = where((wrapped == -half) & (jumps > 0), shift, wrapped);
  const Tensor corrections = where(abs(jumps) < discont.value_or(length / 2), 0, wrapped - jumps);
  const std::size_t along = axis_in(axis, p.rank());
  Tensor result = astype(p, type);
  all_but_first(result, along).assign(all_but_first(p, along) + cumsum(corrections, axis));
  return result;
}

}  // namespace anywarp::np
