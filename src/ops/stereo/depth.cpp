#include "ops/stereo/depth.hpp"

#include "ops/common/arguments.hpp"
#include "ops/common/struct_var.hpp"

namespace anywarp {
namespace ops::stereo {
namespace {

/// The search starts on images this small, where a sweep costs little.
constexpr std::size_t longest_first_side = 256;
constexpr i32 first_sweeps = 5;

void store_state(Out<float> states, const U32& pixel, const Plane<F32>& plane, const F32& cost) {
  states.store_vector(pixel * u32{state_words}, std::array{plane.nearness, plane.across, plane.down, cost});
}

/// Each pixel takes its plane from a map, or a random one where that is unknown or there is no map.
void start_planes(U32 i, In<PlainReference> references, In<float> depths, In<Vec3<float>> normals, U32 seed,
                  Out<float> states) {
  const auto reference = references[0];
  const auto draw = [&](u32 which) { return noise_at(i, seed + which * next_draw); };
  const F32 nearness = reference.least + (reference.most - reference.least) * (draw(0) + 1) / 2;
  const F32 slope = nearness / reference.lens.fx;
  StructVar<Plane<float>> plane({nearness, slope * draw(1), slope * draw(2)});
  when(depths.size() != 0, [&] {
    const U32 width = cast<u32>(reference.width);
    const Plane<F32> given =
        reference.lens.plane_of(depths[i], normals[i], cast<float>(i % width), cast<float>(i / width));
    when(given.nearness > 0 && isfinite(given.nearness + given.across + given.down),
         [&] { plane.set(given); });
  });
  store_state(states, i, plane.get(), worst_cost);
}

/// Each pixel takes the plane of the one that covers it at half the resolution.
void enlarge_planes(U32 i, U32 width, In<float> coarse, Out<float> states) {
  const U32 x = i % width;
  const U32 y = i / width;
  const auto state = coarse.load_vector<state_words>((y / 2 * ((width + 1) / 2) + x / 2) * u32{state_words});
  const Plane<F32> plane{state[0], state[1] / 2, state[2] / 2};
  store_state(states, i, plane.moved(cast<float>(x % 2) - 0.5F, cast<float>(y % 2) - 0.5F), state[cost_word]);
}

/// Turns planes into depths and normals. A pixel whose state's last word is below `least` becomes unknown.
void write_map(U32 i, In<PlainReference> references, In<float> states, F32 least, Out<float> depths,
               Out<Vec3<float>> normals) {
  const auto reference = references[0];
  const U32 width = cast<u32>(reference.width);
  const auto state = states.load_vector<state_words>(i * u32{state_words});
  const Vec3<F32> normal = reference.lens.normal_of({state[0], state[1], state[2]}, cast<float>(i % width),
                                                    cast<float>(i / width));
  depths[i] = select(state[cost_word] >= least, 1 / state[0], 0.0F);
  normals.store(i, select(state[cost_word] >= least, normal, Vec3<F32>{0.0F, 0.0F, 0.0F}));
}

class Solver {
 public:
  Solver(const Call& call, const Job& job, u32 pass)
      : call_(call), schedule_(job.schedule), seeds_(Hash().add(job.schedule.seed).add(pass)) {}

  void start(const Level& level, const DepthMap& map) {
    states_ = scratch<float>(call_, state_words * level.pixels());
    for_each_item(call_, {"stereo_start", level.pixels()}, start_planes, level.reference, map.depths,
                  map.normals, next_seed(), states_);
  }

  void enlarge(const Level& level) {
    const View<const float> coarse =
        std::exchange(states_, scratch<float>(call_, state_words * level.pixels()));
    for_each_item(call_, {"stereo_enlarge", level.pixels()}, enlarge_planes,
                  static_cast<u32>(level.host_reference.width), coarse, states_);
  }

  /// The first sweeps of a search from nothing perturb over the whole range, and the others over a few
  /// pixels.
  void search(const Level& level, const Method& method, i32 sweeps, bool from_nothing) {
    const PlainReference& reference = level.host_reference;
    const float whole_range = (reference.most - reference.least) * reference.parallax;
    for (i32 i = 0; i < sweeps; ++i) {
      const Pass pass =
          from_nothing ? Pass{next_seed(), std::max(whole_range / static_cast<float>(2 << i), 2.0F), 6, 8}
                       : Pass{next_seed(), i == 0 ? 4.0F : 1.0F, schedule_.effort.refinements,
                              schedule_.effort.regions};
      sweep(call_, level, method, pass, states_);
    }
  }

