#include "support/on_device.hpp"

namespace {

DEVICE_SUITE(Math);

using Real = long double;
using Any = aw::Value<aw::Dynamic>;

struct Function {
  const char* name;
  double ulps;
  Any (*traced)(const Any&, const Any&);
  Real (*exact)(Real, Real);
};

#define FUNCTION(ulps, call)                                                              \
  Function {                                                                              \
    #call, ulps, [](const Any& x, [[maybe_unused]] const Any& y) -> Any { return call; }, \
        [](Real x, [[maybe_unused]] Real y) { return std::call; }                         \
  }

// The bounds of docs/kernel-language.md.
constexpr std::array functions{
    FUNCTION(0, floor(x)),       FUNCTION(0, ceil(x)),   FUNCTION(0, trunc(x)),   FUNCTION(0, rint(x)),
    FUNCTION(0, copysign(x, y)), FUNCTION(3, sqrt(x)),   FUNCTION(4, exp(x)),     FUNCTION(4, exp2(x)),
    FUNCTION(4, log(x)),         FUNCTION(4, log2(x)),   FUNCTION(4, sin(x)),     FUNCTION(4, cos(x)),
    FUNCTION(6, tan(x)),         FUNCTION(6, asin(x)),   FUNCTION(6, acos(x)),    FUNCTION(6, atan(x)),
    FUNCTION(6, atan2(x, y)),    FUNCTION(6, tanh(x)),   FUNCTION(16, pow(x, y)), FUNCTION(4, log10(x)),
    FUNCTION(4, hypot(x, y)),    FUNCTION(0, fmod(x, y))};

template <class T>
bool is_close(T got, Real exact, double ulps) {
  const auto rounded = static_cast<T>(exact);
  if (std::isnan(exact) || std::isnan(got)) return std::isnan(exact) && std::isnan(got);
  if (std::isinf(rounded) || exact == 0) return got == rounded && std::signbit(got) == std::signbit(rounded);
  if (!std::isnormal(rounded))
    return std::abs(got) <= std::numeric_limits<T>::min();  // A device may flush it.
  return std::abs(got - exact) <=
         ulps * std::ldexp(Real{std::numeric_limits<T>::epsilon()}, std::ilogb(rounded));
}

TEST_P(Math, FunctionsKeepTheirErrorBoundsAndSpecialValues) {
  for_types<float, double>([&]<class T>(T) {
    constexpr T infinity = std::numeric_limits<T>::infinity();
    const std::array<T, 13> special{
        0,     T{-0.0}, 1, -1, 0.5, 2.5, -3, 2, infinity, -infinity, std::numeric_limits<T>::quiet_NaN(),
        1e30F, 355};
    std::vector<T> xs = random<T>(8192);
    std::vector<T> ys = random<T>(8192);
    for (std::size_t i = 0; i < xs.size(); ++i) {
      const int reach = i % 4 == 0 ? std::numeric_limits<T>::max_exponent - 30 : 10;
      xs[i] = std::ldexp(xs[i], static_cast<int>(bits() % (2 * static_cast<u64>(reach))) - reach);
      ys[i] = std::ldexp(ys[i], static_cast<int>(bits() % 10));
      if (i < special.size() * special.size())
        std::tie(xs[i], ys[i]) = std::pair(special[i / special.size()], special[i % special.size()]);
    }
    const aw::Kernel apply{{.block = 64}, [](aw::In<T> x, aw::In<T> y, aw::Out<T> out) {
                             const auto i = aw::global_id();
                             for (std::size_t f = 0; f < functions.size(); ++f)
                               out[f * x.size() + i] = functions[f].traced(x[i], y[i]);
                           }};
    const aw::Array<T> out(stream, functions.size() * xs.size());
    apply(stream, {.threads = xs.size()}, put(xs), put(ys), out);
    const std::vector<T> results = get(out);
    for (std::size_t f = 0; f < functions.size(); ++f) {
      for (std::size_t i = 0; i < xs.size(); ++i) {
        const T got = results[f * xs.size() + i];
        const Real exact = functions[f].exact(xs[i], ys[i]);
        if (is_close(got, exact, functions[f].ulps)) continue;
        ADD_FAILURE() << functions[f].name << " of " << xs[i] << " and " << ys[i] << " gave " << got
                      << ", not " << static_cast<double>(exact);
        break;
      }
    }
  });
}

TEST_P(Math, FastFunctionsAreRoughlyRight) {
  const auto x = put<float>({0.3F, 1.0F, 2.9F});
  aw::transform(stream, x, x, [](auto v) {
    return aw::fast::divide(aw::fast::sin(v) + 2 * aw::fast::cos(v), v) +
           aw::fast::exp(v) * aw::fast::rsqrt(v) + fma(aw::fast::log(v), 3, 1) + aw::fast::min(v, 2) -
           aw::fast::max(v, 0.5);
  });
  const auto results = get(x);
  for (std::size_t i = 0; i < 3; ++i) {
    const double v = std::array{0.3, 1.0, 2.9}[i];
    EXPECT_NEAR(results[i],
                (std::sin(v) + 2 * std::cos(v)) / v + std::exp(v) / std::sqrt(v) + 3 * std::log(v) + 1 +
                    std::min(v, 2.0) - std::max(v, 0.5),
                5e-3);
  }
}

}  // namespace
