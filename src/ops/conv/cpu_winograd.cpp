// 3 x 3 convolutions on a processor's cores by Winograd's F(2 x 2, 3 x 3), after Lavin and Gray. A patch of
// 4 x 4 pixels gives 2 x 2 results with 16 products for each channel and filter, in place of 36.
//
// Its transforms only add, subtract and halve. So it rounds about as the direct sum does, and no result
// depends on a pixel outside its window. Larger patches save more products, and have neither property.
//
// A block takes a run of patches and one panel of filters. A step is one of the four rows of the transformed
// patches, for some of the channels. Only one register tile's patches are transformed at a time.

#include "ops/conv/cpu_parts.hpp"

namespace anywarp::ops::on_cores {
namespace {

constexpr u32 patch_side = 4;
constexpr u32 result_side = 2;
constexpr u32 most_depth = 128;

using Line = std::array<Any, patch_side>;

Line transform_weights(const Any& a, const Any& b, const Any& c) {
  return {a, (a + b + c) * 0.5, (a - b + c) * 0.5, c};
}
Line transform_pixels(const Line& d) { return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]}; }
std::array<Any, result_side> transform_sums(const Line& m) {
  return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
}

/// What is compiled in.
struct WinogradPlan {
  RegisterShape tile;
  u16 most_patches;
  /// Whether a group's channels end within a step, and its filters within a panel.
  bool has_ragged_channels;
  bool has_ragged_filters;
};

/// The channels, cut into equal steps of whole vectors.
struct ChannelSteps {
  ChannelSteps(const ConvForm& form, u32 lanes)
      : count(ceil_div(form.channels, most_depth)), depth(round_up(ceil_div(form.channels, count), lanes)) {}

  std::size_t count;
  std::size_t depth;
};

class WinogradBlock {
 public:
  /// The pixels of `patches` are the patches, and its windows are 4 x 4.
  WinogradBlock(const WinogradPlan& plan, const Value<u32>& share, const Value<u32>& depth,
                const Geometry& patches, In<float> weights)
      : plan_(plan),
        lanes_(plan.tile.lanes),
        width_(plan.tile.columns()),
        patches_(patches),
        weights_(std::move(weights)),
        depth_(min(depth, most_depth)),
        at_(patches, width_, share),
        pixels_(patch_side * plan.tile.rows * most_depth),
        products_(patch_side * plan.tile.rows * width_),
        sums_(plan.most_patches * result_side * result_side * width_),
        windows_(patches, plan.most_patches) {}

  void convolve() {
    PixelCursor cursor(patches_, at_.first_pixel);
    for_range(0U, at_.pixels, [&](const Value<u32>& place) {
      windows_.note(place, cursor, at_.group);
      for (u32 i = 0; i < result_side * result_side * width_; i += lanes_) sums_.store(sum_at(place, i), 0);
      cursor.advance();
    });
    const Value<i64> steps = (patches_.channels + depth_ - 1) / depth_;
    const Value<i64> step_size = cast<i64>(depth_) * patch_side * width_;
    for_range(0U, patch_side, [&](const Value<u32>& row) {
      for_range(i64{0}, steps, [&](const Value<i64>& step) {
        const Value<i64> weights = ((cast<i64>(block_id()) * patch_side + row) * steps + step) * step_size;
        WeightPrefetch prefetch(weights_.region(), weights + step_size, at_.pixels, plan_.tile);
        const auto transform = [&](const Value<u32>& first, const Value<u32>& end) {
          for_range(first, end, [&](const Value<u32>& place) {
            transform_patch(place, place - first, row, step * depth_);
          });
        };
        const auto apply = [&](const Value<u32>& /*first*/, u32 rows) { multiply(rows, weights, prefetch); };
        const auto add = [&](const Value<u32>& first, const Value<u32>& end) {
          for_range(first, end, [&](const Value<u32>& place) { add_to_sums(place, place - first, row); });
        };
        for_each_register_tile(at_.pixels, plan_.tile.rows, {transform, apply, add});
      });
    });
  }

  void store(const Results& y, const Value<i64>& height, const Value<i64>& width) const {
    PixelCursor cursor(patches_, at_.first_pixel);
    for_range(0U, at_.pixels, [&](const Value<u32>& place) {
      const Position corner = cursor.corner();
      for_range(0U, result_side * result_side, [&](const Value<u32>& i) {
        const Value<i64> row = corner[0] + patches_.axes[0].padding + i / result_side;
        const Value<i64> column = corner[1] + patches_.axes[1].padding + i % result_side;
        when(row < height && column < width, [&] {
          const Value<i64> pixel = (cursor.image() * height + row) * width + column;
          at_.for_each_vector(plan_.has_ragged_filters, [&](u32 from, const Value<i64>& filter) {
            y.store(pixel, filter, sums_.load(sum_at(place, i * width_) + from));
          });
        });
      });
      cursor.advance();
    });
  }

