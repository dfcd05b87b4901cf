// One step of soft discs in a square. They are binned into a grid of unit cells by counting, and each is
// pushed by those that lie within a unit of it.

#include <algorithm>
#include <numeric>
#include <random>

#include "program.hpp"

namespace programs {
namespace {

template <class T>
struct Particle {
  T x, y, vx, vy;
};

constexpr int particles_in_a_cell = 4;
constexpr float time_step = 0.01F;
constexpr float stiffness = 50;

aw::Value<int> cell_of(const aw::Element<Particle<float>>& p, const aw::Value<int>& side) {
  return aw::cast<int>(p.y) * side + aw::cast<int>(p.x);
}

void count(aw::In<Particle<float>> particles, aw::Out<int> counts, aw::Out<int> ranks, aw::Value<int> side) {
  const auto i = aw::global_id();
  ranks[i] = atomic_add(counts[cell_of(particles[i], side)], 1);
}

void bin(aw::In<Particle<float>> particles, aw::In<int> starts, aw::In<int> ranks,
         aw::Out<Particle<float>> binned, aw::Out<int> numbers, aw::Value<int> side) {
  const auto i = aw::global_id();
  const auto particle = particles[i];
  const auto place = starts[cell_of(particle, side)] + ranks[i];
  binned.store(place, particle);
  numbers[place] = i;
}

void push(aw::In<Particle<float>> binned, aw::In<int> numbers, aw::In<int> starts,
          aw::Out<Particle<float>> moved, aw::Value<int> side) {
  const auto i = aw::global_id();
  const auto p = binned[i];
  const auto column = aw::cast<int>(p.x);
  const auto row = aw::cast<int>(p.y);
  aw::Var<float> fx = 0;
  aw::Var<float> fy = 0;
  aw::for_range(max(row - 1, 0), min(row + 2, side), [&](auto y) {
    const auto first = starts[y * side + max(column - 1, 0)];
    const auto end = starts[y * side + min(column + 2, side)];
    aw::for_range(first, end, [&](auto j) {
      const auto other = binned[j];
      const auto dx = p.x - other.x;
      const auto dy = p.y - other.y;
      const auto squared = dx * dx + dy * dy;
      aw::when(squared > 0.0F && squared < 1.0F, [&] {
        const auto force = stiffness * (1 / sqrt(squared) - 1);
        fx += force * dx;
        fy += force * dy;
      });
    });
  });
  const auto vx = p.vx + time_step * fx;
  const auto vy = p.vy + time_step * fy;
  moved.store(numbers[i], {p.x + time_step * vx, p.y + time_step * vy, vx, vy});
}

/// What a step needs besides its input and its output.
struct PlainBins {
  std::vector<int> starts, ranks, numbers;
  std::vector<Particle<float>> binned;
};

void bin_plain(const std::vector<Particle<float>>& particles, PlainBins& bins, int side) {
  const auto cell = [&](const Particle<float>& p) {
    return static_cast<int>(p.y) * side + static_cast<int>(p.x);
  };
  bins.starts.assign(side * side + 1, 0);
  bins.ranks.resize(particles.size());
  bins.numbers.resize(particles.size());
  bins.binned.resize(particles.size());
  for (std::size_t i = 0; i < particles.size(); ++i) bins.ranks[i] = bins.starts[cell(particles[i])]++;
  int total = 0;
  for (int& start : bins.starts) total += std::exchange(start, total);
  for (std::size_t i = 0; i < particles.size(); ++i) {
    const int place = bins.starts[cell(particles[i])] + bins.ranks[i];
    bins.binned[place] = particles[i];
    bins.numbers[place] = static_cast<int>(i);
  }
}

void push_plain(const PlainBins& bins, std::vector<Particle<float>>& moved, int side) {
  for (std::size_t i = 0; i < moved.size(); ++i) {
    const Particle<float> p = bins.binned[i];
    const int column = static_cast<int>(p.x);
    const int row = static_cast<int>(p.y);
    float fx = 0;
    float fy = 0;
    for (int y = std::max(row - 1, 0); y < std::min(row + 2, side); ++y) {
      const int first = bins.starts[y * side + std::max(column - 1, 0)];
      const int end = bins.starts[y * side + std::min(column + 2, side)];
      for (int j = first; j < end; ++j) {
        const float dx = p.x - bins.binned[j].x;
        const float dy = p.y - bins.binned[j].y;
        const float squared = dx * dx + dy * dy;
        if (squared > 0 && squared < 1) {
          const float force = stiffness * (1 / std::sqrt(squared) - 1);
          fx += force * dx;
          fy += force * dy;
        }
      }
    }
    const float vx = p.vx + time_step * fx;
    const float vy = p.vy + time_step * fy;
    moved[bins.numbers[i]] = {p.x + time_step * vx, p.y + time_step * vy, vx, vy};
  }
}

std::vector<Particle<float>> scattered(int side) {
  std::mt19937 random(1);
  std::uniform_real_distribution<float> place(0, static_cast<float>(side) - 0.01F);
  std::normal_distribution<float> speed;
  std::vector<Particle<float>> particles(particles_in_a_cell * side * side);
  for (Particle<float>& p : particles) p = {place(random), place(random), speed(random), speed(random)};
  return particles;
}

class Particles final : public Program {
 public:
  Particles(aw::Stream& stream, int side)
      : side_(side),
        plain_particles_(scattered(side)),
        plain_moved_(plain_particles_.size()),
        particles_(aw::upload(stream, plain_particles_)),
        binned_(stream, particles_.size()),
        moved_(stream, particles_.size()),
        starts_(stream, side * side + 1),
        ranks_(stream, particles_.size()),
        numbers_(stream, particles_.size()) {}

  void run(aw::Stream& stream) override {
    const aw::Grid each{.threads = particles_.size()};
    aw::fill(stream, starts_, 0);
    count_(stream, each, particles_, starts_, ranks_, side_);
    aw::exclusive_scan(stream, starts_, starts_);
    bin_(stream, each, particles_, starts_, ranks_, binned_, numbers_, side_);
    push_(stream, each, binned_, numbers_, starts_, moved_, side_);
  }

  void run_plain() override {
    bin_plain(plain_particles_, plain_bins_, side_);
    push_plain(plain_bins_, plain_moved_, side_);
  }

  bool agrees(aw::Stream& stream) const override {
    const auto far = [](Particle<float> p, Particle<float> q) {
      return !(std::abs(p.x - q.x) + std::abs(p.y - q.y) + std::abs(p.vx - q.vx) + std::abs(p.vy - q.vy) <
               1e-3F);
    };
    return share_that_differ(aw::download(stream, moved_), plain_moved_, far) == 0;
  }

 private:
  int side_;
  std::vector<Particle<float>> plain_particles_, plain_moved_;
  PlainBins plain_bins_;
  aw::Array<Particle<float>> particles_, binned_, moved_;
  aw::Array<int> starts_, ranks_, numbers_;
  decltype(aw::Kernel{{}, count}) count_{{.name = "count"}, count};
  decltype(aw::Kernel{{}, bin}) bin_{{.name = "bin"}, bin};
  decltype(aw::Kernel{{}, push}) push_{{.name = "push"}, push};
};

}  // namespace

std::unique_ptr<Program> make_particles(aw::Stream& stream, double scale) {
  return std::make_unique<Particles>(stream, scaled_side(200, scale));
}

}  // namespace programs
