// A convolution whose groups have one channel each, on a processor's cores. A block takes a run of pixels
// with all their channels, so it reads and writes memory in order.

#include "ops/conv/cpu_parts.hpp"

namespace anywarp::ops::on_cores {
namespace {

/// What is compiled in.
struct DepthwisePlan {
  u8 vectors;
  /// Whether the last panel is not full.
  bool is_ragged;
  /// Whether a channel has several filters.
  bool has_multiplier;
  DType sum;
};

/// The taps of a window that lie within the image.
std::vector<Geometry::TapRange> taps_inside(const Geometry& conv, const Position& corner) {
  std::vector<Geometry::TapRange> box;
  for (const Geometry::Axis& axis : conv.axes) {
    const Value<i64> start = corner[box.size()];
    const auto taps_within = [&](const Value<i64>& length) {
      return min((length + axis.dilation - 1) / axis.dilation, axis.taps);
    };
    Var<i64> first = 0;
    Var<i64> end = axis.taps;
    when(start < 0, [&] { first = taps_within(-start); });
    when(start + (axis.taps - 1) * axis.dilation >= axis.input,
         [&] { end = taps_within(axis.input - start); });
    box.push_back({first, end});
  }
  return box;
}

void depthwise_conv_kernel(const DepthwisePlan& plan, const Value<u32>& share, const Geometry& conv,
                           const In<Dynamic>& weights, const Results& y) {
  const u32 width = plan.vectors * block_size();
  const auto column = [](u32 vector) { return thread_id() + vector * block_size(); };
  const Value<i64> first_pixel = cast<i64>(block_id()) * share;
  PixelCursor cursor(conv, first_pixel);
  for_range(first_pixel, min(first_pixel + share, conv.pixels), [&](const Value<i64>& pixel) {
    const std::vector<Geometry::TapRange> box = taps_inside(conv, cursor.corner());
    const Value<i64> origin = cursor.origin();
    for_range(i64{0}, y.channels, width, [&](const Value<i64>& panel) {
      const auto for_each_vector = [&](const std::function<void(u32, const Value<i64>&)>& body) {
        for (u32 vector = 0; vector < plan.vectors; ++vector) {
          const Value<i64> channel = panel + column(vector);
          for_lanes_below(plan.is_ragged, channel, y.channels, [&] { body(vector, channel); });
        }
      };
      RegisterTile sums(1, plan.vectors, plan.sum);
      conv.for_each_tap(box, [&](const Geometry::Tap& tap) {
        for_each_vector([&](u32 vector, const Value<i64>& channel) {
          const Value<i64> source = plan.has_multiplier ? channel / conv.filters : channel;
          sums.at(0, vector) += cast(conv.x.load(origin + tap.offset + source), plan.sum) *
                                weights.load(panel * conv.taps + tap.index * width + column(vector));
        });
      });
      for_each_vector(
          [&](u32 vector, const Value<i64>& channel) { y.store(pixel, channel, sums.at(0, vector)); });
    });
    cursor.advance();
  });
}

RegisterShape depthwise_tile(const Call& call, const ConvForm& form) {
  return RegisterShape::for_columns(call.capabilities(), sum_type_for(form.type), form.groups * form.filters);
}

RawView pack_depthwise(const Call& call, const ConvForm& form, const RawView& weights) {
  return pack_panels(call, weights, 1, depthwise_tile(call, form).columns(), sum_type_for(form.type));
}

void run_depthwise(const Call& call, const ConvForm& form, const RawView& packed, const ConvViews& views) {
  const RegisterShape tile = depthwise_tile(call, form);
  const std::size_t channels = form.groups * form.filters;
  const DepthwisePlan plan{static_cast<u8>(tile.vectors), channels % tile.columns() != 0, form.filters > 1,
                           packed.dtype};
  const RawView x = channels_last(call, views.x, form.type);
  const std::size_t pixels = views.y.size() / channels;
  constexpr std::size_t results_of_a_block = 1 << 13;
  const u32 share =
      share_of_block(call, pixels, static_cast<u32>(ceil_div(results_of_a_block, channels)), 1, 1);
  launch(call, {"depthwise_conv", tile.lanes, ceil_div(pixels, share)}, depthwise_conv_kernel,
         Fixed<DepthwisePlan>{plan}, Passed<u32>{share}, GeometryOf{form, x, views.y.shape}, Reads{packed},
         ResultsOf{views});
}

}  // namespace

const ConvMethod depthwise_conv{pack_depthwise, run_depthwise};

}  // namespace anywarp::ops::on_cores