 private:
  Value<u32> sum_at(const Value<u32>& place, const Value<u32>& within) const {
    return place * (result_side * result_side * width_) + thread_id() + within;
  }

  /// Finds one row of a transformed patch, for a step's channels. That takes two rows of the patch.
  void transform_patch(const Value<u32>& place, const Value<u32>& slot, const Value<u32>& row,
                       const Value<i64>& first_channel) const {
    const std::array<Value<i64>, 2> rows{select(row == 3, 1, row), select(row < 2, 2, 2 * row - 3)};
    const Value<float> sign = select(row == 1, 1.0F, -1.0F);
    const Value<i64> origin = windows_.origin(place) + first_channel;
    const auto is_inside = [&](const Value<i64>& down, u32 across) {
      return windows_.has(place, {down, Value<i64>(across)});
    };
    const auto transform = [&](bool meets_padding) {
      for_range(0U, depth_, lanes_, [&](const Value<u32>& from) {
        const Value<i64> channel = cast<i64>(from) + thread_id();
        const auto load = [&](const Value<i64>& down, u32 across) {
          Var<float> pixel = 0;
          when(meets_padding ? is_inside(down, across) : Value<bool>(true), [&] {
            for_lanes_below(plan_.has_ragged_channels, first_channel + channel, patches_.channels, [&] {
              pixel = patches_.x.load(origin + down * patches_.x.strides[1] + across * patches_.x.strides[2] +
                                      channel);
            });
          });
          return Value<float>(pixel);
        };
        Line line;
        for (u32 i = 0; i < patch_side; ++i) line.at(i) = load(rows[0], i) + sign * load(rows[1], i);
        line = transform_pixels(line);
        for (u32 i = 0; i < patch_side; ++i)
          pixels_.store(slot * most_depth + from + thread_id() + i * plan_.tile.rows * most_depth,
                        line.at(i));
      });
    };
    when(is_inside(rows[0], 0) && is_inside(rows[1], patch_side - 1), [&] {
      transform(false);
    }).otherwise([&] { transform(true); });
  }

  /// A row past the last patch multiplies whatever was there, and is not used.
  void multiply(u32 rows, const Value<i64>& weights, WeightPrefetch& prefetch) const {
    const u32 unroll = std::min(lanes_, 4U);
    for_range(0U, patch_side, [&](const Value<u32>& column) {
      const Value<u32> first_slot = column * plan_.tile.rows;
      RegisterTile tile(rows, plan_.tile.vectors, DType::f32);
      for_range(0U, depth_, unroll, [&](const Value<u32>& from) {
        const Value<i64> first = weights + cast<i64>(column * depth_ + from) * width_ + thread_id();
        for (u32 i = 0; i < unroll; ++i) {
          tile.add_outer_product(
              [&](u32 row) { return pixels_.load(first_slot * most_depth + from + (row * most_depth + i)); },
              [&](u32 vector) { return weights_[first + (i * width_ + vector * lanes_)]; });
        }
        prefetch.advance(unroll);
      });
      for (u32 row = 0; row < rows; ++row) {
        for (u32 vector = 0; vector < plan_.tile.vectors; ++vector)
          products_.store(first_slot * width_ + thread_id() + (row * width_ + vector * lanes_),
                          tile.at(row, vector));
      }
    });
  }

  /// Rows 0 to 2 of the products add to the upper results, and rows 1 to 3 to the lower ones.
  void add_to_sums(const Value<u32>& place, const Value<u32>& slot, const Value<u32>& row) const {
    const auto add = [&](u32 to_row, const Value<float>& sign) {
      for (u32 from = 0; from < width_; from += lanes_) {
        Line products;
        for (u32 i = 0; i < patch_side; ++i)
          products.at(i) =
              products_.load(slot * width_ + thread_id() + (i * plan_.tile.rows * width_ + from));
        const std::array terms = transform_sums(products);
        for (u32 i = 0; i < result_side; ++i) {
          const Value<u32> index = sum_at(place, (to_row * result_side + i) * width_ + from);
          sums_.store(index, sums_.load(index) + sign * terms.at(i));
        }
      }
    };
    when(row < 3, [&] { add(0, 1); });
    when(row > 0, [&] { add(1, select(row == 1, 1.0F, -1.0F)); });
  }

  const WinogradPlan& plan_;
  const u32 lanes_;
  const u32 width_;
  const Geometry& patches_;
  const In<float> weights_;
  const Value<u32> depth_;
  const PanelPlace at_;
  // For each column of a transformed patch, these two have a row for each row of a register tile.
  const Shared<float> pixels_;
  const Shared<float> products_;
  const Shared<float> sums_;
  const WindowNotes windows_;
};

void winograd_conv_kernel(const WinogradPlan& plan, const Value<u32>& share, const Value<u32>& depth,
                          const Value<i64>& height, const Value<i64>& width, const Geometry& patches,
                          const In<float>& weights, const Results& y) {
  WinogradBlock block(plan, share, depth, patches, weights);
  block.convolve();
  block.store(y, height, width);
}

