#pragma once

#include <optional>
#include <span>
#include <vector>

#include "anywarp/array.hpp"
#include "anywarp/camera.hpp"

// Depth from photographs, by PatchMatch. docs/stereo.md is the guide.
//
// A photograph has 2 to 16,384 pixels a side. A call takes up to 32 sources, and 2 billion pixels in all. One
// seed gives one result on one device. Only the survey of a pair waits.

namespace anywarp {

using Rgb = std::array<std::uint8_t, 3>;

/// Both have the image's height and width, and are contiguous.
struct DepthMap {
  /// Along the camera's z axis, or 0 where it is unknown.
  View<float> depths{};
  /// Unit vectors in the camera's frame that face it, or 0.
  View<Vec3<float>> normals{};
};

struct Photo {
  Camera camera;
  View<const Rgb> pixels;
  /// For the calls that say so.
  DepthMap map{};
};

/// The farthest may be infinite.
struct DepthRange {
  double nearest = 0;
  double farthest = 0;
};

/// A point of a sparse model, and the numbers of the cameras that saw it.
struct SparsePoint {
  Vec3<double> position;
  std::vector<std::uint32_t> seen_by;
};

struct StereoPlan {
  /// Numbers of cameras, the best first. It is empty if none sees the same from another place.
  std::vector<std::uint32_t> sources{};
  DepthRange range{};
};

/// A small grey copy of a photograph, on the host.
struct Thumbnail {
  std::size_t width = 0;
  std::size_t height = 0;
  std::vector<float> greys{};
};

/// `pixels` has the photograph's rows from the top. The copy has at most 160 pixels a side.
Thumbnail thumbnail_of(std::size_t width, std::size_t height, std::span<const Rgb> pixels);

struct StereoPlanOptions {
  std::size_t max_sources = 9;
  /// One for each camera, or none. Without sparse points, only these can show that the scene is far for the
  /// cameras' spacing, as in a video, so that the sources must be further apart.
  std::span<const Thumbnail> thumbnails{};
};

/// Chooses each camera's sources and depths. A camera that saw few of the points, or none, is planned from
/// where the others look.
std::vector<StereoPlan> plan_stereo(std::span<const Camera> cameras, std::span<const SparsePoint> points = {},
                                    const StereoPlanOptions& options = {});

enum class StereoQuality : std::uint8_t { fast, balanced, best };

struct StereoOptions {
  StereoQuality quality = StereoQuality::balanced;
  std::uint64_t seed = 0;
  /// For `refine_depth`: the least standard deviation of grey around a pixel that is kept, at a mean of 128.
  /// At half that mean it takes four times as much, which leaves out a dark backdrop.
  float min_contrast = 0.9F;
  /// For `estimate_disparity`: whether `survey_pair` checks the pair against a given `max_disparity`. Turn it
  /// off for the frames of a rig that is known to be right, so that the call does not wait.
  bool check_pair = true;
};

/// Gives each pixel of the reference the plane that matches the sources best, however poor that is.
void estimate_depth(Stream& stream, const Photo& reference, std::span<const Photo> sources,
                    const DepthRange& range, const DepthMap& out, const StereoOptions& options = {});

/// Every photograph has its map from `estimate_depth`. This improves the reference's, by asking that it also
/// agrees with the sources', and clears the pixels that they do not confirm. `out` may be its own map.
void refine_depth(Stream& stream, const Photo& reference, std::span<const Photo> sources,
                  const DepthRange& range, const DepthMap& out, const StereoOptions& options = {});

/// Along the world's axes. The position is measured from `FusionOptions::origin`.
struct CloudPoint {
  Vec3<float> position;
  Vec3<float> normal;
  Rgb colour;
};

struct FusionOptions {
  /// So many of the first sources were fused before. A point that one of those has too is left to it.
  std::size_t fused_sources = 0;
  /// That must agree on a point, the reference included. The default is 3, or 2 with up to two sources.
  std::optional<unsigned> min_views{};
  /// As a share of the depth.
  float depth_tolerance = 0.005F;
  float normal_tolerance_degrees = 30;
  /// Whether both tolerances widen for a point that the sources see at under 10 degrees from the reference,
  /// as frames of a video do. They grow in inverse proportion to that angle, up to tenfold.
  bool scale_to_baseline = true;
  /// The place in the world from which positions are measured. `cloud_origin` chooses one.
  Vec3<double> origin{};
};

/// Zero if floats hold the reference's points to a small part of a pixel, and otherwise its camera's centre.
/// A scene in map or Earth-centred coordinates needs that, and `fuse_depth` refuses it without an origin.
Vec3<double> cloud_origin(const Photo& reference, std::span<const Photo> sources);

/// Every photograph has its map. This writes a point for each pixel of the reference on which enough of them
/// agree, as their mean, and gives the count. `points` has one axis, with room for every pixel.
Scalar<std::int64_t> fuse_depth(Stream& stream, const Photo& reference, std::span<const Photo> sources,
                                const View<CloudPoint>& points, const FusionOptions& options = {});

/// Matches small copies of a rectified pair, and gives `max_disparity`, or without one a limit that holds the
/// scene with room to spare. It waits for the stream, and throws `ErrorCode::invalid_argument` if the images
/// are swapped or much of the scene lies outside the range.
double survey_pair(Stream& stream, const View<const Rgb>& left, const View<const Rgb>& right,
                   std::optional<double> max_disparity = {});

/// For a rectified pair of one size: left (x, y) matches right (x - d, y), with d from 0 to `max_disparity`.
/// Every pixel gets a value. One that the right image hides takes that of the background beside it.
/// `disparities` is contiguous. It starts with `survey_pair`, which finds a limit if that is `std::nullopt`.
void estimate_disparity(Stream& stream, const View<const Rgb>& left, const View<const Rgb>& right,
                        std::optional<double> max_disparity, const View<float>& disparities,
                        const StereoOptions& options = {});

}  // namespace anywarp
