#pragma once

#include "ops/stereo/matching.hpp"

namespace anywarp::ops::stereo {

/// A pixel's state is its plane and that plane's cost.
inline constexpr i32 state_words = 4;
inline constexpr i32 cost_word = 3;

inline constexpr i32 most_kept = 3;

/// What a sweep compiles in.
struct Method {
  Window window;
  /// A plane's cost is the mean over so many of the best sources, so that those which hide it do no harm.
  i32 kept_sources;
  /// The penalties for a plane that disagrees with all its neighbours', and with a source's map.
  float smoothness;
  float consistency;
  /// A source confirms a plane that costs less than the first, and is off its map by fewer pixels than the
  /// second.
  float confirming_cost;
  float confirming_error;
};

struct Pass {
  u32 seed;
  /// The first perturbation of depth, in pixels. The later ones shrink from there to a tenth of a pixel.
  float first_step;
  /// The number of perturbations, which is at least 2.
  i32 refinements;
  /// 4 takes planes from near neighbours alone, and 8 from far ones too.
  i32 regions;
};

/// Improves the red pixels' planes, and then the black ones'.
void sweep(const Call& call, const Level& level, const Method& method, const Pass& pass,
           const View<float>& states);

/// Sets each state's last word to the number of sources that confirm its plane.
void count_confirmations(const Call& call, const Level& level, const Method& method, float min_contrast,
                         const View<float>& states);

/// Numbers from -1 to 1 that depend on the seed and the pixel alone.
inline F32 noise_at(const U32& pixel, const U32& seed) {
  U32 bits = pixel * 0x9E3779B1U + seed;
  for (const u32 factor : {0x7FEB352DU, 0x846CA68BU}) bits = (bits ^ (bits >> 16)) * factor;
  return cast<float>(cast<i32>(bits ^ (bits >> 16))) * 0x1p-31F;
}

/// Seeds for the draws of one pixel are this far apart.
inline constexpr u32 next_draw = 0x632BE5ABU;

}  // namespace anywarp::ops::stereo
