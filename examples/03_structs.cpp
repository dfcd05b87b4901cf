// Elements with several fields: the bounding box of some points, and a sort by two keys.

#include <anywarp/anywarp.hpp>
#include <cmath>
#include <cstdio>

namespace aw = anywarp;

// As templates, the structs keep their members' names inside operators and kernels.
template <class T>
struct Point {
  T x;
  T y;
};

template <class P>
struct Box {
  P low;
  P high;
};

int main() {
  aw::Stream stream{aw::Device::open("auto")};
  const auto points = aw::upload(stream, std::vector<Point<float>>{{2, 7}, {-1, 3}, {2, -4}, {0, 0}});

  const auto around = [](auto point) { return Box<decltype(point)>{point, point}; };
  const auto merge = [](auto a, auto b) {
    return decltype(a){aw::minimum(a.low, b.low), aw::maximum(a.high, b.high)};
  };
  const Box<Point<float>> nothing{{INFINITY, INFINITY}, {-INFINITY, -INFINITY}};
  const auto [low, high] = aw::transform_reduce(stream, points, around, merge, nothing).read(stream);
  std::printf("from (%g, %g) to (%g, %g)\n", low.x, low.y, high.x, high.y);

  aw::sort(stream, points);  // By x, then by y.
  const std::vector<float> ys = aw::download(stream, points.field(&Point<float>::y));
  return low.x == -1 && low.y == -4 && high.x == 2 && high.y == 7 && ys == std::vector<float>{3, 0, -4, 7}
             ? 0
             : 1;
}
