// Heat spreads through a plate, written as with NumPy. The arithmetic of a step becomes one kernel.

#include <anywarp/anywarp.hpp>
#include <anywarp/tensor.hpp>
#include <iostream>

namespace aw = anywarp;
namespace np = anywarp::np;

int main() {
  aw::Stream stream{aw::Device::open("auto")};
  const aw::Tensor plate = np::zeros(stream, {600, 600}, aw::DType::f32);
  plate(0).assign(100);  // One edge is kept hot.

  const aw::Slice inner{1, -1};
  const aw::Slice before{0, -2};
  const aw::Slice after{2};
  const aw::Profiler profiler;
  for (int step = 0; step < 100; ++step) {
    plate(inner, inner)
        .assign((plate(before, inner) + plate(after, inner) + plate(inner, before) + plate(inner, after)) /
                4);
  }

  const aw::Tensor by_row = np::mean(plate, 1);
  std::cout << np::round(by_row(aw::Slice{0, 8}), 1) << '\n' << profiler.report().text();
  return np::all(np::diff(by_row) <= 0).item<bool>() ? 0 : 1;
}
