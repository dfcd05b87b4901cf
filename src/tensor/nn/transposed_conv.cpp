// Along an axis, pixel `i` and tap `t` add to position `i * stride + t * dilation` of the uncut result.

#include <map>

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/nn/packed_conv.hpp"

namespace anywarp::tensor {
namespace {

/// Along one axis, some phases with equally many taps. At position `m * stride + phase`, their first tap
/// reads pixel `m - lag`.
struct PhaseClass {
  i64 taps;
  i64 lag;
  /// The first tap of each phase.
  std::map<i64, i64> first_taps{};
};

/// From one tap of a phase to its next.
i64 tap_step(const ConvAxis& axis) { return axis.stride / std::gcd(axis.stride, axis.dilation); }

std::vector<PhaseClass> classify_phases(const ConvAxis& axis) {
  std::vector<PhaseClass> classes;
  for (i64 tap = 0; tap < std::min(axis.size, tap_step(axis)); ++tap) {
    const i64 taps = (axis.size - 1 - tap) / tap_step(axis) + 1;
    const i64 lag = tap * axis.dilation / axis.stride;
    if (classes.empty() || classes.back().taps != taps || classes.back().lag != lag)
      classes.push_back({taps, lag});
    classes.back().first_taps.emplace(tap * axis.dilation % axis.stride, tap);
  }
  return classes;
}

/// The least `m` for which `m * stride + phase` is not cut off by the padding.
i64 first_kept(const ConvAxis& axis, i64 phase) {
  return (axis.before - phase + axis.stride - 1) / axis.stride;
}

/// Every way to take one of each axis's choices.
template <class T>
std::vector<std::vector<T>> combinations(const std::vector<std::vector<T>>& choices) {
  std::vector<std::vector<T>> all(1);
  for (const std::vector<T>& of_an_axis : choices) {
    for (const std::vector<T>& start : std::exchange(all, {})) {
      for (const T& choice : of_an_axis) all.emplace_back(start).push_back(choice);
    }
  }
  return all;
}

/// Joins tensors of the shape (groups, filters, ...) into one whose first axis counts groups, phases and
/// filters.
Tensor join_phases(const std::vector<Tensor>& phases) {
  const Tensor joined = phases.size() == 1 ? phases.front() : np::concatenate(phases, 1);
  np::Extents extents = extents_of(joined.shape());
  extents.erase(extents.begin());
  extents.front() = -1;
  return np::reshape(joined, extents);
}

/// One number for each channel, as it broadcasts to images.
Tensor along_channels(const Tensor& numbers, std::size_t rank) {
  np::Extents extents(rank - 1, 1);
  extents.front() = -1;
  return np::reshape(numbers, extents);
}

}  // namespace

TransposedConv::TransposedConv(const ConvGeometry& geometry, const Tensor& weight,
                               const std::optional<Tensor>& bias, bool tf32, bool takes_copies)
    : geometry_(geometry) {
  const auto groups = static_cast<i64>(geometry.groups);
  np::Extents grouped = extents_of(weight.shape());
  grouped.front() /= groups;
  grouped.insert(grouped.begin(), groups);
  const Tensor by_filter = np::swapaxes(np::reshape(weight, grouped), 1, 2);

  std::vector<std::vector<PhaseClass>> classes;
  for (const ConvAxis& axis : geometry.axes) {
    classes.push_back(classify_phases(axis));
    has_gaps_ |= std::min(axis.size, tap_step(axis)) < axis.stride;
  }
  if (has_gaps_ && bias) bias_ = np::copy(along_channels(*bias, weight.rank()));

  for (const std::vector<PhaseClass>& chosen : combinations(classes)) {
    ConvGeometry plain = geometry;
    np::Extents first;
    std::vector<np::Extents> phases_by_axis;
    for (ConvAxis& axis : plain.axes) {
      const PhaseClass& own = chosen[first.size()];
      const auto phases = std::views::keys(own.first_taps);
      phases_by_axis.emplace_back(phases.begin(), phases.end());
      first.push_back(first_kept(axis, phases_by_axis.back().back()));
      const i64 dilation = tap_step(axis) * axis.dilation / axis.stride;
      axis = {own.taps, 1, dilation, own.lag + (own.taps - 1) * dilation - first.back(), 0, 0};
    }
    const std::vector<np::Extents> phases = combinations(phases_by_axis);
    std::vector<Tensor> weights;
    for (const np::Extents& phase : phases) {
      std::vector<Index> backwards{ellipsis};
      for (std::size_t i = 0; i < phase.size(); ++i) {
        const i64 step = tap_step(geometry.axes[i]);
        const i64 last = chosen[i].first_taps.at(phase[i]) + (chosen[i].taps - 1) * step;
        backwards.emplace_back(Slice{.start = last, .step = -step});
      }
      weights.push_back(by_filter.get(backwards));
    }
    plain.filters *= phases.size();
    std::optional<Tensor> biases;
    if (bias) biases = join_phases(std::vector(phases.size(), np::reshape(*bias, {groups, -1})));
    parts_.push_back({phases, first, {plain, join_phases(weights), biases, tf32, takes_copies}});
  }
}

void TransposedConv::interleave(const Part& part, const Tensor& x, const Tensor& result) const {
  const std::size_t rank = geometry_.axes.size();
  const auto groups = static_cast<i64>(geometry_.groups);
  np::Extents extents = extents_of(result.shape());
  np::Extents by_group = extents;
  by_group[1] /= groups;
  by_group.insert(by_group.begin() + 1, groups);
  for (std::size_t i = 0; i < rank; ++i) {
    const ConvAxis& axis = geometry_.axes[i];
    const i64 end = (extents[i + 2] + axis.before - part.phases.front()[i] + axis.stride - 1) / axis.stride;
    extents[i + 2] = end - part.first[i];
  }
  extents[1] *= std::ssize(part.phases);
  const Tensor sums = part.conv(x, shape_from(extents), std::nullopt, {});
  extents[1] = by_group[2];
  extents.insert(extents.begin() + 1, {groups, std::ssize(part.phases)});
  const Tensor by_phase = np::reshape(sums, extents);

  for (i64 number = 0; const np::Extents& phase : part.phases) {
    std::vector<Index> to{ellipsis};
    std::vector<Index> from{Slice{}, Slice{}, number++, Slice{}};
    for (std::size_t i = 0; i < rank; ++i) {
      const ConvAxis& axis = geometry_.axes[i];
      const i64 kept = first_kept(axis, phase[i]);
      const i64 start = kept * axis.stride + phase[i] - axis.before;
      const i64 count = (by_group[i + 3] - start + axis.stride - 1) / axis.stride;
      to.emplace_back(Slice{.start = start, .step = axis.stride});
      from.emplace_back(Slice{kept - part.first[i], kept - part.first[i] + count});
    }
    np::reshape(result, by_group, false).get(to).assign(by_phase.get(from));
  }
}

Tensor TransposedConv::operator()(const Tensor& x, const Shape& shape, const std::optional<Tensor>& residual,
                                  const nn::Activation& activation) const {
  if (std::ranges::all_of(geometry_.axes, [](const ConvAxis& axis) { return axis.stride == 1; }))
    return parts_.front().conv(x, shape, residual, activation);
  Stream stream = x.stream();
  Tensor result = empty_channels_last(stream, shape, x.type());
  if (result.size() == 0) return result;
  if (has_gaps_) result.assign(bias_ ? TensorArg(*bias_) : TensorArg(0));
  for (const Part& part : parts_) interleave(part, x, result);
  if (residual) result = result + *residual;
  return activation.kind == nn::Activation::Kind::identity ? result : nn::activate(result, activation);
}

}  // namespace anywarp::tensor
