// Any convolution, on a processor's cores. A block takes a run of pixels and one panel of filters, whose sums
// stay in the cache. It goes through the panel's weights once, in steps that fit the cache too, and applies
// each step to all its pixels, a register tile at a time.
//
// A step belongs to one tap, and lists the pixels for which that tap lies within the image. So the input is
// read in place, and padding costs neither tests in the inner loop nor products.

#include "ops/conv/cpu_parts.hpp"

namespace anywarp::ops::on_cores {
namespace {

/// The sums of so many pixels, and the weights of so many channels, each fit a core's first cache.
constexpr std::size_t most_pixels = 144;
constexpr std::size_t most_depth = 128;
/// With fewer channels, a tap is too short a step to pay for fetching the sums.
constexpr std::size_t channels_for_a_step = 48;
/// So few channels are read with any stride, as those of a photograph are.
constexpr std::size_t most_strided_channels = 4;

/// What is compiled in.
struct DirectPlan {
  RegisterShape tile;
  u32 most_pixels;
  /// It divides the channels.
  u32 unroll;
  /// Whether `unroll` is all of the channels.
  bool is_unrolled;
  /// Whether the pixels that touch no padding take their whole windows in one step.
  bool takes_whole_windows;
  /// Whether a group's last panel is not full.
  bool is_ragged;
  DType sum;
};

/// Some of a block's pixels, by their places in it.
class PixelList {
 public:
  explicit PixelList(u32 capacity) : places_(capacity + 1) {}

  void add_if(const Value<bool>& belongs, const Value<u32>& place) {
    places_.store(count_, place);
    count_ += cast<u32>(belongs);
  }
  void clear() { count_ = 0; }
  Value<u32> size() const { return count_; }
  Value<u32> operator[](const Value<u32>& index) const { return places_.load(index); }

 private:
  Shared<u32> places_;
  Var<u32> count_ = 0;
};

class DirectBlock {
 public:
  DirectBlock(const DirectPlan& plan, const Value<u32>& share, const Geometry& conv, In<Dynamic> weights)
      : plan_(plan),
        conv_(conv),
        weights_(std::move(weights)),
        at_(conv, width(), share),
        sums_(plan.sum, plan.most_pixels * width()),
        windows_(conv, plan.most_pixels),
        by_taps_(plan.most_pixels),
        in_step_(plan.most_pixels) {}

  void convolve(const Value<i64>& depth, const Results& y) {
    find_windows();
    if (plan_.takes_whole_windows) {
      add_step(0, conv_.taps * conv_.channels, y, [&](const AddChannels& add) {
        conv_.for_each_tap([&](const Geometry::Tap& tap) { add(tap, 0, conv_.channels); });
      });
    }
    when(by_taps_.size() != 0, [&] {
      conv_.for_each_tap([&](const Geometry::Tap& tap) {
        list_pixels_with(tap);
        for_range(i64{0}, conv_.channels, depth, [&](const Value<i64>& first) {
          const Value<i64> count = min(conv_.channels - first, depth);
          add_step(tap.index * conv_.channels + first, count, y,
                   [&](const AddChannels& add) { add(tap, first, count); });
        });
      });
    });
  }

  void store(const Results& y) const {
    for_range(0U, at_.pixels, [&](const Value<u32>& place) {
      at_.for_each_vector(plan_.is_ragged, [&](u32 column, const Value<i64>& filter) {
        y.store(at_.first_pixel + place, filter, sums_.load(sum_at(place, column)));
      });
    });
  }

 private:
  /// Adds the products of a tap's channels to a register tile, from a first channel on and for so many.
  using AddChannels = std::function<void(const Geometry::Tap&, const Value<i64>&, const Value<i64>&)>;

  u32 width() const { return plan_.tile.columns(); }
  u32 lanes() const { return plan_.tile.lanes; }
  Value<u32> sum_at(const Value<u32>& place, u32 column) const {
    return place * width() + thread_id() + column;
  }

  /// Notes where each pixel's window lies, and clears its sums. A pixel that takes its whole window is listed
  /// for the first step.
  void find_windows() {
    Position last_tap;
    for (const Geometry::Axis& axis : conv_.axes) last_tap.push_back((axis.taps - 1) * axis.dilation);
    PixelCursor cursor(conv_, at_.first_pixel);
    for_range(0U, at_.pixels, [&](const Value<u32>& place) {
      windows_.note(place, cursor, at_.group);
      Value<bool> is_whole = false;
      if (plan_.takes_whole_windows) {
        is_whole = windows_.has(place, Position(last_tap.size(), 0)) && windows_.has(place, last_tap);
        in_step_.add_if(is_whole, place);
      }
      by_taps_.add_if(!is_whole, place);
      for (u32 column = 0; column < width(); column += lanes()) sums_.store(sum_at(place, column), 0);
      cursor.advance();
    });
  }

  void list_pixels_with(const Geometry::Tap& tap) {
    in_step_.clear();
    for_range(0U, by_taps_.size(), [&](const Value<u32>& index) {
      const Value<u32> place = by_taps_[index];
      in_step_.add_if(windows_.has(place, tap.shift), place);
    });
  }