/// A block takes one filter, and a thread one channel at a time. The result has the shape (filters, 4, steps,
/// 4, depth), with zeros for the channels past the last.
void winograd_weights_kernel(const Value<i64>& channels, const Value<i64>& steps, const Value<i64>& depth,
                             const StridedMemory& weights, const Out<float>& transformed) {
  const Value<i64> filter = block_id();
  for_range(i64{0}, steps * depth, block_size(), [&](const Value<i64>& first) {
    const Value<i64> channel = first + thread_id();
    const auto load = [&](u32 row, u32 column) {
      Var<double> weight = 0;
      when(channel < channels, [&] {
        weight = weights.load(weights.origin + filter * weights.strides[0] + row * weights.strides[1] +
                              column * weights.strides[2] + channel * weights.strides[3]);
      });
      return Any(weight);
    };
    std::vector<Line> columns;
    for (u32 i = 0; i < 3; ++i) columns.push_back(transform_weights(load(0, i), load(1, i), load(2, i)));
    for (u32 row = 0; row < patch_side; ++row) {
      const Line line = transform_weights(columns[0].at(row), columns[1].at(row), columns[2].at(row));
      const Value<i64> step = (filter * patch_side + row) * steps + first / depth;
      for (u32 i = 0; i < patch_side; ++i)
        transformed.store((step * patch_side + i) * depth + first % depth + thread_id(), line.at(i));
    }
  });
}

RegisterShape winograd_tile(const Call& call, const ConvForm& form) {
  return RegisterShape::for_columns(call.capabilities(), DType::f32, form.filters);
}

RawView pack_winograd(const Call& call, const ConvForm& form, const RawView& weights) {
  const RegisterShape tile = winograd_tile(call, form);
  const ChannelSteps steps(form, tile.lanes);
  const std::size_t filters = weights.shape[0];
  const RawView transformed =
      call.scratch(DType::f32, {filters, patch_side * steps.count * patch_side, steps.depth});
  launch(call, {"winograd_weights", tile.lanes, filters}, winograd_weights_kernel,
         size_argument(form.channels), size_argument(steps.count), size_argument(steps.depth),
         Strided{weights}, Typed<float>{transformed});
  return pack_panels(call, transformed, form.groups, tile.columns(), DType::f32);
}

/// How many patches fit in shared memory.
std::size_t most_patches(const Call& call, const RegisterShape& tile) {
  const std::size_t for_a_tile = sizeof(float) * patch_side * tile.rows * (most_depth + tile.columns());
  const std::size_t for_a_patch =
      sizeof(float) * result_side * result_side * tile.columns() + WindowNotes::bytes;
  const std::size_t room = std::max(call.capabilities().shared_memory, for_a_tile) - for_a_tile;
  constexpr std::size_t enough = 102;
  return std::min(room / for_a_patch, enough);
}

void run_winograd(const Call& call, const ConvForm& form, const RawView& packed, const ConvViews& views) {
  const RegisterShape tile = winograd_tile(call, form);
  const ChannelSteps steps(form, tile.lanes);
  const WinogradPlan plan{tile, static_cast<u16>(most_patches(call, tile)),
                          steps.count * steps.depth != form.channels, form.filters % tile.columns() != 0};
  const Shape& y = views.y.shape;
  const Shape patches{y[0], ceil_div(y[1], result_side), ceil_div(y[2], result_side), y[3]};
  ConvForm of_patches = form;
  for (ir::WindowAxis& axis : std::span(of_patches.axes).first(2))
    axis = {patch_side, result_side, 1, axis.padding};

  const RawView x = channels_last(call, views.x, DType::f32);
  const PanelGrid grid(call, patches.size() / y[3], packed, tile, plan.most_patches);
  launch(call, {"winograd_conv", tile.lanes, grid.blocks}, winograd_conv_kernel, Fixed<WinogradPlan>{plan},
         Passed<u32>{grid.share}, Passed<u32>{static_cast<u32>(steps.depth)}, size_argument(y[1]),
         size_argument(y[2]), GeometryOf{of_patches, x, patches}, Typed<const float>{packed},
         ResultsOf{views});
}

}  // namespace

const ConvMethod winograd_conv{pack_winograd, run_winograd};

bool suits_winograd(const Call& call, const ConvForm& form) {
  const auto is_plain = [](const ir::WindowAxis& axis) {
    return axis.size == 3 && axis.stride == 1 && axis.dilation == 1;
  };
  // With fewer channels or filters, the transforms take longer than the products that they save.
  constexpr std::size_t least = 16;
  const RegisterShape tile = winograd_tile(call, form);
  return form.rank == 2 && is_plain(form.axes[0]) && is_plain(form.axes[1]) && form.type != DType::f64 &&
         std::min(form.channels, form.filters) >= least && most_patches(call, tile) >= tile.rows;
}

}  // namespace anywarp::ops::on_cores