  void write(const Level& level, float least, const DepthMap& out) const {
    for_each_item(call_, {"stereo_map", level.pixels()}, write_map, level.reference, states_, least,
                  out.depths, out.normals);
  }

  const View<float>& states() const { return states_; }

 private:
  u32 next_seed() { return static_cast<u32>(seeds_.add(0).value()); }

  const Call& call_;
  const Schedule& schedule_;
  Hash seeds_;
  View<float> states_;
};

Schedule schedule_for(const StereoOptions& options, std::size_t sources) {
  constexpr std::array<Effort, 3> efforts{{{1, 0, 4, 2}, {2, 1, 4, 4}, {4, 2, 8, 5}}};
  const auto count = static_cast<i32>(sources);
  return {.method = {.window = {.side = 5, .stride = 2, .colour_reach = 170, .noise = 0.5F},
                     .kept_sources = std::min((count + 1) / 2, most_kept),
                     .smoothness = 0.03F,
                     .consistency = 0.2F,
                     .confirming_cost = 0.5F,
                     .confirming_error = 1},
          .effort = efforts.at(static_cast<std::size_t>(options.quality)),
          .confirmations = count > 2 ? 2 : 1,
          .min_contrast = options.min_contrast,
          .seed = options.seed};
}

Job checked_job(const Call& call, const Photo& reference, std::span<const Photo> sources,
                const DepthRange& range, const DepthMap& out, const StereoOptions& options, bool with_maps) {
  require_photos(call, reference, sources, with_maps);
  require_map(call, "the output", out, reference.camera);
  require_apart(call, "the output's depths", {out.depths.raw()}, "its normals", {out.normals.raw()},
                InPlace::never);
  if (!(range.nearest > 1e-30 && range.nearest < 1e30 && range.nearest < range.farthest))
    reject("{}: expected 0 < nearest < farthest, but they are {} and {}", call.op, range.nearest,
           range.farthest);
  if (!(options.min_contrast >= 0))
    reject("{}: expected a min_contrast of at least 0, but got {}", call.op, options.min_contrast);
  return {reference, sources, range, schedule_for(options, sources.size())};
}

}  // namespace

void estimate(const Call& call, const Job& job, const DepthMap& out) {
  const Camera& camera = job.reference.camera;
  const Schedule& schedule = job.schedule;
  u32 coarsest = 0;
  while (std::max(camera.width, camera.height) >> coarsest > longest_first_side &&
         std::min(camera.width, camera.height) >> coarsest >= 32)
    ++coarsest;
  Method method = schedule.method;
  method.consistency = 0;

  Solver solver(call, job, 1);
  for (u32 halvings = coarsest + 1; halvings-- > 0;) {
    const Level level(call, job.reference, job.sources, job.range, halvings, false);
    const bool is_first = halvings == coarsest;
    is_first ? solver.start(level, {scratch<float>(call, 0), scratch<Vec3<float>>(call, 0)})
             : solver.enlarge(level);
    solver.search(level, method, is_first ? first_sweeps : schedule.effort.sweeps, is_first);
    if (halvings == 0) solver.write(level, -worst_cost, out);
  }
}

void refine(const Call& call, const Job& job, const DepthMap& out) {
  const Schedule& schedule = job.schedule;
  const Level level(call, job.reference, job.sources, job.range, 0, true);
  Solver solver(call, job, 2);
  solver.start(level, job.reference.map);
  solver.search(level, schedule.method, schedule.effort.consistent_sweeps, false);
  count_confirmations(call, level, schedule.method, schedule.min_contrast, solver.states());
  solver.write(level, static_cast<float>(schedule.confirmations), out);
}

}  // namespace ops::stereo

void estimate_depth(Stream& stream, const Photo& reference, std::span<const Photo> sources,
                    const DepthRange& range, const DepthMap& out, const StereoOptions& options) {
  const ops::Call call(stream, "estimate_depth");
  ops::stereo::estimate(call, ops::stereo::checked_job(call, reference, sources, range, out, options, false),
                        out);
}

void refine_depth(Stream& stream, const Photo& reference, std::span<const Photo> sources,
                  const DepthRange& range, const DepthMap& out, const StereoOptions& options) {
  const ops::Call call(stream, "refine_depth");
  ops::stereo::refine(call, ops::stereo::checked_job(call, reference, sources, range, out, options, true),
                      out);
}

}  // namespace anywarp
