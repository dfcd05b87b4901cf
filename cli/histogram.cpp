#include <fmt/core.h>

#include <cmath>

#include "files.hpp"

namespace cli {
namespace {

/// As NumPy chooses it.
template <class T>
std::pair<double, double> range_of(aw::Stream& stream, const aw::View<T>& samples, const std::string& path) {
  if (samples.empty()) return {0, 1};
  const auto least = static_cast<double>(aw::reduce(stream, samples, aw::minimum).read(stream));
  const auto most = static_cast<double>(aw::reduce(stream, samples, aw::maximum).read(stream));
  if (!std::isfinite(most - least))
    throw std::runtime_error(fmt::format("{}: the values have no finite range: give --range", path));
  if (least == most)
    return {std::min(least - 0.5, std::nextafter(least, -HUGE_VAL)),
            std::max(most + 0.5, std::nextafter(most, HUGE_VAL))};
  // A double may round a 64-bit integer inwards.
  const auto outward = [](double end, double toward) {
    return std::is_integral_v<T> && std::abs(end) >= 0x1p53 ? std::nextafter(end, toward) : end;
  };
  return {outward(least, -HUGE_VAL), outward(most, HUGE_VAL)};
}

/// `edge(i)` is the text of an edge.
void report(aw::Stream& stream, const aw::View<std::int64_t>& counts, const Arguments& arguments,
            const std::function<std::string(std::size_t)>& edge) {
  if (!arguments.output.empty()) return save(stream, counts, arguments.output);
  const std::vector<std::int64_t> host = aw::download(stream, counts);
  for (std::size_t i = 0; i < host.size(); ++i) fmt::print("{}\t{}\t{}\n", edge(i), edge(i + 1), host[i]);
}

template <class T>
void count_in_even_bins(aw::Stream& stream, const aw::View<T>& samples, const Arguments& arguments) {
  const std::pair<double, double> range =
      arguments.range ? *arguments.range : range_of(stream, samples, arguments.input);
  const aw::Array<std::int64_t> counts(stream, arguments.bins);
  aw::histogram(stream, samples, range.first, range.second, counts);
  const double step = (range.second - range.first) / static_cast<double>(counts.size());
  report(stream, counts, arguments, [&](std::size_t i) {
    const double edge = i == counts.size() ? range.second : static_cast<double>(i) * step + range.first;
    return fmt::format("{}", static_cast<std::conditional_t<aw::Float<T>, Widened<T>, double>>(edge));
  });
}

template <class Edge>
std::function<std::string(std::size_t)> texts_of(aw::Stream& stream, const aw::View<Edge>& edges) {
  return [host = aw::download(stream, edges)](std::size_t i) { return fmt::format("{}", +host[i]); };
}

template <class Edge>
aw::Array<std::int64_t> counts_for(aw::Stream& stream, const aw::View<Edge>& edges, const std::string& path) {
  if (edges.rank() != 1 || edges.size() < 2) {
    throw std::runtime_error(fmt::format("{}: expected one axis of two edges or more, but the shape is {}",
                                         path, aw::to_string(edges.shape())));
  }
  return {stream, edges.size() - 1};
}

}  // namespace

void histogram(const Arguments& arguments) {
  with_input(arguments, [&](aw::Stream& stream, const auto& samples, aw::DType /*dtype*/) {
    if (arguments.edges.empty()) return count_in_even_bins(stream, samples, arguments);
    std::function<std::string(std::size_t)> edge;
    aw::Array<std::int64_t> counts;
    with_file(stream, arguments.edges, [&](const auto& edges) {
      counts = counts_for(stream, edges, arguments.edges);
      aw::histogram(stream, samples, edges, counts);
      edge = texts_of(stream, edges);
    });
    report(stream, counts, arguments, edge);
  });
}

}  // namespace cli
