#pragma once

#include "ops/common/strided.hpp"
#include "ops/conv/conv.hpp"
#include "ops/gemm/register_tile.hpp"

// What the convolutions for a processor's cores share. In each, a block is one warp, whose lanes are
// neighbouring channels of the result. A panel is the few vectors of channels that a block has in registers.

namespace anywarp::ops::on_cores {

extern const ConvMethod direct_conv;
extern const ConvMethod depthwise_conv;
extern const ConvMethod winograd_conv;

bool suits_winograd(const Call& call, const ConvForm& form);

/// A place along each spatial axis.
using Position = std::vector<Value<i64>>;

/// A convolution's sizes inside a kernel.
struct Geometry {
  struct Axis {
    Value<i64> input;
    Value<i64> output;
    Value<i64> taps;
    Value<i64> stride;
    Value<i64> dilation;
    Value<i64> padding;
  };

  /// The taps along one axis from `first` to before `end`.
  struct TapRange {
    Value<i64> first;
    Value<i64> end;
  };

  struct Tap {
    /// Its place in the window, counted row by row.
    Value<i64> index;
    /// From the window's corner: in pixels along each axis, and in elements of the input.
    Position shift;
    Value<i64> offset;
  };
  using VisitTap = std::function<void(const Tap&)>;

  /// Whether the pixel so far from a window's corner lies within the image.
  Value<bool> has(const Position& corner, const Position& shift) const;
  /// Loops over the whole window, or over a box of it.
  void for_each_tap(const VisitTap& visit) const;
  void for_each_tap(const std::vector<TapRange>& box, const VisitTap& visit) const;

  StridedMemory x;
  std::vector<Axis> axes;
  Value<i64> taps;
  /// Of the result, over all images.
  Value<i64> pixels;
  Value<i64> groups;
  /// Of one group.
  Value<i64> channels;
  Value<i64> filters;
};

/// The argument that gives a `Geometry`. Of the sizes, only the rank is compiled in.
struct GeometryOf {
  void key(Hash& hash) const { Strided{x}.key(hash); }
  Geometry declare() const;
  void bind(Bindings& bindings) const;

  const ConvForm& form;
  const RawView& x;
  const Shape& result;
};

/// Steps through the result's pixels in their order in memory, without dividing.
class PixelCursor {
 public:
  PixelCursor(const Geometry& conv, const Value<i64>& first);

  /// Where the pixel's window starts, which may be in the padding.
  Position corner() const;
  /// The index in the input that the corner's first channel has, or would have.
  Value<i64> origin() const;
  Value<i64> image() const { return counters_.back(); }
  /// The pixels from this one to the end of its row.
  Value<i64> rest_of_row() const { return conv_.axes.back().output - counters_.front(); }
  void advance();

 private:
  const Geometry& conv_;
  /// The innermost axis is the first, and the image is the last.
  std::vector<Var<i64>> counters_;
};

/// Where the windows of a block's pixels lie.
class WindowNotes {
 public:
  /// Of shared memory for each pixel, at most.
  static constexpr std::size_t bytes = 4 * sizeof(i64);

  WindowNotes(const Geometry& conv, u32 most_pixels);

  void note(const Value<u32>& place, const PixelCursor& pixel, const Value<i64>& group) const;
  /// The index in the input that the group's first channel has at the window's corner, or would have.
  Value<i64> origin(const Value<u32>& place) const { return origins_.load(place); }
  /// As `Geometry::has`.
  Value<bool> has(const Value<u32>& place, const Position& shift) const;

 private:
  const Geometry& conv_;
  const u32 rank_;
  const Shared<i64> origins_;
  const Shared<i64> corners_;
};

/// The epilogue inside a kernel.
struct Results {
  /// Adds the bias and the residual to a sum, activates it, and stores it.
  void store(const Value<i64>& pixel, const Value<i64>& channel, const Any& sum) const;
  /// Asks for the cache lines that `store` will touch.
  void prefetch(const Value<i64>& pixel, const Value<i64>& channel) const;

  Out<Dynamic> y;
  Value<i64> channels;
  std::optional<In<Dynamic>> bias;
  std::optional<In<Dynamic>> residual;
  Map activation;
};

struct ResultsOf {
  void key(Hash& hash) const;
  Results declare() const;
  void bind(Bindings& bindings) const;

  const ConvViews& views;
};

/// Blocks whose x counts the panels of all groups, and whose y counts runs of `share` pixels. So the blocks
/// that a core takes in turn read the same pixels.
struct PanelGrid {
  PanelGrid(const Call& call, std::size_t pixels, const RawView& packed, const RegisterShape& tile,
            u32 most_pixels);

  u32 share;
  Dim3 blocks;
};

/// The panel that a block's x stands for.
struct Panel {
  Panel(const Geometry& conv, u32 panel_width);

  /// Calls `body(column, filter)` for each of its vectors, in the lanes that have a filter.
  void for_each_vector(bool is_ragged, const std::function<void(u32, const Value<i64>&)>& body) const;

  u32 width;
  Value<i64> group;
  /// Its first filter among those of all groups, and the end of its group's.
  Value<i64> first_filter;
  Value<i64> end_filter;
};

/// One block of a `PanelGrid`.
struct PanelPlace : Panel {
  PanelPlace(const Geometry& conv, u32 panel_width, const Value<u32>& share)
      : Panel(conv, panel_width),
        first_pixel(cast<i64>(block_id(Axis::y)) * share),
        pixels(min(conv.pixels - first_pixel, share)) {}

  Value<i64> first_pixel;
  Value<u32> pixels;
};

/// Brings the next step's weights into the cache at an even pace, while register tiles apply this step's to
/// `pixels`. The first tile of each step would otherwise wait for memory, and the others leave it idle.
class WeightPrefetch {
 public:
  WeightPrefetch(detail::Region weights, const Value<i64>& first, const Value<u32>& pixels,
                 const RegisterShape& tile);

  /// Call this after a tile has applied so many rows of weights.
  void advance(u32 rows);

 private:
  detail::Region weights_;
  /// The weights in a line of the cache, and the lines that it asks for with each row.
  u32 line_;
  u32 lines_;
  Value<i64> pace_;
  Var<i64> next_;
};

/// Gives weights of the shape (groups, panels, taps, channels, `width`), in which the last axis runs over a
/// panel's filters. Zeros fill up each group's last panel.
RawView pack_panels(const Call& call, const RawView& weights, std::size_t groups, u32 width, DType type);

/// The input itself if it has this type and its channels are dense, and otherwise such a copy.
RawView channels_last(const Call& call, const RawView& x, DType type);

/// How many of `count` items a block takes, where it has room for `most`, and `others` blocks work on the
/// same items. It is a multiple of `unit`, gives blocks about equal shares, and leaves no core idle.
u32 share_of_block(const Call& call, std::size_t count, u32 most, u32 unit, std::size_t others);

}  // namespace anywarp::ops::on_cores
