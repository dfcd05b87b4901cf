#pragma once

#include "anywarp/random.hpp"
#include "anywarp/tensor/random.hpp"
#include "tensor/random/samplers.hpp"
#include "tensor/support.hpp"

namespace anywarp::tensor {

/// The values that a parameter may have. NaN is never one.
struct Domain {
  double low;
  bool includes_low;
  double high;
  /// It completes "expected x to be".
  const char* words;
};

inline constexpr double unbounded = std::numeric_limits<double>::infinity();
inline constexpr Domain not_negative{0, true, unbounded, "0 or more"};
inline constexpr Domain above_zero{0, false, unbounded, "above 0"};
inline constexpr Domain zero_to_one{0, true, 1, "from 0 to 1"};
inline constexpr Domain above_zero_to_one{0, false, 1, "above 0 and at most 1"};

/// One call of a `Generator`. It finds the result's shape and type, checks parameters, and draws the raw
/// numbers. While it lives, operations on tensors go to its stream.
class Draw {
 public:
  enum class Result : u8 { continuous, whole };

  Draw(np::Generator& generator, Stream& stream, const char* name,
       std::initializer_list<TensorArg> parameters, const np::DrawOptions& options,
       Result result = Result::continuous);

  /// A parameter as a tensor of the type `real`.
  Tensor parameter(const TensorArg& given) const;
  /// Rejects a parameter with an element outside the domain. It waits for a tensor.
  void require(const char* parameter_name, const TensorArg& given, const Domain& domain) const;
  /// Rejects two parameters unless `first <= second` in every element. It waits for tensors.
  void require_order(const char* first_name, const TensorArg& first, const char* second_name,
                     const TensorArg& second) const;

  // Each of these takes a sequence, and gives a tensor of the result's shape.

  Tensor fill(detail::Distribution distribution, NumberType element, double first, double second) const;
  /// From 0 up to 1.
  Tensor uniform() const { return fill(detail::Distribution::uniform, real, 0, 1); }
  /// Between 0 and 1, and never either.
  Tensor open_uniform() const;
  Tensor normal() const { return fill(detail::Distribution::normal, real, 0, 1); }
  /// With mean 1, and never 0.
  Tensor exponential() const { return -np::log(open_uniform()); }
  /// The parameters are converted to `real`, or to `u64` for the samplers of integers.
  Tensor sample(Variate variate, std::initializer_list<TensorArg> parameters, NumberType element) const;

  Shape shape;
  NumberType type;
  /// The type that floats are computed in.
  DType real;

 private:
  np::Generator& generator_;
  Stream& stream_;
  const char* name_;
  StreamScope scope_;
};

/// Whether a total of probabilities that were given in this type counts as 1.
bool is_about_one(double total, NumberType type);

}  // namespace anywarp::tensor
