#include "support/photos.hpp"

namespace {

class Stereo : public OnDevice {
 protected:
  static constexpr aw::DepthRange range{2, 20};

  aw::DepthMap blank(const aw::Camera& camera) {
    const aw::Shape shape{camera.height, camera.width};
    return {aw::Array<float>(stream, shape), aw::Array<aw::Vec3<float>>(stream, shape)};
  }

  /// With its exact map.
  aw::Photo photo_of(const Drawing& drawing) {
    const aw::Shape shape{drawing.camera.height, drawing.camera.width};
    return {drawing.camera,
            put(drawing.pixels).reshape(shape),
            {put(drawing.depths).reshape(shape), put(drawing.normals).reshape(shape)}};
  }

  /// They differ in exposure, and one in size.
  std::vector<aw::Photo> sources(std::size_t width, std::size_t height) {
    return {
        photo_of(draw(camera_at({-0.9, 0.1, 0}, width, height), 0.7)),
        photo_of(draw(camera_at({1, -0.1, 0.2}, width, height).resized(width * 9 / 8, height * 9 / 8), 1.2)),
        photo_of(draw(camera_at({0.1, 0.8, 0}, width, height)))};
  }

  /// The share of all pixels that are within `tolerance` of their depth.
  double share_within(double tolerance, const aw::DepthMap& map, const Drawing& truth) {
    const std::vector<float> depths = get(map.depths);
    double count = 0;
    for (std::size_t i = 0; i < depths.size(); ++i)
      count += std::abs(depths[i] / truth.depths[i] - 1) < tolerance ? 1 : 0;
    return count / static_cast<double>(depths.size());
  }
};
INSTANTIATE_TEST_SUITE_P(, Stereo, testing::ValuesIn(targets()));

TEST_P(Stereo, TwoPassesFindDepthsAndNormalsAndClearTheRest) {
  const Drawing truth = draw(camera_at({0, 0, 0}, 97, 71));
  aw::Photo reference = photo_of(truth);
  const std::vector<aw::Photo> others = sources(97, 71);
  reference.map = blank(truth.camera);
  aw::estimate_depth(stream, reference, others, range, reference.map);
  EXPECT_GT(share_within(0.02, reference.map, truth), 0.8);

  aw::refine_depth(stream, reference, others, range, reference.map);
  const std::vector<aw::Vec3<float>> normals = get(reference.map.normals);
  double known = 0;
  double aligned = 0;
  for (std::size_t i = 0; i < normals.size(); ++i) {
    known += dot(normals[i], normals[i]) > 0.999 ? 1 : 0;
    aligned += dot(normals[i], truth.normals[i]) > 0.95 ? 1 : 0;
  }
  EXPECT_EQ(known, normals.size() - std::ranges::count(get(reference.map.depths), 0.0F));
  EXPECT_GT(known / normals.size(), 0.6);
  EXPECT_GT(aligned / known, 0.85);
  EXPECT_GT(share_within(0.02, reference.map, truth) * normals.size() / known, 0.97);
}

TEST_P(Stereo, CoarseToFineRepeatsItsBitsForOneSeed) {
  if (device.info().api == aw::Api::sim) GTEST_SKIP() << "it is too large for the simulator";
  const Drawing truth = draw(camera_at({0, 0, 0}, 259, 33));
  const aw::Photo reference = photo_of(truth);
  const std::array others{photo_of(draw(camera_at({0.3, 0, 0}, 259, 33)))};
  const auto run = [&](u64 seed) {
    aw::DepthMap map = blank(truth.camera);
    aw::estimate_depth(stream, reference, others, {1, INFINITY}, map, {aw::StereoQuality::fast, seed});
    return map;
  };
  const aw::DepthMap map = run(1);
  EXPECT_GT(share_within(0.02, map, truth), 0.85);
  EXPECT_TRUE(same(get(run(1).depths), get(map.depths)));
  EXPECT_FALSE(same(get(run(2).depths), get(map.depths)));
}

TEST_P(Stereo, WhatHasNoTextureOrIsOutOfSightIsUnknown) {
  const Drawing truth = draw(camera_at({0, 0, 0}, 2, 2));
  const aw::DepthMap map = blank(truth.camera);
  std::vector<aw::Photo> others = sources(16, 16);
  for (aw::Photo& other : others) other.camera.translation.z -= 100;
  aw::refine_depth(stream, photo_of(truth), others, range, map);
  EXPECT_TRUE(same(get(map.depths), std::vector<float>(4)));

  const aw::Photo grey = photo_of(draw(camera_at({0, 0, 0}, 16, 16), 1000));
  for (aw::Photo& other : others) other = photo_of(draw(camera_at({0.5, 0, 0}, 16, 16), 1000));
  aw::refine_depth(stream, grey, others, range, grey.map);
  EXPECT_TRUE(same(get(grey.map.depths), std::vector<float>(256)));
}

TEST_P(Stereo, FusionKeepsWhatAgreesOnce) {
  Drawing truth = draw(camera_at({0, 0, 0}, 128, 96));
  std::fill_n(truth.depths.begin(), 128 * 10, 4.5F);
  std::fill_n(truth.normals.rbegin(), 128 * 10, aw::Vec3<float>{-0.8F, 0, -0.6F});
  const aw::Photo reference = photo_of(truth);
  const std::vector<aw::Photo> others = sources(128, 96);
  const aw::Array<aw::CloudPoint> points(stream, truth.depths.size());
  const auto fuse = [&](const aw::FusionOptions& options) {
    return aw::fuse_depth(stream, reference, others, points, options).read(stream);
  };
  EXPECT_EQ(fuse({.min_views = 1}), 128 * 96);
  EXPECT_EQ(fuse({.fused_sources = 3, .min_views = 2}), 0);
  EXPECT_LT(fuse({.fused_sources = 1, .min_views = 2}), 128 * 20);
  const i64 count = fuse({});
  EXPECT_TRUE(count > 128 * 55 && count <= 128 * 76) << count;
  for (const aw::CloudPoint& point : get(points.slice(0, count))) {
    ASSERT_LT(distance_to_scene(point.position), 0.003);
    const bool is_on_ball = point.position.z < 4.3 && std::abs(point.position.x) < 0.7;
    ASSERT_GE(point.colour[is_on_ball ? 0 : 2], point.colour[is_on_ball ? 2 : 0]);
    ASSERT_NEAR(is_on_ball ? dot(point.normal, point.position - aw::Vec3{0.0F, 0.0F, 4.0F}) / 0.6
                           : point.normal.z / -0.9129,
                1, 0.01);
  }
}

TEST_P(Stereo, FusionAllowsTheErrorsOfANarrowBaseline) {
  const aw::Array<aw::CloudPoint> points(stream, 32 * 24);
  // The source's depths are all 2% off.
  const auto fuse = [&](double baseline, const aw::FusionOptions& options) {
    Drawing source = draw(camera_at({baseline, 0, 0}, 32, 24));
    for (float& depth : source.depths) depth *= 1.02F;
    return aw::fuse_depth(stream, photo_of(draw(camera_at({0, 0, 0}, 32, 24))), std::array{photo_of(source)},
                          points, options)
        .read(stream);
  };
  EXPECT_GT(fuse(0.05, {}), 32 * 22);
  EXPECT_LT(fuse(0.05, {.scale_to_baseline = false}), 32 * 3);
  EXPECT_LT(fuse(1, {}), 32 * 3);
}

TEST_P(Stereo, FarScenesAreFusedAboutAnOrigin) {
  std::vector<aw::Photo> photos = sources(32, 24);
  const std::span others = std::span(photos).subspan(1);
  EXPECT_EQ(aw::cloud_origin(photos[0], others).x, 0);
  const aw::Vec3 offset{4e6, -1e6, 5e6};
  for (aw::Photo& photo : photos) {
    const auto& [right, down, ahead] = photo.camera.rotation;
    photo.camera.translation -= aw::Vec3{dot(right, offset), dot(down, offset), dot(ahead, offset)};
  }
  const aw::Array<aw::CloudPoint> points(stream, 32 * 24);
  EXPECT_TRUE(rejects({"cloud_origin"}, [&] { aw::fuse_depth(stream, photos[0], others, points); }));
  EXPECT_NEAR(aw::cloud_origin(photos[0], others).x, 4e6 - 0.9, 1e-6);
  const i64 count = aw::fuse_depth(stream, photos[0], others, points, {.origin = offset}).read(stream);
  EXPECT_GT(count, 32 * 10);
  for (const aw::CloudPoint& point : get(points.slice(0, count)))
    ASSERT_LT(distance_to_scene(point.position), 0.01);
}

TEST_P(Stereo, APairIsSurveyed) {
  aw::Camera camera = camera_at({0, 0, 0}, 261, 25);
  const aw::View<const aw::Rgb> left = photo_of(draw(camera)).pixels;
  camera.translation.x = -0.3;
  const aw::View<const aw::Rgb> right = photo_of(draw(camera, 0.8)).pixels;
  const double nearest = 0.3 * camera.fx / 3.4;
  const double limit = aw::survey_pair(stream, left, right);
  EXPECT_TRUE(limit > nearest && limit < 2 * nearest) << limit;
  EXPECT_EQ(aw::survey_pair(stream, left, right, 33), 33);
  const aw::Array<float> out(stream, left.shape());
  EXPECT_TRUE(rejects({"too small"}, [&] { aw::estimate_disparity(stream, left, right, 24, out); }));
  EXPECT_TRUE(rejects({"swapped"}, [&] { aw::estimate_disparity(stream, right, left, std::nullopt, out); }));
  if (device.info().api != aw::Api::cpu) return;
  EXPECT_NO_THROW(aw::Graph(stream, [&] { aw::estimate_disparity(stream, left, right, 33, out); }));
}

TEST_P(Stereo, ARectifiedPairIsDense) {
  aw::Camera camera = camera_at({0, 0, 0}, 67, 45);
  const Drawing left = draw(camera);
  camera.translation.x = -0.3;
  const aw::Array<float> out(stream, {45, 67});
  aw::estimate_disparity(stream, photo_of(left).pixels, photo_of(draw(camera, 0.8)).pixels, 16, out,
                         {aw::StereoQuality::fast});
  const std::vector<float> found = get(out);
  double close = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    ASSERT_TRUE(found[i] >= 0 && found[i] <= 16);
    close += std::abs(found[i] - 0.3 * camera.fx / left.depths[i]) < 0.5 ? 1 : 0;
  }
  EXPECT_GT(close / found.size(), 0.93);
}

