#include "ops/histogram/edges.hpp"

#include <cmath>

#include "lang/log.hpp"
#include "ops/common/elements.hpp"
#include "ops/common/host.hpp"

namespace anywarp::ops {
namespace {

/// For integers a lower edge is rounded up and the last edge down, which changes no comparison.
template <class T>
std::vector<T> edges_as(double low, double high, std::size_t bins) {
  const double step = (high - low) / static_cast<double>(bins);
  const auto edge = [&](std::size_t i) { return i == bins ? high : static_cast<double>(i) * step + low; };
  std::vector<T> edges;
  if constexpr (std::is_floating_point_v<T>) {
    constexpr double largest = std::numeric_limits<T>::max();
    for (std::size_t i = 0; i < bins && high >= -largest && edge(i) <= largest; ++i)
      edges.push_back(static_cast<T>(std::max(edge(i), -largest)));
    if (!edges.empty()) edges.push_back(static_cast<T>(std::min(high, largest)));
  } else {
    constexpr auto least = static_cast<double>(std::numeric_limits<T>::lowest());
    const double beyond = std::ldexp(1.0, std::numeric_limits<T>::digits);
    for (std::size_t i = 0; i < bins && high >= least && std::ceil(edge(i)) < beyond; ++i) {
      edges.push_back(static_cast<T>(std::max(std::ceil(edge(i)), least)));
    }
    if (!edges.empty())
      edges.push_back(high < beyond ? static_cast<T>(std::floor(high)) : std::numeric_limits<T>::max());
  }
  return edges;
}

void check_edges_kernel(const Elements& edges, const Value<u64>& bins) {
  const Value<u64> bin = global_id();
  when(bin < bins, [&] {
    const Any lower = edges.load(bin)[0];
    when(!(lower <= edges.load(bin + 1)[0]), [&] {
      lang::write_fault(
          lang::register_fault("histogram: the edges run backwards, or are NaN, from edge {0} to edge {1}"),
          bin, bin + 1);
    });
  });
}

}  // namespace

std::optional<RawView> even_edges(const Call& call, DType type, double low, double high, std::size_t bins) {
  std::optional<RawView> on_device;
  visit_native_dtype(detail::at_least_float32(type), [&]<class T>(T) {
    const std::vector<T> edges = edges_as<T>(low, high, bins);
    if (edges.empty()) return;
    on_device = call.scratch(dtype_of<T>, edges.size());
    call.state.write(edges.data(), *on_device);
  });
  return on_device;
}

void check_edges(const Call& call, const RawView& edges) {
  launch(call, each_element(call, "check_edges", edges.size() - 1), check_edges_kernel,
         scalar_inputs({&edges, 1}), Passed<u64>{edges.size() - 1});
}

DType comparison_type(DType sample, DType edge) {
  const auto holds_both = [&](DType type) {
    const auto holds = [&](DType other) {
      if (is_float(other) || is_float(type))
        return other == type || (is_float(type) && size_of(other) < size_of(type));
      return other == type ||
             (size_of(other) < size_of(type) && (is_signed_integer(type) || !is_signed_integer(other)));
    };
    return holds(sample) && holds(edge);
  };
  constexpr std::array candidates{DType::u32, DType::i32, DType::u64, DType::i64, DType::f32};
  const auto* found = std::ranges::find_if(candidates, holds_both);
  return found != candidates.end() ? *found : DType::f64;
}

}  // namespace anywarp::ops
