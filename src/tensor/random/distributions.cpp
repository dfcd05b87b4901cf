// Distributions of numbers. Most are a function of raw numbers, which fuses with what reads it.

#include <numbers>

#include "tensor/random/draw.hpp"

namespace anywarp::np {

using namespace tensor;

namespace {

/// The limit keeps counts within 64 bits.
constexpr Domain count_domain{0, true, 9.2e18, "from 0 to 9.2e18"};

/// A gamma variate of the shape `df / 2`.
Tensor half_chisquare(const Draw& draw, const TensorArg& df) {
  if (df.tensor() == nullptr) return draw.sample(Variate::gamma, {df.number().value.real() / 2}, draw.real);
  return draw.sample(Variate::gamma, {draw.parameter(df) / 2}, draw.real);
}

}  // namespace

Tensor Generator::uniform(Stream& stream, Parameter low, Parameter high, const DrawOptions& options) {
  const Draw draw(*this, stream, "uniform", {low, high}, options);
  if (low.tensor() == nullptr && high.tensor() == nullptr && low.number().value != high.number().value) {
    return draw.fill(detail::Distribution::uniform, draw.type, low.number().value.real(),
                     high.number().value.real());
  }
  draw.require_order("low", low, "high", high);
  const Tensor from = draw.parameter(low);
  const Tensor to = draw.parameter(high);
  const Tensor fraction = draw.uniform();
  return np::minimum(from + (to - from) * fraction, nextafter(to, from));
}

Tensor Generator::normal(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options) {
  const Draw draw(*this, stream, "normal", {loc, scale}, options);
  if (loc.tensor() == nullptr && scale.tensor() == nullptr) {
    return draw.fill(detail::Distribution::normal, draw.type, loc.number().value.real(),
                     scale.number().value.real());
  }
  draw.require("scale", scale, not_negative);
  return draw.parameter(loc) + draw.parameter(scale) * draw.normal();
}

Tensor Generator::lognormal(Stream& stream, Parameter mean, Parameter sigma, const DrawOptions& options) {
  const Draw draw(*this, stream, "lognormal", {mean, sigma}, options);
  draw.require("sigma", sigma, not_negative);
  return exp(draw.parameter(mean) + draw.parameter(sigma) * draw.normal());
}

Tensor Generator::exponential(Stream& stream, Parameter scale, const DrawOptions& options) {
  const Draw draw(*this, stream, "exponential", {scale}, options);
  draw.require("scale", scale, not_negative);
  return draw.parameter(scale) * draw.exponential();
}

Tensor Generator::laplace(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options) {
  const Draw draw(*this, stream, "laplace", {loc, scale}, options);
  draw.require("scale", scale, not_negative);
  const Tensor u = draw.open_uniform();
  return draw.parameter(loc) + draw.parameter(scale) * copysign(log(2 * np::minimum(u, 1 - u)), u - 0.5);
}

Tensor Generator::logistic(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options) {
  const Draw draw(*this, stream, "logistic", {loc, scale}, options);
  draw.require("scale", scale, not_negative);
  const Tensor u = draw.open_uniform();
  return draw.parameter(loc) + draw.parameter(scale) * log(u / (1 - u));
}

Tensor Generator::gumbel(Stream& stream, Parameter loc, Parameter scale, const DrawOptions& options) {
  const Draw draw(*this, stream, "gumbel", {loc, scale}, options);
  draw.require("scale", scale, not_negative);
  return draw.parameter(loc) - draw.parameter(scale) * log(draw.exponential());
}

Tensor Generator::rayleigh(Stream& stream, Parameter scale, const DrawOptions& options) {
  const Draw draw(*this, stream, "rayleigh", {scale}, options);
  draw.require("scale", scale, not_negative);
  return draw.parameter(scale) * sqrt(2 * draw.exponential());
}

Tensor Generator::weibull(Stream& stream, Parameter a, const DrawOptions& options) {
  const Draw draw(*this, stream, "weibull", {a}, options);
  draw.require("a", a, not_negative);
  const Tensor shape = draw.parameter(a);
  return where(shape == 0, 0, exp(log(draw.exponential()) / shape));
}

Tensor Generator::pareto(Stream& stream, Parameter a, const DrawOptions& options) {
  const Draw draw(*this, stream, "pareto", {a}, options);
  draw.require("a", a, above_zero);
  return expm1(draw.exponential() / draw.parameter(a));
}

Tensor Generator::power(Stream& stream, Parameter a, const DrawOptions& options) {
  const Draw draw(*this, stream, "power", {a}, options);
  draw.require("a", a, above_zero);
  return exp(-draw.exponential() / draw.parameter(a));
}

Tensor Generator::triangular(Stream& stream, Parameter left, Parameter mode, Parameter right,
                             const DrawOptions& options) {
  const Draw draw(*this, stream, "triangular", {left, mode, right}, options);
  draw.require_order("left", left, "mode", mode);
  draw.require_order("mode", mode, "right", right);
  const Tensor low = draw.parameter(left);
  const Tensor peak = draw.parameter(mode);
  const Tensor high = draw.parameter(right);
  const Tensor width = high - low;
  const Tensor along = draw.uniform() * width;
  return where(along < peak - low, low + sqrt(along * (peak - low)),
               high - sqrt((width - along) * (high - peak)));
}

Tensor Generator::standard_cauchy(Stream& stream, const DrawOptions& options) {
  const Draw draw(*this, stream, "standard_cauchy", {}, options);
  return tan(std::numbers::pi * (draw.open_uniform() - 0.5));
}

Tensor Generator::gamma(Stream& stream, Parameter shape, Parameter scale, const DrawOptions& options) {
  const Draw draw(*this, stream, "gamma", {shape, scale}, options);
  draw.require("shape", shape, not_negative);
  draw.require("scale", scale, not_negative);
  return draw.sample(Variate::gamma, {shape}, draw.real) * draw.parameter(scale);
}

Tensor Generator::beta(Stream& stream, Parameter a, Parameter b, const DrawOptions& options) {
  const Draw draw(*this, stream, "beta", {a, b}, options);
  draw.require("a", a, above_zero);
  draw.require("b", b, above_zero);
  const Tensor first = draw.sample(Variate::log_gamma, {a}, draw.real);
  return 1 / (1 + exp(draw.sample(Variate::log_gamma, {b}, draw.real) - first));
}

Tensor Generator::chisquare(Stream& stream, Parameter df, const DrawOptions& options) {
  const Draw draw(*this, stream, "chisquare", {df}, options);
  draw.require("df", df, above_zero);
  return 2 * half_chisquare(draw, df);
}

Tensor Generator::standard_t(Stream& stream, Parameter df, const DrawOptions& options) {
  const Draw draw(*this, stream, "standard_t", {df}, options);
  draw.require("df", df, above_zero);
  const Tensor spread = half_chisquare(draw, df);
  return draw.normal() * sqrt(draw.parameter(df) / (2 * spread));
}

Tensor Generator::f(Stream& stream, Parameter dfnum, Parameter dfden, const DrawOptions& options) {
  const Draw draw(*this, stream, "f", {dfnum, dfden}, options);
  draw.require("dfnum", dfnum, above_zero);
  draw.require("dfden", dfden, above_zero);
  const Tensor above = half_chisquare(draw, dfnum);
  const Tensor below = half_chisquare(draw, dfden);
  return (above * draw.parameter(dfden)) / (below * draw.parameter(dfnum));
}

Tensor Generator::poisson(Stream& stream, Parameter lam, const DrawOptions& options) {
  const Draw draw(*this, stream, "poisson", {lam}, options, Draw::Result::whole);
  draw.require("lam", lam, count_domain);
  return draw.sample(Variate::poisson, {lam}, draw.type);
}

Tensor Generator::binomial(Stream& stream, Parameter n, Parameter p, const DrawOptions& options) {
  const Draw draw(*this, stream, "binomial", {n, p}, options, Draw::Result::whole);
  if (n.type().type.is_inexact()) refuse(Refusal::type, "binomial: expected integers as n, but got floats");
  draw.require("n", n, count_domain);
  draw.require("p", p, zero_to_one);
  return draw.sample(Variate::binomial, {n, p}, draw.type);
}

Tensor Generator::negative_binomial(Stream& stream, Parameter n, Parameter p, const DrawOptions& options) {
  const Draw draw(*this, stream, "negative_binomial", {n, p}, options, Draw::Result::whole);
  draw.require("n", n, above_zero);
  draw.require("p", p, above_zero_to_one);
  const Tensor chance = draw.parameter(p);
  const Tensor rate = draw.sample(Variate::gamma, {n}, draw.real) * ((1 - chance) / chance);
  return draw.sample(Variate::poisson, {rate}, draw.type);
}

Tensor Generator::geometric(Stream& stream, Parameter p, const DrawOptions& options) {
  const Draw draw(*this, stream, "geometric", {p}, options, Draw::Result::whole);
  draw.require("p", p, above_zero_to_one);
  return astype(floor(draw.exponential() / -log1p(-draw.parameter(p))) + 1, draw.type);
}

}  // namespace anywarp::np
