#pragma once

#include "ops/stereo/geometry.hpp"

// A reference and its sources at one resolution, laid out for matching.

namespace anywarp::ops::stereo {

/// Each source has so many pixels around it, so that a window near its edge needs no test for each sample.
inline constexpr i32 margin = 24;

template <class F, class I>
struct Source {
  Warp<F> warp;
  /// The pixels that a point moves by, roughly, for each unit of inverse depth.
  F parallax;
  I width, height;
  /// Where the first pixel of its margin lies among the pixels of all sources.
  I start;

  I pitch() const { return width + 2 * margin; }
};

template <class F, class I>
struct Reference {
  Lens<F> lens;
  I width, height;
  /// The range of inverse depths to search.
  F least, most;
  /// The parallax of a typical source.
  F parallax;
};

using PlainSource = Source<float, i32>;
using PlainReference = Reference<float, i32>;

struct Level {
  /// It is `halvings` times halved. With `with_maps`, it takes the sources' depths, and is not halved.
  Level(const Call& call, const Photo& photo, std::span<const Photo> others, const DepthRange& range,
        u32 halvings, bool with_maps);

  std::size_t pixels() const { return colours.size(); }

  PlainReference host_reference;
  View<const PlainReference> reference;
  /// Red, green, blue and grey, from the lowest byte up.
  View<const u32> colours;
  View<const PlainSource> sources;
  /// For each pixel of the sources, the greys of the 2 x 2 from it on. One load then serves a bilinear
  /// sample.
  View<const u32> quads;
  /// The sources' inverse depths, laid out as the quads are, with zero for unknown. It may be empty.
  View<const float> nearnesses;
};

/// `pixels` as a level's colours.
View<u32> shrink(const Call& call, const View<const Rgb>& pixels, u32 halvings);

}  // namespace anywarp::ops::stereo
