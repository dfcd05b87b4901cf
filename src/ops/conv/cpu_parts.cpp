#include "ops/conv/cpu_parts.hpp"

#include "ops/conv/cpu.hpp"
#include "ops/elementwise/transform.hpp"

namespace anywarp::ops::on_cores {
namespace {

constexpr u32 cache_line = 64;

Value<i64> declare_size() { return Passed<i64>{}.declare(); }

void visit_taps(const Geometry& conv, const std::vector<Geometry::TapRange>& box, const Geometry::Tap& outer,
                const Geometry::VisitTap& visit) {
  const std::size_t axis = outer.shift.size();
  if (axis == box.size()) return visit(outer);
  for_range(box[axis].first, box[axis].end, [&](const Value<i64>& along) {
    Position shift = outer.shift;
    shift.push_back(along * conv.axes[axis].dilation);
    const Value<i64> offset = outer.offset + shift.back() * conv.x.strides[1 + axis];
    visit_taps(conv, box, {outer.index * conv.axes[axis].taps + along, shift, offset}, visit);
  });
}

/// A block packs one panel. `extents` are those of the weights after their first axis.
void pack_panels_kernel(u32 width, const Pack& extents, const Value<i64>& filters,
                        const StridedMemory& weights, const Out<Dynamic>& packed) {
  const Value<i64> panels = (filters + width - 1) / width;
  const Value<i64> group = block_id() / panels;
  const Value<i64> first_filter = block_id() % panels * width;
  Value<i64> depth = 1;
  for (const Any& extent : extents) depth = depth * extent;
  Var<i64> to = block_id() * depth * width;

  const std::function<void(std::size_t, const Value<i64>&)> walk = [&](std::size_t axis,
                                                                       const Value<i64>& from) {
    if (axis < extents.size()) {
      return for_range(i64{0}, cast<i64>(extents[axis]), [&](const Value<i64>& along) {
        walk(axis + 1, from + along * weights.strides[1 + axis]);
      });
    }
    for (u32 column = 0; column < width; column += block_size()) {
      const Value<i64> filter = first_filter + column + thread_id();
      const Any weight = weights.load(from + min(filter, filters - 1) * weights.strides[0]);
      packed.store(to + column + thread_id(), select(filter < filters, weight, 0));
    }
    to += width;
  };
  walk(0, weights.origin + group * filters * weights.strides[0]);
}

}  // namespace

Value<bool> Geometry::has(const Position& corner, const Position& shift) const {
  Value<bool> is_inside = true;
  for (std::size_t axis = 0; axis < axes.size(); ++axis)
    is_inside = is_inside && cast<u64>(corner[axis] + shift[axis]) < cast<u64>(axes[axis].input);
  return is_inside;
}

void Geometry::for_each_tap(const VisitTap& visit) const {
  std::vector<TapRange> window;
  for (const Axis& axis : axes) window.push_back({0, axis.taps});
  for_each_tap(window, visit);
}

void Geometry::for_each_tap(const std::vector<TapRange>& box, const VisitTap& visit) const {
  visit_taps(*this, box, {0, {}, 0}, visit);
}

Geometry GeometryOf::declare() const {
  const StridedMemory input = Strided{x}.declare();
  std::vector<Geometry::Axis> axes;
  while (axes.size() < form.rank) {
    axes.push_back(
        {declare_size(), declare_size(), declare_size(), declare_size(), declare_size(), declare_size()});
  }
  return {input, axes, declare_size(), declare_size(), declare_size(), declare_size(), declare_size()};
}

void GeometryOf::bind(Bindings& bindings) const {
  Strided{x}.bind(bindings);
  const auto bind_sizes = [&](std::initializer_list<u64> sizes) {
    for (const u64 size : sizes) bindings.push_back({.value = size});
  };
  for (u32 i = 0; i < form.rank; ++i) {
    const ir::WindowAxis& axis = form.axes.at(i);
    bind_sizes({x.shape[1 + i], result[1 + i], axis.size, axis.stride, axis.dilation, axis.padding});
  }
  bind_sizes({form.taps(), result.size() / result[1 + form.rank], form.groups, form.channels, form.filters});
}

PixelCursor::PixelCursor(const Geometry& conv, const Value<i64>& first) : conv_(conv) {
  counters_.reserve(conv.axes.size() + 1);
  Value<i64> rest = first;
  for (std::size_t axis = conv.axes.size(); axis-- > 0;) {
    counters_.emplace_back(rest % conv.axes[axis].output);
    rest = rest / conv.axes[axis].output;
  }
  counters_.emplace_back(rest);
}

Position PixelCursor::corner() const {
  Position corner;
  for (const Geometry::Axis& axis : conv_.axes)
    corner.push_back(counters_[conv_.axes.size() - 1 - corner.size()] * axis.stride - axis.padding);
  return corner;
}

Value<i64> PixelCursor::origin() const {
  const Position at = corner();
  Value<i64> index = conv_.x.origin + image() * conv_.x.strides[0];
  for (std::size_t axis = 0; axis < at.size(); ++axis) index = index + at[axis] * conv_.x.strides[1 + axis];
  return index;
}

void PixelCursor::advance() {
  const std::size_t rank = conv_.axes.size();
  Value<bool> carries = true;
  for (std::size_t i = 0; i < rank; ++i) {
    const Value<i64> next = counters_[i] + cast<i64>(carries);
    carries = next == conv_.axes[rank - 1 - i].output;
    counters_[i] = select(carries, 0, next);
  }
  counters_.back() += cast<i64>(carries);
}

WindowNotes::WindowNotes(const Geometry& conv, u32 most_pixels)
    : conv_(conv),
      rank_(static_cast<u32>(conv.axes.size())),
      origins_(most_pixels),
      corners_(most_pixels * conv.axes.size()) {}

void WindowNotes::note(const Value<u32>& place, const PixelCursor& pixel, const Value<i64>& group) const {
  origins_.store(place, pixel.origin() + group * conv_.channels * conv_.x.strides.back());
  const Position corner = pixel.corner();
  for (u32 axis = 0; axis < rank_; ++axis) corners_.store(place * rank_ + axis, corner[axis]);
}

Value<bool> WindowNotes::has(const Value<u32>& place, const Position& shift) const {
  Position corner;
  for (u32 axis = 0; axis < rank_; ++axis) corner.push_back(corners_.load(place * rank_ + axis));
  return conv_.has(corner, shift);
}

void Results::store(const Value<i64>& pixel, const Value<i64>& channel, const Any& sum) const {
  const Value<i64> index = pixel * channels + channel;
  Any total = bias ? sum + bias->load(channel) : sum;
  if (residual) total = total + cast(residual->load(index), sum.dtype());
  y.store(index, activation({total})[0]);
}

void Results::prefetch(const Value<i64>& pixel, const Value<i64>& channel) const {
  y.prefetch(pixel * channels + channel);
  if (residual) residual->prefetch(pixel * channels + channel);
}

void ResultsOf::key(Hash& hash) const {
  hash.add(views.y.dtype).add(views.bias.has_value()).add(views.residual.has_value());
  Mapping{views.activation}.key(hash);
}

Results ResultsOf::declare() const {
  const auto declare_if = [](const std::optional<RawView>& view) {
    return view ? std::optional(Reads{*view}.declare()) : std::nullopt;
  };
  return {Writes{views.y}.declare(), declare_size(), declare_if(views.bias), declare_if(views.residual),
          Mapping{views.activation}.declare()};
}

void ResultsOf::bind(Bindings& bindings) const {
  Writes{views.y}.bind(bindings);
  bindings.push_back({.value = views.y.shape[views.y.shape.rank() - 1]});
  if (views.bias) Reads{*views.bias}.bind(bindings);
  if (views.residual) Reads{*views.residual}.bind(bindings);
  Mapping{views.activation}.bind(bindings);
}

PanelGrid::PanelGrid(const Call& call, std::size_t pixels, const RawView& packed, const RegisterShape& tile,
                     u32 most_pixels)
    : share(share_of_block(call, pixels, most_pixels, tile.rows, packed.shape[0] * packed.shape[1])),
      blocks(packed.shape[0] * packed.shape[1], ceil_div(pixels, share)) {}

Panel::Panel(const Geometry& conv, u32 panel_width) : width(panel_width) {
  const Value<i64> panels = (conv.filters + width - 1) / width;
  group = block_id() / panels;
  first_filter = group * conv.filters + block_id() % panels * width;
  end_filter = (group + 1) * conv.filters;
}

void Panel::for_each_vector(bool is_ragged, const std::function<void(u32, const Value<i64>&)>& body) const {
  for (u32 column = 0; column < width; column += block_size()) {
    const Value<i64> filter = first_filter + column + thread_id();
    for_lanes_below(is_ragged, filter, end_filter, [&] { body(column, filter); });
  }
}

WeightPrefetch::WeightPrefetch(detail::Region weights, const Value<i64>& first, const Value<u32>& pixels,
                               const RegisterShape& tile)
    : weights_(std::move(weights)),
      line_(cache_line / static_cast<u32>(size_of(weights_.dtype()))),
      lines_(tile.columns() > line_ ? 2 : 1),
      next_(first) {
  const Value<u32> tiles = max((pixels + tile.rows / 2) / tile.rows, 1U);
  const Value<u32> pace = (tile.columns() + tiles - 1) / tiles;
  // Where the hints cannot keep up, the processor foresees the weights better by itself.
  pace_ = select(pace <= lines_ * line_, pace, 0U);
}

void WeightPrefetch::advance(u32 rows) {
  for (u32 line = 0; line < rows * lines_; ++line) weights_.prefetch(next_ + line * line_);
  next_ += pace_ * rows;
}

RawView pack_panels(const Call& call, const RawView& weights, std::size_t groups, u32 width, DType type) {
  const Shape& shape = weights.shape;
  const std::size_t filters = shape[0] / groups;
  const std::size_t channels = shape[shape.rank() - 1];
  const std::size_t panels = ceil_div(filters, width);
  const RawView packed =
      call.scratch(type, {groups, panels, shape.size() / shape[0] / channels, channels, width});
  launch(call, {"pack_panels", call.capabilities().warp_size, groups * panels}, pack_panels_kernel,
         Fixed<u32>{width}, PassedScalars{DType::i64, {shape.begin() + 1, shape.end()}},
         size_argument(filters), Strided{weights}, Writes{packed});
  return packed;
}

RawView channels_last(const Call& call, const RawView& x, DType type) {
  if (x.dtype == type && Strided::has_dense_rows(x)) return x;
  if (x.dtype == type) return make_contiguous(call, x);
  const RawView copy = call.scratch(type, x.shape);
  run_transform(call, {&x, 1}, {&copy, 1}, nullptr);
  return copy;
}

u32 share_of_block(const Call& call, std::size_t count, u32 most, u32 unit, std::size_t others) {
  // With few blocks for each core, their number must be a multiple of the cores'.
  constexpr std::size_t plenty = 8;
  const std::size_t cores = compute_units(call);
  const std::size_t units = ceil_div(count, unit);
  std::size_t shares = ceil_div(units, most / unit);
  while (shares < units && shares * others < plenty * cores && shares * others % cores != 0) ++shares;
  return static_cast<u32>(ceil_div(units, shares) * unit);
}

}  // namespace anywarp::ops::on_cores

namespace anywarp::ops {

const ConvMethod& conv_method_for_cores(const Call& call, const ConvForm& form) {
  const bool leaves_lanes_idle = 2 * form.filters < call.capabilities().warp_size || form.filters == 1;
  if (form.channels == 1 && form.groups > 1 && leaves_lanes_idle) return on_cores::depthwise_conv;
  return on_cores::suits_winograd(call, form) ? on_cores::winograd_conv : on_cores::direct_conv;
}

}  // namespace anywarp::ops
