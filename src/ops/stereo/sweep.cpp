#include "ops/stereo/pixel.hpp"

namespace anywarp::ops::stereo {
namespace {

/// A block takes the pixels of one colour in a square tile, row by row.
constexpr i32 tile_side = 16;
constexpr u32 tile_items = tile_side * tile_side / 2;

/// A method that is compiled in. Its floats are hashed by their bits.
struct FixedMethod {
  Method value;

  void key(Hash& hash) const { hash.add(std::bit_cast<std::array<u32, sizeof(Method) / 4>>(value)); }
  Method declare() const { return value; }
  void bind(Bindings& /*bindings*/) const {}
};

/// Calls `Work`, a member of `Pixel`, on the pixels of one colour in the tiles from `first_tile` on.
template <auto Work, class... Numbers>
void checkerboard_kernel(U32 count, Method method, In<PlainReference> reference, In<u32> colours,
                         In<PlainSource> sources, In<u32> quads, In<float> nearnesses, Out<float> states,
                         I32 first_tile, I32 colour, Value<Numbers>... numbers) {
  const U32 item = global_id();
  when(item < count, [&] {
    const Pixel::Scene scene{reference[0], colours, sources, quads, nearnesses, states};
    const I32 tiles_across = (scene.reference.width + (tile_side - 1)) / tile_side;
    const I32 tile = cast<i32>(item / tile_items) + first_tile;
    const I32 y = tile / tiles_across * tile_side + cast<i32>(item % tile_items / 8U);
    const I32 x = tile % tiles_across * tile_side + cast<i32>(item % 8U) * 2 + ((y + colour) & 1);
    (Pixel(method, scene, {x, y}).*Work)(numbers...);
  });
}

/// Each pixel tries so many `planes`. The image goes in bands of few enough samples that slow GPUs stay far
/// from their watchdogs.
template <auto Work, class... Numbers>
void visit_pixels(const Call& call, const char* name, const Level& level, const Method& method, i32 planes,
                  const View<float>& states, Numbers... numbers) {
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
      const u32 count = tile_items * std::min(band, tiles - first);
      launch(call, each_element(call, name, count, tile_items), checkerboard_kernel<Work, Numbers...>,
             for_kernel(count), FixedMethod{method}, for_kernel(level.reference), for_kernel(level.colours),
             for_kernel(level.sources), for_kernel(level.quads), for_kernel(level.nearnesses),
             for_kernel(states), for_kernel(first), for_kernel(colour), for_kernel(numbers)...);
      call.state.timeline()->flush();  // Some watchdogs time a whole submission.
    }
  }
}

}  // namespace

void sweep(const Call& call, const Level& level, const Method& method, const Pass& pass,
           const View<float>& states) {
  const float shrinkage = std::pow(0.1F / pass.first_step, 1 / static_cast<float>(pass.refinements - 1));
  visit_pixels<&Pixel::improve>(call, "stereo_sweep", level, method, 1 + pass.regions + pass.refinements,
                                states, pass.seed, pass.regions, pass.refinements, pass.first_step,
                                shrinkage);
}

void count_confirmations(const Call& call, const Level& level, const Method& method, float min_contrast,
                         const View<float>& states) {
  visit_pixels<&Pixel::count_confirmations>(call, "stereo_confirm", level, method, 1, states, min_contrast);
}

}  // namespace anywarp::ops::stereo