TEST_P(Stereo, BadArguments) {
  aw::Photo reference = photo_of(draw(camera_at({0, 0, 0}, 16, 8)));
  std::vector<aw::Photo> others = sources(16, 8);
  const aw::DepthMap map = reference.map;
  const auto estimate = [&] { aw::estimate_depth(stream, reference, others, range, map); };
  EXPECT_TRUE(rejects({"1 to 32 sources"}, [&] { aw::estimate_depth(stream, reference, {}, range, map); }));
  EXPECT_TRUE(
      rejects({"0 < nearest < farthest"}, [&] { aw::estimate_depth(stream, reference, others, {}, map); }));
  EXPECT_TRUE(
      rejects({"the output"}, [&] { aw::estimate_depth(stream, reference, others, range, others[1].map); }));
  EXPECT_TRUE(rejects({"the right image"}, [&] {
    aw::estimate_disparity(stream, reference.pixels, others[1].pixels, 4, map.depths);
  }));
  others[2].map = {};
  EXPECT_TRUE(
      rejects({"the map of source 2"}, [&] { aw::refine_depth(stream, reference, others, range, map); }));
  others[2].camera = reference.camera;
  EXPECT_TRUE(rejects({"source 2 has no baseline"}, estimate));
  others[1].camera.width = 16;
  EXPECT_TRUE(rejects({"source 1", "its camera"}, estimate));
  reference.camera.rotation[0].x = -1;
  EXPECT_TRUE(rejects({"the reference", "no rotation"}, estimate));
}

