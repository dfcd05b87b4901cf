#pragma once

#include <anywarp/anywarp.hpp>

namespace aw = anywarp;

/// `c = a * b` on any device, for views with any strides. `T` is half, bfloat16, float, tf32 or double.
template <class T>
class TiledProduct {
 public:
  using Stored = typename aw::SharedTile<T>::element_type;
  using Sum = std::conditional_t<std::is_same_v<T, double>, double, float>;

  explicit TiledProduct(const aw::Device& device) : tile_(aw::preferred_tile<T>(device)) {}

  void operator()(aw::Stream& stream, const aw::View<const Stored>& a, const aw::View<const Stored>& b,
                  const aw::View<Stored>& c) const {
    const auto tiles = [&](int axis, unsigned side) { return (c.shape()[axis] + side - 1) / side; };
    kernel_(stream, {.blocks = {tiles(0, tile_.rows), tiles(1, tile_.columns)}}, a, b, c);
  }

 private:
  aw::ProductTile tile_;
  aw::Kernel<void(aw::InMatrix<T>, aw::InMatrix<T>, aw::OutMatrix<Stored>)> kernel_{
      {.block = tile_.threads, .name = "tiled_product"}, [tile = tile_](auto a, auto b, auto c) {
        const auto row = aw::block_id(aw::Axis::x) * tile.rows;
        const auto column = aw::block_id(aw::Axis::y) * tile.columns;
        const auto load = [&](auto k) {
          return std::tuple{a.tile(row, k, {tile.rows, tile.depth}),
                            b.tile(k, column, {tile.depth, tile.columns})};
        };
        aw::Accumulator<Sum> sum(tile.rows, tile.columns);
        aw::pipeline(0, a.columns(), tile.depth, load, [&](auto x, auto y) { sum.add_product(x, y); });
        c.store(row, column, sum);
      }};
};
