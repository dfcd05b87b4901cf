#include "ops/stereo/level.hpp"

#include "anywarp/transfer.hpp"

namespace anywarp::ops::stereo {
namespace {

/// The mean of a square of pixels. One that passes the edge repeats it.
struct Shrink {
  template <class Side, class U = Val<Side, u32>>
  static void run(const U& i, Memory<Side, const Rgb> pixels, const U& width, const U& height,
                  const U& halvings, Memory<Side, u32> colours) {
    const U new_width = ((width - 1) >> halvings) + 1;
    const U side = 1U << halvings;
    const U left = i % new_width * side;
    const U top = i / new_width * side;
    std::array<Mut<Side, u32>, 3> sums{};
    repeat(side * side, [&](const U& k) {
      const auto pixel =
          pixels[min(top + (k >> halvings), height - 1) * width + min(left + (k & (side - 1)), width - 1)];
      for (u32 channel = 0; channel < 3; ++channel) sums[channel] += cast<u32>(pixel[channel]);
    });
    const auto mean = [&](const U& sum) { return (sum + side * side / 2) >> (2 * halvings); };
    const U grey = (mean(77 * sums[0] + 150 * sums[1] + 29 * sums[2]) + 128) >> 8;
    colours[i] = mean(sums[0]) | mean(sums[1]) << 8 | mean(sums[2]) << 16 | grey << 24;
  }
};

/// `depths` and `nearnesses` may be empty.
struct LayOut {
  template <class Side, class U = Val<Side, u32>, class I = Val<Side, i32>, class F = Val<Side, float>>
  static void run(const U& i, Memory<Side, const u32> colours, Memory<Side, const float> depths,
                  const I& width, const I& height, Memory<Side, u32> quads, Memory<Side, float> nearnesses) {
    const I x = cast<i32>(i) % (width + 2 * margin) - margin;
    const I y = cast<i32>(i) / (width + 2 * margin) - margin;
    const auto place = [&](i32 right, i32 below) {
      return min(max(y + below, I(0)), height - 1) * width + min(max(x + right, I(0)), width - 1);
    };
    const auto grey = [&](i32 right, i32 below) { return colours[place(right, below)] >> 24; };
    quads[i] = grey(0, 0) | grey(1, 0) << 8 | grey(0, 1) << 16 | grey(1, 1) << 24;
    when(depths.size() != 0, [&] {
      const F depth = depths[place(0, 0)];
      nearnesses[i] = select(depth > 0, 1 / depth, 0.0F);
    });
  }
};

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
  for_each_item<Shrink>(call, {"stereo_shrink", colours.size()}, contiguous(call, pixels), width, height,
                        halvings, colours);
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
  quads = scratch<u32>(call, total);
  nearnesses = scratch<float>(call, with_maps ? total : 0);
  for (std::size_t i = 0; i < all.size(); ++i) {
    const std::size_t start = all[i].start;
    const std::size_t end = i + 1 < all.size() ? all[i + 1].start : total;
    for_each_item<LayOut>(
        call, {"stereo_lay_out", end - start}, read_only(shrink(call, others[i].pixels, halvings)),
        read_only(with_maps ? others[i].map.depths : nearnesses), all[i].width, all[i].height,
        quads.slice(start, end), with_maps ? nearnesses.slice(start, end) : nearnesses);
  }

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