TEST(StereoPlans, NeighboursComeFirstAndTheRangeHoldsTheScene) {
  std::vector<aw::Camera> cameras;
  for (int i = 0; i < 36; ++i)
    cameras.push_back(camera_at({4 * std::sin(i * 0.17), 0, 4 - 4 * std::cos(i * 0.17)}, 640, 480));
  cameras.push_back(cameras[10]);
  aw::StereoPlan plan = aw::plan_stereo(cameras, {}, {.max_sources = 4})[10];
  std::ranges::sort(plan.sources);
  EXPECT_EQ(plan.sources, (std::vector<u32>{8, 9, 11, 12}));
  EXPECT_TRUE(plan.range.nearest > 0.5 && plan.range.nearest < 3 && plan.range.farthest > 6);

  const std::vector<aw::SparsePoint> points(20, {{0, 0, 4}, {10, 13, 30, 36}});
  plan = aw::plan_stereo(cameras, points)[10];
  EXPECT_EQ(plan.sources, std::vector<u32>{13});
  EXPECT_NEAR(plan.range.nearest, 2.8, 1e-6);
  EXPECT_NEAR(plan.range.farthest, 6, 1e-6);
  EXPECT_TRUE(aw::plan_stereo(std::array{cameras[10], cameras[36]})[0].sources.empty());
}

TEST(StereoPlans, FramesOfAVideoTakeDistantOnes) {
  const auto best_source = [](double step) {
    std::vector<aw::Camera> cameras;
    std::vector<aw::Thumbnail> thumbnails;
    for (int i = 0; i < 8; ++i) {
      cameras.push_back(camera_at({step * i, 0, 0}, 64, 48));
      thumbnails.push_back(aw::thumbnail_of(64, 48, draw(cameras.back()).pixels));
    }
    return aw::plan_stereo(cameras, {}, {.thumbnails = thumbnails})[0].sources.at(0);
  };
  EXPECT_EQ(best_source(0.02), 7U);
  EXPECT_EQ(best_source(0.6), 1U);
}

TEST(StereoPlans, ARowTakesItsNeighboursAndNotShotsFromItsOwnSpot) {
  std::vector<aw::Camera> cameras(60, {640, 480, 800, 800, 320, 240});
  for (std::size_t i = 0; i < cameras.size(); ++i)
    cameras[i].translation.x = 0.4 * static_cast<double>(i % 20) + 1e-4 * static_cast<double>(i);
  const aw::StereoPlan plan = aw::plan_stereo(cameras, {}, {.max_sources = 6})[0];
  EXPECT_EQ(plan.sources.size(), 6U);
  for (const u32 source : plan.sources) EXPECT_TRUE(source % 20 == 1 || source % 20 == 2) << source;
  EXPECT_TRUE(plan.range.nearest < 2 && plan.range.farthest > 50);
}

}  // namespace
