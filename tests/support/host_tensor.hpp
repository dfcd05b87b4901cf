#pragma once

#include <anywarp/nn.hpp>
#include <anywarp/tensor.hpp>

#include "support/on_device.hpp"

/// Doubles in row-major order, for serial references.
struct HostTensor {
  using Place = std::vector<i64>;

  explicit HostTensor(Place own_extents)
      : extents(std::move(own_extents)),
        values(std::accumulate(extents.begin(), extents.end(), i64{1}, std::multiplies())) {}

  /// Multiples of `unit` from -4 to 4 of them. Their products and sums are exact in a float.
  static HostTensor drawn(Place extents, std::mt19937_64& bits, double unit = 0.25) {
    HostTensor tensor(std::move(extents));
    for (double& value : tensor.values) value = (static_cast<double>(bits() % 9) - 4) * unit;
    return tensor;
  }

  /// An axis of one element broadcasts.
  std::size_t index(const Place& place) const {
    i64 index = 0;
    for (std::size_t axis = 0; axis < extents.size(); ++axis)
      index = index * extents[axis] + (extents[axis] == 1 ? 0 : place[axis]);
    return index;
  }
  double& operator[](const Place& place) { return values[index(place)]; }
  double operator[](const Place& place) const { return values[index(place)]; }

  aw::Shape shape() const { return aw::Shape(std::vector<std::size_t>(extents.begin(), extents.end())); }
  aw::Tensor on(aw::Stream& stream, aw::DType type) const {
    const std::vector<float> floats(values.begin(), values.end());
    return aw::np::astype(aw::np::reshape(aw::np::asarray(stream, floats), extents), type);
  }

  Place extents;
  std::vector<double> values;
};

/// Whether each element lies within `tolerance` times the greater of 1 and its own size.
inline testing::AssertionResult is_near(const aw::Tensor& actual, const HostTensor& expected,
                                        double tolerance) {
  if (actual.shape() != expected.shape())
    return testing::AssertionFailure()
           << "the shape is " << to_string(actual.shape()) << ", not " << to_string(expected.shape());
  const std::vector<float> values = actual.to_vector<float>();
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double wanted = expected.values[i];
    const bool agrees = values[i] == wanted || (std::isnan(wanted) && std::isnan(values[i])) ||
                        std::abs(values[i] - wanted) <= tolerance * std::clamp(std::abs(wanted), 1.0, 1e30);
    if (!agrees)
      return testing::AssertionFailure() << "element " << i << " is " << values[i] << ", not " << wanted;
  }
  return testing::AssertionSuccess();
}

/// Twice the rounding error of a type, but no less than a float's.
inline double rounding_of(aw::DType type) {
  return type == aw::DType::f16 ? 0x1p-10 : type == aw::DType::bf16 ? 0x1p-7 : 0x1p-23;
}