  /// Applies `depth` rows of the panel's weights, from `first_row` on, to the listed pixels.
  void add_step(const Value<i64>& first_row, const Value<i64>& depth, const Results& y,
                const std::function<void(const AddChannels&)>& walk) {
    const Value<i64> panel = block_id() * conv_.taps * conv_.channels;
    const Value<u32> count = in_step_.size();
    const Value<bool> is_last = first_row + depth == conv_.taps * conv_.channels;
    WeightPrefetch prefetch(weights_.region(), (panel + first_row + depth) * width(), count, plan_.tile);

    for_each_register_tile(count, plan_.tile.rows, [&](const Value<u32>& first, u32 rows) {
      // A row past the end repeats the last pixel.
      std::vector<Value<u32>> places;
      std::vector<Value<i64>> origins;
      for (u32 row = 0; row < rows; ++row) {
        places.push_back(in_step_[row + 1 < rows ? first + row : min(first + row, count - 1)]);
        origins.push_back(windows_.origin(places.back()));
      }
      when(is_last, [&] {
        for (const Value<u32>& place : places) {
          for (u32 at = 0; at < width(); at += lanes())
            y.prefetch(at_.first_pixel + place, at_.first_filter + at);
        }
      });

      RegisterTile tile(rows, plan_.tile.vectors, plan_.sum);
      walk([&](const Geometry::Tap& tap, const Value<i64>& first_channel, const Value<i64>& channels) {
        const auto add_round = [&](const Value<i64>& from) {
          for (u32 i = 0; i < plan_.unroll; ++i) {
            const Value<i64> offset = tap.offset + (from + i) * conv_.x.strides.back();
            const Value<i64> weights = (panel + tap.index * conv_.channels + from + i) * width();
            tile.add_outer_product(
                [&](u32 row) { return conv_.x.load(origins[row] + offset); },
                [&](u32 vector) { return weights_.load(weights + thread_id() + vector * lanes()); });
          }
          if (!plan_.is_unrolled) prefetch.advance(plan_.unroll);
        };
        if (plan_.is_unrolled) return add_round(0);
        for_range(i64{0}, min(channels, i64{most_depth}), plan_.unroll,
                  [&](const Value<i64>& done) { add_round(first_channel + done); });
      });
      add_to_sums(places, tile);
    });
  }

  /// All loads come before the stores, so that a repeated pixel is added once.
  void add_to_sums(const std::vector<Value<u32>>& places, RegisterTile& tile) const {
    for (u32 row = 0; row < places.size(); ++row) {
      for (u32 vector = 0; vector < plan_.tile.vectors; ++vector)
        tile.at(row, vector) += sums_.load(sum_at(places[row], vector * lanes()));
    }
    for (u32 row = 0; row < places.size(); ++row) {
      for (u32 vector = 0; vector < plan_.tile.vectors; ++vector)
        sums_.store(sum_at(places[row], vector * lanes()), tile.at(row, vector));
    }
  }

  const DirectPlan& plan_;
  const Geometry& conv_;
  const In<Dynamic> weights_;
  const PanelPlace at_;
  const Shared<Dynamic> sums_;
  const WindowNotes windows_;
  /// The pixels that take their windows tap by tap.
  PixelList by_taps_;
  PixelList in_step_;
};

void direct_conv_kernel(const DirectPlan& plan, const Value<u32>& share, const Value<i64>& depth,
                        const Geometry& conv, const In<Dynamic>& weights, const Results& y) {
  DirectBlock block(plan, share, conv, weights);
  block.convolve(depth, y);
  block.store(y);
}

RegisterShape direct_tile(const Call& call, const ConvForm& form) {
  return RegisterShape::for_columns(call.capabilities(), sum_type_for(form.type), form.filters);
}

DirectPlan plan_direct(const Call& call, const ConvForm& form) {
  const DType sum = sum_type_for(form.type);
  const RegisterShape tile = direct_tile(call, form);
  constexpr std::size_t bytes_of_notes = WindowNotes::bytes + 4 * sizeof(u32);
  const std::size_t pixels_that_fit =
      call.capabilities().shared_memory / (tile.columns() * size_of(sum) + bytes_of_notes);
  u32 unroll = 4;
  while (form.channels % unroll != 0) --unroll;
  return {.tile = tile,
          .most_pixels = static_cast<u32>(std::min<std::size_t>(most_pixels, pixels_that_fit)),
          .unroll = unroll,
          .is_unrolled = unroll == form.channels,
          .takes_whole_windows = form.channels < channels_for_a_step && form.taps() > 1,
          .is_ragged = form.filters % tile.columns() != 0,
          .sum = sum};
}

RawView pack_direct(const Call& call, const ConvForm& form, const RawView& weights) {
  return pack_panels(call, weights, form.groups, direct_tile(call, form).columns(), form.type);
}

void run_direct(const Call& call, const ConvForm& form, const RawView& packed, const ConvViews& views) {
  const DirectPlan plan = plan_direct(call, form);
  const bool reads_in_place = views.x.dtype == plan.sum && form.channels <= most_strided_channels;
  const RawView x = reads_in_place ? views.x : channels_last(call, views.x, plan.sum);
  const std::size_t pixels = views.y.size() / (form.groups * form.filters);
  const PanelGrid grid(call, pixels, packed, plan.tile, plan.most_pixels);
  const std::size_t steps = ceil_div(form.channels, most_depth);
  const auto depth = static_cast<i64>(round_up(ceil_div(form.channels, steps), plan.unroll));
  launch(call, {"conv", plan.tile.lanes, grid.blocks}, direct_conv_kernel, Fixed<DirectPlan>{plan},
         Passed<u32>{grid.share}, Passed<i64>{depth}, GeometryOf{form, x, views.y.shape}, Reads{packed},
         ResultsOf{views});
}

}  // namespace

const ConvMethod direct_conv{pack_direct, run_direct};

}  // namespace anywarp::ops::on_cores
