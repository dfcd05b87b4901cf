#pragma once

// Gravity between all pairs of bodies, in units where G is 1, with leapfrog steps.

#include <anywarp/anywarp.hpp>
#include <cmath>
#include <stdexcept>

namespace science {

namespace aw = anywarp;

template <class T>
struct Body {
  aw::Vec3<T> position;
  T mass;
};

using Float = aw::Value<float>;

/// Each body that comes from shared memory serves so many of a thread's own.
inline constexpr unsigned bodies_per_thread = 2;

/// `sums[i]` becomes the sum over all bodies of `term(their offset from body i, their mass)`.
template <class Sum, class Result, class Term>
void sum_over_bodies(aw::In<Body<float>> bodies, aw::Out<Result> sums, Term term) {
  const auto body_or_nothing = [&](auto i) {
    const Body<Float> body = bodies[min(i, bodies.size() - 1)];
    return Body<Float>{body.position, select(i < bodies.size(), body.mass, 0)};
  };
  const auto own_index = [](unsigned k) { return aw::global_id() + k * aw::grid_size(); };
  std::array<aw::Vec3<Float>, bodies_per_thread> own;
  std::array<Sum, bodies_per_thread> total;
  for (unsigned k = 0; k < bodies_per_thread; ++k) own[k] = body_or_nothing(own_index(k)).position;

  constexpr unsigned unrolled = 16;
  const aw::Shared<Body<float>> tile{aw::block_size()};
  aw::for_range(0, bodies.size(), aw::block_size(), [&](auto first) {
    tile.store(aw::thread_id(), body_or_nothing(first + aw::thread_id()));
    aw::sync_block();
    // A tile is summed by itself, which keeps rounding small among many bodies.
    std::array<Sum, bodies_per_thread> part;
    aw::for_range(0U, aw::block_size(), unrolled, [&](auto run) {
      for (unsigned j = 0; j < unrolled; ++j) {
        const Body<Float> other = tile.load(run + j);
        for (unsigned k = 0; k < bodies_per_thread; ++k) part[k] += term(other.position - own[k], other.mass);
      }
    });
    for (unsigned k = 0; k < bodies_per_thread; ++k) total[k] += part[k];
    aw::sync_block();
  });
  for (unsigned k = 0; k < bodies_per_thread; ++k)
    aw::when(own_index(k) < bodies.size(), [&] { sums.store(own_index(k), total[k]); });
}

inline Float inverse_distance(const aw::Vec3<Float>& offset, const Float& softening) {
  return aw::fast::rsqrt(softening * softening + offset.x * offset.x + offset.y * offset.y +
                         offset.z * offset.z);
}

inline void find_accelerations(aw::In<Body<float>> bodies, Float softening,
                               aw::Out<aw::Vec3<float>> accelerations) {
  sum_over_bodies<aw::Vec3<aw::Var<float>>>(bodies, accelerations, [&](auto offset, auto mass) {
    const Float inverse = inverse_distance(offset, softening);
    return offset * (mass * inverse * (inverse * inverse));
  });
}

inline void find_potentials(aw::In<Body<float>> bodies, Float softening, aw::Out<float> potentials) {
  sum_over_bodies<aw::Var<float>>(bodies, potentials, [&](auto offset, auto mass) {
    return select(dot(offset, offset) > 0, -mass * inverse_distance(offset, softening), 0);
  });
}

class Gravity {
 public:
  /// Closer than about `softening`, the pull between two bodies fades.
  Gravity(aw::Stream& stream, const std::vector<Body<float>>& bodies,
          const std::vector<aw::Vec3<float>>& velocities, float softening)
      : stream_(stream),
        softening_(softening),
        bodies_(aw::upload(stream, bodies)),
        velocities_(aw::upload(stream, velocities)),
        accelerations_(stream, bodies.size()) {
    if (!(softening >= 1e-10F)) throw std::invalid_argument("the softening must be at least 1e-10");
    accelerate_(stream_, grid(), bodies_, softening_, accelerations_);
  }

  /// Kick, drift, kick.
  void step(float time) {
    if (!std::isfinite(time)) throw std::invalid_argument("the time step must be finite");
    const auto kick = [&](auto velocity, auto acceleration) {
      return velocity + acceleration * aw::arg(time / 2);
    };
    aw::transform(stream_, velocities_, accelerations_, velocities_, kick);
    aw::transform(stream_, bodies_, velocities_, bodies_, [&](auto body, auto velocity) {
      return Body<Float>{body.position + velocity * aw::arg(time), body.mass};
    });
    accelerate_(stream_, grid(), bodies_, softening_, accelerations_);
    aw::transform(stream_, velocities_, accelerations_, velocities_, kick);
  }

  float energy() const {
    const aw::Array<float> potentials{stream_, bodies_.size()};
    potential_(stream_, grid(), bodies_, softening_, potentials);
    const auto own_energy = [](auto state) {
      const auto [body, velocity, potential] = state;
      return body.mass * (dot(velocity, velocity) + potential) / 2;
    };
    return aw::transform_reduce(stream_, aw::zip(bodies_, velocities_, potentials), own_energy, aw::plus)
        .read(stream_);
  }

  aw::Vec3<float> momentum() const {
    const auto own_momentum = [](auto body, auto velocity) { return body.mass * velocity; };
    return aw::transform_reduce(stream_, bodies_, velocities_, own_momentum, aw::plus).read(stream_);
  }

  aw::View<const Body<float>> bodies() const { return bodies_; }
  aw::View<const aw::Vec3<float>> accelerations() const { return accelerations_; }

 private:
  aw::Grid grid() const { return {.threads = (bodies_.size() + bodies_per_thread - 1) / bodies_per_thread}; }

  aw::Stream& stream_;
  float softening_;
  aw::Array<Body<float>> bodies_;
  aw::Array<aw::Vec3<float>> velocities_;
  aw::Array<aw::Vec3<float>> accelerations_;
  aw::Kernel<decltype(find_accelerations)> accelerate_{
      {.block = 128, .name = "accelerations", .fuse_multiply_add = true}, find_accelerations};
  aw::Kernel<decltype(find_potentials)> potential_{{.block = 128, .name = "potentials"}, find_potentials};
};

}  // namespace science
