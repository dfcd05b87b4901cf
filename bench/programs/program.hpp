#pragma once

#include <anywarp/anywarp.hpp>
#include <cmath>
#include <functional>
#include <memory>

// Whole programs as a user would write them, each beside a plain loop of the same algorithm on one thread.

#include "../host_seconds.hpp"

namespace programs {

namespace aw = anywarp;

/// Its inputs are in place on both sides, and every run gives the same result.
class Program {
 public:
  virtual ~Program() = default;

  /// Queues the work.
  virtual void run(aw::Stream& stream) = 0;
  virtual void run_plain() = 0;
  /// Whether the last two runs gave the same result, apart from rounding.
  virtual bool agrees(aw::Stream& stream) const = 0;
};

// `scale` multiplies the amount of work.
std::unique_ptr<Program> make_particles(aw::Stream& stream, double scale);
std::unique_ptr<Program> make_path_tracer(aw::Stream& stream, double scale);
std::unique_ptr<Program> make_conjugate_gradients(aw::Stream& stream, double scale);
std::unique_ptr<Program> make_blur(aw::Stream& stream, double scale);
std::unique_ptr<Program> make_mandelbrot(aw::Stream& stream, double scale);

/// The side of a square or a picture whose area is multiplied by `scale`.
inline int scaled_side(int side, double scale) {
  return static_cast<int>(std::ceil(side * std::sqrt(scale)));
}

/// The share of positions at which `differ(a[i], b[i])` holds.
template <class T, class Test>
double share_that_differ(const std::vector<T>& a, const std::vector<T>& b, Test differ) {
  std::size_t count = 0;
  for (std::size_t i = 0; i < a.size(); ++i) count += differ(a[i], b[i]) ? 1 : 0;
  return static_cast<double>(count) / static_cast<double>(a.size());
}

}  // namespace programs
