#include "tensor/nn/resampling.hpp"

#include <cmath>
#include <numeric>

#include "base/fail.hpp"

namespace anywarp::tensor {
namespace {

/// One axis of a call.
class AxisResampler {
 public:
  AxisResampler(std::size_t axis, i64 length, i64 count, const nn::ResizeOptions& options)
      : options_(options),
        length_(static_cast<double>(length)),
        count_(static_cast<double>(count)),
        scale_(options.scales.empty() ? std::pair(count_, length_) : std::pair(options.scales[axis], 1.0)),
        region_(options.coordinates == nn::Coordinates::crop ? options.region[axis] : std::pair(0.0, 1.0)),
        width_(options.antialias ? std::max(scale_.second / scale_.first, 1.0) : 1) {
    if (width_ * count_ > 8 * std::max(length_, count_))
      reject("resize: the scale {} does not take {} elements to {}", scale_.first, length, count);
  }

  void append_row(i64 position, Resampling& to) const {
    const double centre = coordinate_of(static_cast<double>(position));
    Resampling::Row row{.start = std::ssize(to.weights)};
    if (options_.coordinates != nn::Coordinates::crop || (centre >= 0 && centre <= length_ - 1)) {
      if (options_.mode != nn::Interpolation::nearest) row.first = append_weights(centre, to.weights);
      if (std::ssize(to.weights) == row.start) {
        row.first = inside(rounded(centre));
        to.weights.push_back(1);
      }
    }
    row.count = std::ssize(to.weights) - row.start;
    to.rows.push_back(row);
  }

 private:
  /// It divides last, so a coordinate that is whole or a half comes out exactly.
  double coordinate_of(double position) const {
    using enum nn::Coordinates;
    const auto unscaled = [&](double x) { return x * scale_.second / scale_.first; };
    switch (options_.coordinates) {
      case half_pixel_symmetric: return unscaled(position + 0.5 - count_ / 2) + (length_ - 1) / 2;
      case pytorch_half_pixel: return count_ == 1 ? 0 : unscaled(position + 0.5) - 0.5;
      case align_corners: return count_ == 1 ? 0 : position * (length_ - 1) / (count_ - 1);
      case asymmetric: return unscaled(position);
      case crop: {
        const double span = (region_.second - region_.first) * (length_ - 1);
        return region_.first * (length_ - 1) + (count_ == 1 ? span / 2 : position * span / (count_ - 1));
      }
      default: return unscaled(position + 0.5) - 0.5;
    }
  }

  double rounded(double coordinate) const {
    switch (options_.rounding) {
      case nn::Rounding::prefer_floor: return std::ceil(coordinate - 0.5);
      case nn::Rounding::prefer_ceil: return std::floor(coordinate + 0.5);
      case nn::Rounding::floor: return std::floor(coordinate);
      default: return std::ceil(coordinate);
    }
  }

  i64 inside(double position) const { return static_cast<i64>(std::clamp(position, 0.0, length_ - 1)); }

  /// A tent, or Keys's cubic.
  double filter(double distance) const {
    const double a = options_.cubic_coefficient;
    if (options_.mode == nn::Interpolation::linear) return 1 - distance;
    return distance <= 1 ? (distance - 1) * (((a + 2) * distance - 1) * distance - 1)
                         : a * (distance - 1) * (distance - 2) * (distance - 2);
  }

  /// Gives the element that the first of them is for. It appends none if no tap has any weight.
  i64 append_weights(double centre, std::vector<double>& weights) const {
    const double reach = (options_.mode == nn::Interpolation::linear ? 1 : 2) * width_;
    centre = std::clamp(centre, -reach, length_ + reach);
    const auto start = std::ssize(weights);
    i64 first = 0;
    for (auto tap = static_cast<i64>(std::floor(centre - reach)) + 1;
         static_cast<double>(tap) < centre + reach; ++tap) {
      const i64 element = inside(static_cast<double>(tap));
      const double weight = filter(std::abs(static_cast<double>(tap) - centre) / width_);
      if (weight == 0 || (options_.exclude_outside && element != tap)) continue;
      if (std::ssize(weights) == start) first = element;
      weights.resize(static_cast<std::size_t>(start + element - first + 1));
      weights.back() += weight;
    }
    const std::span own = std::span(weights).subspan(static_cast<std::size_t>(start));
    const double total = std::accumulate(own.begin(), own.end(), 0.0);
    for (double& weight : own) weight /= total;
    return first;
  }

  const nn::ResizeOptions& options_;
  double length_;
  double count_;
  /// As a fraction.
  std::pair<double, double> scale_;
  std::pair<double, double> region_;
  /// By which the filter is widened.
  double width_;
};

}  // namespace

Resampling Resampling::along(std::size_t axis, i64 length, i64 count, const nn::ResizeOptions& options) {
  const AxisResampler resampler(axis, length, count, options);
  Resampling made;
  for (i64 position = 0; position < count; ++position) resampler.append_row(position, made);
  return made;
}

Resampling Resampling::transposed(i64 length) const {
  Resampling made{std::vector<Row>(static_cast<std::size_t>(length)), {}};
  const auto for_each_weight = [&](const auto& visit) {
    for (std::size_t number = 0; number < rows.size(); ++number) {
      const Row& row = rows[number];
      for (i64 tap = 0; tap < row.count; ++tap)
        visit(made.rows.begin()[row.first + tap], static_cast<i64>(number), weights.begin()[row.start + tap]);
    }
  };
  for_each_weight([](Row& column, i64 row, double /*weight*/) {
    if (column.count == 0) column.first = row;
    column.count = row - column.first + 1;
  });
  for (Row& column : made.rows) {
    column.start = std::ssize(made.weights);
    made.weights.resize(static_cast<std::size_t>(column.start + column.count));
  }
  for_each_weight([&](const Row& column, i64 row, double weight) {
    made.weights.begin()[column.start + row - column.first] = weight;
  });
  return made;
}

}  // namespace anywarp::tensor
