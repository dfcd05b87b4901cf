#include "ops/stereo/level.hpp"

#include "anywarp/transfer.hpp"

namespace anywarp::ops::stereo {
namespace {

/// Takes the mean of a square of pixels. A square that passes the image's edge repeats the pixels there.
void shrink_pixel(U32 i, In<Rgb> pixels, U32 width, U32 height, U32 halvings, Out<u32> colours) {
  const U32 new_width = ((width - 1) >> halvings) + 1;
  const U32 side = 1U << halvings;
  const U32 left = i % new_width * side;
  const U32 top = i / new_width * side;
  std::array<Var<u32>, 3> sums{};
  for_range(0U, side * side, [&](const U32& k) {
    const auto pixel =
        pixels[min(top + (k >> halvings), height - 1) * width + min(left + (k & (side - 1)), width - 1)];
    for (u32 channel = 0; channel < 3; ++channel) sums[channel] += cast<u32>(pixel[channel]);
  });
  const auto mean = [&](const U32& sum) { return (sum + side * side / 2) >> (2 * halvings); };
  const U32 grey = (mean(77 * sums[0] + 150 * sums[1] + 29 * sums[2]) + 128) >> 8;
  colours[i] = mean(sums[0]) | mean(sums[1]) << 8 | mean(sums[2]) << 16 | grey << 24;
}

/// Fills one pixel of a source or of its margin. `depths` and `nearnesses` may both be empty.
void lay_out(U32 i, In<u32> colours, In<float> depths, I32 width, I32 height, Out<u32> quads,
             Out<float> nearnesses) {
  const I32 x = cast<i32>(i) % (width + 2 * margin) - margin;
  const I32 y = cast<i32>(i) / (width + 2 * margin) - margin;
  const auto place = [&](i32 right, i32 below) {
    return min(max(y + below, 0), height - 1) * width + min(max(x + right, 0), width - 1);
  };
  const auto grey = [&](i32 right, i32 below) { return colours[place(right, below)] >> 24; };
  quads[i] = grey(0, 0) | grey(1, 0) << 8 | grey(0, 1) << 16 | grey(1, 1) << 24;
  when(depths.size() != 0, [&] {
    const F32 depth = depths[place(0, 0)];
    nearnesses[i] = select(depth > 0, 1 / depth, 0.0F);
  });
}

Camera halved(Camera camera, u32 halvings) {
  const std::size_t side = std::size_t{1} << halvings;
  camera.width = round_up(camera.width, side);
  camera.height = round_up(camera.height, side);
  return camera.resized(camera.width / side, camera.height / side);
}

}  // namespace

View<u32> shrink(const Call& call, const View<const Rgb>& pixels, u32 halvings) {
  const auto height = static_cast<u32>(pixels.shape()[0]);
  const auto width = static_cast<u32>(pixels.shape()[1]);
  const View<u32> colours =
      scratch<u32>(call, std::size_t{ceil_div(width, 1U << halvings)} * ceil_div(height, 1U << halvings));
  for_each_item(call, {"stereo_shrink", colours.size()}, shrink_pixel, contiguous(call, pixels), width,
                height, halvings, colours);
  return colours;
}

Level::Level(const Call& call, const Photo& photo, std::span<const Photo> others, const DepthRange& range,
             u32 halvings, bool with_maps) {
  const Camera camera = halved(photo.camera, halvings);
  std::vector<PlainSource> all;
  std::size_t total = 0;
  for (const Photo& other : others) {
    const Camera to = halved(other.camera, halvings);
    const auto parallax = static_cast<float>(length(to.centre() - camera.centre()) * to.fx);
    all.push_back({warp_between(camera, to), parallax, static_cast<i32>(to.width),
                   static_cast<i32>(to.height), static_cast<i32>(total)});
    total += (to.width + 2 * margin) * (to.height + 2 * margin);
  }
  sources = upload(call.stream, all);
  colours = shrink(call, photo.pixels, halvings);
  const View<u32> new_quads = scratch<u32>(call, total);
  const View<float> new_nearnesses = scratch<float>(call, with_maps ? total : 0);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::size_t start = all[i].start;
    const std::size_t end = i + 1 < all.size() ? all[i + 1].start : total;
    for_each_item(call, {"stereo_lay_out", end - start}, lay_out, shrink(call, others[i].pixels, halvings),
                  with_maps ? others[i].map.depths : new_nearnesses, all[i].width, all[i].height,
                  new_quads.slice(start, end), with_maps ? new_nearnesses.slice(start, end) : new_nearnesses);
  }
  quads = new_quads;
  nearnesses = new_nearnesses;

  std::ranges::sort(all, {}, &PlainSource::parallax);
  // Beyond a thousandth of a pixel of parallax, all depths look alike.
  const float typical = all[(all.size() - 1) / 2].parallax;
  const auto most = static_cast<float>(1 / range.nearest);
  const float least = std::max(static_cast<float>(1 / range.farthest), std::min(1e-3F / typical, most / 2));
  host_reference = {
      lens_of(camera), static_cast<i32>(camera.width), static_cast<i32>(camera.height), least, most, typical};
  reference = upload(call.stream, std::array{host_reference});
}

}  // namespace anywarp::ops::stereo
