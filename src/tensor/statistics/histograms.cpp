// Counting by bin. Plain counts take the histogram op, and weights are added with atomics.

#include "anywarp/histogram.hpp"
#include "anywarp/tensor/manipulation.hpp"
#include "anywarp/tensor/numerics.hpp"
#include "anywarp/tensor/ordering.hpp"
#include "tensor/statistics/bins.hpp"
#include "tensor/statistics/common.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

/// How often each number below `bins` occurs among the positions. The number `bins` itself is left out.
Tensor count_positions(const Tensor& positions, std::size_t bins) {
  Stream stream = positions.stream();
  // Up to here the op counts in shared memory, and its table of edges is small.
  if (bins == 0 || bins > 1 << 16) {
    const Tensor counts = zeros(stream, bins + 1, DType::i64);
    apply_at(Ufunc::add, counts, std::array{Index(positions)}, 1);
    return counts(Slice{.stop = -1});
  }
  const RawView samples = positions.raw();
  return filled_by(stream, bins, DType::i64, [&](const RawView& counts) {
    detail::histogram(stream, samples, -0.5, static_cast<double>(bins) - 0.5, counts);
  });
}

/// Likewise the total weight at each, as 64-bit integers or in the widest floats.
Tensor weigh_positions(const Tensor& positions, std::size_t bins, const Tensor& weights) {
  if (weights.type().is_complex) {
    return make_complex(weigh_positions(positions, bins, real(weights)),
                        weigh_positions(positions, bins, imag(weights)));
  }
  Stream stream = positions.stream();
  const DType type = weights.type().is_inexact() ? widest_float(weights) : DType::i64;
  const Tensor totals = zeros(stream, bins + 1, type);
  apply_at(Ufunc::add, totals, std::array{Index(positions)}, as_type(weights, type));
  return totals(Slice{.stop = -1});
}

void require_a_weight_each(const char* function, const Tensor& samples,
                           const std::optional<Tensor>& weights) {
  if (weights && weights->shape() != samples.shape()) {
    reject("{}: expected weights of shape {}, but got {}", function, to_string(samples.shape()),
           to_string(weights->shape()));
  }
}

/// It waits.
bool never_falls(const Tensor& edges) {
  return all(edges(Slice{.stop = -1}) <= edges(Slice{1})).item<bool>();
}

/// Each sample's bin in row-major order, or the number of bins for one that is outside.
Tensor bins_of_samples(const std::vector<Tensor>& coordinates, const std::vector<Tensor>& edges) {
  Stream stream = edges[0].stream();
  Tensor bin = zeros(stream, {}, DType::i64);
  Tensor inside = ones(stream, {}, DType::boolean);
  i64 bins = 1;
  for (std::size_t axis = 0; axis < edges.size(); ++axis) {
    const Tensor& x = coordinates[axis];
    const auto length = static_cast<i64>(edges[axis].size() - 1);
    // Without the last edge, a sample that equals it falls in the last bin.
    bin = bin * length + (searchsorted(edges[axis](Slice{.stop = -1}), x, SearchSide::right) - 1);
    inside = inside & (x >= edges[axis](0)) & (x <= edges[axis](-1));
    bins *= length;
  }
  return with_range(where(inside, bin, bins), 0, bins);
}

void require_rising(const char* function, const Bins& bins) {
  const auto* edges = std::get_if<Tensor>(&bins.division);
  if (edges != nullptr && !never_falls(*edges)) reject("{}: the edges run backwards, or are NaN", function);
}

Tensor density_of(const Histogram& counted) {
  const NumberType type = result_type(counted.counts.type(), widest_float(counted.counts));
  const Tensor counts = as_type(counted.counts, type);
  Tensor density = counts;
  for (std::size_t axis = 0; axis < counted.edges.size(); ++axis)
    density = density / laid_along(diff(counted.edges[axis]), axis, counts.rank());
  return density / sum(counts);
}

}  // namespace

Tensor bincount(const Tensor& x, const std::optional<Tensor>& weights, std::size_t minlength) {
  require_vector("bincount", "x", x);
  if (x.type().is_inexact() && x.size() != 0)
    refuse(Refusal::type, "bincount: expected integers, but got {}", name_of(x.type()));
  require_a_weight_each("bincount", x, weights);
  if (weights) require_real("bincount", *weights);

  const Tensor numbers = x.type().is_integer() ? x : astype(x, DType::u8);
  std::size_t bins = minlength;
  if (x.size() != 0) {
    const std::vector<i64> ends = stack({min(numbers), max(numbers)}).to_vector<i64>();
    if (ends[0] < 0 || ends[1] < 0) reject("bincount: expected numbers from 0 to 2^63 - 1");
    bins = std::max(bins, static_cast<std::size_t>(ends[1]) + 1);
  }
  if (!weights) return count_positions(numbers, bins);
  return weigh_positions(numbers, bins, as_type(*weights, widest_float(x)));
}

