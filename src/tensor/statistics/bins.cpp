// Where a histogram's edges lie.

#include "tensor/statistics/bins.hpp"

#include <functional>
#include <numbers>

#include "anywarp/tensor/manipulation.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::tensor {
namespace {

using Interval = std::pair<double, double>;

/// It waits.
Interval extremes_of(const Tensor& samples) {
  const std::vector<double> ends = np::stack({np::min(samples), np::max(samples)}).to_vector<double>();
  return {ends[0], ends[1]};
}

Interval outer_edges(const char* function, const Tensor& samples, const std::optional<Interval>& range) {
  const auto [low, high] = range ? *range : samples.size() == 0 ? Interval{0, 1} : extremes_of(samples);
  if (!std::isfinite(high - low)) reject("{}: the range from {} to {} is not finite", function, low, high);
  if (low > high) reject("{}: the range from {} to {} runs backwards", function, low, high);
  return low == high ? Interval{low - 0.5, high + 0.5} : Interval{low, high};
}

double width_by_rule(np::BinRule rule, const Tensor& samples) {
  const auto count = static_cast<double>(samples.size());
  const auto [least, greatest] = extremes_of(samples);
  const double by_sturges = (greatest - least) / (std::log2(count) + 1);
  const double by_root = (greatest - least) / std::sqrt(count);
  const auto by_quartiles = [&] {
    Stream stream = samples.stream();
    const Tensor quartiles = np::quantile(samples, np::asarray(stream, {0.25F, 0.75F}));
    return 2 * (quartiles(1) - quartiles(0)).item() / std::cbrt(count);
  };
  switch (rule) {
    case np::BinRule::sturges: return by_sturges;
    case np::BinRule::sqrt: return by_root;
    case np::BinRule::rice: return (greatest - least) / (2 * std::cbrt(count));
    case np::BinRule::scott:
      return std::cbrt(24 * std::sqrt(std::numbers::pi) / count) * np::std(samples).item();
    case np::BinRule::fd: return by_quartiles();
    default: return std::min(std::max(by_quartiles(), by_root / 2), by_sturges);
  }
}

double bins_by_rule(np::BinRule rule, const Tensor& samples, bool has_range, Interval ends) {
  const Tensor inside =
      has_range ? samples.get({(samples >= ends.first) & (samples <= ends.second)}) : samples;
  const double width = inside.size() == 0 ? 0 : width_by_rule(rule, inside);
  if (width == 0) return 1;
  return std::ceil((ends.second - ends.first) / (samples.type().is_integer() ? std::max(width, 1.0) : width));
}

/// As `numpy.linspace` computes them in the type `Step`.
template <class Edge, class Step>
std::vector<Edge> spaced_edges(Interval ends, std::size_t bins) {
  const auto low = static_cast<Step>(ends.first);
  const auto high = static_cast<Step>(ends.second);
  const Step step = (high - low) / static_cast<Step>(bins);
  std::vector<Edge> edges(bins + 1, static_cast<Edge>(high));
  for (std::size_t i = 0; i < bins; ++i) edges[i] = static_cast<Edge>(static_cast<Step>(i) * step + low);
  return edges;
}

/// NumPy spaces edges in the samples' own type if the ends come from the samples.
template <class Edge>
BinEdges even_edges_as(const char* function, Stream& stream, Interval ends, std::size_t bins,
                       bool from_samples) {
  const std::vector<Edge> in_doubles = spaced_edges<Edge, double>(ends, bins);
  const std::vector<Edge> edges = from_samples ? spaced_edges<Edge, Edge>(ends, bins) : in_doubles;
  if (std::ranges::adjacent_find(edges, std::not_fn(std::less<>())) != edges.end()) {
    reject("{}: the range from {} to {} cannot be cut into {} bins of a finite width", function, ends.first,
           ends.second, bins);
  }
  // NumPy rounds large integers to doubles before it compares them, which the op's even bins never do.
  const bool op_agrees = edges == in_doubles && -0x1p53 < ends.first && ends.second < 0x1p53;
  return {np::asarray(stream, edges), op_agrees ? std::optional(ends) : std::nullopt};
}

}  // namespace

Tensor as_samples(const char* function, const Tensor& x) {
  require_real(function, x);
  return x.type().is_boolean() ? np::view_as(x, DType::u8) : as_type(x, working_type(x.type()));
}

BinEdges bin_edges(const char* function, const Tensor& samples, const np::Bins& bins) {
  if (const auto* edges = std::get_if<Tensor>(&bins.division)) {
    require_real(function, *edges);
    if (edges->rank() != 1 || edges->size() < 2) {
      reject("{}: expected two or more edges along one axis, but got shape {}", function,
             to_string(edges->shape()));
    }
    return {np::copy(*edges)};
  }
  const bool has_range = bins.range.has_value();
  const Interval ends = outer_edges(function, samples, bins.range);
  const auto* rule = std::get_if<np::BinRule>(&bins.division);
  const double wanted = rule != nullptr ? bins_by_rule(*rule, samples, has_range, ends)
                                        : static_cast<double>(std::get<std::size_t>(bins.division));
  if (!(wanted >= 1 && wanted <= most_bins))
    reject("{}: expected 1 to {} bins, but got {}", function, most_bins, wanted);
  const auto count = static_cast<std::size_t>(wanted);
  const bool from_samples = !has_range && samples.size() != 0;
  Stream stream = samples.stream();
  if (samples.type() == DType::f32) return even_edges_as<float>(function, stream, ends, count, from_samples);
  return even_edges_as<double>(function, stream, ends, count, from_samples);
}

}  // namespace anywarp::tensor
