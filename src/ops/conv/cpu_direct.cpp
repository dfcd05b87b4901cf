// Any convolution, on a processor's cores. A block takes a run of pixels and one panel of filters, whose sums
// stay in the cache. It goes through the panel's weights once, in steps that fit the cache too, and applies
// each step to all its pixels, a register tile at a time.
//
// The input is read in place, and padding costs neither tests in the inner loop nor products: a step belongs
// to one tap, and lists the pixels for which that tap lies within the image. Where taps have few channels,
// the pixels that meet no padding take their whole windows in one step instead.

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

/// How pixels take their windows.
enum class Steps : u8 { whole_windows, tap_by_tap, either };

/// What is compiled in.
struct DirectPlan {
  RegisterShape tile;
  u32 most_pixels;
  /// It divides the channels.
  u32 unroll;
  /// Whether `unroll` is all of the channels.
  bool is_unrolled;
  Steps steps;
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
  void for_each(const std::function<void(const Value<u32>&)>& visit) const {
    for_range(0U, size(), [&](const Value<u32>& index) { visit((*this)[index]); });
  }

 private:
  Shared<u32> places_;
  Var<u32> count_ = 0;
};

class DirectBlock {
 public:
  DirectBlock(const DirectPlan& plan, const Value<u32>& share, const Geometry& conv, In<Dynamic> weights,
              const Results& y)
      : plan_(plan),
        conv_(conv),
        weights_(std::move(weights)),
        y_(y),
        at_(conv, width(), share),
        sums_(plan.sum, plan.most_pixels * width()),
        windows_(conv, plan.most_pixels),
        by_taps_(plan.most_pixels),
        in_step_(plan.most_pixels) {}

  /// A step takes up to `depth` channels.
  void convolve(const Value<i64>& depth) {
    find_windows();
    if (plan_.steps != Steps::tap_by_tap) add_whole_windows(depth);
    if (plan_.steps != Steps::whole_windows) when(by_taps_.size() != 0, [&] { add_tap_by_tap(depth); });
  }

 private:
  struct Step {
    Value<i64> first_channel;
    Value<i64> channels;
    /// None for all of them.
    const Geometry::Tap* tap;
    /// Whether its pixels have no sums yet, and whether it completes them.
    Value<bool> is_first;
    Value<bool> is_last;
  };

  u32 width() const { return plan_.tile.columns(); }
  u32 lanes() const { return plan_.tile.lanes; }
  Value<u32> sum_at(const Value<u32>& place, u32 column) const {
    return place * width() + thread_id() + column;
  }
  /// The pixels of a step need no list if they are always all.
  Value<u32> step_size() const { return plan_.steps == Steps::whole_windows ? at_.pixels : in_step_.size(); }
  Value<u32> step_pixel(const Value<u32>& index) const {
    return plan_.steps == Steps::whole_windows ? index : in_step_[index];
  }

  /// Notes where each pixel's window lies, and lists the pixel for one kind of step or the other.
  void find_windows() {
    Position last_tap;
    for (const Geometry::Axis& axis : conv_.axes) last_tap.push_back((axis.taps - 1) * axis.dilation);
    PixelCursor cursor(conv_, at_.first_pixel);
    for_range(0U, at_.pixels, [&](const Value<u32>& place) {
      windows_.note(place, cursor, at_.group);
      cursor.advance();
      if (plan_.steps == Steps::tap_by_tap) by_taps_.add_if(true, place);
      if (plan_.steps != Steps::either) return;
      const Value<bool> is_whole =
          windows_.has(place, Position(last_tap.size(), 0)) && windows_.has(place, last_tap);
      in_step_.add_if(is_whole, place);
      by_taps_.add_if(!is_whole, place);
    });
  }

  void add_whole_windows(const Value<i64>& depth) {
    for_range(i64{0}, conv_.channels, depth, [&](const Value<i64>& first) {
      add_step(
          {first, min(conv_.channels - first, depth), nullptr, first == 0, first + depth >= conv_.channels});
    });
  }

  void add_tap_by_tap(const Value<i64>& depth) {
    by_taps_.for_each([&](const Value<u32>& place) {
      for (u32 column = 0; column < width(); column += lanes()) sums_.store(sum_at(place, column), 0);
    });
    conv_.for_each_tap([&](const Geometry::Tap& tap) {
      in_step_.clear();
      by_taps_.for_each(
          [&](const Value<u32>& place) { in_step_.add_if(windows_.has(place, tap.shift), place); });
      for_range(i64{0}, conv_.channels, depth, [&](const Value<i64>& first) {
        add_step({first, min(conv_.channels - first, depth), &tap, false, false});
      });
    });
    by_taps_.for_each([&](const Value<u32>& place) { store(place); });
  }

