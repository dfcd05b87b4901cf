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
    const Value<i64>& start = corner[box.size()];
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

/// Convolves `count` neighbours in a row, for which the same taps lie within the image. They share each
/// load of the weights.
void convolve_neighbours(const DepthwisePlan& plan, const Geometry& conv, const In<Dynamic>& weights,
                         const Results& y, const PixelCursor& cursor, const Value<i64>& first_pixel,
                         u32 count) {
  const u32 width = plan.vectors * block_size();
  const std::vector<Geometry::TapRange> box = taps_inside(conv, cursor.corner());
  const Value<i64> origin = cursor.origin();
  const Value<i64> to_next = conv.axes.back().stride * conv.x.strides[conv.axes.size()];
  // The window's last row is the one that no earlier pixel has read.
  constexpr i64 lookahead = 1024;
  const Value<i64> ahead = (conv.axes[0].taps - 1) * conv.axes[0].dilation * conv.x.strides[1] + lookahead;

  for_range(i64{0}, y.channels, width, [&](const Value<i64>& panel) {
    const auto for_each_vector = [&](const std::function<void(u32, const Value<i64>&)>& body) {
      for (u32 vector = 0; vector < plan.vectors; ++vector) {
        const Value<i64> channel = panel + thread_id() + vector * block_size();
        for_lanes_below(plan.is_ragged, channel, y.channels, [&] { body(vector, channel); });
      }
    };
    RegisterTile sums(count, plan.vectors, plan.sum);
    conv.for_each_tap(box, [&](const Geometry::Tap& tap) {
      for_each_vector([&](u32 vector, const Value<i64>& channel) {
        const Any weight = weights.load(panel * (conv.taps - 1) + tap.index * width + channel);
        const Value<i64> source =
            origin + tap.offset + (plan.has_multiplier ? channel / conv.filters : channel);
        for (u32 i = 0; i < count; ++i)
          sums.at(i, vector) += cast(conv.x.load(source + i * to_next), plan.sum) * weight;
      });
    });
    for_each_vector([&](u32 vector, const Value<i64>& channel) {
      for (u32 i = 0; i < count; ++i) {
        conv.x.memory.prefetch(origin + ahead + i * to_next + channel);
        y.store(first_pixel + i, channel, sums.at(i, vector));
      }
    });
  });
}

void depthwise_conv_kernel(const DepthwisePlan& plan, const Value<u32>& share, const Geometry& conv,
                           const In<Dynamic>& weights, const Results& y) {
  constexpr u32 neighbours = 4;
  const Geometry::Axis& row = conv.axes.back();
  const Value<i64> reach = (neighbours - 1) * row.stride + (row.taps - 1) * row.dilation;
  Var<i64> pixel = cast<i64>(block_id()) * share;
  const Value<i64> end = min(pixel + share, conv.pixels);
  PixelCursor cursor(conv, pixel);
  const auto take = [&](u32 count) {
    convolve_neighbours(plan, conv, weights, y, cursor, pixel, count);
    for (u32 i = 0; i < count; ++i) cursor.advance();
    pixel += count;
  };
  while_loop([&] { return pixel < end; },
             [&] {
               const Value<i64> start = cursor.corner().back();
               const Value<bool> are_alike = start >= 0 && start + reach < row.input;
               when(are_alike && min(cursor.rest_of_row(), end - pixel) >= neighbours, [&] {
                 take(neighbours);
               }).otherwise([&] { take(1); });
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
  constexpr std::size_t results_of_a_block = 1 << 14;
  const u32 share =
      share_of_block(call, pixels, static_cast<u32>(ceil_div(results_of_a_block, channels)), 1, 1);
  launch(call, {"depthwise_conv", tile.lanes, ceil_div(pixels, share)}, depthwise_conv_kernel,
         Fixed<DepthwisePlan>{plan}, Passed<u32>{share}, GeometryOf{form, x, views.y.shape}, Reads{packed},
         ResultsOf{views});
}

}  // namespace

const ConvMethod depthwise_conv{pack_depthwise, run_depthwise};

}  // namespace anywarp::ops::on_cores
