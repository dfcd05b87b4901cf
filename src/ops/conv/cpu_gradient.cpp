// The gradient of a convolution's weights, on a processor's cores. A block takes one tap, one panel of
// filters and a run of channels, which are the rows of its register tiles. It goes through all the pixels in
// order, so the sums do not depend on the number of cores.

#include "ops/conv/cpu.hpp"
#include "ops/conv/cpu_parts.hpp"

namespace anywarp::ops {
namespace on_cores {
namespace {

/// What is compiled in.
struct GradientPlan {
  RegisterShape tile;
  /// The most channels of a block, and the most pixels of a step.
  u16 side;
  /// Whether a group's last panel is not full.
  bool is_ragged;
  DType sum;
};

/// The block's x counts the panels of all groups, its y the runs of `share` channels, and its z the taps.
void weight_gradient_kernel(const GradientPlan& plan, const Value<u32>& share, const Geometry& conv,
                            const In<Dynamic>& grad, const StridedMemory& weights) {
  const u32 width = plan.tile.columns();
  const u32 lanes = plan.tile.lanes;
  const u32 side = plan.side;
  const Panel panel(conv, width);
  const Value<i64> first_channel = cast<i64>(block_id(Axis::y)) * share;
  const Value<u32> channels = min(conv.channels - first_channel, share);
  std::vector<Geometry::TapRange> tap(conv.axes.size(), {0, 0});
  Value<i64> in_weights = weights.origin + first_channel * weights.strides.back();
  Value<i64> rest = block_id(Axis::z);
  for (std::size_t axis = tap.size(); axis-- > 0;) {
    tap[axis] = {rest % conv.axes[axis].taps, rest % conv.axes[axis].taps + 1};
    in_weights = in_weights + tap[axis].first * weights.strides[1 + axis];
    rest = rest / conv.axes[axis].taps;
  }

  const Shared<Dynamic> sums(plan.sum, std::size_t{side} * width);
  const Shared<Dynamic> grads(plan.sum, std::size_t{side} * width);
  const Shared<i64> origins(side);
  const auto at = [&](const Value<u32>& row, u32 column) { return row * width + thread_id() + column; };
  for_range(0U, side * width, lanes, [&](const Value<u32>& index) {
    sums.store(index + thread_id(), 0);
    grads.store(index + thread_id(), 0);
  });

  // A row past the last channel repeats that one, and is not stored.
  const auto add_products = [&](const Value<u32>& pixels) {
    const auto multiply = [&](const Value<u32>& first, u32 rows) {
      RegisterTile tile(rows, plan.tile.vectors, plan.sum);
      const Value<i64> last = min(first + rows, channels) - 1;
      for_range(0U, min(pixels, side), [&](const Value<u32>& pixel) {
        const Value<i64> origin = origins.load(pixel);
        tile.add_outer_product(
            [&](u32 row) { return conv.x.load(row + 1 < rows ? origin + first + row : origin + last); },
            [&](u32 vector) { return grads.load(at(pixel, vector * lanes)); });
      });
      for (u32 i = 0; i < rows * plan.tile.vectors; ++i) {
        const Value<u32> index = at(first, i * lanes);
        sums.store(index, sums.load(index) + tile.at(i / plan.tile.vectors, i % plan.tile.vectors));
      }
    };
    for_each_register_tile(channels, plan.tile.rows, {.body = multiply});
  };

  conv.for_each_tap(tap, [&](const Geometry::Tap& only) {
    PixelCursor cursor(conv, 0);
    for_range(i64{0}, conv.pixels, side, [&](const Value<i64>& first_pixel) {
      Var<u32> count = 0;
      for_range(first_pixel, min(first_pixel + side, conv.pixels), [&](const Value<i64>& pixel) {
        when(conv.has(cursor.corner(), only.shift), [&] {
          origins.store(count, cursor.origin() + only.offset + panel.group * conv.channels + first_channel);
          panel.for_each_vector(plan.is_ragged, [&](u32 column, const Value<i64>& filter) {
            grads.store(at(count, column), grad.load(pixel * conv.groups * conv.filters + filter));
          });
          count += 1;
        });
        cursor.advance();
      });
      add_products(count);
    });
  });

  for_range(0U, channels, [&](const Value<u32>& channel) {
    panel.for_each_vector(plan.is_ragged, [&](u32 column, const Value<i64>& filter) {
      weights.store(in_weights + filter * weights.strides[0] + channel * weights.strides.back(),
                    sums.load(at(channel, column)));
    });
  });
}

}  // namespace
}  // namespace on_cores

void conv_weight_gradient_on_cores(const Call& call, const ConvForm& form, const RawView& x,
                                   const RawView& grad, const RawView& weights) {
  using namespace on_cores;
  const DType sum = sum_type_for(form.type);
  const RegisterShape tile = RegisterShape::for_columns(call.capabilities(), sum, form.filters);
  const std::size_t row_bytes = 2 * size_of(sum) * tile.columns() + sizeof(i64);
  constexpr std::size_t most_side = 96;
  const auto side = static_cast<u16>(std::min(call.capabilities().shared_memory / row_bytes, most_side));
  const GradientPlan plan{tile, side, form.filters % tile.columns() != 0, sum};
  const std::size_t panels = form.groups * ceil_div(form.filters, tile.columns());
  const u32 share = share_of_block(call, form.channels, side, tile.rows, panels * form.taps());
  const RawView input = channels_last(call, x, sum);
  launch(call, {"conv_weight_gradient", tile.lanes, {panels, ceil_div(form.channels, share), form.taps()}},
         weight_gradient_kernel, Fixed<GradientPlan>{plan}, Passed<u32>{share},
         GeometryOf{form, input, grad.shape}, Reads{grad}, Strided{weights, true});
}

}  // namespace anywarp::ops
