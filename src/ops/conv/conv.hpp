#pragma once

#include "ops/common/launch.hpp"

// Convolutions whose arguments are checked. Images have the axes (N, spatial..., channels), and weights have
// (filters, spatial..., channels of a group).

namespace anywarp::ops {

/// All about a convolution that does not depend on its input.
struct ConvForm {
  std::size_t taps() const { return std::size_t{axes[0].size} * axes[1].size * axes[2].size; }

  DType type;
  /// The spatial axes, which are the first of `axes`.
  u32 rank;
  /// Padding is only given before an axis. The result's shape tells how much there is after it.
  std::array<ir::WindowAxis, 3> axes;
  std::size_t groups;
  /// Of one group.
  std::size_t channels;
  std::size_t filters;
  bool tf32;
};

/// `y = activation(convolution of x + bias + residual)`. Nothing is empty, and `y` overlaps nothing else.
struct ConvViews {
  /// With any strides.
  RawView x;
  /// Dense, as is the residual, which has the same shape and type.
  RawView y;
  /// Dense, with one for each channel of `y`, in the type of the sums: float, or double for doubles.
  std::optional<RawView> bias{};
  std::optional<RawView> residual{};
  /// From a sum to a sum. Null for the identity.
  const detail::Function* activation = nullptr;
  /// Asks for the pixels from the last to the first.
  bool is_backwards = false;
};

/// A way to convolve.
struct ConvMethod {
  /// Takes weights with any strides, and gives what `run` takes, which may be the same memory.
  RawView (*pack)(const Call& call, const ConvForm& form, const RawView& weights);
  void (*run)(const Call& call, const ConvForm& form, const RawView& packed, const ConvViews& views);
};

const ConvMethod& choose_conv_method(const Call& call, const ConvForm& form);

/// Whether a group has enough channels and filters for a product of tiles.
bool has_groups_for_tiles(const ConvForm& form);

/// Sets `weights` to the gradient, from the input and the dense gradient of the result. The groups must suit
/// tiles.
void conv_weight_gradient(const Call& call, const ConvForm& form, const RawView& x, const RawView& grad,
                          const RawView& weights);

}  // namespace anywarp::ops
