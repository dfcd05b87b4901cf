#pragma once

#include "anywarp/nn/pooling.hpp"
#include "model/node.hpp"

// The attributes that convolutions and pooling share: strides, dilations, pads and auto_pad.

namespace anywarp::model {

/// How a window slides. Each member has a number for each spatial axis.
struct Sliding {
  /// From the node's explicit attributes, without `auto_pad`.
  Sliding(const Node& node, Integers window);

  /// The distance from a window's first element to its last, plus one.
  i64 reach(std::size_t axis) const { return (size[axis] - 1) * dilation[axis] + 1; }
  /// How many windows fit an axis of this length.
  i64 count(std::size_t axis, i64 length) const;

  Integers size;
  Integers stride;
  Integers dilation;
  Integers before;
  Integers after;
};

/// The extents after those of the batch and the channels. It rejects a shape that has none.
Integers spatial_extents(const Shape& shape);

/// Unless this is true, `conv_options` does not look at the shape of `x`.
bool pads_depend_on_input(const Node& node);

nn::ConvOptions conv_options(const Node& node, const Shape& x, const Shape& weight, bool transposed);
nn::PoolOptions pool_options(const Node& node, const Shape& x);

}  // namespace anywarp::model