  void add_step(const Step& step) {
    const Value<i64> end = (step.tap != nullptr ? step.tap->index : conv_.taps - 1) * conv_.channels +
                           step.first_channel + step.channels;
    WeightPrefetch prefetch(weights_.region(), index_of_weights(end), step_size(), plan_.tile);
    TileWork work{.body = [&](const Value<u32>& first, u32 rows) { add_tile(step, first, rows, prefetch); }};
    if (step.tap == nullptr) {
      // Results leave a tile at a time, so that the next tile's products hide their way to memory.
      const auto if_last = [&](auto visit) {
        return [&, visit](const Value<u32>& first, const Value<u32>& after) {
          when(step.is_last,
               [&] { for_range(first, after, [&](const Value<u32>& i) { visit(step_pixel(i)); }); });
        };
      };
      work.before = if_last([&](const Value<u32>& place) {
        for (u32 column = 0; column < width(); column += lanes())
          y_.prefetch(at_.first_pixel + place, at_.first_filter + column);
      });
      work.after = if_last([&](const Value<u32>& place) { store(place); });
    }
    for_each_register_tile(step_size(), plan_.tile.rows, work);
  }

  /// Of a row of the panel, which has one for each tap and channel.
  Value<i64> index_of_weights(const Value<i64>& row) const {
    return (block_id() * conv_.taps * conv_.channels + row) * width();
  }

  /// A row past the end repeats the last pixel.
  void add_tile(const Step& step, const Value<u32>& first, u32 rows, WeightPrefetch& prefetch) const {
    std::vector<Value<u32>> places;
    std::vector<Value<i64>> origins;
    for (u32 row = 0; row < rows; ++row) {
      places.push_back(step_pixel(row + 1 < rows ? first + row : min(first + row, step_size() - 1)));
      origins.push_back(windows_.origin(places.back()));
    }
    RegisterTile tile(rows, plan_.tile.vectors, plan_.sum);
    const auto add_tap = [&](const Geometry::Tap& tap) {
      const auto add_round = [&](const Value<i64>& done) {
        for (u32 i = 0; i < plan_.unroll; ++i) {
          const Value<i64> channel = step.first_channel + done + i;
          const Value<i64> offset = tap.offset + channel * conv_.x.strides.back();
          const Value<i64> weights = index_of_weights(tap.index * conv_.channels + channel) + thread_id();
          tile.add_outer_product([&](u32 row) { return conv_.x.load(origins[row] + offset); },
                                 [&](u32 vector) { return weights_.load(weights + vector * lanes()); });
        }
        if (!plan_.is_unrolled) prefetch.advance(plan_.unroll);
      };
      if (plan_.is_unrolled) return add_round(0);
      for_range(i64{0}, min(step.channels, i64{most_depth}), plan_.unroll, add_round);
    };
    step.tap != nullptr ? add_tap(*step.tap) : conv_.for_each_tap(add_tap);

    // All loads come before the stores, so that a repeated pixel is added once.
    const auto for_each_sum = [&](const auto& visit) {
      for (u32 row = 0; row < rows; ++row) {
        for (u32 i = 0; i < plan_.tile.vectors; ++i) visit(tile.at(row, i), sum_at(places[row], i * lanes()));
      }
    };
    when(!step.is_first,
         [&] { for_each_sum([&](Var<Dynamic>& sum, auto index) { sum += sums_.load(index); }); });
    for_each_sum([&](const Any& sum, auto index) { sums_.store(index, sum); });
  }

  void store(const Value<u32>& place) const {
    at_.for_each_vector(plan_.is_ragged, [&](u32 column, const Value<i64>& filter) {
      y_.store(at_.first_pixel + place, filter, sums_.load(sum_at(place, column)));
    });
  }

  const DirectPlan& plan_;
  const Geometry& conv_;
  const In<Dynamic> weights_;
  const Results& y_;
  const PanelPlace at_;
  const Shared<Dynamic> sums_;
  const WindowNotes windows_;
  /// The pixels that take their windows tap by tap.
  PixelList by_taps_;
  PixelList in_step_;
};

void direct_conv_kernel(const DirectPlan& plan, const Value<u32>& share, const Value<i64>& depth,
                        const Geometry& conv, const In<Dynamic>& weights, const Results& y) {
  DirectBlock(plan, share, conv, weights, y).convolve(depth);
}

RegisterShape direct_tile(const Call& call, const ConvForm& form) {
  return RegisterShape::for_columns(call.capabilities(), sum_type_for(form.type), form.filters);
}

Steps choose_steps(const ConvForm& form, const ConvViews& views) {
  if (form.channels >= channels_for_a_step && form.taps() > 1) return Steps::tap_by_tap;
  for (u32 i = 0; i < form.rank; ++i) {
    const ir::WindowAxis& axis = form.axes.at(i);
    const std::size_t last =
        (views.y.shape[1 + i] - 1) * axis.stride + std::size_t{axis.size - 1} * axis.dilation;
    if (axis.padding != 0 || last >= views.x.shape[1 + i]) return Steps::either;
  }
  return Steps::whole_windows;
}

DirectPlan plan_direct(const Call& call, const ConvForm& form, const ConvViews& views) {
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
          .steps = choose_steps(form, views),
          .is_ragged = form.filters % tile.columns() != 0,
          .sum = sum};
}

RawView pack_direct(const Call& call, const ConvForm& form, const RawView& weights) {
  return pack_panels(call, weights, form.groups, direct_tile(call, form).columns(), form.type);
}

void run_direct(const Call& call, const ConvForm& form, const RawView& packed, const ConvViews& views) {
  const DirectPlan plan = plan_direct(call, form, views);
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
