#include "ops/stereo/pixel.hpp"

namespace anywarp::ops::stereo {
namespace {

/// A block takes one colour of a square of pixels, and a warp four of its rows.
constexpr i32 tile_side = 16;
constexpr u32 tile_items = tile_side * tile_side / 2;

struct Improve {
  static constexpr const char* name = "stereo_sweep";

  template <class Side, class... Arguments>
  static void run(const Pixel<Side>& pixel, const Arguments&... arguments) {
    pixel.improve(arguments...);
  }
};

struct Confirm {
  static constexpr const char* name = "stereo_confirm";

  template <class Side>
  static void run(const Pixel<Side>& pixel, const Val<Side, float>& min_contrast) {
    pixel.count_confirmations(min_contrast);
  }
};

template <class Work>
struct OnOneColour {
  template <class Side, class... Arguments, class I = Each<Side, i32>, class Count = Val<Side, i32>>
  static void run(const Each<Side, u32>& item, const Method& method,
                  Memory<Side, const PlainReference> reference, Memory<Side, const u32> colours,
                  Memory<Side, const PlainSource> sources, Memory<Side, const u32> quads,
                  Memory<Side, const float> nearnesses, Memory<Side, float> states, const Count& first_tile,
                  const Count& colour, const Arguments&... arguments) {
    const typename Pixel<Side>::Scene scene{reference[0], colours, sources, quads, nearnesses, states};
    const Count tiles_across = (scene.reference.width + (tile_side - 1)) / tile_side;
    const I tile = cast<i32>(item / tile_items) + first_tile;
    const I y = tile / tiles_across * tile_side + cast<i32>(item % tile_items / 8U);
    const I x = tile % tiles_across * tile_side + cast<i32>(item % 8U) * 2 + ((y + colour) & 1);
    Work::run(Pixel<Side>(method, scene, {x, y}), arguments...);
  }
};

/// Each pixel tries `planes`. A launch takes so few samples that slow GPUs stay far from their watchdogs.
template <class Work, class... Arguments>
void visit_pixels(const Call& call, const Level& level, const Method& method, i32 planes,
                  const View<float>& states, const Arguments&... arguments) {
  constexpr std::size_t flops_a_sample = 12;
  const std::size_t most_samples = std::size_t{1}
                                   << (call.device().info().kind == DeviceKind::discrete_gpu ? 30 : 27);
  const std::size_t samples = level.sources.size() * method.window.side * method.window.side * planes;
  const auto most_tiles = static_cast<i32>(most_samples / samples / tile_items);
  const i32 tiles =
      ceil_div(level.host_reference.width, tile_side) * ceil_div(level.host_reference.height, tile_side);
  const i32 band = ceil_div(tiles, ceil_div(tiles, most_tiles));
  call.does({.flops = level.pixels() * samples * flops_a_sample});
  for (const i32 colour : {0, 1}) {
    for (i32 first = 0; first < tiles; first += band) {
      const Items items{Work::name, std::size_t{tile_items} * std::min(band, tiles - first), tile_items,
                        2 * tile_items};
      for_each_in_lanes<OnOneColour<Work>>(call, items, Settings<Method>{{method}}, level.reference,
                                           read_only(level.colours), level.sources, read_only(level.quads),
                                           read_only(level.nearnesses), states, first, colour, arguments...);
      call.state.timeline()->flush();  // Some watchdogs time a whole submission.
    }
  }
}

}  // namespace

void sweep(const Call& call, const Level& level, const Method& method, const Pass& pass,
           const View<float>& states) {
  const float shrinkage = std::pow(0.1F / pass.first_step, 1 / static_cast<float>(pass.refinements - 1));
  visit_pixels<Improve>(call, level, method, 1 + pass.regions + pass.refinements, states, pass.seed,
                        pass.regions, pass.refinements, pass.first_step, shrinkage);
}

void count_confirmations(const Call& call, const Level& level, const Method& method, float min_contrast,
                         const View<float>& states) {
  visit_pixels<Confirm>(call, level, method, 1, states, min_contrast);
}

}  // namespace anywarp::ops::stereo