Tensor digitize(const Tensor& x, const Tensor& edges, bool right) {
  require_real("digitize", x);
  require_real("digitize", edges);
  require_vector("digitize", "the edges", edges);
  const SearchSide side = right ? SearchSide::left : SearchSide::right;
  if (never_falls(edges)) return searchsorted(edges, x, side);
  const Tensor reversed = flip(edges);
  if (!never_falls(reversed)) reject("digitize: expected edges that only rise or only fall");
  return edges.size() - searchsorted(reversed, x, side);
}

Tensor histogram_bin_edges(const Tensor& x, const Bins& bins) {
  Tensor edges = bin_edges("histogram_bin_edges", as_samples("histogram_bin_edges", x), bins).edges;
  require_rising("histogram_bin_edges", bins);
  return edges;
}

Histogram histogram(const Tensor& x, const Bins& bins, const HistogramOptions& options) {
  const Tensor samples = as_samples("histogram", x);
  require_a_weight_each("histogram", x, options.weights);
  if (options.weights && std::holds_alternative<BinRule>(bins.division))
    refuse(Refusal::type, "histogram: no rule chooses the bins for weighted samples");
  const BinEdges found = bin_edges("histogram", samples, bins);
  const std::size_t count = found.edges.size() - 1;

  Histogram result{{}, {found.edges}};
  if (options.weights) {
    require_rising("histogram", bins);
    const Tensor totals = weigh_positions(bins_of_samples({samples}, result.edges), count, *options.weights);
    result.counts = as_type(totals, options.weights->type());
  } else {
    Stream stream = x.stream();
    const Tensor edges = as_samples("histogram", found.edges);
    const RawView sample_view = samples.raw();
    const RawView edge_view = edges.raw();
    result.counts = filled_by(stream, count, DType::i64, [&](const RawView& counts) {
      if (found.even) {
        detail::histogram(stream, sample_view, found.even->first, found.even->second, counts);
      } else {
        detail::histogram(stream, sample_view, edge_view, counts);
      }
    });
  }
  if (options.density) result.counts = density_of(result);
  return result;
}

Histogram histogramdd(const std::vector<Tensor>& coordinates, const std::vector<Bins>& bins,
                      const HistogramOptions& options) {
  if (coordinates.empty() || bins.size() != coordinates.size()) {
    reject("histogramdd: expected bins for each of one or more axes, but got {} for {}", bins.size(),
           coordinates.size());
  }
  NumberType common = coordinates[0].type();
  for (const Tensor& x : coordinates) {
    require_vector("histogramdd", "each coordinate", x);
    if (x.size() != coordinates[0].size())
      reject("histogramdd: the coordinates have lengths {} and {}", coordinates[0].size(), x.size());
    common = result_type(common, x.type());
  }
  require_a_weight_each("histogramdd", coordinates[0], options.weights);
  if (options.weights) require_real("histogramdd", *options.weights);

  const DType real_type = widest_float(coordinates[0]);
  Histogram result;
  std::vector<Tensor> samples;
  Extents extents;
  for (std::size_t axis = 0; axis < bins.size(); ++axis) {
    samples.push_back(as_samples("histogramdd", as_type(coordinates[axis], common)));
    // Here NumPy gives doubles as the edges of a range, whatever the samples are.
    const Tensor model = bins[axis].range ? as_type(samples.back(), real_type) : samples.back();
    result.edges.push_back(bin_edges("histogramdd", model, bins[axis]).edges);
    require_rising("histogramdd", bins[axis]);
    extents.push_back(static_cast<i64>(result.edges.back().size() - 1));
  }
  const std::size_t count = shape_from(extents).size();
  const Tensor positions = bins_of_samples(samples, result.edges);
  const Tensor totals = options.weights ? weigh_positions(positions, count, *options.weights)
                                        : count_positions(positions, count);
  result.counts = reshape(as_type(totals, real_type), extents);
  if (options.density) result.counts = density_of(result);
  return result;
}

}  // namespace anywarp::np
