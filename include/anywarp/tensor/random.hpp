#pragma once

#include <atomic>

#include "anywarp/tensor/core.hpp"

namespace anywarp::np {

struct DrawOptions {
  /// The result's shape, to which the parameters broadcast. By default it is theirs.
  std::optional<Shape> size{};
  /// By default `f64`, or `i64` for whole numbers. A continuous distribution may also be `f32`.
  std::optional<NumberType> type{};
};

struct ChoiceOptions {
  Shape size{};
  bool replace = true;
  /// One for each candidate. They sum to 1.
  std::optional<Tensor> probabilities{};
};

/// Random tensors from Philox 4x32-10. Each method draws from the distribution that NumPy's `Generator` has
/// under its name, but the numbers are not NumPy's. Bits, integers, uniform numbers and permutations are the
/// same on every device.
///
/// A parameter outside its domain throws at the call, which therefore waits for parameters that are tensors.
/// A call also throws while its stream records a graph, since every replay would repeat the numbers. Any
/// thread may use a generator.
class Generator {
 public:
  /// Each draw takes the next one or more of the seed's 2^64 sequences, starting with `sequence`.
  explicit Generator(std::uint64_t seed, std::uint64_t sequence = 0) : seed_(seed), sequence_(sequence) {}

  std::uint64_t seed() const { return seed_; }
  /// The next one to be taken.
  std::uint64_t sequence() const { return sequence_; }

  using Parameter = const TensorArg&;

  /// Every value of an integer type is equally likely.
  Tensor bits(Stream& stream, const Shape& size, NumberType type = DType::u32);
  /// From `low` up to `high`, which is included only with `endpoint`. The type may also be `boolean`.
  Tensor integers(Stream& stream, Parameter low, Parameter high, const DrawOptions& options = {},
                  bool endpoint = false);

  // Continuous distributions.

  Tensor uniform(Stream& stream, Parameter low, Parameter high, const DrawOptions& options = {});
  Tensor normal(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options = {});
  Tensor lognormal(Stream& stream, Parameter mean, Parameter sigma, const DrawOptions& options = {});
  Tensor exponential(Stream& stream, Parameter scale, const DrawOptions& options = {});
  Tensor laplace(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options = {});
  Tensor logistic(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options = {});
  Tensor gumbel(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options = {});
  Tensor rayleigh(Stream& stream, Parameter scale, const DrawOptions& options = {});
  Tensor weibull(Stream& stream, Parameter a, const DrawOptions& options = {});
  Tensor pareto(Stream& stream, Parameter a, const DrawOptions& options = {});
  Tensor power(Stream& stream, Parameter a, const DrawOptions& options = {});
  Tensor triangular(Stream& stream, Parameter left, Parameter mode, Parameter right,
                    const DrawOptions& options = {});
  Tensor standard_cauchy(Stream& stream, const DrawOptions& options = {});
  Tensor gamma(Stream& stream, Parameter shape, Parameter scale, const DrawOptions& options = {});
  Tensor beta(Stream& stream, Parameter a, Parameter b, const DrawOptions& options = {});
  Tensor chisquare(Stream& stream, Parameter df, const DrawOptions& options = {});
  Tensor standard_t(Stream& stream, Parameter df, const DrawOptions& options = {});
  Tensor f(Stream& stream, Parameter dfnum, Parameter dfden, const DrawOptions& options = {});

  // Counts. They are computed in doubles, or in floats on a device that has none.

  Tensor poisson(Stream& stream, Parameter lam, const DrawOptions& options = {});
  Tensor binomial(Stream& stream, Parameter n, Parameter p, const DrawOptions& options = {});
  Tensor negative_binomial(Stream& stream, Parameter n, Parameter p, const DrawOptions& options = {});
  Tensor geometric(Stream& stream, Parameter p, const DrawOptions& options = {});

  // Vectors, which lie along a last axis that follows `size`.

  Tensor dirichlet(Stream& stream, const Tensor& alpha, const DrawOptions& options = {});
  Tensor multinomial(Stream& stream, Parameter n, const Tensor& pvals, const DrawOptions& options = {});
  /// `cov` is symmetric and positive semidefinite. It is factored by `linalg::eigh`.
  Tensor multivariate_normal(Stream& stream, const Tensor& mean, const Tensor& cov,
                             const DrawOptions& options = {});

  // Choosing and shuffling.

  /// Positions below `count`.
  Tensor choice(Stream& stream, std::size_t count, const ChoiceOptions& options = {});
  /// Slices of `x` along an axis.
  Tensor choice(const Tensor& x, const ChoiceOptions& options = {}, int axis = 0);
  Tensor permutation(Stream& stream, std::size_t count);
  /// A copy with its slices along the axis in a random order.
  Tensor permutation(const Tensor& x, int axis = 0);
  /// The same in place.
  void shuffle(const Tensor& x, int axis = 0) { x.assign(permutation(x, axis)); }
  /// A copy in which each line along the axis has an order of its own. With no axis, all elements mix.
  Tensor permuted(const Tensor& x, std::optional<int> axis = {});

  /// Internal.
  std::uint64_t take_sequence() { return sequence_++; }

 private:
  std::uint64_t seed_;
  std::atomic<std::uint64_t> sequence_;
};

}  // namespace anywarp::np
