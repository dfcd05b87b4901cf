// Runs the matrix product of tiled_product.hpp in each type, and compares it with the library's own.

#include <cstdio>

#include "tiled_product.hpp"

template <class T>
bool agrees_with_gemm(aw::Stream& stream, const char* name) {
  using Stored = typename TiledProduct<T>::Stored;
  // The sums of these small whole numbers are exact in any order.
  const auto whole_numbers = [&](const aw::Shape& shape) {
    aw::Array<Stored> matrix{stream, shape};
    aw::transform(stream, aw::indices(shape), matrix, [](auto i) { return i % 7 - 3; });
    return matrix;
  };
  const auto a = whole_numbers({200, 96});
  const auto b = whole_numbers({96, 304});
  const aw::Array<Stored> c{stream, {200, 304}};
  const TiledProduct<T> product(stream.device());
  product(stream, a, b, c);

  const aw::Array<Stored> expected{stream, c.shape()};
  aw::gemm(stream, a, b, expected);
  const auto differ = [](auto x, auto y) { return x != y; };
  const bool agrees = aw::transform_reduce(stream, c, expected, differ, aw::plus).read(stream) == 0;
  const aw::ProductTile tile = aw::preferred_tile<T>(stream.device());
  std::printf("%s, in tiles of %u x %u x %u: %s\n", name, tile.rows, tile.columns, tile.depth,
              agrees ? "right" : "wrong");
  return agrees;
}

int main() {
  aw::Stream stream{aw::Device::open("auto")};
  const bool has_doubles = stream.device().info().capabilities.float64;
  const bool agrees =
      agrees_with_gemm<aw::half>(stream, "half") && agrees_with_gemm<aw::bfloat16>(stream, "bfloat16") &&
      agrees_with_gemm<float>(stream, "float") && agrees_with_gemm<aw::tf32>(stream, "tf32") &&
      (!has_doubles || agrees_with_gemm<double>(stream, "double"));
  return agrees ? 0 : 1;
}
